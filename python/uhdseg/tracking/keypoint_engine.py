"""The paper's method as an engine: labelled keypoints, and masks filled in from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.keypoints import Keypoints, KeypointTracker
from uhdseg.keypoints.fill import fill
from uhdseg.keypoints.palette import Palette, colours_at
from uhdseg.keypoints.window import Window, box_around, grown
from uhdseg.label import Label
from uhdseg.masks import Masks
from uhdseg.settings import Settings
from uhdseg.step import LabelledPoints, ObjectState, Origin, State, Step
from uhdseg.tracking.engine import Snapshot
from uhdseg.tracking.keypoint_prompts import Outcome, extent, from_mask, from_prompts
from uhdseg.tracking.keypoint_recipes import Recipe
from uhdseg.tracking.points import PointLabeller

_FOCUS_MARGIN = 0.15
_WINDOW_MARGIN = 0.2
_COLOUR_WEIGHT = 0.3
# A colour with a chance this near to 0 or 1 overrules an inherited label.
_TELLING = 0.05
# A point whose label has less than this share of the votes around it has strayed.
_STRAY = 0.1
# A few points match by chance even across a cut, so the pictures must differ too.
_CHANCE_MATCHES = 0.2
_UNRELATED = 0.9
_THUMBNAIL = (32, 18)
_UNCERTAIN = 0.5
_FOUND = 0.2
_LOST = ObjectState(State.LOST, 0.0)
_NO_BOX = Box(0, 0, -1, -1)


@dataclass(slots=True)
class _Object:
    palette: Palette
    box: Box | None
    """Where it was in the latest frame."""


class KeypointEngine:
    """Runs kfcm or cluster-reg. After a disruption every object is lost until it is labelled again."""

    def __init__(self, settings: Settings) -> None:
        self.recipe = recipe = Recipe.of(settings)
        self._labeller = PointLabeller(recipe.detection, recipe.matching, recipe.features, recipe.classifier)
        self._known: set[int] = set()
        self._followed: dict[int, _Object] = {}
        self._thumbnail = np.zeros(_THUMBNAIL[::-1], np.uint8)

    def step(self, frame: Frame) -> Step:
        if self._followed:
            self._follow(frame, [])
        if not self._followed:
            pairs, none = np.empty((0, 2), np.float32), np.empty(0, np.uint8)
            points = LabelledPoints(none.astype(np.int64), pairs, pairs, none, none.astype(np.float32), none)
            return Step(Masks.empty(frame.shape), dict.fromkeys(sorted(self._known), _LOST), points)
        return self._report(frame, {})

    def label(self, frame: Frame, label: Label, neighbours: Sequence[Frame] = ()) -> Step:
        masks = label.masks or Masks.empty(frame.shape)
        prompts = {object_id: prompt for object_id, prompt in label.prompts.items() if object_id not in masks.ids}
        extents = [*(region.box for region in masks.regions.values()), *map(extent, prompts.values())]
        self._follow(frame, extents)
        points = self._labeller.keypoints
        if prompts and neighbours and not points.age.any():
            points = self._labeller.keypoints = self._look_ahead(points, neighbours[0], extents)
        outcomes = from_prompts(frame, prompts, points, self.recipe)
        outcomes |= {object_id: from_mask(masks.only(object_id), points) for object_id in masks.ids}
        self._known |= {*outcomes, *label.absent}
        self._relabel(outcomes, label.absent)
        for object_id, outcome in outcomes.items():
            if box := outcome.mask.box:
                self._followed[object_id] = _Object(Palette.learn(frame, outcome.mask, box), box)
        return self._report(frame, {key: outcome.mask for key, outcome in outcomes.items()}, label.absent)

    def snapshot(self) -> Snapshot:
        objects = self._followed.values()
        return {
            **self._labeller.snapshot(),
            "known": np.array(sorted(self._known), np.uint8),
            "followed": np.array(list(self._followed), np.uint8),
            "palettes": np.array([item.palette.table for item in objects], np.uint8),
            "boxes": np.array([item.box or _NO_BOX for item in objects], np.int64),
        }

    def restore(self, snapshot: Snapshot, frame: Frame) -> None:
        self._labeller.restore(snapshot)
        self._known = set(snapshot["known"].tolist())
        boxes = [Box(*box) for box in snapshot["boxes"].tolist()]
        self._followed = {
            object_id: _Object(Palette(table), None if box == _NO_BOX else box)
            for object_id, table, box in zip(snapshot["followed"].tolist(), snapshot["palettes"], boxes, strict=True)
        }
        self._thumbnail = _thumbnail(frame)

    def features(self, frame: Frame, points: LabelledPoints) -> NDArray[np.float64]:
        """What the classifier gets to know about the points of the latest frame."""
        motion = self.recipe.features.of(frame, points.position, points.step)
        return np.column_stack([motion, *_colour_features(self._chances(frame, points.position))])

    def _chances(self, frame: Frame, position: NDArray[np.float32]) -> dict[int, NDArray[np.float32]]:
        if not self.recipe.uses_colour:
            return {}
        colours = colours_at(frame, position)
        return {object_id: item.palette.chance(colours) for object_id, item in self._followed.items()}

    def _follow(self, frame: Frame, extents: list[Box]) -> None:
        """Steps 3 to 5: inherit, notice a disruption, classify the rest."""
        boxes = [*extents, *(item.box for item in self._followed.values() if item.box)]
        points = self._labeller.inherit(frame, [grown(box, _FOCUS_MARGIN, frame.shape) for box in boxes])
        before, self._thumbnail = self._thumbnail, _thumbnail(frame)
        share = self._labeller.matched_share
        if share < _CHANCE_MATCHES and (not len(points.track) or _likeness(before, self._thumbnail) < _UNRELATED):
            self._followed = {}
        if not self._followed:
            self._labeller.overrule(np.ones(len(points.track), bool), 0, 0)
            return
        chances = self._chances(frame, points.position)
        for object_id, chance in chances.items():
            self._check_colours(object_id, chance, frame)
        self._labeller.infer(*_colour_features(chances))

    def _check_colours(self, object_id: int, chance: NDArray[np.float32], frame: Frame) -> None:
        """A corner on the outline can slide off its object or onto it, and would teach the classifier wrongly."""
        points, box = self._labeller.points, self._followed[object_id].box
        own, telling = points.label == object_id, chance > 1 - _TELLING
        if box:
            left, top, right, bottom = grown(box, _WINDOW_MARGIN, frame.shape)
            telling &= ((points.position >= (left, top)) & (points.position <= (right, bottom))).all(axis=1)
        foreign = own & (chance < _TELLING)
        self._labeller.overrule(foreign, 0, 1 - chance[foreign])
        telling &= points.label == 0
        self._labeller.overrule(telling, object_id, chance[telling])

    def _look_ahead(self, points: Keypoints, neighbour: Frame, extents: list[Box]) -> Keypoints:
        """The points with their steps to a neighbouring frame, for want of a previous one."""
        tracker = KeypointTracker(self.recipe.detection, self.recipe.matching, history=0)
        tracker.step(neighbour, [grown(box, _FOCUS_MARGIN, neighbour.shape) for box in extents])
        return replace(points, step=-tracker.match(points.position, points.descriptors, width=neighbour.width).step)

    def _relabel(self, outcomes: dict[int, Outcome], absent: frozenset[int]) -> None:
        """The label decides for every point but those of the objects that it leaves out."""
        labeller = self._labeller
        decided = np.isin(labeller.points.label, [0, *outcomes, *absent])
        labeller.overrule(decided, 0, 1, Origin.GIVEN)
        for outcome in outcomes.values():
            inferred = decided & ~outcome.given
            labeller.overrule(inferred, 0, outcome.membership[inferred])
        for object_id, outcome in outcomes.items():
            inferred = outcome.on_object & ~outcome.given
            labeller.overrule(inferred, object_id, outcome.membership[inferred])
        for object_id, outcome in outcomes.items():
            labeller.overrule(outcome.on_object & outcome.given, object_id, 1, Origin.GIVEN)
        labeller.forget_unseen()

    def _report(self, frame: Frame, given: dict[int, Masks], absent: frozenset[int] = frozenset()) -> Step:
        masks, states = Masks.empty(frame.shape), {}
        filled = {key: self._fill(frame, key) for key in self._followed if key not in given and key not in absent}
        # Where masks overlap, the surer one wins.
        for object_id, (mask, confidence) in sorted(filled.items(), key=lambda entry: entry[1][1]):
            masks = mask.over(masks)
            states[object_id] = ObjectState(State.UNCERTAIN if confidence < _UNCERTAIN else State.TRACKED, confidence)
        for object_id, mask in given.items():
            masks, states[object_id] = mask.over(masks), ObjectState(State.LABELLED, 1.0)
        regions = masks.regions
        for object_id, item in self._followed.items():
            item.box = regions[object_id].box if object_id in regions else None
        states = {key: states[key] if key in regions else _LOST for key in sorted(self._known)}
        return Step(masks, states, self._labeller.points)

    def _fill(self, frame: Frame, object_id: int) -> tuple[Masks, float]:
        points, item = self._labeller.points, self._followed[object_id]
        own = points.label == object_id
        if not own.any():
            return Masks.empty(frame.shape), 0.0
        if item.box and self.recipe.uses_colour:
            expected = box_around(np.reshape(item.box, (2, 2)) + np.median(points.step[own], axis=0))
        else:
            expected = box_around(points.position[own])
        window = Window.onto(frame, grown(expected, _WINDOW_MARGIN, frame.shape))
        chance = item.palette.chance(window.rgb)
        share = fill(window, points.position, own, chance if self.recipe.uses_colour else None)
        confidence = _expected_overlap(share > 127, chance)
        if self.recipe.uses_colour:
            if not item.box and confidence < _FOUND:
                # A few telling colours in a poor match are no reason to call a lost object found.
                share[:] = 0
            self._check_strays(object_id, window, share)
        return window.enlarge(share, object_id), confidence

    def _check_strays(self, object_id: int, window: Window, share: NDArray[np.uint8]) -> None:
        """A point that its surroundings clearly outvote takes their label."""
        points = self._labeller.points
        inside, pixels = window.locate(points.position)
        support = np.zeros(len(inside))
        support[inside] = share[pixels] / 255
        outside = (points.label == object_id) & (support < _STRAY)
        self._labeller.overrule(outside, 0, 1 - support[outside])
        within = (points.label == 0) & (support > 1 - _STRAY)
        self._labeller.overrule(within, object_id, support[within])


def _expected_overlap(mask: NDArray[np.bool_], chance: NDArray[np.float32]) -> float:
    """The J that the mask would have if the colours told the truth."""
    both = float(chance[mask].sum())
    return min(both / max(int(mask.sum()) + float(chance.sum()) - both, 1), 1.0)


def _colour_features(chances: dict[int, NDArray[np.float32]]) -> list[NDArray[np.float32]]:
    return [_COLOUR_WEIGHT * chance for chance in chances.values()]


def _thumbnail(frame: Frame) -> NDArray[np.uint8]:
    level = (max(frame.shape) // (4 * _THUMBNAIL[0])).bit_length()
    return np.asarray(cv2.resize(frame.luma(level), _THUMBNAIL, interpolation=cv2.INTER_AREA), np.uint8)


def _likeness(a: NDArray[np.uint8], b: NDArray[np.uint8]) -> float:
    """The correlation of two thumbnails, or 0 if one is blank."""
    return float(np.corrcoef(np.stack([a.ravel(), b.ravel()])).min()) if np.ptp(a) and np.ptp(b) else 0.0
