"""The default method: keypoints and dense cues, fused by a network on a canvas around each object."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np

from uhdseg import threads
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.label import Label, Prompt
from uhdseg.masks import Masks
from uhdseg.silhouette.edges import FAST_DETAIL, NO_FIELD, Field, shipped_sharpener
from uhdseg.silhouette.following import NO_VOTES, follow
from uhdseg.silhouette.memory import Memory
from uhdseg.silhouette.network import Network
from uhdseg.silhouette.prompting import resolve
from uhdseg.silhouette.stillness import Stillness
from uhdseg.silhouette.window import Window
from uhdseg.step import ObjectState, State, Step
from uhdseg.tracking.backdrop import Backdrop
from uhdseg.tracking.confidence import judge
from uhdseg.tracking.engine import Snapshot
from uhdseg.tracking.landmarks import Landmarks
from uhdseg.tracking.records import flatten, rebuild
from uhdseg.tracking.scenery import Scenery
from uhdseg.tracking.target import Find, Seeker, Target
from uhdseg.tracking.voting import Voters

Outcome = TypeVar("Outcome")

_MOST_THREADS = 4
_LOST = ObjectState(State.LOST, 0.0)


class FusionEngine:
    def __init__(self, network: Network, detail: int = FAST_DETAIL) -> None:
        self._detail = detail
        self._network, self._sharpener, self._voters = network, shipped_sharpener(), Voters()
        self._targets: dict[int, Target] = {}
        self._unseen: set[int] = set()
        """Objects that were labelled, but never with a pixel of their own."""
        self._before: Frame | None = None
        self._stillness: Stillness

    def step(self, frame: Frame) -> Step:
        return self.label(frame, Label())

    def label(self, frame: Frame, label: Label, neighbours: Sequence[Frame] = ()) -> Step:
        given, sureness = self._given(frame, label, neighbours)
        started = {key: self._start(frame, given.only(key), rough=key in sureness) for key in given.ids}
        others = {key: target for key, target in self._targets.items() if key not in {*started, *label.absent}}
        visible = {key: target.memory for key, target in others.items() if not target.missing}
        self._voters.step(frame, visible | started)
        self._stillness = self._stillness.after(frame) if self._before else Stillness.start(frame)
        seeker = Seeker(self._network, self._voters, self._before or frame, frame)

        def find(key: int) -> Find | None:
            return seeker.find(key, others[key], [memory for rival, memory in visible.items() if rival != key])

        finds = _settle(
            {key: found for key, found in zip(others, _for_each(find, others), strict=True) if found}, started
        )

        def outline(key: int) -> Field:
            sharp = self._sharpener.refine(frame, finds[key].sighting.window, finds[key].fused.logits, self._detail)
            steady = self._stillness.steady(sharp, others[key].outline)
            steady.remove_specks()
            return steady

        masks, outlines = given, dict(zip(finds, _for_each(outline, finds), strict=True))
        for key, field in outlines.items():
            masks = masks.over(field.trace(frame.shape, key))
        finds = {key: found for key, found in finds.items() if key in masks.ids}

        self._remember(frame, given, finds, outlines, started, seeker.scenery)
        self._unseen = (self._unseen | label.absent | label.prompts.keys()) - self._targets.keys()
        self._before = frame
        states = dict.fromkeys(sorted({*self._targets, *self._unseen}), _LOST)
        states |= {key: ObjectState(State.LABELLED, sureness.get(key, 1.0)) for key in given.ids}
        states |= {key: judge(others[key], found, outlines[key]) for key, found in finds.items()}
        return Step(masks, states, self._voters.points)

    def _given(self, frame: Frame, label: Label, neighbours: Sequence[Frame]) -> tuple[Masks, dict[int, float]]:
        """The masks that a label stands for, and the confidence of those that come from prompts."""
        exact = label.masks or Masks.empty(frame.shape)
        prompts = {key: prompt for key, prompt in label.prompts.items() if key not in exact.ids}
        solved = {key: self._prompted(frame, key, prompt, neighbours) for key, prompt in prompts.items()}
        masks = exact
        # The smaller of two prompted objects is more likely in front than a part of the larger.
        for key in sorted(solved, key=lambda key: (solved[key][0].area, key)):
            masks = masks.over(solved[key][0])
        return masks, {key: sure * masks.only(key).area / whole.area for key, (whole, sure) in solved.items()}

    def _prompted(self, frame: Frame, key: int, prompt: Prompt, neighbours: Sequence[Frame]) -> tuple[Masks, float]:
        field = self._sharpener.refine(frame, *resolve(self._network, frame, prompt, neighbours), self._detail)
        if (found := field.trace(frame.shape, key)).area:
            return found, field.firmness
        # Where nothing stands out, the prompt itself is the best guess.
        x, y = map(round, prompt.points[0]) if prompt.points else (0, 0)
        box = prompt.box or Box(x, y, x, y)
        return Masks.from_crop(np.full((box.height, box.width), key, np.uint8), box.left, box.top, frame.shape), 0

    def _start(self, frame: Frame, mask: Masks, rough: bool) -> Memory:
        window = Window.around_box(mask.regions[mask.ids[0]].box)
        return Memory.start(self._network, frame, window, window.draw(mask), rough)

    def _fidelity(self, frame: Frame, memory: Memory, label: Masks) -> float:
        sighting, key = follow(memory, frame, frame, NO_VOTES), label.ids[0]
        field = self._sharpener.refine(frame, sighting.window, sighting.fuse(self._network).logits, self._detail)
        return field.trace(frame.shape, key).overlap(label)[key].jaccard

    def _remember(
        self,
        frame: Frame,
        given: Masks,
        finds: Mapping[int, Find],
        outlines: Mapping[int, Field],
        started: Mapping[int, Memory],
        scenery: Scenery,
    ) -> None:
        memories = {
            key: self._targets[key].memory.after(self._network, found.sighting, found.fused)
            for key, found in finds.items()
        }
        memories |= started
        self._voters.learn(memories, overrule=bool(started) or any(found.searched for found in finds.values()))
        targets = {key: target.missed(scenery) for key, target in self._targets.items() if key not in memories}
        for key, memory in memories.items():
            if key in started:
                landmarks, backdrop = Landmarks.of(*self._voters.of(key), memory.aim), Backdrop.of(frame, memory.aim)
                fidelity = self._fidelity(frame, memory, given.only(key))
            else:
                fidelity = self._targets[key].fidelity
                landmarks, backdrop = self._targets[key].landmarks, self._targets[key].backdrop
                if not memory.upcoming_age:
                    landmarks = landmarks.joined(Landmarks.of(*self._voters.of(key), memory.aim))
                    backdrop = Backdrop.of(frame, memory.aim)
            targets[key] = Target(memory, landmarks, backdrop, outlines.get(key, NO_FIELD), scenery, fidelity)
        self._targets = dict(sorted(targets.items()))

    def snapshot(self) -> Snapshot:
        state = {"ids": np.array(list(self._targets), np.uint8), "unseen": np.array(sorted(self._unseen), np.uint8)}
        for key, target in self._targets.items():
            state |= flatten(target, f"object{key}")
        return state | flatten(self._stillness, "stillness") | self._voters.labeller.snapshot()

    def restore(self, snapshot: Snapshot, frame: Frame) -> None:
        self._targets = {key: rebuild(Target, snapshot, f"object{key}") for key in snapshot["ids"].tolist()}
        self._unseen, self._before = set(snapshot["unseen"].tolist()), frame
        self._stillness = rebuild(Stillness, snapshot, "stillness")
        self._voters.labeller.restore(snapshot)


def _for_each(work: Callable[[int], Outcome], ids: Collection[int]) -> Iterable[Outcome]:
    """Several objects share the cores. One alone would only lose time on the way to another thread."""
    if (size := min(threads.budget(), _MOST_THREADS, len(ids))) < 2:
        return map(work, ids)
    with ThreadPoolExecutor(size) as pool:
        return pool.map(work, ids)


def _settle(finds: dict[int, Find], started: Mapping[int, Memory]) -> dict[int, Find]:
    """Where objects claim the same place, the stronger claim keeps it. A label's is the strongest."""
    if len(finds) + len(started) < 2:
        return finds
    claims = {key: (memory.window, 30 * memory.mask) for key, memory in started.items()}
    for key, found in finds.items():
        claims[key] = found.sighting.window, found.fused.logits.clip(0) * np.float32(found.quality)
    settled = {}
    for key, found in finds.items():
        window, logits = found.sighting.window, found.fused.logits
        for rival, (place, claim) in claims.items():
            if rival != key and window.touches(place):
                logits = np.minimum(logits, found.fused.logits - window.take(claim, place) / found.quality)
        kept = replace(found, fused=found.fused.with_logits(logits))
        if kept.quality:
            settled[key] = kept
    return settled
