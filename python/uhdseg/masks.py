"""The masks of one frame as horizontal runs, so that their cost follows the outline and not the frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uhdseg._native import masks as native
from uhdseg.errors import InputError
from uhdseg.geometry import Box

MAX_OBJECTS = 254


class Region(NamedTuple):
    """The size and place of one object. `centroid` is the mean `(x, y)` of its pixels."""

    area: int
    centroid: tuple[float, float]
    box: Box


class Overlap(NamedTuple):
    """The pixels that an object has in both of two masks, and in either."""

    both: int
    either: int

    @property
    def jaccard(self) -> float:
        return self.both / self.either


def palette_colour(object_id: int) -> tuple[int, int, int]:
    """The RGB colour of an object in a mask file."""
    return native.colour(object_id)


@dataclass(frozen=True, slots=True, eq=False)
class Masks:
    """Which object, if any, each pixel belongs to.

    `runs` has one row `(y, start, stop, id)` for each stretch of object pixels, in reading order and without
    overlaps. `stop` is exclusive and ids run from 1 to `MAX_OBJECTS`.
    """

    shape: tuple[int, int]
    runs: NDArray[np.int32]

    def __post_init__(self) -> None:
        object.__setattr__(self, "runs", np.ascontiguousarray(self.runs, np.int32))

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> Masks:
        return cls(shape, np.empty((0, 4), np.int32))

    @classmethod
    def from_array(cls, ids: NDArray[np.uint8]) -> Masks:
        """Encode a `(height, width)` map of ids."""
        height, width = ids.shape
        return cls((height, width), native.encode(np.ascontiguousarray(ids, np.uint8).ravel(), width))

    @classmethod
    def from_crop(cls, ids: NDArray[np.uint8], left: int, top: int, shape: tuple[int, int]) -> Masks:
        """Encode a map whose first pixel is `(left, top)` of a frame. What lies outside the frame is cut off."""
        inside = ids[max(0, -top) : max(0, shape[0] - top), max(0, -left) : max(0, shape[1] - left)]
        if not inside.size:
            return cls.empty(shape)
        left, top = max(0, left), max(0, top)
        return cls(shape, cls.from_array(inside).runs + np.array([top, left, left, 0], np.int32))

    def to_array(self, box: Box | None = None) -> NDArray[np.uint8]:
        """The map of ids, for the whole frame or for a box. Outside the frame it is 0."""
        box = box or Box(0, 0, self.shape[1] - 1, self.shape[0] - 1)
        ids = np.zeros((box.height, box.width), np.uint8)
        native.paint(self, ids.ravel(), box.left, box.top, box.width)
        return ids

    @classmethod
    def read_png(cls, path: Path) -> Masks:
        """Read a palette PNG, whose indices are the ids. Index 255 (void) is background."""
        try:
            return cls(*native.from_png(path.read_bytes()))
        except InputError as error:
            raise InputError(f"{path} cannot be read as a mask. {error} Restore the file or make it again.") from None

    def to_png(self) -> bytes:
        """A palette PNG in the DAVIS colours, at the least bit depth that holds the ids."""
        return native.to_png(self)

    def write_png(self, path: Path) -> None:
        path.write_bytes(self.to_png())

    @classmethod
    def from_rle(cls, counts: str | Sequence[int], shape: tuple[int, int]) -> Masks:
        """Object 1 from COCO run lengths, compressed or plain."""
        return cls(shape, native.from_rle(counts, shape))

    def to_rle(self, object_id: int) -> str:
        """The compressed COCO run lengths of one object."""
        return native.to_rle(self, object_id)

    @property
    def regions(self) -> dict[int, Region]:
        """Each object that has a pixel, in ascending order of id."""
        return {object_id: Region(area, (x, y), Box(*box)) for object_id, area, (x, y), box in native.regions(self)}

    @property
    def ids(self) -> list[int]:
        """The objects that have a pixel, in ascending order."""
        return np.flatnonzero(np.bincount(self.runs[:, 3])).tolist()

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
        return self.renumber(dict.fromkeys(set(self.ids) - set(ids), 0))

    def renumber(self, changes: Mapping[int, int]) -> Masks:
        """Give objects new ids, all at once. Id 0 removes an object; those not mentioned keep theirs."""
        table = bytearray(range(256))
        for old, new in changes.items():
            table[old] = new
        return Masks(self.shape, native.renumber(self, table))

    def over(self, below: Masks) -> Masks:
        """Both sets of masks; where they overlap, these win."""
        return Masks(self.shape, native.over(self, below))

    def overlap(self, other: Masks) -> dict[int, Overlap]:
        """How well each object that is in either set of masks agrees with itself in the other."""
        return {object_id: Overlap(both, either) for object_id, both, either in native.overlap(self, other)}

    def at(self, points: NDArray[np.floating]) -> NDArray[np.uint8]:
        """The id under each `(x, y)` point; 0 outside the frame."""
        return native.at(self, points)
