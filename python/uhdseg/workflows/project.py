"""A result folder that is open for labelling and tracking. The commands and the editor all work through it."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from threading import Event, Lock
from time import monotonic
from typing import Self

from uhdseg import threads
from uhdseg.errors import InputError, UhdsegError
from uhdseg.frames import Frame
from uhdseg.label import Label
from uhdseg.masks import MAX_OBJECTS, Masks
from uhdseg.results import Check, ObjectRow, Result
from uhdseg.results.agenda import Direction
from uhdseg.results.folder import Folder
from uhdseg.results.manifest import Manifest, Source, StoredLabel
from uhdseg.results.publish import object_rows, publish
from uhdseg.results.review import find_checks
from uhdseg.results.store import Store
from uhdseg.settings import Method, Quality, Settings
from uhdseg.step import LabelledPoints
from uhdseg.tracking.engine import Engine
from uhdseg.video import Video, open_video
from uhdseg.workflows.inputs import checked
from uhdseg.workflows.labelling import Labelling, combined, mentioned, restricted
from uhdseg.workflows.swap import swap_objects
from uhdseg.workflows.sweep import Sweep, neighbours_of, solve_prompts

_SECONDS_BETWEEN_SAVES = 1.0
_WORK_PER_SAVE = 100


@dataclass(frozen=True, slots=True)
class Progress:
    """`frame` has just been written. A correction that settles early ends before `done` reaches `total`."""

    frame: int
    direction: Direction
    done: int
    total: int


class Project:
    """Holds the folder's lock until it is closed. Every change is on disk when its method returns.

    One change or run happens at a time, and a second raises an `InputError`. Any thread may read meanwhile.
    """

    def __init__(self, store: Store, manifest: Manifest, video: Video, engine: Engine | None = None) -> None:
        self.video, self.manifest, self.folder = video, manifest, store.folder.path
        self._store, self._spare_engine = store, engine
        self._times = video.times.tolist()
        self._busy = Lock()
        self._prompted: tuple[int, Frame, list[Frame]] | None = None
        self._loaded = False
        try:
            with self._changing():
                pass
        except BaseException:
            store.close()
            raise

    @classmethod
    def create(
        cls,
        video: Video,
        output: str | PathLike[str],
        settings: Settings | None = None,
        *,
        frames: range | None = None,
        points: bool = False,
        request: str | None = None,
        overwrite: bool = False,
        engine: Engine | None = None,
    ) -> Project:
        """Start a result without labels, or go on with the one in `output` if it was started in the same way."""
        folder, settings, frames = Folder(Path(output)), settings or Settings(), frames or range(len(video))
        manifest = Manifest(Source.of(video, folder.path), settings, frames, request=request)
        manifest.points = points or settings.method != Method.FUSION
        manifest.damage = video.damage if frames.stop == len(video) else None
        with _writing(folder):
            if folder.path.exists() and not folder.path.is_dir():
                raise InputError(f"{folder.path} is a file. Give a folder for the result.")
            if video.path.resolve() == folder.masks.resolve():
                raise InputError(f"The masks would replace the images in {video.path}. Choose another folder.")
            if not overwrite:
                folder.check_free()
                if folder.manifest.exists():
                    _check_same(Manifest.read(folder), manifest, folder)
            # Made first, so that settings that cannot work leave the folder untouched.
            engine = engine or make_engine(settings)
            store = Store(folder)
            try:
                if overwrite or not folder.manifest.exists():
                    store.clear()
                    manifest.write(folder)
                else:
                    earlier = _check_same(Manifest.read(folder), manifest, folder)
                    store.published = store.published and earlier.source == manifest.source
                    manifest = replace(earlier, source=manifest.source, settings=settings)
            except BaseException:
                store.close()
                raise
        return cls(store, manifest, video, engine)

    @staticmethod
    def prepare(video: str | PathLike[str], settings: Settings) -> tuple[Video, Engine | None]:
        """Open a video while an engine loads, since each needs one core. No model is fetched before it has opened."""
        with ThreadPoolExecutor(1) as background:
            opening = background.submit(open_video, video)
            engine = make_engine(settings) if settings.quality == Quality.FAST else None
            return opening.result(), engine

    @classmethod
    def open(cls, output: str | PathLike[str], video: str | PathLike[str] | None = None) -> Project:
        """Open an existing result. `video` says where its source is, if that has moved."""
        folder = Folder(Path(output))
        source = Result(output).open_video(video)
        with _writing(folder):
            store = Store(folder)
            manifest = replace(Manifest.read(folder), source=Source.of(source, folder.path))
        return cls(store, manifest, source)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Bring the tables up to date and release the folder. Waits for a run on another thread to end."""
        with self._busy, closing(self._store), self.video, _writing(self._store.folder):
            if self._loaded:
                self._publish()

    def discard(self) -> None:
        """Close the result and delete it."""
        with self._busy, closing(self._store):
            self._loaded = False
            self._store.clear()
        self._store.folder.remove_empty()

    @property
    def names(self) -> dict[int, str]:
        return dict(self.manifest.names)

    @property
    def given_names(self) -> dict[int, str]:
        """The names, with an empty one for each object that nobody has named."""
        return {key: "" if name == _default_name(key) else name for key, name in self.names.items()}

    @property
    def labels(self) -> dict[int, Label]:
        """The labels by frame."""
        return dict(self._labelling.labels)

    def masks(self, frame: int) -> Masks | None:
        """A frame's masks as they are now; None if it has none yet."""
        return self._store.masks(frame)

    def rows(self, object_id: int) -> list[ObjectRow]:
        """An object's state, confidence and place in each frame that it has reached."""
        return list(object_rows(self._store, object_id, self._times))

    def points(self, frame: int) -> LabelledPoints:
        return self._store.points(frame)

    def checks(self) -> list[Check]:
        """Every frame that is worth a look, in frame order."""
        return sorted(check for key in self._labelling.objects for check in find_checks(self.rows(key)))

    def result(self) -> Result:
        """Bring the tables up to date, as exports need them."""
        with self._changing():
            self._publish()
        return Result(self.folder)

    def add_object(self, name: str = "") -> int:
        object_id = min(set(range(1, MAX_OBJECTS + 1)) - self.manifest.names.keys(), default=0)
        if not object_id:
            raise InputError(f"A result holds at most {MAX_OBJECTS} objects. Remove one, or start another result.")
        with self._changing():
            self._relabel([], {object_id: name})
        return object_id

    def rename(self, object_id: int, name: str) -> None:
        self._check_known([object_id])
        with self._changing():
            self._relabel([], {object_id: name})

    def remove_object(self, object_id: int) -> None:
        """Remove an object with its labels and masks."""
        self._check_known([object_id])
        with self._changing():
            del self.manifest.names[object_id]
            self._relabel([restricted(old, mentioned(old) - {object_id}) for old in self.labels.values()])

    def add_labels(self, labels: Iterable[Label]) -> None:
        """Add labels without tracking. Each replaces what its frame's label said about the objects that it mentions."""
        changed: dict[int, Label] = {}
        names: dict[int, str] = {}
        earlier, named = self.labels, {key for key, name in self.given_names.items() if name}
        for label in labels:
            label = checked(label, self.video.shape, self.manifest.frames)
            changed[label.frame] = combined(label, changed.get(label.frame) or earlier.get(label.frame))
            for object_id in mentioned(label) - named:
                names[object_id] = names.get(object_id) or label.names.get(object_id, "")
        with self._changing():
            self._relabel(list(changed.values()), names)

    def remove_label(self, frame: int, object_id: int | None = None) -> None:
        """Remove a frame's label, for one object or all. What was tracked from it is replaced by the next run."""
        if (label := self.labels.get(frame)) is None:
            raise InputError(f"Frame {frame} has no label. The labelled frames are listed in result.json.")
        with self._changing():
            self._relabel([restricted(label, mentioned(label) - {object_id} if object_id else ())])

    def solve(self, frame: int) -> Masks | None:
        """Work out the prompts of one frame now, instead of in the next run, and return the frame's masks."""
        with self._changing():
            label = self.labels.get(frame)
            if label and (label := self._labelling.for_engine(frame, mentioned(label))).prompts:
                if not self._prompted or self._prompted[0] != frame:
                    self._prompted = frame, self.video.frame(frame), neighbours_of(self.video, frame)
                _, picture, neighbours = self._prompted
                step = self._new_engine().label(picture, replace(label, absent=frozenset()), neighbours)
                self._store.published = False
                solve_prompts(self._store, label, step)
        return self.masks(frame)

    def swap(self, first: int, second: int, frames: range) -> None:
        """Exchange two objects in these frames. Labels at both ends keep later corrections from undoing it."""
        self._check_known([first, second])
        whole = self.manifest.frames
        if first == second or not frames or frames[0] not in whole or frames[-1] not in whole:
            raise InputError(f"A swap needs two different objects and frames between {whole[0]} and {whole[-1]}.")
        if not self._store.agenda.is_empty:
            raise InputError("Objects can be swapped only when tracking has finished. Finish it first.")
        with self._changing():
            self._relabel(swap_objects(self._store, self.labels, first, second, frames), already_true=True)

    def track(
        self,
        directions: Sequence[Direction] = tuple(Direction),
        *,
        on_frame: Callable[[Progress], object] | None = None,
        cancel: Event | None = None,
    ) -> Result:
        """Do the tracking that the labels call for. Once `cancel` is set it pauses, and the next call goes on."""
        with self._changing(), threads.within_budget():
            self._prompted = None
            parts = self.video, self._store, self._labelling, self._new_engine, self.manifest.points
            sweeps = [Sweep(direction, *parts) for direction in directions]
            done, total = 0, sum(sweep.frames_ahead() for sweep in sweeps)
            for sweep in sweeps:
                if sweep.is_over or (cancel and cancel.is_set()):
                    continue
                self._store.published = False
                due = monotonic() + _SECONDS_BETWEEN_SAVES
                with closing(sweep.run()) as frames:
                    for frame in frames:
                        done += 1
                        if on_frame:
                            on_frame(Progress(frame, sweep.direction, done, max(done, total)))
                        if cancel and cancel.is_set():
                            break
                        if (now := monotonic()) > due:
                            self._save(sweep)
                            due = monotonic() + max(_SECONDS_BETWEEN_SAVES, _WORK_PER_SAVE * (monotonic() - now))
                self._save(sweep)
            self._publish()
        return Result(self.folder)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """One transaction. After a failure, the next one first reloads the state that reached the disk."""
        if not self._busy.acquire(blocking=False):
            raise InputError("Tracking is still running. Pause it first.")
        try:
            with _writing(self._store.folder):
                if not self._loaded:
                    self._load()
                self._loaded = False
                yield
                self._store.commit()
                self._loaded = True
        finally:
            self._busy.release()

    def _load(self) -> None:
        store = self._store
        store.roll_back()
        store.repair()
        on_disk = Manifest.read(store.folder)
        self.manifest.labels, self.manifest.names = on_disk.labels, on_disk.names
        labelling = Labelling(store, self.video.shape, self.manifest.frames)
        labelling.update({frame: label.load(store.folder) for frame, label in on_disk.labels.items()})
        store.commit()
        self._labelling = labelling

    def _relabel(self, labels: list[Label], names: dict[int, str] | None = None, *, already_true: bool = False) -> None:
        """The manifest is written first: whatever the store then misses, loading works out from it."""
        folder, manifest = self._store.folder, self.manifest
        self._store.published = False
        manifest.names |= {key: name or _default_name(key) for key, name in (names or {}).items()}
        for label in labels:
            stored = manifest.labels[label.frame] = StoredLabel.of(label)
            if not mentioned(label):
                del manifest.labels[label.frame]
            elif label.masks and stored.masks and not (folder.labels / stored.masks).exists():
                folder.labels.mkdir(exist_ok=True)
                folder.write(folder.labels / stored.masks, label.masks.to_png())
        manifest.complete = False
        manifest.write(folder)
        self._labelling.update({label.frame: label for label in labels}, already_true=already_true)

    def _check_known(self, objects: Iterable[int]) -> None:
        if unknown := {*objects} - self.manifest.names.keys():
            raise InputError(f"There is no object {min(unknown)}. The objects are {self.manifest.names}.")

    def _new_engine(self) -> Engine:
        engine, self._spare_engine = self._spare_engine, None
        return engine or make_engine(self.manifest.settings)

    def _save(self, sweep: Sweep) -> None:
        sweep.save()
        if sweep.damage:
            self.manifest.damage = str(sweep.damage)
        self.manifest.frames_done, self.manifest.complete = self._store.frame_count(), False
        self.manifest.write(self._store.folder)
        self._store.commit()

    def _publish(self) -> None:
        store, manifest = self._store, self.manifest
        if not (store.published and store.folder.objects.exists() and store.folder.points.exists() >= manifest.points):
            store.commit()
            publish(store, manifest, self._labelling.objects, self._times)
            self._labelling.frames = manifest.frames


def make_engine(settings: Settings) -> Engine:
    from uhdseg.tracking.engines import make_engine

    return make_engine(settings)


def _default_name(object_id: int) -> str:
    return f"object {object_id}"


def _check_same(earlier: Manifest, wanted: Manifest, folder: Folder) -> Manifest:
    differences = {
        "from another video, or the video has changed": earlier.source.identity != wanted.source.identity,
        "with other settings": replace(earlier.settings, models=None) != replace(wanted.settings, models=None),
        "without --points": wanted.points and not earlier.points,
        "from other labels or frames (`uhdseg correct` adds labels)": earlier.request != wanted.request,
    }
    for how, differs in differences.items():
        if differs:
            raise InputError(f"{folder.path} holds a result made {how}. Choose another folder, or pass --overwrite.")
    return earlier


@contextmanager
def _writing(folder: Folder) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise UhdsegError(
            f"Cannot write to {folder.path}: {getattr(error, 'strerror', None) or error}. "
            "Free some disk space or mend the permissions; the same command then goes on where this one stopped."
        ) from error
