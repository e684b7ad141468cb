"""A video's colours and textures as one vector, which stays much the same between takes of a scene."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.library.sketches import Floats, unit

_SIDE = 64
_COLOUR_BINS = (4, 7, 7)
_TEXTURE_BINS = (7, 5, 4)
# The textures of unrelated videos differ less than their colours do.
_TEXTURE_WEIGHT = 2
SIZE = int(2 * np.prod(_COLOUR_BINS) + np.prod(_TEXTURE_BINS))
_ONE_SCENE_SPREAD = 0.08


class Appearance(NamedTuple):
    vector: Floats
    doubt: float
    """How far to discount a likeness. All grey videos look alike, and so do the averages of many scenes."""

    def likeness(self, other: "Appearance") -> float:
        """1 for the same colours and textures, and about 0 for very different ones."""
        return 1 - float(np.sum((self.vector - other.vector) ** 2)) / 2 - (self.doubt + other.doubt) / 2


def appearance_of(pictures: NDArray[np.uint8]) -> Appearance:
    """Square roots of histograms of RGB `pictures`: colour in their upper and lower halves, and edges by height."""
    small = np.concatenate([cv2.resize(picture, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) for picture in pictures])
    planes = cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb).astype(np.float32).reshape(-1, _SIDE, _SIDE, 3)
    luma, chroma = planes[..., 0], np.moveaxis(planes[..., 1:], 3, 0) - 128
    # Relative to brightness, so that a change of exposure moves little.
    tint = np.tanh(chroma * 4.27 / (luma + 40))
    halves = np.array([luma / 255, *(tint / 2 + 0.5)])[..., ::2, ::2].reshape(3, 2 * len(pictures), -1)
    colours = _histograms(halves, _COLOUR_BINS).reshape(len(pictures), -1) / 2

    down, across = np.gradient(luma, axis=(1, 2))
    direction = np.arctan2(down, np.abs(across)) / np.pi + 0.5
    height = np.broadcast_to(np.linspace(0, 1, _SIDE, dtype=np.float32)[:, None], luma.shape)
    edges = np.array([direction, np.log1p(np.hypot(down, across)) / 4, height]).reshape(3, len(pictures), -1)
    textures = _histograms(edges, _TEXTURE_BINS)

    colour, texture = np.sqrt(colours.mean(axis=0)), np.sqrt(textures.mean(axis=0))
    spread = 1 - float(np.mean(unit(np.sqrt(colours)) @ colour))
    greyness = max(0, 1 - float(tint.reshape(2, -1).std(axis=1).max()) / 0.08)
    doubt = 3 * max(0, spread - _ONE_SCENE_SPREAD) + 0.3 * greyness
    return Appearance(np.concatenate([colour, _TEXTURE_WEIGHT * texture]), doubt)


def _histograms(values: Floats, bins: tuple[int, int, int]) -> Floats:
    """A joint histogram for each row of three `(rows, points)` arrays in 0..1. A point is shared between bins."""
    first, second, third = (
        np.maximum(0, 1 - np.abs(np.clip(axis, 0, 1)[:, None] * (count - 1) - np.arange(count, dtype="f4")[:, None]))
        for axis, count in zip(values, bins, strict=True)
    )
    rows, points = values.shape[1:]
    pairs = (first[:, :, None] * second[:, None]).reshape(rows, -1, points)
    return (pairs @ third.swapaxes(1, 2)).reshape(rows, -1) / points
