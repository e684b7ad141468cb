"""The masks of one frame as horizontal runs, so that their cost follows the outline and not the frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uhdseg.geometry import Box

MAX_OBJECTS = 254


@dataclass(frozen=True, slots=True, eq=False)
class Masks:
    """Which object, if any, each pixel belongs to.

    `runs` has one row `(y, start, stop, id)` for each stretch of object pixels, in reading order and without
    overlaps. `stop` is exclusive and ids run from 1 to `MAX_OBJECTS`.
    """

    shape: tuple[int, int]
    runs: NDArray[np.int32]

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> Masks:
        return cls(shape, np.empty((0, 4), np.int32))

    @classmethod
    def from_array(cls, ids: NDArray[np.uint8]) -> Masks:
        """Encode a `(height, width)` map of ids."""
        padded = np.pad(ids, ((0, 0), (1, 1)))
        rows, columns = np.nonzero(padded[:, 1:] != padded[:, :-1])
        values = padded[rows, columns + 1]
        runs = np.column_stack([rows, columns, np.roll(columns, -1), values])[values > 0]
        return cls((ids.shape[0], ids.shape[1]), runs.astype(np.int32))

    def to_array(self, box: Box | None = None) -> NDArray[np.uint8]:
        """The map of ids, for the whole frame or for a box inside it."""
        ids = np.zeros(self.shape, np.uint8)
        for y, start, stop, object_id in self.runs.tolist():
            ids[y, start:stop] = object_id
        return ids if box is None else ids[box.slices]

    @property
    def ids(self) -> list[int]:
        """The objects that have a pixel, in ascending order."""
        return np.unique(self.runs[:, 3]).tolist()

    @property
    def area(self) -> int:
        return int((self.runs[:, 2] - self.runs[:, 1]).sum())

    @property
    def box(self) -> Box | None:
        """The box around every object pixel, or None without any."""
        if not len(self.runs):
            return None
        rows, starts, stops, _ = self.runs.T
        return Box(int(starts.min()), int(rows[0]), int(stops.max()) - 1, int(rows[-1]))

    def only(self, *ids: int) -> Masks:
        return Masks(self.shape, self.runs[np.isin(self.runs[:, 3], ids)])

    def over(self, below: Masks) -> Masks:
        """Both sets of masks; where they overlap, these win."""
        above = self.to_array()
        return Masks.from_array(np.where(above, above, below.to_array()))

    def at(self, points: NDArray[np.floating]) -> NDArray[np.uint8]:
        """The id under each `(x, y)` point; 0 outside the frame."""
        x, y = np.rint(points).astype(np.intp).T
        inside = (x >= 0) & (y >= 0) & (x < self.shape[1]) & (y < self.shape[0])
        return self.to_array()[y * inside, x * inside] * inside
