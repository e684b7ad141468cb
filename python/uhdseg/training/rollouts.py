"""Runs the tracker on drawn clips with the current weights, so that the network meets its own mistakes."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from uhdseg.frames import Frame
from uhdseg.masks import Masks
from uhdseg.scenes import Materials, random_scenes
from uhdseg.scenes.crossing import crossing
from uhdseg.silhouette.following import NO_VOTES, follow
from uhdseg.silhouette.memory import Memory, Sighting
from uhdseg.silhouette.network import Fused, Network
from uhdseg.silhouette.prompting import grow
from uhdseg.silhouette.searching import inspect, likely_places
from uhdseg.silhouette.window import Image, Window
from uhdseg.tracking.voting import Voters
from uhdseg.training.footage import Shot, film
from uhdseg.training.prompts import random_prompt

_SCENE_FRAMES = (64, 64, 26)
"""Every figure meets the hero once, so a short scene is a crowded one."""
_SHAPES = ((288, 448), (360, 560), (450, 700), (576, 896))
"""The canvas is blurred on a small frame, and sharp on a large one."""
_CLIP_FRAMES = 22
_LEAST_AREA = 150
_CROSSINGS = 0.13


@dataclass(frozen=True, slots=True)
class Example:
    sighting: Sighting
    fused: Fused
    truth: Image
    beyond: float
    """The object's area outside the window, in canvas pixels."""

    @classmethod
    def of(cls, sighting: Sighting, fused: Fused, truth: Masks) -> Example:
        window, drawn = sighting.window, sighting.window.draw(truth)
        return cls(sighting, fused, drawn, max(0, truth.area / window.step**2 - drawn.sum()))

    @property
    def overlap(self) -> float:
        found, truth = self.fused.mask > 0.5, self.truth > 0.5
        return float(np.count_nonzero(found & truth) / (np.count_nonzero(found | truth) + self.beyond + 1))


class Rollouts:
    def __init__(self, materials: Materials, rng: np.random.Generator, network: Network) -> None:
        self.network = network
        self._materials, self._rng = materials, rng
        self._elsewhere: Frame | None = None

    def clip(self) -> Iterator[Example]:
        rng = self._rng
        if rng.random() < _CROSSINGS:
            length = int(rng.integers(_CLIP_FRAMES + 4, 2 * _CLIP_FRAMES))
            earlier = scene = crossing(self._materials, int(rng.integers(1000, 1 << 62)), length)
            start = (length - _CLIP_FRAMES) * 3 // 4
        else:
            length = int(rng.choice(_SCENE_FRAMES))
            scenes = random_scenes(self._materials, rng, length)
            scene = next(scenes)
            # The label is often from long before, as it is for most frames of a real clip.
            start = 1 if rng.random() < 0.5 else int(rng.integers(2, length - _CLIP_FRAMES))
            earlier = next(scenes) if start > 1 and rng.random() < 0.35 else scene
        moments = [(earlier, 0), *((scene, start + later) for later in range(_CLIP_FRAMES))]
        footage = film(moments, rng, _SHAPES[rng.integers(len(_SHAPES))])
        labelled = next(footage)
        ids = [object_id for object_id in labelled.truth.ids if labelled.truth.only(object_id).area > _LEAST_AREA]
        if not ids:
            return
        shots, memories = list(footage), {}
        for object_id in ids[: rng.choice([1, 2, 3], p=[0.45, 0.35, 0.2])]:
            memories[object_id] = yield from self._label(labelled, object_id, shots[:4] if start == 1 else [])
        yield from self._track(labelled.frame, shots, memories, set(memories) if start == 1 else set())
        number = rng.integers(_CLIP_FRAMES - 4)
        if (truth := shots[number].truth.only(ids[0])).area > _LEAST_AREA and rng.random() < 0.7:
            yield from self._prompt(shots[number].frame, truth, shots[number + 1 : number + 5])
        self._elsewhere = shots[-1].frame

    def _label(self, shot: Shot, object_id: int, following: list[Shot]) -> Generator[Example, None, Memory]:
        truth = shot.truth.only(object_id)
        if self._rng.random() < (0.4 if following else 0.1):
            last = yield from self._prompt(shot.frame, truth, following)
            if last.overlap > 0.45:
                return Memory.start(self.network, shot.frame, last.sighting.window, last.fused.mask, rough=True)
        return self._from_truth(shot.frame, truth)

    def _prompt(self, frame: Frame, truth: Masks, following: list[Shot]) -> Generator[Example, None, Example]:
        neighbours = [shot.frame for shot in following] if self._rng.random() < 0.9 else []
        rounds = grow(self.network, frame, random_prompt(truth, self._rng), neighbours)
        for sighting, fused in islice(rounds, int(self._rng.integers(2, 6))):
            yield (example := Example.of(sighting, fused, truth))
        return example

    def _track(
        self, before: Frame, shots: list[Shot], memories: dict[int, Memory], seen: set[int]
    ) -> Iterator[Example]:
        voters, misses = Voters(), dict.fromkeys(memories, 0)
        voters.step(before, memories)
        voters.learn(memories, overrule=True)
        for number, shot in enumerate(shots):
            visible, returned = {object_id: memories[object_id] for object_id in sorted(seen)}, False
            voters.step(shot.frame, visible)
            for object_id, memory in memories.items():
                truth = shot.truth.only(object_id)
                if object_id in visible:
                    rivals = [rival for key, rival in visible.items() if key != object_id]
                    example = self._try(follow(memory, before, shot.frame, voters.votes(object_id), rivals), truth)
                    yield example
                    yield from self._detours(memory, before, shots[number:], object_id)
                    memories[object_id] = memory.after(self.network, example.sighting, example.fused)
                    misses[object_id] = misses[object_id] + 1 if example.overlap < 0.25 else 0
                    if misses[object_id] > 4 or np.count_nonzero(example.fused.mask > 0.5) < 20:
                        seen.remove(object_id)
                elif truth.area > _LEAST_AREA / 2:
                    memories[object_id] = yield from self._recover(memory, shot.frame, truth)
                    misses[object_id], returned = 0, True
                    seen.add(object_id)
                elif self._rng.random() < 0.2:
                    yield self._try(inspect(memory, memory.recent, shot.frame, memory.aim), truth)
            voters.learn({object_id: memories[object_id] for object_id in sorted(seen)}, overrule=returned)
            before = shot.frame

    def _recover(self, memory: Memory, frame: Frame, truth: Masks) -> Generator[Example, None, Memory]:
        example = self._near(memory, frame, truth)
        yield example
        if example.overlap > 0.5:
            return memory.after(self.network, example.sighting, example.fused)
        known = self._from_truth(frame, truth)
        return replace(
            memory, latest=known.latest, history=known.history, plate=known.plate, aim=known.aim, velocity=(0, 0)
        )

    def _detours(self, memory: Memory, before: Frame, ahead: list[Shot], object_id: int) -> Iterator[Example]:
        """Searches, cuts and sudden changes, which the clip itself seldom calls for."""
        frame, truth = ahead[0].frame, ahead[0].truth.only(object_id)
        chance, nothing = self._rng.random(), Masks.empty(frame.shape)
        view = (memory.first, memory.recent)[self._rng.integers(2)]
        if chance < 0.07 and truth.area:
            yield self._near(memory, frame, truth)
        elif chance < 0.095:
            place = likely_places(memory, view, frame, 2)[self._rng.integers(2)]
            yield self._try(inspect(memory, view, frame, place), truth)
        elif chance < 0.13 and self._elsewhere:
            place = likely_places(memory, view, self._elsewhere, 1)[0]
            yield self._try(inspect(memory, view, self._elsewhere, place), nothing)
        elif chance < 0.133 and self._elsewhere:
            # Rare, since most cuts never reach the network, and it must not take fast motion for one.
            yield self._try(follow(memory, before, self._elsewhere, NO_VOTES), nothing)
        elif chance < 0.24:
            # Blur and fast motion silence the keypoints and spoil the flow just as a cut does.
            later = ahead[min(int(self._rng.integers(1, 4)), len(ahead) - 1)]
            yield self._try(follow(memory, before, later.frame, NO_VOTES), later.truth.only(object_id))

    def _near(self, memory: Memory, frame: Frame, truth: Masks) -> Example:
        rng, place = self._rng, _window(truth)
        view = (memory.first, memory.recent)[rng.integers(2)]
        if rng.random() < 0.5:
            place = view.window._replace(x=place.x, y=place.y).scaled((place.step / view.window.step) ** 0.5)
        place = place.moved(*rng.normal(0, 0.07, 2) * place[2:]).scaled(np.exp(rng.normal(0, 0.2)))
        return self._try(inspect(memory, view, frame, place), truth)

    def _from_truth(self, frame: Frame, truth: Masks) -> Memory:
        window = _window(truth)
        return Memory.start(self.network, frame, window, window.draw(truth))

    def _try(self, sighting: Sighting, truth: Masks) -> Example:
        return Example.of(sighting, sighting.fuse(self.network), truth)


def _window(truth: Masks) -> Window:
    assert truth.box is not None
    return Window.around_box(truth.box)
