"""What else was in the picture while an object was seen. None of it can be the object, however alike it looks."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from uhdseg.frames import Frame, Plane
from uhdseg.silhouette.window import Window

_LENGTH = 400
_PATCH = 24
_LEAST_PATCH = 5
_SAME = 0.85


@dataclass(frozen=True, slots=True)
class Backdrop:
    picture: Plane
    level: int
    window: Window
    """Where the object was."""

    @classmethod
    def of(cls, frame: Frame, window: Window) -> Backdrop:
        level = frame.level_for(_LENGTH)
        return cls(np.array(frame.luma(level), order="C"), level, window)

    def holds(self, frame: Frame, window: Window) -> bool:
        """Whether the middle of a window of another frame was already there, away from the object."""
        shrink = min(1, _PATCH * 2**self.level / max(window.width, window.height))
        scale = shrink / 2**self.level
        old, new = (
            cv2.resize(
                picture, [max(1, round(side * shrink)) for side in picture.shape[::-1]], interpolation=cv2.INTER_AREA
            )
            for picture in (self.picture, frame.luma(self.level))
        )
        middle = Window(*(value * scale for value in window.scaled(0.8))).box((new.shape[0], new.shape[1]))
        patch = new[middle.slices]
        if min(patch.shape) < _LEAST_PATCH or patch.std() < 1:
            return False
        _, likeness, _, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(old, patch, cv2.TM_CCOEFF_NORMED))
        x, y = (left + middle.width / 2) / scale, (top + middle.height / 2) / scale
        return likeness > _SAME and not self.window.touches(Window(x, y, 0, 0))
