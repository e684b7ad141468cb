"""The colours of a whole frame, by which a cut is told from a fast pan."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.frames import Frame, Plane

Scenery = NDArray[np.float32]

_LENGTH = 100


def scenery_of(frame: Frame) -> Scenery:
    """Two histograms: one as the frame is, and one relative to its exposure, for which a light going on is no cut."""
    level = frame.level_for(_LENGTH)
    luma = frame.luma(level)
    planes = [luma, *(plane[: len(luma), : luma.shape[1]] for plane in frame.chroma(level))]
    exposure = min(max((cv2.mean(luma)[0] - 16) / 100, 0.2), 1.5)
    return np.stack([_shares(planes, 1), _shares(planes, exposure)])


def _shares(planes: list[Plane], exposure: float) -> Scenery:
    ranges = [16 - 16 * exposure, 16 + 240 * exposure, *[128 - 64 * exposure, 128 + 64 * exposure] * 2]
    counts = np.asarray(cv2.calcHist(planes, [0, 1, 2], None, [8, 32, 32], ranges), np.float32)
    return counts.ravel() / np.float32(max(1, counts.sum()))


def strangeness(one: Scenery, other: Scenery) -> float:
    """From 0 to 1. Neighbouring frames stay below 0.3 even in a fast pan, and different scenes are mostly above 0.6."""
    return float(np.abs(one - other).sum(axis=1).min()) / 2
