"""Boxes in pixels of the upright, full-size frame."""

from typing import NamedTuple


class Box(NamedTuple):
    """A rectangle that includes both corners."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left + 1

    @property
    def height(self) -> int:
        return self.bottom - self.top + 1

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, for indexing an image."""
        return slice(self.top, self.bottom + 1), slice(self.left, self.right + 1)
