"""Steps 1 and 2 of the paper's loop for a rough label: from a box or a few points to a first mask."""

from __future__ import annotations

from collections.abc import Mapping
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
from uhdseg.label import Point, Prompt
from uhdseg.masks import Masks
from uhdseg.tracking.keypoint_recipes import Recipe

# As shares of the frame's longer side: how near a mark labels a keypoint, and how far from its marks
# an object may reach when no mark says where the background is.
_TOUCH = 0.002
_DEFAULT_REACH = 0.2
_REACH_PAST_BACKGROUND = 1.3
_COLOUR_WEIGHT = 0.7
_MOST_MARKS = 1000
_FENCE_POSTS = 8
_MARGIN = 0.25
_GRABCUT_ROUNDS = 3
_LEAST_KEPT = 0.03

Points = NDArray[np.float32]


class Outcome(NamedTuple):
    """An object's mask, and for each keypoint whether it is on the object, how surely, and whether a person said so."""

    mask: Masks
    on_object: NDArray[np.bool_]
    membership: NDArray[np.float64]
    given: NDArray[np.bool_]


def extent(prompt: Prompt) -> Box:
    return prompt.box or box_around(np.array(prompt.points))


def from_mask(mask: Masks, points: Keypoints) -> Outcome:
    count = len(points.position)
    return Outcome(mask, mask.at(points.position) > 0, np.ones(count), np.ones(count, bool))


def from_prompts(frame: Frame, prompts: Mapping[int, Prompt], points: Keypoints, recipe: Recipe) -> dict[int, Outcome]:
    """The largest object first: a smaller one is more likely in front of it than a part of it."""
    outcomes = {}
    for key, prompt in prompts.items():
        rivals = _thinned(tuple(point for other in prompts if other != key for point in prompts[other].points))
        outcomes[key] = _from_prompt(frame, prompt, rivals, key, points, recipe)
    return dict(sorted(outcomes.items(), key=lambda entry: -entry[1].mask.area))


def _from_prompt(
    frame: Frame, prompt: Prompt, rivals: Points, object_id: int, points: Keypoints, recipe: Recipe
) -> Outcome:
    """`rivals` are the marks on other objects, which are background to this one."""
    positive, background = _thinned(prompt.points), _thinned(prompt.background_points)
    negative = np.concatenate([background, rivals])
    if box := prompt.box:
        window = Window.onto(frame, grown(box, _MARGIN, frame.shape))
        classes = np.where(window.covered(box), cv2.GC_PR_FGD, cv2.GC_BGD)
        return from_mask(window.enlarge(_cut_out(window, classes, positive, negative), object_id), points)

    gaps = [_distances(points.position, marks).min(axis=1, initial=np.inf) for marks in (positive, negative)]
    given = np.minimum(*gaps) <= max(1.0, _TOUCH * max(frame.shape))
    said = np.where(given, gaps[0] < gaps[1], -1)
    bounds = _bounds(frame, positive, background)
    if recipe.uses_colour or not len(background):
        negative = np.concatenate([negative, _fence(frame, bounds)])
        # Else the fence would outweigh a few clicks.
        positive = np.tile(positive, (max(1, len(negative) // len(positive)), 1))
    # A mark need not lie on a corner, so the marks join the keypoints as labelled points of their own.
    position = np.concatenate([points.position, positive, negative])
    labels = np.concatenate([said, np.repeat([1, 0], [len(positive), len(negative)])])
    step = points.step[_distances(position, points.position).argmin(axis=1)] if len(given) else np.zeros_like(position)
    features = recipe.features.of(frame, position, step)
    if recipe.uses_colour:
        features = np.column_stack([features, _COLOUR_WEIGHT / 255 * colours_at(frame, position)])
    inferred, shares = replace(recipe.classifier).fit(features, labels).classify(features)
    on_object = np.where(labels < 0, inferred, labels) == 1

    window = Window.onto(frame, grown(box_around(bounds), _MARGIN / 2, frame.shape))
    share = fill(window, position, on_object)
    share[window.locate(positive)[1]] = 255
    on_object, membership = on_object[: len(given)], shares[: len(given)].max(axis=1)
    if not recipe.uses_colour:
        return Outcome(window.enlarge(share, object_id), on_object, membership, given)
    fenced = window.covered(box_around(bounds))
    classes = np.where(fenced, np.where(share > 127, cv2.GC_PR_FGD, cv2.GC_PR_BGD), cv2.GC_BGD)
    mask = window.enlarge(_cut_out(window, classes, positive, negative), object_id)
    return Outcome(mask, np.where(given, on_object, mask.at(points.position) > 0), membership, given)


def _thinned(marks: tuple[Point, ...]) -> Points:
    return np.array(marks[:: 1 + len(marks) // _MOST_MARKS], np.float32).reshape(-1, 2)


def _distances(a: Points, b: Points) -> NDArray[np.float32]:
    return np.hypot(a[:, :1] - b[:, 0], a[:, 1:] - b[:, 1])


def _bounds(frame: Frame, positive: Points, negative: Points) -> Points:
    """Two corners of the area that the object may fill: people mark the background near the object."""
    reach = _DEFAULT_REACH * max(frame.shape)
    if len(negative):
        reach = _REACH_PAST_BACKGROUND * float(np.median(_distances(negative, positive).min(axis=1)))
    return np.array([positive.min(axis=0) - reach, positive.max(axis=0) + reach])


def _fence(frame: Frame, bounds: Points) -> Points:
    """Background marks all around the object, which a person leaves unsaid. Only those in the frame count."""
    x, y = np.linspace(bounds[0], bounds[1], _FENCE_POSTS).T
    outer = np.pad(np.zeros((_FENCE_POSTS - 2,) * 2, bool), 1, constant_values=True)
    posts = np.dstack(np.meshgrid(x, y))[outer].astype(np.float32)
    return posts[((posts >= 0) & (posts < frame.shape[::-1])).all(axis=1)]


def _cut_out(window: Window, guess: NDArray[np.integer], positive: Points, negative: Points) -> NDArray[np.uint8]:
    """Refine a map of GrabCut's classes. The result is 255 on the object; with marks, only where it joins one."""
    classes, marked = guess.astype(np.uint8), window.locate(positive)[1]
    if (classes == cv2.GC_PR_FGD).all() and min(classes.shape) > 2:
        classes[[0, -1]] = classes[:, [0, -1]] = cv2.GC_PR_BGD
    classes[window.locate(negative)[1]] = cv2.GC_BGD
    classes[marked] = cv2.GC_FGD
    guessed = classes % 2
    # GrabCut fits five Gaussians to each side. Its foreground classes are the odd ones.
    if np.bincount(guessed.ravel(), minlength=2).min() >= 5:
        cv2.setRNGSeed(0)
        models = np.zeros((1, 65)), np.zeros((1, 65))
        cv2.grabCut(window.rgb, classes, (0, 0, 0, 0), *models, _GRABCUT_ROUNDS, cv2.GC_INIT_WITH_MASK)
    # Where the colours are alike, the cheapest cut is to keep nothing.
    inside = classes % 2 if np.count_nonzero(classes % 2) > _LEAST_KEPT * np.count_nonzero(guessed) else guessed
    if len(positive):
        regions = cv2.connectedComponents(inside)[1]
        inside = np.isin(regions, regions[marked]).view(np.uint8)
    return inside * np.uint8(255)
