"""The colours of an object in its labelled frame, against those of everything else."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.keypoints.window import Window, grown
from uhdseg.masks import Masks

_BINS = 32
_SURROUNDINGS = 0.5
# The whole frame's colours count this much beside those of the surroundings.
_FAR_WEIGHT = 0.5
# How much likelier the background is before any colour is seen. Less makes masks swell, more makes them shrink.
_ODDS = 2.0
# As a share of the object's pixels. A colour rarer than this on both sides stays undecided.
_DOUBT = 2e-5
_SAMPLING_SIDE = 960


@dataclass(frozen=True, slots=True, eq=False)
class Palette:
    """For each RGB bin, the chance out of 255 that a pixel of that colour near the object belongs to it."""

    table: NDArray[np.uint8]

    @classmethod
    def learn(cls, frame: Frame, mask: Masks, box: Box) -> Palette:
        own, near = _count(frame, mask, grown(box, _SURROUNDINGS, frame.shape))
        _, far = _count(frame, mask, Box(0, 0, frame.width - 1, frame.height - 1))
        others = near / max(near.sum(), 1) + _FAR_WEIGHT * far / max(far.sum(), 1)
        own = own / max(own.sum(), 1)
        chance = (own + _DOUBT) / (own + _ODDS * others + 2 * _DOUBT)
        return cls(np.rint(255 * chance).astype(np.uint8).ravel())

    def chance(self, rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
        """From 0 to 1, for an image or a list of colours."""
        return np.divide(self.table.take(_bins(rgb)), 255, dtype=np.float32)


def colours_at(frame: Frame, positions: NDArray[np.float32]) -> NDArray[np.uint8]:
    """The RGB colour under each point, without converting the frame."""
    if not len(positions):
        return np.empty((0, 3), np.uint8)
    level = frame.level_for(_SAMPLING_SIDE)
    luma = frame.luma(level)
    x, y = np.clip((positions + 0.5) // 2**level, 0, np.subtract(luma.shape[::-1], 1)).astype(np.intp).T
    return frame.colour.to_rgb(np.dstack([plane[y, x] for plane in (luma, *frame.chroma(level))]))[0]


def _bins(rgb: NDArray[np.uint8]) -> NDArray[np.uint16]:
    coarse = (rgb // (256 // _BINS)).astype(np.uint16)
    return (coarse[..., 0] * _BINS + coarse[..., 1]) * _BINS + coarse[..., 2]


def _count(frame: Frame, mask: Masks, box: Box) -> NDArray[np.float64]:
    """Smoothed counts of the colours in the box: the object's, then the others'."""
    window = Window.onto(frame, box)
    bins, inside = _bins(window.rgb), window.sample(mask)
    counts = np.stack([np.bincount(bins[side], minlength=_BINS**3) for side in (inside, ~inside)])
    smooth = np.asarray(cv2.GaussianBlur(np.eye(_BINS), (1, 5), 0.7), np.float64)
    cubes: NDArray[np.float64] = counts.reshape(2, _BINS, _BINS, _BINS).astype(np.float64)
    for _ in range(3):
        cubes = np.moveaxis(cubes, 1, 3) @ smooth
    return cubes
