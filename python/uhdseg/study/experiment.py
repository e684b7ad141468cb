"""Measures one clip: the loop frame by frame, and the classifiers of the first frames on later ones."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, replace
from itertools import dropwhile, islice

import numpy as np
from numpy.typing import NDArray

from uhdseg.classifiers import Classifier
from uhdseg.datasets import LabelledClip, Truth
from uhdseg.errors import InputError
from uhdseg.evaluation import PointScore, score_points, simulate_label
from uhdseg.frames import Frame
from uhdseg.label import Label, Prompt
from uhdseg.masks import Masks
from uhdseg.settings import Method, Preset, Settings
from uhdseg.step import LabelledPoints, Origin
from uhdseg.tracking.keypoint_engine import KeypointEngine

METHODS = Method.KFCM, Method.CLUSTER_REG
MEASURES = tuple(name.replace("_", "-") for name in PointScore._fields)
TRAINING_FRAMES = 5
LONGEST_DELAY = 50
FRAMES = TRAINING_FRAMES + LONGEST_DELAY
LABEL_EVERY = 4


@dataclass(frozen=True, slots=True, eq=False)
class Trial:
    """The measures of one clip, along the last axis. NaN marks what could not be measured."""

    name: str
    loop: NDArray[np.float64]
    """By method and frame, the labelled one first."""
    frozen: NDArray[np.float64]
    """By the frame in which a cluster-regularised classifier was trained, and the delay from 1 up."""


def run_trial(clip: LabelledClip, preset: Preset) -> Trial:
    """Start at the first frame with an object. All objects together are the foreground."""
    runs = {method: _Run(KeypointEngine(Settings(method, preset))) for method in METHODS}
    started = False
    with clip.open() as video, closing(clip.read(video)) as frames:
        from_first_object = dropwhile(lambda entry: entry[2] is None or not entry[2].masks.area, frames)
        for index, (number, frame, truth) in enumerate(islice(from_first_object, FRAMES)):
            if truth:
                truth = Truth(truth.masks.renumber(dict.fromkeys(truth.masks.ids, 1)), truth.void)
            for method, run in runs.items():
                if truth and not index:
                    points = run.start(frame, truth.masks, list(video.read(number + 1, min(number + 2, len(video)))))
                else:
                    points = run.engine.step(frame).points
                assert points is not None
                if truth:
                    run.score(index, frame, points, truth)
                if method == Method.CLUSTER_REG and index < TRAINING_FRAMES:
                    run.freeze(index, frame, points)
            started = True
    if not started:
        raise InputError(f"{clip.annotations} has no mask with an object. Remove the clip from the data set.")
    return Trial(clip.name, np.stack([run.loop for run in runs.values()]), runs[Method.CLUSTER_REG].frozen)


class _Run:
    """One method's way through one clip."""

    def __init__(self, engine: KeypointEngine) -> None:
        self.engine = engine
        self.loop = np.full((FRAMES, len(MEASURES)), np.nan)
        self.frozen = np.full((TRAINING_FRAMES, LONGEST_DELAY, len(MEASURES)), np.nan)
        self._given_tracks = np.empty(0, np.int64)
        self._classifiers: dict[int, Classifier] = {}

    def start(self, frame: Frame, truth: Masks, ahead: list[Frame]) -> LabelledPoints | None:
        """Label some of the object's keypoints and some of the background's. An object without any gets clicks."""
        position, _ = self.engine.recipe.detection.find(frame, [truth.regions[1].box])
        inside = truth.at(position) > 0
        on_object, on_background = (
            tuple(map(tuple, position[side][::LABEL_EVERY].tolist())) for side in (inside, ~inside)
        )
        on_object = on_object or simulate_label("clicks", 0, truth, [1]).prompts[1].points
        points = self.engine.label(frame, Label(prompts={1: Prompt(None, on_object, on_background)}), ahead).points
        if points:
            self._given_tracks = points.track[points.origin == Origin.GIVEN]
        return points

    def freeze(self, index: int, frame: Frame, points: LabelledPoints) -> None:
        """Keep the classifier that this frame's given and inherited labels train."""
        known = points.origin != Origin.INFERRED
        if known.any():
            labels = np.where(known, points.label.astype(np.int16), -1)
            self._classifiers[index] = replace(self.engine.recipe.classifier).fit(
                self.engine.features(frame, points), labels
            )

    def score(self, index: int, frame: Frame, points: LabelledPoints, truth: Truth) -> None:
        asked = ~np.isin(points.track, self._given_tracks)
        position = points.position[asked]
        self.loop[index] = score_points(position, points.label[asked], *truth)
        features = self.engine.features(frame, points)[asked] if asked.any() and self._classifiers else None
        for trained_in, classifier in self._classifiers.items():
            if index - trained_in <= LONGEST_DELAY:
                label = points.label[asked] if features is None else classifier.predict(features)
                self.frozen[trained_in, index - trained_in - 1] = score_points(position, label, *truth)
