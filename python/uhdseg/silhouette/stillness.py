"""Holds an outline where the picture has not changed, so that noise does not make it flicker."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from uhdseg.frames import Frame, Plane
from uhdseg.silhouette.edges import Field

_LENGTH = 400
_NOISE = 4
_REACH = np.ones((7, 7), np.uint8)
_CONVINCING_LOGIT = 5


@dataclass(frozen=True, slots=True)
class Stillness:
    reference: Plane
    """A small picture, each part as it was when it last changed: slow motion adds up until it shows."""
    moved: Plane
    level: int

    @classmethod
    def start(cls, frame: Frame) -> Stillness:
        level = frame.level_for(_LENGTH)
        reference = np.ascontiguousarray(frame.luma(level))
        return cls(reference, np.ones_like(reference), level)

    def after(self, frame: Frame) -> Stillness:
        picture = frame.luma(self.level)
        changed = (cv2.absdiff(picture, self.reference) > _NOISE).view(np.uint8)
        moved = np.asarray(cv2.dilate(changed, _REACH), np.uint8)
        return Stillness(np.asarray(cv2.copyTo(picture, moved, self.reference.copy()), np.uint8), moved, self.level)

    def steady(self, field: Field, previous: Field) -> Field:
        """Keeps the previous logits where nothing moved, unless the new ones are sure of the opposite."""
        if field.level != previous.level:
            return field
        (left, top), scale, size = field.corner, 2.0 ** (field.level - self.level), field.logits.shape[::-1]
        nearest = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        to_picture = np.array([[scale, 0, (left + 0.5) * scale - 0.5], [0, scale, (top + 0.5) * scale - 0.5]])
        still = cv2.warpAffine(self.moved, to_picture, size, flags=nearest, borderMode=cv2.BORDER_REPLICATE) == 0
        if not still.any():
            return field
        to_previous = np.array([[1.0, 0, left - previous.corner[0]], [0, 1, top - previous.corner[1]]])
        old = cv2.warpAffine(previous.logits, to_previous, size, flags=nearest, borderValue=-8)
        held = still & ((np.abs(field.logits) < _CONVINCING_LOGIT) | (old * field.logits > 0))
        return replace(field, logits=np.where(held, old, field.logits))
