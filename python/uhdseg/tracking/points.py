"""The paper's loop: matched keypoints inherit their labels, and a classifier labels the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uhdseg.classifiers import Classifier, KernelFuzzyCMeans
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.keypoints import Detection, Features, Keypoints, KeypointTracker, Matching
from uhdseg.step import LabelledPoints, Origin
from uhdseg.tracking.engine import Snapshot

_PREFIX = "points_"


class PointLabeller:
    """Labels each frame's keypoints with object ids, 0 being the background.

    A point about which nothing is known, as before the first `assign` or after a cut, has label 0 and membership 0.
    """

    def __init__(self, detection: Detection, matching: Matching, features: Features, classifier: Classifier) -> None:
        self._tracker = KeypointTracker(detection, matching, history=0)
        self._features = features
        self._classifier = classifier
        # One entry for each living track, seen in this frame or not.
        self._tracks = np.empty(0, np.int64)
        self._label = np.empty(0, np.uint8)
        self._membership = np.empty(0, np.float32)
        self.keypoints: Keypoints
        """The keypoints of the latest `step`, row for row as it returned them."""

    @classmethod
    def for_fusion(cls) -> PointLabeller:
        """The light configuration whose votes the fusion network was trained on."""
        detection = Detection(count=300, side=480, levels=1, patch=21)
        return cls(detection, Matching(), Features(), KernelFuzzyCMeans(centers_per_class=8, max_iter=3))

    @property
    def matched_share(self) -> float:
        """The share of the latest frame's points that continue a track. It falls to about 0 at a cut."""
        return self.keypoints.matched_share

    def step(self, frame: Frame, focus: Sequence[Box] = ()) -> LabelledPoints:
        """Track into the next frame, with half of the points reserved for the `focus` boxes."""
        self._frame = frame
        self.keypoints = self._tracker.step(frame, focus)
        living = self._tracker.living
        # Ids only grow, so the surviving tracks come first and the new ones last.
        survivors = np.searchsorted(self._tracks, living[: len(living) - np.count_nonzero(self.keypoints.age == 0)])
        new = len(living) - len(survivors)
        self._label = np.concatenate([self._label[survivors], np.zeros(new, np.uint8)])
        self._membership = np.concatenate([self._membership[survivors], np.zeros(new, np.float32)])
        self._tracks = living
        self._rows = np.searchsorted(living, self.keypoints.track)
        self._origin = np.where(self._membership[self._rows], Origin.INHERITED, Origin.INFERRED).astype(np.uint8)
        return self._infer()

    def assign(self, labels: NDArray[np.uint8], known: NDArray[np.bool_]) -> LabelledPoints:
        """Give the latest frame's `known` points these labels. Any that still have none are classified."""
        self._label[self._rows[known]] = labels[known]
        self._membership[self._rows[known]] = 1
        self._origin = np.where(known, Origin.GIVEN, self._origin).astype(np.uint8)
        return self._infer()

    def _infer(self) -> LabelledPoints:
        label, membership = self._label[self._rows], self._membership[self._rows]
        unknown = membership == 0
        if unknown.any() and not unknown.all():
            features = self._features.of(self._frame, self.keypoints)
            fitted = replace(self._classifier).fit(features, np.where(unknown, -1, label.astype(np.int16)))
            label[unknown], shares = fitted.classify(features[unknown])
            membership[unknown] = shares.max(axis=1)
            self._label[self._rows], self._membership[self._rows] = label, membership
        points = self.keypoints
        return LabelledPoints(points.track, points.position, points.step, label, membership, self._origin)

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """All that the next `step` depends on. The keys start with `points_`, so they can join an engine's own."""
        state = {**self._tracker.snapshot(), "label": self._label.copy(), "membership": self._membership.copy()}
        return {_PREFIX + key: array for key, array in state.items()}

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from a snapshot, ignoring keys of others. The next call must be `step`."""
        state = {key.removeprefix(_PREFIX): snapshot[key] for key in snapshot if key.startswith(_PREFIX)}
        self._tracker.restore(state)
        self._tracks = self._tracker.living
        self._label, self._membership = state["label"].copy(), state["membership"].copy()
