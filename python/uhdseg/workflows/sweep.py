"""Carries objects from their labels through the video in one direction, and weighs them against what is there."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice

from uhdseg.frames import Frame
from uhdseg.label import Label
from uhdseg.masks import Masks, Overlap
from uhdseg.results.agenda import Direction, Position, Trail
from uhdseg.results.store import Record, Store
from uhdseg.step import ObjectState, State, Step
from uhdseg.tracking.engine import NEIGHBOURS, Engine
from uhdseg.video import DamagedVideoError, Video
from uhdseg.workflows.labelling import Labelling, mentioned

_LOST = ObjectState(State.LOST, 0.0)
# Just below an exact mask, which therefore shows where the two overlap.
_TRUST_IN_PROMPTS = 0.99
# A correction has settled once this many frames in a row differ from the old masks by a third of what it changed.
_FRAMES_TO_SETTLE = 4
_LEAST_DIFFERENCE, _MOST_DIFFERENCE = 0.05, 0.1
# The trust that a side loses on the whole way to the opposite label. It breaks ties in favour of the nearer one.
_COST_OF_DISTANCE = 0.1
# Masks that overlap by this much are on the same thing.
_SAME_THING = 0.5


def neighbours_of(video: Video, frame: int) -> list[Frame]:
    """The frames that help with a prompt: those after it, or at the end those before it."""
    with suppress(DamagedVideoError):
        return list(video.frames(frame + 1, frame + 1 + NEIGHBOURS)) or [*video.frames(frame - NEIGHBOURS, frame)][::-1]
    return []


def solve_prompts(store: Store, label: Label, step: Step) -> None:
    """Keep the masks that an engine made of a label's prompts."""
    found = {object_id: step.objects.get(object_id, _LOST) for object_id in label.prompts}
    records = {
        key: Record(own.state, float(own.confidence), _TRUST_IN_PROMPTS, label.frame) for key, own in found.items()
    }
    store.put(label.frame, step.masks.only(*records), records)


class _Lookahead:
    """Frames that can be looked at before their turn."""

    def __init__(self, frames: Iterator[Frame]) -> None:
        self._frames = frames
        self._waiting: deque[Frame] = deque()
        self._damage: DamagedVideoError | None = None

    def take(self) -> Frame:
        if self._damage and not self._waiting:
            raise self._damage
        return self._waiting.popleft() if self._waiting else next(self._frames)

    def peek(self, count: int) -> list[Frame]:
        try:
            self._waiting.extend(islice(self._frames, count - len(self._waiting)))
        except DamagedVideoError as damage:
            self._damage = damage
        return list(self._waiting)


class Sweep:
    """All the tracking that the agenda holds for one direction. Objects share each pass over the frames."""

    def __init__(
        self,
        direction: Direction,
        video: Video,
        store: Store,
        labelling: Labelling,
        new_engine: Callable[[], Engine],
        keep_points: bool,
    ) -> None:
        self.direction = direction
        self.damage: DamagedVideoError | None = None
        self._video, self._store, self._labelling = video, store, labelling
        self._new_engine, self._keep_points = new_engine, keep_points
        self._seeds = store.agenda.seeds(direction)
        self._position = store.agenda.position(direction)

    @property
    def is_over(self) -> bool:
        return not (self._position or self._seeds)

    def frames_ahead(self) -> int:
        """How many frames it will visit if no object settles."""
        starts = [(frame, key) for frame, objects in self._seeds.items() for key in objects]
        frames = set(self._seeds)
        if self._position:
            starts += [(self._position.frame, key) for key in self._position.trails]
        return len(frames.union(*(self._labelling.reach(key, frame, self.direction) for frame, key in starts)))

    def run(self) -> Generator[int]:
        """Track, yielding each frame's number once it is written. Only then may `save` be called."""
        while not self.is_over:
            try:
                yield from self._follow()
            except DamagedVideoError as damage:
                self.damage = damage
                if self._position is None:
                    self._take_seeds(next(iter(self._seeds)))
            self._position = None
            self._store.agenda.set_position(self.direction, None)

    def save(self) -> None:
        if position := self._position:
            self._store.agenda.set_position(self.direction, position, self._engine.snapshot() if position.known else {})

    def _follow(self) -> Iterator[int]:
        """One pass with one engine, from the saved position or the first seed until no object is left to follow."""
        resumed, frames = self._position, self._labelling.frames
        first = resumed.frame if resumed else next(iter(self._seeds))
        self._engine = self._new_engine()
        known = [] if resumed else self._introduce_absent(first)
        if self.direction == Direction.FORWARD:
            stream = self._video.frames(first, frames.stop)
        else:
            stream = self._video.frames_backward(frames.start, first + 1, self._store.folder.work)
        with closing(stream):
            ahead = _Lookahead(stream)
            position = resumed or Position(first - self.direction, self._store.next_track(), known=known)
            if resumed and not self._restore(resumed, ahead.take()):
                return
            while (number := position.frame + self.direction) in frames:
                if label := self._labelling.labels.get(number):
                    for object_id in mentioned(label):
                        position.trails.pop(object_id, None)
                if not (position.trails or number in self._seeds):
                    return
                frame = ahead.take()
                self._position, position.frame = position, number
                self._visit(position, frame, ahead)
                yield number
        if self._position is None:
            self._take_seeds(first)  # Damage has left it outside the result.

    def _restore(self, position: Position, frame: Frame) -> bool:
        """A snapshot from another release may not fit the engine. Then its objects start again from their labels."""
        agenda = self._store.agenda
        try:
            if position.known:
                self._engine.restore(agenda.snapshot(self.direction), frame)
        except (KeyError, ValueError):
            for object_id, trail in position.trails.items():
                agenda.sow(self.direction, trail.origin, object_id, False)
            self._seeds = agenda.seeds(self.direction)
            return False
        return True

    def _introduce_absent(self, frame: int) -> list[int]:
        """Show a new engine the objects that start absent, so that it knows them when they return."""
        labelling, last_seen = self._labelling, {}
        for object_id in labelling.labels[frame].absent & self._seeds[frame].keys():
            seen: int | None = frame
            while seen is not None and object_id in labelling.labels[seen].absent:
                seen = labelling.next_label(object_id, seen, Direction(-self.direction))
            if seen is not None:
                last_seen[object_id] = seen
        for seen in sorted(set(last_seen.values()))[:: self.direction]:
            objects = [object_id for object_id, at in last_seen.items() if at == seen]
            self._engine.label(self._video.frame(seen), labelling.for_engine(seen, objects))
        return list(last_seen)

    def _take_seeds(self, frame: int) -> dict[int, bool]:
        if frame in self._seeds:
            self._store.agenda.drop_seeds(self.direction, frame)
        return self._seeds.pop(frame, {})

    def _visit(self, position: Position, frame: Frame, ahead: _Lookahead) -> None:
        number = position.frame
        seeds = self._take_seeds(number)
        label = self._labelling.for_engine(number, seeds) if seeds else Label(number)
        label = replace(label, absent=label.absent.intersection(position.known))
        if mentioned(label):
            neighbours: Sequence[Frame] = ()
            if label.prompts:
                neighbours = ahead.peek(NEIGHBOURS) or neighbours_of(self._video, number)
            step = self._engine.label(frame, label, neighbours)
            position.known = sorted({*position.known, *label.present})
            if label.prompts:
                solve_prompts(self._store, label, step)
        else:
            step = self._engine.step(frame) if position.known else Step(Masks.empty(frame.shape), {})
        won = bool(position.trails) and self._merge(position, step)
        position.trails |= {object_id: Trail(number, may_settle) for object_id, may_settle in seeds.items()}
        if self._keep_points and step.points is not None and (won or (seeds and self.direction == Direction.FORWARD)):
            self._store.put_points(number, replace(step.points, track=step.points.track + position.first_track))

    def _merge(self, position: Position, step: Step) -> bool:
        """Write the objects for which this sweep is the better side. Returns whether there was any."""
        number = position.frame
        old_masks, records = self._store.masks(number), self._store.records(number)
        overlaps = step.masks.overlap(old_masks) if old_masks else {}
        winners = {}
        for object_id, trail in list(position.trails.items()):
            own, old = step.objects.get(object_id, _LOST), records.get(object_id)
            confidence = float(own.confidence)
            trail.weakest = min(trail.weakest, confidence)
            new = Record(own.state, confidence, (confidence + trail.weakest) / 2, trail.origin)
            jaccard = overlaps.get(object_id, Overlap(1, 1)).jaccard
            contested = old is not None and old.origin is not None and (old.origin - number) * self.direction > 0
            if old and number == trail.origin + self.direction and new.state != State.LOST:
                trail.change = 1 - jaccard
                trail.rival_error = trail.change * contested
            if not (old and contested) or _prevails(new, old, trail, number):
                winners[object_id] = new
            if number == trail.origin + self.direction:
                self._store.drop_displaced(object_id)
            if old and contested and State.LOST not in (old.state, new.state):
                if self._has_strayed(trail, object_id, number, old, jaccard):
                    self._store.reinstate(object_id)
                    winners.pop(object_id, None)
                elif object_id in winners and trail.closest and jaccard < trail.closest:
                    self._store.set_aside(number, object_id)
            if trail.may_settle and old:
                self._settle(position, object_id, jaccard, new, kept=object_id not in winners)
        if winners:
            self._store.put(number, step.masks.only(*winners), winners)
        return bool(winners)

    def _has_strayed(self, trail: Trail, object_id: int, number: int, rival: Record, jaccard: float) -> bool:
        """Whether this side ends up beside the opposite label on something else, as after crossing a look-alike.

        It then went wrong where the two sides came closest, and what it has displaced since was right.
        """
        if jaccard > 0 and jaccard >= trail.closest:
            trail.closest = min(jaccard, _SAME_THING)
            self._store.drop_displaced(object_id)
        return number + self.direction == rival.origin and jaccard < _SAME_THING

    def _settle(self, position: Position, object_id: int, jaccard: float, new: Record, *, kept: bool) -> None:
        trail = position.trails[object_id]
        if new.state == State.LOST:
            # An object that is hidden may come back differently, unless it was marked as gone.
            agrees = object_id in self._labelling.labels[trail.origin].absent and (kept or jaccard == 1)
        else:
            agrees = 1 - jaccard <= min(max(trail.change / 3, _LEAST_DIFFERENCE), _MOST_DIFFERENCE)
        trail.agreed = trail.agreed + 1 if agrees else 0
        if trail.agreed == _FRAMES_TO_SETTLE and self._store.covers(
            object_id, self._labelling.reach(object_id, position.frame, self.direction)
        ):
            del position.trails[object_id]


def _prevails(new: Record, rival: Record, trail: Trail, frame: int) -> bool:
    """Whether this side is to be believed over the one that came from the opposite label."""
    if State.LOST in (new.state, rival.state) or rival.origin is None:
        return new.state != State.LOST
    travelled = (frame - trail.origin) / (rival.origin - trail.origin)
    rival_cost = max(_COST_OF_DISTANCE, trail.rival_error)
    return new.trust - _COST_OF_DISTANCE * travelled > rival.trust - rival_cost * (1 - travelled)
