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

FUSION_DETECTION = Detection(count=300, side=480, levels=1, patch=21)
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
        return cls(
            FUSION_DETECTION,
            Matching(),
            Features(),
            KernelFuzzyCMeans(sigma="classes", centers_per_class=8, max_iter=3),
        )

    @property
    def matched_share(self) -> float:
        """The share of the latest frame's points that continue a track. It falls to about 0 at a cut."""
        return self.keypoints.matched_share

    def step(self, frame: Frame, focus: Sequence[Box] = ()) -> LabelledPoints:
        """Track into the next frame, with half of the points reserved for the `focus` boxes."""
        self.inherit(frame, focus)
        return self.infer()

    def inherit(self, frame: Frame, focus: Sequence[Box] = ()) -> LabelledPoints:
        """The first half of `step`: only the points that continue a labelled track have a label yet."""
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
        return self.points

    def assign(self, labels: NDArray[np.uint8], known: NDArray[np.bool_]) -> LabelledPoints:
        """Give the latest frame's `known` points these labels. Any that still have none are classified."""
        self.overrule(known, labels[known], 1, Origin.GIVEN)
        return self.infer()

    def overrule(
        self,
        which: NDArray[np.bool_],
        label: NDArray[np.uint8] | int,
        membership: NDArray[np.floating] | float,
        origin: Origin = Origin.INFERRED,
    ) -> None:
        """Change some of the latest frame's points. With membership 0 they are left for `infer` to label."""
        self._label[self._rows[which]] = label
        self._membership[self._rows[which]] = membership
        self._origin[which] = origin

    def forget_unseen(self) -> None:
        """Take the labels off the tracks that are not in the latest frame, where a person cannot correct them."""
        unseen = ~np.isin(self._tracks, self.keypoints.track)
        self._label[unseen], self._membership[unseen] = 0, 0

    def infer(self, *more_features: NDArray[np.floating]) -> LabelledPoints:
        """The second half of `step`: train the classifier on all points, and label those that have no label."""
        points = self.points
        unknown = points.membership == 0
        if unknown.any() and not unknown.all():
            features = np.column_stack([self._features.of(self._frame, points.position, points.step), *more_features])
            fitted = replace(self._classifier).fit(features, np.where(unknown, -1, points.label.astype(np.int16)))
            label, shares = fitted.classify(features[unknown])
            self.overrule(unknown, label, shares.max(axis=1))
        return self.points

    @property
    def points(self) -> LabelledPoints:
        """The latest frame's points as they are labelled now."""
        seen, rows = self.keypoints, self._rows
        return LabelledPoints(
            seen.track, seen.position, seen.step, self._label[rows], self._membership[rows], self._origin.copy()
        )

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
