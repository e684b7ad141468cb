"""A picture as YUV planes, reduced and converted only on demand."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg._native.dense import quarter
from uhdseg.colour import Colour
from uhdseg.errors import InputError
from uhdseg.geometry import Box

if TYPE_CHECKING:
    from av import VideoFrame

Plane = NDArray[np.uint8]


class Frame:
    """An upright 8-bit 4:2:0 picture.

    The planes may be views with any strides, so that turning or mirroring a frame copies nothing. They may belong
    to the decoder: never write to them. `stored` is the decoder's own frame, at full depth and not yet upright.
    """

    def __init__(
        self, y: Plane, u: Plane, v: Plane, colour: Colour | None = None, stored: VideoFrame | None = None
    ) -> None:
        self.height, self.width = y.shape
        self.colour = colour or Colour()
        self.stored = stored
        self._levels = ({0: y}, {0: u}, {0: v})

    @classmethod
    def from_rgb(cls, rgb: NDArray[np.uint8]) -> Frame:
        """Convert a `(height, width, 3)` RGB array."""
        rgb = np.asarray(rgb)
        if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8 or not rgb.size:
            raise InputError(
                f"A frame must be a (height, width, 3) array of uint8 RGB values, not {rgb.shape} of {rgb.dtype}. "
                "Convert it first."
            )
        height, width = rgb.shape[:2]
        if height % 2 or width % 2:
            rgb = np.pad(rgb, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        rows, columns = rgb.shape[:2]
        packed = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), np.uint8)
        u, v = packed[rows:].reshape(2, rows // 2, columns // 2)
        return cls(packed[:height, :width], u, v)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def level_for(self, length: int) -> int:
        """The smallest halving whose longer side is `length` or more, but at least the first."""
        return max(1, (max(self.shape) // length).bit_length() - 1)

    def luma(self, level: int = 0) -> Plane:
        """Brightness, with each pixel the mean of a square of `2 ** level` full-size ones."""
        return self._reduced(0, level)

    def chroma(self, level: int = 1) -> tuple[Plane, Plane]:
        """U and V on the grid of `luma(level)`. Level 1 is the finest."""
        return self._reduced(1, level - 1), self._reduced(2, level - 1)

    def rgb(self, level: int = 0, box: Box | None = None) -> NDArray[np.uint8]:
        """RGB for an ordinary display, on the grid of `luma(level)`. `box` is in full-size pixels, inside the frame."""
        left, top, right, bottom = (side >> level for side in box or (0, 0, self.width - 1, self.height - 1))
        luma = self.luma(level)
        top, left = min(top, luma.shape[0] - 1), min(left, luma.shape[1] - 1)
        luma = contiguous(luma[top : bottom + 1, left : right + 1])
        height, width = luma.shape
        if level:
            u, v = (contiguous(plane[top : top + height, left : left + width]) for plane in self.chroma(level))
        else:
            u, v = (_doubled(plane, Box(left, top, left + width - 1, top + height - 1)) for plane in self.chroma())
        return self.colour.to_rgb(np.asarray(cv2.merge([luma, u, v]), np.uint8))

    def _reduced(self, plane: int, level: int) -> Plane:
        levels = self._levels[plane]
        if level not in levels:
            rows, columns = (side // 4 for side in levels[0].shape)
            # The first halving of 4K luma is seldom wanted itself, and writing it costs as much as the rest.
            skip = plane == 0 and level == 2 and 1 not in levels and rows and columns
            if skip and (flat := quarter(levels[0])) is not None:
                levels[level] = flat.reshape(rows, columns)
            else:
                levels[level] = _halve(self._reduced(plane, level - 1))
        return levels[level]


def contiguous(plane: Plane) -> Plane:
    """The plane with its rows running forward in memory. OpenCV turns and mirrors many times faster than NumPy."""
    down, across = plane.strides
    if abs(down) < abs(across) and min(plane.shape) > 1:
        return np.asarray(cv2.transpose(contiguous(plane.T)), np.uint8)
    if down > 0 and across > 0:
        return plane
    forward = plane[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    return np.asarray(cv2.flip(forward, 1 if down > 0 else 0 if across > 0 else -1), np.uint8)


def _doubled(plane: Plane, box: Box) -> Plane:
    """The part of a chroma plane under a full-size box, interpolated as if the whole plane had been."""
    top, left = max(0, box.top // 2 - 1), max(0, box.left // 2 - 1)
    part = contiguous(plane[top : box.bottom // 2 + 2, left : box.right // 2 + 2])
    doubled = np.asarray(cv2.resize(part, None, fx=2, fy=2), np.uint8)
    return doubled[box.top - 2 * top :, box.left - 2 * left :][: box.height, : box.width]


def _halve(plane: Plane) -> Plane:
    """Average 2 x 2 squares, walking memory in its stored order. An odd last row or column is dropped."""
    height, width = (max(1, side // 2) for side in plane.shape)
    even = plane[: 2 * height, : 2 * width]
    down, across = even.strides
    if abs(down) < abs(across):
        return _halve(even.T).T
    forward = np.s_[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    return np.asarray(cv2.resize(even[forward], (width, height), interpolation=cv2.INTER_AREA), np.uint8)[forward]
