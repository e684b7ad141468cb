"""An object's remembered keypoints, by which it is found again anywhere in a frame."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uhdseg.keypoints import hamming_nearest
from uhdseg.silhouette.window import Window

_MOST_REMEMBERED = 1200
_MOST_HAMMING = 45
_LEAST_AGREEING = 4
_AGREEMENT = 0.12


@dataclass(frozen=True, slots=True)
class Landmarks:
    descriptors: NDArray[np.uint8]
    windows: NDArray[np.float32]
    """For each keypoint, the object's window when it was seen, relative to the keypoint."""
    pinned: int
    """How many of the first ones come from the labelled frame and are never forgotten."""

    @classmethod
    def of(cls, positions: NDArray[np.float32], descriptors: NDArray[np.uint8], window: Window) -> Landmarks:
        windows = np.array(window) - np.pad(positions, ((0, 0), (0, 2)))
        return cls(descriptors, windows.astype(np.float32), len(descriptors))

    def joined(self, newer: Landmarks) -> Landmarks:
        def insert(old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
            return np.concatenate([old[: self.pinned], new, old[self.pinned :]])[:_MOST_REMEMBERED]

        return Landmarks(insert(self.descriptors, newer.descriptors), insert(self.windows, newer.windows), self.pinned)

    def place(self, positions: NDArray[np.float32], descriptors: NDArray[np.uint8]) -> Window | None:
        """The window on which most of a frame's keypoints that match a remembered one agree, if enough do."""
        if min(len(descriptors), len(self.descriptors)) < _LEAST_AGREEING:
            return None
        index, distance = hamming_nearest(descriptors, self.descriptors)
        close = np.flatnonzero(distance <= _MOST_HAMMING)
        # An edge matches one remembered point all along its length, so each of those votes once.
        close = close[np.argsort(distance[close], kind="stable")]
        close = close[np.unique(index[close], return_index=True)[1]]
        if len(close) < _LEAST_AGREEING:
            return None
        proposed = self.windows[index[close]] + np.pad(positions[close], ((0, 0), (0, 2)))
        x, y, width, height = proposed.T
        agree = (np.abs(x - x[:, None]) < _AGREEMENT * width) & (np.abs(y - y[:, None]) < _AGREEMENT * height)
        best = agree[agree.sum(axis=1).argmax()]
        return Window(*np.median(proposed[best], axis=0).tolist()) if best.sum() >= _LEAST_AGREEING else None
