"""From a canvas's logits to a full-size mask: the outline is doubled and sharpened until it is fine enough."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg._native import dense
from uhdseg._native.dense import CORE, SIDE, TILE
from uhdseg.frames import Frame
from uhdseg.masks import Masks
from uhdseg.silhouette.network import open_session
from uhdseg.silhouette.window import Image, Window, reduced_planes

WEIGHTS = Path(__file__).with_name("edges.onnx")

_CORE = slice((TILE - CORE) // 2, (TILE + CORE) // 2)
_MOST_SIDE = 16 * SIDE


@dataclass(frozen=True, slots=True)
class Band:
    """Logits at twice their former resolution, and a tile for each square of them on the outline."""

    logits: Image
    squares: NDArray[np.uintp]
    tiles: Image

    @classmethod
    def along(cls, frame: Frame, window: Window, coarse: Image) -> Band:
        logits = np.asarray(cv2.resize(coarse, None, fx=2, fy=2), np.float32)
        planes = reduced_planes(frame, window.step * SIDE / len(logits))
        squares, tiles = dense.outline_tiles(planes, (frame.width, frame.height), logits, window.corner, window.extent)
        return cls(logits, squares.reshape(-1, 2), tiles)

    def squares_of(self, image: Image) -> Image:
        """A view of an image like `logits` that `[rows, columns]` of squares can index."""
        count = len(image) // CORE
        return image.reshape(count, CORE, count, CORE).swapaxes(1, 2)


class Sharpener:
    def __init__(self, model: bytes) -> None:
        self._session = open_session(model)

    def sharpen(self, band: Band) -> Image:
        if len(band.squares):
            (corrections,) = self._session.run(None, {"tiles": band.tiles[None]})
            band.squares_of(band.logits)[*band.squares.T] += cores(corrections)
        return band.logits

    def outline(self, frame: Frame, window: Window, logits: Image, object_id: int, finest: float) -> Masks:
        """Sharpens until a logit stands for `finest` pixels at most, and interpolates from there."""
        while window.step * SIDE / len(logits) > finest and len(logits) < _MOST_SIDE:
            logits = self.sharpen(Band.along(frame, window, logits))
        runs = dense.trace(logits, window.corner, window.extent, (frame.width, frame.height), object_id)
        return Masks(frame.shape, runs.reshape(-1, 4))


def cores(stacked: Image) -> Image:
    return stacked.reshape(-1, TILE, TILE)[:, _CORE, _CORE]


@cache
def shipped_sharpener() -> Sharpener:
    return Sharpener(WEIGHTS.read_bytes())
