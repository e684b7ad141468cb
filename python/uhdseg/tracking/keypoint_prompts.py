"""Steps 1 and 2 of the paper's loop for a rough label: from a box or a few points to a first mask."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.keypoints import Keypoints
from uhdseg.keypoints.fill import fill
from uhdseg.keypoints.palette import colours_at
from uhdseg.keypoints.window import Window, box_around, grown
from uhdseg.label import Prompt
from uhdseg.masks import Masks
from uhdseg.tracking.keypoint_recipes import Recipe

# As shares of the frame's longer side: how near a mark labels a keypoint, and how far away the background is assumed.
_TOUCH = 0.004
_CLEARANCE = 0.12
_COLOUR_WEIGHT = 0.7
_MOST_MARKS = 200
_RIM_MARKS = 8
_GRABCUT_ROUNDS = 3


class Outcome(NamedTuple):
    """An object's mask, and for each keypoint whether it is on the object, how surely, and whether a person said so."""

    mask: Masks
    on_object: NDArray[np.bool_]
    membership: NDArray[np.float64]
    given: NDArray[np.bool_]


def from_mask(mask: Masks, points: Keypoints) -> Outcome:
    count = len(points.position)
    return Outcome(mask, mask.at(points.position) > 0, np.ones(count), np.ones(count, bool))


def extent(prompt: Prompt) -> Box:
    return prompt.box or box_around(np.array(prompt.points))


def from_prompt(frame: Frame, prompt: Prompt, object_id: int, points: Keypoints, recipe: Recipe) -> Outcome:
    if prompt.box:
        return from_mask(_cut_out(frame, prompt, prompt.box, object_id), points)
    positive, negative = _thinned(prompt.points), _thinned(prompt.background_points)
    touch = max(1.0, _TOUCH * max(frame.shape))
    gaps = [_distances(points.position, marks).min(axis=1, initial=np.inf) for marks in (positive, negative)]
    given = np.minimum(*gaps) <= touch
    if recipe.uses_colour or not len(negative):
        negative = np.concatenate([negative, _rim(frame, positive)])

    # A mark need not lie on a corner, so the marks join the keypoints as labelled points of their own.
    position = np.concatenate([points.position, positive, negative])
    labels = np.concatenate([np.where(given, gaps[0] < gaps[1], -1), np.repeat([1, 0], [len(positive), len(negative)])])
    step = points.step[_distances(position, points.position).argmin(axis=1)] if len(given) else np.zeros_like(position)
    features = recipe.features.of(frame, position, step)
    if recipe.uses_colour:
        features = np.column_stack([features, _COLOUR_WEIGHT / 255 * colours_at(frame, position)])
    inferred, shares = replace(recipe.classifier).fit(features, labels).classify(features)
    on_object = np.where(labels < 0, inferred, labels) == 1

    window = Window.onto(frame, grown(box_around(position[on_object]), 0.25, frame.shape))
    share = fill(window, position, on_object)
    share[window.locate(positive)[1]] = 255
    return Outcome(window.enlarge(share, object_id), on_object[: len(given)], shares[: len(given)].max(axis=1), given)


def _thinned(marks: tuple[tuple[float, float], ...]) -> NDArray[np.float32]:
    return np.array(marks[:: 1 + len(marks) // _MOST_MARKS], np.float32).reshape(-1, 2)


def _distances(a: NDArray[np.float32], b: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.hypot(a[:, :1] - b[:, 0], a[:, 1:] - b[:, 1])


def _rim(frame: Frame, positive: NDArray[np.float32]) -> NDArray[np.float32]:
    """Marks along the frame's edge, away from the object's: what a person leaves unsaid."""
    x, y = np.meshgrid(np.linspace(0, frame.width - 1, _RIM_MARKS), np.linspace(0, frame.height - 1, _RIM_MARKS))
    rim = np.dstack([x, y])[np.pad(np.zeros((_RIM_MARKS - 2,) * 2, bool), 1, constant_values=True)].astype(np.float32)
    return rim[_distances(rim, positive).min(axis=1) > _CLEARANCE * max(frame.shape)]


def _cut_out(frame: Frame, prompt: Prompt, box: Box, object_id: int) -> Masks:
    """The part of the box whose colours its surroundings lack, by GrabCut; failing that, the whole box."""
    whole = Masks.from_crop(np.full((box.height, box.width), object_id, np.uint8), box.left, box.top, frame.shape)
    window = Window.onto(frame, grown(box, 0.25, frame.shape))
    inside = window.sample(whole)
    classes = np.where(inside, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    if inside.all():
        classes = np.pad(classes[1:-1, 1:-1], 1, constant_values=cv2.GC_PR_BGD)
    for marks, kind in ((prompt.background_points, cv2.GC_BGD), (prompt.points, cv2.GC_FGD)):
        classes[window.locate(np.reshape(marks, (-1, 2)))[1]] = kind
    # GrabCut fits five Gaussians to each side. Its foreground classes are the odd ones.
    if classes.shape != window.shape or np.bincount(classes.ravel() % 2, minlength=2).min() < 5:
        return whole
    cv2.setRNGSeed(0)
    cv2.grabCut(
        window.rgb, classes, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), _GRABCUT_ROUNDS, cv2.GC_INIT_WITH_MASK
    )
    mask = window.enlarge(classes % 2 * np.uint8(255), object_id)
    return mask if 10 * mask.area > whole.area else whole
