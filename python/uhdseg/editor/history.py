"""Undo and redo, as the labels and the name that an object had before each change."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from uhdseg.errors import InputError
from uhdseg.label import Label
from uhdseg.masks import Masks
from uhdseg.workflows.labelling import mentioned
from uhdseg.workflows.project import Project

_MOST_STEPS = 200


@dataclass(frozen=True, slots=True)
class Moment:
    object_id: int
    name: str | None
    """None if the object did not exist."""
    labels: dict[int, Label]
    """Each frame's whole label, since a brush takes pixels from other objects."""
    tracked: dict[int, Masks]
    """The object's mask in those of the frames where it had no label."""

    @classmethod
    def of(cls, project: Project, object_id: int, frames: Iterable[int] = ()) -> Moment:
        known, empty = project.labels, Masks.empty(project.video.shape)
        labels = {frame: known.get(frame, Label(frame)) for frame in frames}
        tracked = {
            frame: (project.masks(frame) or empty).only(object_id)
            for frame, label in labels.items()
            if object_id not in mentioned(label)
        }
        return cls(object_id, project.names.get(object_id), labels, tracked)

    def restore(self, project: Project) -> None:
        own = self.object_id
        if self.name is None:
            project.remove_object(own)
        else:
            # A label that is withdrawn leaves its mask and its object behind, which brings back both.
            returning = {} if own in project.names or self.labels else {project.manifest.frames[0]: None}
            for frame, masks in {**returning, **self.tracked}.items():
                project.add_labels(
                    [Label(frame, masks) if masks and masks.area else Label(frame, absent=frozenset([own]))]
                )
                project.remove_label(frame, own)
        if labels := [label for label in self.labels.values() if mentioned(label)]:
            project.add_labels(labels)
        if self.name not in (None, project.names.get(own)):
            project.rename(own, self.name or "")
        for frame in self.labels:
            project.solve(frame)


class History:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.past: deque[Moment] = deque(maxlen=_MOST_STEPS)
        self.future: deque[Moment] = deque()

    def record(self, before: Moment) -> None:
        self.past.append(before)
        self.future.clear()

    def travel(self, *, back: bool) -> Moment:
        source, target = (self.past, self.future) if back else (self.future, self.past)
        if not source:
            raise InputError(f"There is nothing to {'undo' if back else 'redo'}.")
        moment = source[-1]
        now = Moment.of(self._project, moment.object_id, moment.labels)
        moment.restore(self._project)
        target.append(now)
        return source.pop()
