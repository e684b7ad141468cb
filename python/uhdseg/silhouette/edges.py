"""From a canvas's logits to a full-size mask: the outline is doubled and sharpened until it is fine enough."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg._native import dense
from uhdseg._native.dense import CORE, TILE
from uhdseg.frames import Frame
from uhdseg.masks import Masks
from uhdseg.silhouette.network import open_session
from uhdseg.silhouette.window import SIDE, Image, Window, reduced_planes

WEIGHTS = Path(__file__).with_name("edges.onnx")

_LEAST_FIRST_GAIN = 1.3
_DOUBT = 2
_SPECK_WEIGHT, _SPECK_SHARE = 100, 0.005
"""An island or a hole is noise if its logits sum to less than this, and to less than this share of the body's."""
FAST_DETAIL, BEST_DETAIL = 960, 1920
"""Sharpening ends on the smallest halving that is this long. A further one costs more than all before it."""


@dataclass(frozen=True, slots=True)
class Field:
    """Logits for whole squares of the pixels of `frame.luma(level)`, from the `(x, y)` corner on."""

    logits: Image
    corner: tuple[int, int]
    level: int

    @classmethod
    def of(cls, frame: Frame, window: Window, logits: Image, finest: int) -> Field:
        """A canvas's logits on the first level that is clearly finer, around where the object may be."""
        level = max(finest, math.floor(math.log2(window.step / _LEAST_FIRST_GAIN)))
        x, y, width, height = cv2.boundingRect((logits > -1).view(np.uint8))
        scale = 2**level
        low, high = (window.to_frame() @ [[x - 2, x + width + 1], [y - 2, y + height + 1], [1, 1]])[:2].T / scale
        # Squares that stay put from frame to frame give a steadier outline.
        left, top = (max(0, int(edge) // CORE * CORE) for edge in low)
        ends = np.minimum(high, (frame.width / scale, frame.height / scale))
        columns, rows = (CORE * max(1, math.ceil(length / CORE)) for length in ends - (left, top))
        to_frame = Window(scale * (left + SIDE / 2), scale * (top + SIDE / 2), scale * SIDE, scale * SIDE).to_frame()
        flags, to_canvas = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (window.from_frame() @ to_frame)[:2]
        finer = cv2.warpAffine(logits, to_canvas, (columns, rows), flags=flags, borderValue=-8)
        return cls(np.asarray(finer, np.float32), (left, top), level)

    def doubled(self) -> Field:
        logits = np.asarray(cv2.resize(self.logits, None, fx=2, fy=2), np.float32)
        return Field(logits, (2 * self.corner[0], 2 * self.corner[1]), self.level - 1)

    @property
    def firmness(self) -> float:
        """The J between a timid and a bold reading of the logits: low where much of the outline is in doubt."""
        return int(np.count_nonzero(self.logits > _DOUBT)) / max(1, int(np.count_nonzero(self.logits > -_DOUBT)))

    def remove_specks(self) -> None:
        """Enlarging turns them into blots. At full size, real clips score better with them left in."""
        if self.level:
            dense.remove_specks(self.logits, _SPECK_WEIGHT, _SPECK_SHARE)

    def trace(self, shape: tuple[int, int], object_id: int) -> Masks:
        return Masks(shape, dense.trace(self.logits, self.corner, self.level, shape[::-1], object_id).reshape(-1, 4))

    def tiles(self, frame: Frame) -> tuple[NDArray[np.uintp], Image]:
        """The row and column of each square on the outline, and the network's input for it."""
        squares, tiles = dense.outline_tiles(reduced_planes(frame, self.level), self.logits, self.corner, self.level)
        return squares.reshape(-1, 2), tiles.reshape(-1, TILE, TILE, 4)


NO_FIELD = Field(np.empty((0, 0), np.float32), (0, 0), -1)


def squares_of(image: Image) -> Image:
    """A view that the rows and columns of squares can index."""
    return image.reshape(len(image) // CORE, CORE, -1, CORE).swapaxes(1, 2)


class Sharpener:
    def __init__(self, model: bytes) -> None:
        self._session = open_session(model)

    def sharpen(self, frame: Frame, field: Field) -> None:
        squares, tiles = field.tiles(frame)
        if len(squares):
            squares_of(field.logits)[*squares.T] += self._session.run(None, {"tiles": tiles})[0]

    def refine(self, frame: Frame, window: Window, logits: Image, detail: int) -> Field:
        """Sharpens a canvas's logits level by level."""
        finest = int(math.log2(max(1, min(window.step / 2, max(frame.shape) / detail))))
        field = Field.of(frame, window, logits, finest)
        # A canvas that is as fine as the frame has seen all there is.
        if window.step > 1:
            self.sharpen(frame, field)
        while field.level > finest:
            self.sharpen(frame, field := field.doubled())
        return field


@cache
def shipped_sharpener() -> Sharpener:
    return Sharpener(WEIGHTS.read_bytes())
