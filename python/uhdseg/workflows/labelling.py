"""Keeps a result's masks and its agenda in step with its labels."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from uhdseg.label import Label
from uhdseg.masks import Masks
from uhdseg.results.agenda import Direction
from uhdseg.results.manifest import digest
from uhdseg.results.store import Record, Store
from uhdseg.step import State


def mentioned(label: Label) -> set[int]:
    return {*label.present, *label.absent}


def restricted(label: Label, objects: Collection[int]) -> Label:
    """What the label says about these objects alone."""
    masks = label.masks.only(*objects) if label.masks else None
    prompts = {object_id: prompt for object_id, prompt in label.prompts.items() if object_id in objects}
    return Label(label.frame, masks if masks and masks.ids else None, prompts, label.absent & {*objects})


def combined(newer: Label, older: Label | None) -> Label:
    """Two labels of one frame. The newer decides about the objects and the pixels that both mention."""
    if older is None:
        return newer
    older = restricted(older, mentioned(older) - mentioned(newer))
    masks = newer.masks.over(older.masks) if newer.masks and older.masks else newer.masks or older.masks
    return replace(newer, masks=masks, prompts={**older.prompts, **newer.prompts}, absent=older.absent | newer.absent)


class Labelling:
    """The labels of a result, by frame and by object. An object counts once it has a mask or a prompt somewhere."""

    def __init__(self, store: Store, shape: tuple[int, int], frames: range) -> None:
        self._store, self._agenda, self._shape = store, store.agenda, shape
        self.frames = frames
        self.labels: dict[int, Label] = {}
        self._digests: dict[int, dict[int, str]] = {}
        self._frames_of: dict[int, list[int]] = {}

    @property
    def objects(self) -> list[int]:
        return sorted(self._frames_of)

    def update(self, labels: Mapping[int, Label], *, already_true: bool = False) -> bool:
        """Replace these frames' labels, and plan the tracking that follows. Returns whether anything changed.

        Labels that are `already_true` only confirm the masks that are there, and call for no tracking.
        """
        for frame, label in labels.items():
            self.labels[frame], self._digests[frame] = label, _digests(label)
            if not self._digests[frame]:
                del self.labels[frame], self._digests[frame]
        counted = {key for digests in self._digests.values() for key, text in digests.items() if text != "absent"}
        wanted = {
            (frame, object_id): text
            for frame, digests in sorted(self._digests.items())
            for object_id, text in digests.items()
            if object_id in counted
        }
        self._frames_of = {object_id: [] for object_id in counted}
        for frame, object_id in wanted:
            self._frames_of[object_id].append(frame)

        known = self._agenda.digests()
        if known == wanted:
            return False
        self._store.published = False
        for frame, object_id in known.keys() - wanted.keys():
            self._agenda.set_digest(frame, object_id, None)
            if not already_true:
                self._withdraw(frame, object_id)
        for object_id in {object_id for _, object_id in known} - counted:
            self._erase(object_id)
        tracked = {object_id: self._store.is_tracked(object_id) for object_id in counted}
        changed = defaultdict(list)
        for (frame, object_id), text in wanted.items():
            if known.get((frame, object_id)) != text:
                self._agenda.set_digest(frame, object_id, text)
                changed[frame].append(object_id)
                for direction in () if already_true else Direction:
                    self._sow(direction, frame, object_id, tracked[object_id])
        for frame, objects in changed.items():
            self._draw(restricted(self.labels[frame], objects))
        return True

    def next_label(self, object_id: int, frame: int, direction: Direction) -> int | None:
        frames = self._frames_of.get(object_id, [])
        at = bisect_right(frames, frame) if direction == Direction.FORWARD else bisect_left(frames, frame) - 1
        return frames[at] if 0 <= at < len(frames) else None

    def reach(self, object_id: int, frame: int, direction: Direction) -> range:
        """The frames after this one, in order of travel, up to the object's next label or the end."""
        end = self.next_label(object_id, frame, direction)
        if end is None:
            end = self.frames.stop if direction == Direction.FORWARD else self.frames.start - 1
        return range(frame + direction, end, direction)

    def for_engine(self, frame: int, objects: Collection[int]) -> Label:
        """A frame's label, with each prompt that has already been worked out replaced by its mask."""
        label = restricted(self.labels[frame], objects)
        if label.prompts and (masks := self._store.masks(frame)):
            records = self._store.records(frame)
            solved = [key for key in masks.ids if key in label.prompts and records[key].origin == frame]
            if solved:
                return combined(Label(frame, masks.only(*solved)), label)
        return label

    def _draw(self, label: Label) -> None:
        for object_id in label.prompts:
            self._store.disown(object_id, label.frame, range(label.frame, label.frame + 1))
        if given := mentioned(label) - label.prompts.keys():
            record = Record(State.LABELLED, 1.0, 1.0, label.frame)
            self._store.put(label.frame, label.masks or Masks.empty(self._shape), dict.fromkeys(given, record))

    def _sow(self, direction: Direction, frame: int, object_id: int, may_settle: bool) -> None:
        interrupted = self._interrupt(direction, frame, object_id)
        # Every label is visited going forward, which works out its prompts and labels its keypoints.
        if direction == Direction.FORWARD or self.reach(object_id, frame, direction):
            self._agenda.sow(direction, frame, object_id, may_settle and not interrupted)

    def _interrupt(self, direction: Direction, frame: int, object_id: int) -> bool:
        """Take the object out of a paused sweep that has passed this frame, since it is now out of date."""
        position = self._agenda.position(direction)
        trail = position.trails.get(object_id) if position else None
        if not (position and trail and frame in range(trail.origin, position.frame + direction, direction)):
            return False
        del position.trails[object_id]
        self._agenda.set_position(direction, position)
        return True

    def _withdraw(self, frame: int, object_id: int) -> None:
        if object_id in self._frames_of:
            self._store.disown(object_id, frame, self.frames)
        for direction in Direction:
            self._interrupt(direction, frame, object_id)
            if (neighbour := self.next_label(object_id, frame, Direction(-direction))) is not None:
                self._sow(direction, neighbour, object_id, False)

    def _erase(self, object_id: int) -> None:
        for frame in self._store.frames():
            if object_id in self._store.records(frame):
                self._store.put(frame, Masks.empty(self._shape), {}, without=[object_id])


def _digests(label: Label) -> dict[int, str]:
    digests = dict.fromkeys(label.absent, "absent")
    digests |= {object_id: digest(repr(prompt).encode()) for object_id, prompt in label.prompts.items()}
    if label.masks:
        digests |= {object_id: digest(label.masks.to_rle(object_id).encode()) for object_id in label.masks.ids}
    return digests
