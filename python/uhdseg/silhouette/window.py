"""The part of a frame that a canvas shows."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg._native import dense
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.masks import Masks

SIDE = dense.SIDE
Image = NDArray[np.float32]
Matrix = NDArray[np.float64]

_MOST_ELONGATED = 1.8
_SMALLEST = 40


class Window(NamedTuple):
    """A centre and a size in full-size pixels, where pixel `k` spans `k` to `k + 1`."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, left: float, top: float, right: float, bottom: float) -> Window:
        """With room for an object between these edges to move and grow."""
        margin = 0.13 * max(right - left, bottom - top) + 6
        width, height = 1.25 * (right - left) + margin, 1.25 * (bottom - top) + margin
        least = max(max(width, height) / _MOST_ELONGATED, _SMALLEST)
        return cls((left + right) / 2, (top + bottom) / 2, max(width, least), max(height, least))

    @classmethod
    def around_box(cls, box: Box) -> Window:
        return cls.around(box.left, box.top, box.right + 1, box.bottom + 1)

    @property
    def corner(self) -> tuple[float, float]:
        return self.x - self.width / 2, self.y - self.height / 2

    @property
    def step(self) -> float:
        """The mean size of a canvas pixel."""
        return math.sqrt(self.width * self.height) / SIDE

    def moved(self, x: float, y: float) -> Window:
        return self._replace(x=self.x + x, y=self.y + y)

    def scaled(self, factor: float) -> Window:
        return self._replace(width=self.width * factor, height=self.height * factor)

    def touches(self, other: Window) -> bool:
        return (
            2 * abs(self.x - other.x) < self.width + other.width
            and 2 * abs(self.y - other.y) < self.height + other.height
        )

    def refit(self, mask: Image) -> Window | None:
        """The window around what a mask on this one holds, if anything."""
        left, top, width, height = cv2.boundingRect((mask > 0.35).view(np.uint8))
        if not width:
            return None
        (x, y), across, down = self.corner, self.width / len(mask), self.height / len(mask)
        return Window.around(x + left * across, y + top * down, x + (left + width) * across, y + (top + height) * down)

    def box(self, shape: tuple[int, int]) -> Box:
        """The pixels that it covers in a frame of this shape, or the nearest ones if it lies outside."""
        (x, y), (rows, columns) = self.corner, shape
        edges = zip((x, y, x + self.width, y + self.height), (columns, rows) * 2, strict=True)
        return Box(*(min(max(int(edge), 0), size - 1) for edge, size in edges))

    def to_frame(self, side: int = SIDE) -> Matrix:
        """From the indices of a canvas to positions in the frame."""
        (x, y), across, down = self.corner, self.width / side, self.height / side
        return np.array([[across, 0, x + across / 2], [0, down, y + down / 2], [0, 0, 1]])

    def from_frame(self, side: int = SIDE) -> Matrix:
        (x, y), across, down = self.corner, side / self.width, side / self.height
        return np.array([[across, 0, -x * across - 0.5], [0, down, -y * down - 0.5], [0, 0, 1]])

    def locate(self, pixels: NDArray[np.floating]) -> Matrix:
        """The canvas coordinates of `(x, y)` pixels of the frame."""
        return (pixels + 0.5 - self.corner) * [SIDE / self.width, SIDE / self.height] - 0.5

    def cut(self, frame: Frame, columns: int = SIDE, rows: int | None = None) -> Image:
        """Y, U, V and a channel that is 1 inside the frame."""
        rows = rows or columns
        step = self.width / columns, self.height / rows
        planes = reduced_planes(frame, max(0, int(math.log2(1.2 * math.sqrt(step[0] * step[1])))))
        return dense.cut_out(planes, (frame.width, frame.height), self.corner, step, (columns, rows))

    def take(self, image: Image, source: Window, side: int = SIDE) -> Image:
        """What a canvas on another window shows of this one."""
        return _warp(image, source.from_frame(len(image)) @ self.to_frame(side), side)

    def draw(self, masks: Masks) -> Image:
        """The share of each canvas pixel that the masks cover."""
        box = self.box(masks.shape)
        covered = np.minimum(masks.to_array(box), 1) * np.uint8(255)
        columns = max(1, min(box.width, round(box.width * SIDE / self.width * 2)))
        rows = max(1, min(box.height, round(box.height * SIDE / self.height * 2)))
        reduced = cv2.resize(covered, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32)
        reduced /= 255
        across, down = columns / box.width, rows / box.height
        to_reduced = np.array([[across, 0, -box.left * across - 0.5], [0, down, -box.top * down - 0.5], [0, 0, 1]])
        return _warp(reduced, to_reduced @ self.to_frame(), SIDE)


def reduced_planes(frame: Frame, level: int) -> list[tuple[NDArray[np.uint8], float]]:
    """Y, U and V at a level, each with the size of its pixels."""
    chroma_level = max(level, 1)
    return [(frame.luma(level), 2.0**level), *((plane, 2.0**chroma_level) for plane in frame.chroma(chroma_level))]


def _warp(image: Image, to_image: Matrix, side: int) -> Image:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(image, to_image[:2], (side, side), flags=flags), np.float32)


def with_channel(canvas: Image, fourth: Image | float) -> Image:
    joined = canvas.copy()
    joined[..., 3] = fourth
    return joined
