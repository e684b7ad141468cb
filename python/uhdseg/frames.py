"""A picture as YUV planes, reduced and converted only on demand."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.errors import InputError

Plane = NDArray[np.uint8]


class Frame:
    """An upright 8-bit 4:2:0 picture.

    The planes may be views with any strides, so that turning or mirroring a frame copies nothing.
    """

    def __init__(self, y: Plane, u: Plane, v: Plane) -> None:
        self.height, self.width = y.shape
        self._levels = ([y], [u], [v])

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

    def luma(self, level: int = 0) -> Plane:
        """Brightness, with each pixel the mean of a square of `2 ** level` full-size ones."""
        return self._reduced(0, level)

    def chroma(self, level: int = 1) -> tuple[Plane, Plane]:
        """U and V on the grid of `luma(level)`. Level 1 is the finest."""
        return self._reduced(1, level - 1), self._reduced(2, level - 1)

    def _reduced(self, plane: int, level: int) -> Plane:
        levels = self._levels[plane]
        while (known := len(levels)) <= level:
            # A slice assignment stays right when two threads reduce the same frame.
            levels[known : known + 1] = [_halve(levels[known - 1])]
        return levels[level]


def _halve(plane: Plane) -> Plane:
    """Average 2 x 2 squares, walking memory in its stored order. An odd last row or column is dropped."""
    height, width = (max(1, side // 2) for side in plane.shape)
    even = plane[: 2 * height, : 2 * width]
    down, across = even.strides
    if abs(down) < abs(across):
        return _halve(even.T).T
    forward = np.s_[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    return np.asarray(cv2.resize(even[forward], (width, height), interpolation=cv2.INTER_AREA), np.uint8)[forward]
