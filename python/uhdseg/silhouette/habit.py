"""An object's usual size and motion, by which it is told from a look-alike that its mask has swallowed."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from uhdseg.silhouette.window import SIDE, Image, Window

_FRAMES_REMEMBERED = 25
_SWOLLEN = 1.15
_LEAST_PART = 0.12
_LEAST_BODY = 0.45
_PARTING_SPEED = 0.15
_NECK = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, slots=True)
class Habit:
    """Running means in the frame's pixels. `drift` points from a place to where it was, against the background."""

    area: float = 0
    drift: tuple[float, float] = (0, 0)
    frames: int = 0

    def after(self, window: Window, mask: Image, history: Image) -> Habit:
        inside, frames = (mask > 0.5).view(np.uint8), min(self.frames + 1, _FRAMES_REMEMBERED)
        *_, x, y = cv2.mean(history, inside)
        now = np.array([cv2.countNonZero(inside) * window.step**2, x * window.width / SIDE, y * window.height / SIDE])
        area, x, y = (now / frames + np.array([self.area, *self.drift]) * (1 - 1 / frames)).tolist()
        return Habit(area, (x, y), frames)

    def without_strays(self, window: Window, logits: Image, history: Image) -> Image:
        """A swollen mask whose pieces move apart keeps the piece that moves as the object used to."""
        inside, usual = (logits > 0).view(np.uint8), self.area / window.step**2
        if not self.frames or cv2.countNonZero(inside) < _SWOLLEN * usual:
            return logits
        _, pieces, statistics, centres = cv2.connectedComponentsWithStats(
            cv2.morphologyEx(inside, cv2.MORPH_OPEN, _NECK)
        )
        areas = dict(enumerate(statistics[1:, cv2.CC_STAT_AREA].tolist(), 1))
        drifts = {
            k: history[pieces == k][:, 2:].mean(axis=0) for k, area in areas.items() if area > _LEAST_PART * usual
        }
        expected = np.multiply(self.drift, SIDE) / (window.width, window.height)
        bodies = [k for k in drifts if areas[k] > _LEAST_BODY * usual]
        if not bodies:
            return logits
        body = min(bodies, key=lambda k: float(np.hypot(*(drifts[k] - expected))))
        for piece, drift in drifts.items():
            away = centres[piece] - centres[body]
            if (drifts[body] - drift) @ away > _PARTING_SPEED * np.hypot(*away):
                near = cv2.dilate((pieces == piece).view(np.uint8), _NECK, iterations=3).view(bool)
                logits = np.where(near & (pieces != body), np.float32(-8), logits)
        return logits
