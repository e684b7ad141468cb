"""One open result: the changes that the page can ask for, one at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from threading import Event, Lock
from time import monotonic
from typing import Self

from uhdseg.editor.history import History, Moment
from uhdseg.editor.jobs import Job, Status, StoppedError
from uhdseg.editor.marks import Mark, label_for, rehearse
from uhdseg.editor.pictures import Previews
from uhdseg.editor.reel import Reel
from uhdseg.errors import InputError
from uhdseg.exports.formats import FORMATS, Options, find_format
from uhdseg.results.agenda import Direction
from uhdseg.results.folder import Folder
from uhdseg.settings import Settings
from uhdseg.workflows.export import export
from uhdseg.workflows.labelling import mentioned
from uhdseg.workflows.project import Progress, Project

_QUIET_SECONDS = 0.7


class Session:
    def __init__(self, source: Path, output: Path | None = None) -> None:
        """Open a result, or start one for a video: in `output`, or else beside the video."""
        self.project, self._is_new = _open(source, output)
        self.project.video = self.reel = Reel(self.project.video)
        self.history = History(self.project)
        self.job: Job | None = None
        self._turn = Lock()
        self.note_activity()
        rehearse(self.project)
        self.previews = Previews(self.reel.source, self.project.manifest.frames, self._is_idle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.previews.close()
        if self._is_new and not self.project.names:
            self.project.discard()
            self.reel.close()
        else:
            self.project.close()

    @property
    def is_working(self) -> bool:
        return bool(self.job and self.job.running)

    def note_activity(self) -> None:
        self._active = monotonic()

    def check_frame(self, number: int) -> None:
        if number not in (frames := self.project.manifest.frames):
            raise InputError(f"There is no frame {number}. Choose one from {frames[0]} to {frames[-1]}.")

    def add_object(self) -> int:
        with self._editing():
            object_id = self.project.add_object()
            self.history.record(Moment(object_id, None, {}, {}))
        return object_id

    def rename(self, object_id: int, name: str) -> None:
        with self._editing(), self._undoable(object_id, []):
            self.project.rename(object_id, name.strip())

    def remove_object(self, object_id: int) -> None:
        with self._editing():
            frames = [frame for frame, label in self.project.labels.items() if object_id in mentioned(label)]
            with self._undoable(object_id, frames):
                self.project.remove_object(object_id)

    def mark(self, object_id: int, mark: Mark) -> None:
        """Apply a gesture to an object, which is added if it is new."""
        self.check_frame(mark.frame)
        with self._editing():
            with self._undoable(object_id, [mark.frame]):
                self.project.add_labels([label_for(mark, object_id, self.project)])
            self.project.solve(mark.frame)

    def remove_label(self, frame: int, object_id: int) -> None:
        with self._editing(), self._undoable(object_id, [frame]):
            self.project.remove_label(frame, object_id)

    def travel(self, *, back: bool) -> Moment:
        with self._editing():
            return self.history.travel(back=back)

    def track(self, directions: Sequence[Direction]) -> None:
        with self._editing():
            self._check_labelled()
            self.job = Job(Status("track"), lambda status, cancel: self._track(directions, status, cancel))

    def export(self, format: str, suffix: str, objects: list[int] | None, options: Options) -> None:
        """Finish the tracking, then export under a name that is still free."""
        format = find_format(format)
        options.check(format)
        if suffix not in FORMATS[format].suffixes:
            raise InputError(f"The {format} export cannot be a {suffix!r} file. Choose another kind.")
        paths = (Folder(self.project.folder).exports / f"{format}{f'-{n}' * (n > 1)}{suffix}" for n in count(1))

        def work(status: Status, cancel: Event) -> None:
            def progress(done: int, total: int) -> None:
                if cancel.is_set():
                    raise StoppedError
                status.frame, status.done, status.total = None, done, total

            self._track(tuple(Direction), status, cancel)
            path = export(
                self.project.folder,
                format,
                next(path for path in paths if not path.exists()),
                objects=objects,
                video=self.reel.path,
                progress=progress,
                report=status.remarks.append,
                **asdict(options),
            )
            status.path, status.is_file = str(path.resolve()), path.is_file()

        with self._editing():
            self._check_labelled()
            self.job = Job(Status("export"), work)

    def stop(self) -> None:
        if self.job:
            self.job.stop()

    def _track(self, directions: Sequence[Direction], status: Status, cancel: Event) -> None:
        def note(progress: Progress) -> None:
            status.frame, status.done, status.total = progress.frame, progress.done, progress.total

        self.project.track(directions, on_frame=note, cancel=cancel)
        if cancel.is_set():
            raise StoppedError

    def _check_labelled(self) -> None:
        if not any(label.present for label in self.project.labels.values()):
            raise InputError("No object is labelled yet. Click one, or draw a box around it.")

    def _is_idle(self) -> bool:
        return not (self.is_working or self._turn.locked()) and monotonic() - self._active > _QUIET_SECONDS

    @contextmanager
    def _editing(self) -> Iterator[None]:
        """A change pauses tracking. One to the objects updates the tables, so that a finished result stays finished."""
        with self._turn:
            if self.job and self.job.running and self.job.status.kind == "export":
                raise InputError("An export is running. Wait for it, or cancel it.")
            self.stop()
            names = self.project.names
            yield
            if self.project.names != names:
                self.project.result()
            self.note_activity()

    @contextmanager
    def _undoable(self, object_id: int, frames: list[int]) -> Iterator[None]:
        before = Moment.of(self.project, object_id, frames)
        yield
        self.history.record(before)


def _open(source: Path, output: Path | None) -> tuple[Project, bool]:
    if Folder(source).manifest.is_file():
        if output and output.resolve() != source.resolve():
            raise InputError(f"{source} is a result, and is edited where it is. Leave out -o, or copy the folder.")
        project = Project.open(source)
    else:
        whole = source.resolve()
        output = output or whole.parent / f"{whole.stem}-result"
        if not Folder(output).manifest.is_file():
            video, engine = Project.prepare(source, Settings())
            return Project.create(video, output, points=True, engine=engine), True
        project = Project.open(output, source)
    return project, False
