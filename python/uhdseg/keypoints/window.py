"""A part of a frame at reduced size, so that work on it costs the same in any video."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.masks import Masks

_MOST_PIXELS = 50_000
_LEAST_MARGIN = 0.02


def grown(box: Box, share: float, shape: tuple[int, int]) -> Box:
    """The box with a margin of this share of its size, kept inside the frame."""
    margin = int(max(share * (box.width + box.height) / 2, _LEAST_MARGIN * max(shape), 2))
    edges = box.left - margin, box.top - margin, box.right + margin, box.bottom + margin
    return Box(*(min(max(edge, 0), side - 1) for edge, side in zip(edges, shape[::-1] * 2, strict=True)))


def box_around(positions: NDArray[np.floating]) -> Box:
    return Box(*np.rint([*positions.min(axis=0), *positions.max(axis=0)]).astype(int).tolist())


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """Each pixel of `rgb` covers `scale` full-size pixels a side, the first starting at `(left, top)`."""

    rgb: NDArray[np.uint8]
    left: int
    top: int
    scale: int
    frame_shape: tuple[int, int]

    @classmethod
    def onto(cls, frame: Frame, box: Box) -> Window:
        level = ((box.width * box.height // _MOST_PIXELS).bit_length() + 1) // 2
        return cls(frame.rgb(level, box), box.left >> level << level, box.top >> level << level, 2**level, frame.shape)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rgb.shape[0], self.rgb.shape[1]

    def locate(
        self, positions: NDArray[np.floating]
    ) -> tuple[NDArray[np.bool_], tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Which of the full-size points are in the window, and the rows and columns of those."""
        x, y = ((positions - (self.left - 0.5, self.top - 0.5)) // self.scale).astype(np.intp).T
        inside = (x >= 0) & (y >= 0) & (x < self.shape[1]) & (y < self.shape[0])
        return inside, (y[inside], x[inside])

    def covered(self, box: Box) -> NDArray[np.bool_]:
        """Which pixels the full-size box touches."""
        rows, columns = np.ogrid[: self.shape[0], : self.shape[1]]
        left, top, right, bottom = np.subtract(box, (self.left, self.top) * 2) // self.scale
        return (rows >= top) & (rows <= bottom) & (columns >= left) & (columns <= right)

    def sample(self, masks: Masks) -> NDArray[np.bool_]:
        """Which pixels have their middle on an object."""
        y, x = np.indices(self.shape).reshape(2, -1) * self.scale + (self.scale - 1) / 2
        return masks.at(np.column_stack([x + self.left, y + self.top])).reshape(self.shape) > 0

    def enlarge(self, share: NDArray[np.uint8], object_id: int) -> Masks:
        """The full-size mask of the pixels whose interpolated share, out of 255, is above a half."""
        x, y, width, height = cv2.boundingRect((share > 127).view(np.uint8))
        if not width:
            return Masks.empty(self.frame_shape)
        rows, columns = slice(max(y - 1, 0), y + height + 1), slice(max(x - 1, 0), x + width + 1)
        large = cv2.resize(share[rows, columns], None, fx=self.scale, fy=self.scale)
        ids = np.asarray(cv2.threshold(large, 127, object_id, cv2.THRESH_BINARY, large)[1], np.uint8)
        return Masks.from_crop(
            ids, self.left + columns.start * self.scale, self.top + rows.start * self.scale, self.frame_shape
        )
