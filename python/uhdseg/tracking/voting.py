"""Labelled keypoints as votes for and against each object."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from uhdseg.frames import Frame
from uhdseg.keypoints.orb import Described
from uhdseg.silhouette.following import Votes
from uhdseg.silhouette.memory import Memory
from uhdseg.silhouette.window import SIDE
from uhdseg.step import LabelledPoints, Origin
from uhdseg.tracking.points import FUSION_DETECTION, PointLabeller

_SEARCH = replace(FUSION_DETECTION, count=1200)
_INFERRED_WEIGHT = 0.4
_FRAMES_BETWEEN_CHECKS = 8


class Voters:
    """Keypoints learn their labels from the masks while young, and then keep them as a second opinion."""

    def __init__(self) -> None:
        self.labeller = PointLabeller.for_fusion()
        self.points: LabelledPoints
        self._everywhere: Described | None = None

    def step(self, frame: Frame, visible: Mapping[int, Memory]) -> None:
        self._everywhere = None
        self.points = self.labeller.step(frame, [memory.aim.box(frame.shape) for memory in visible.values()])

    def votes(self, object_id: int) -> Votes:
        points = self.points
        weight = np.where(points.origin == Origin.INFERRED, _INFERRED_WEIGHT, 1) * (points.membership > 0)
        return Votes(points.position, np.where(points.label == object_id, weight, -weight).astype(np.float32))

    def of(self, object_id: int) -> Described:
        """The positions and descriptors of an object's keypoints."""
        own = (self.points.label == object_id) & (self.points.membership == 1)
        return self.points.position[own], self.labeller.keypoints.descriptors[own]

    def everywhere(self, frame: Frame) -> Described:
        """Many more keypoints of the latest frame than are tracked, for searches."""
        if self._everywhere is None:
            self._everywhere = _SEARCH.find(frame, ())
        return self._everywhere

    def learn(self, visible: Mapping[int, Memory], overrule: bool = False) -> None:
        """Label points from this frame's masks: the young and those due for a check, or with `overrule` all."""
        position = self.points.position
        labels, strongest = np.zeros(len(position), np.uint8), np.zeros(len(position), np.float32)
        for object_id, memory in visible.items():
            at = np.rint(memory.window.locate(position)).astype(np.intp)
            x, y = at.clip(0, SIDE - 1).T
            share = memory.mask[y, x] * ((at >= 0) & (at < SIDE)).all(axis=1)
            labels[share > np.maximum(strongest, 0.5)] = object_id
            strongest = np.maximum(strongest, share)
        age = self.labeller.keypoints.age
        due = overrule | (age < 2) | (age % _FRAMES_BETWEEN_CHECKS == 0)
        self.points = self.labeller.assign(labels, due & (np.abs(strongest - 0.5) > 0.3))
