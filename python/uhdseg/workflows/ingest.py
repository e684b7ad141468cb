"""Brings a library up to date with files and folders. Workers read videos, and only this process writes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from uhdseg.errors import InputError
from uhdseg.library.catalog import Catalog, StoredVideo
from uhdseg.library.concepts import DEFAULT_MODEL, DEFAULT_WORDS, LOGIT_CUTS, LOGIT_SEED_CUTS, Concepts
from uhdseg.library.files import FileState, digest, is_gone, is_renamed, real_path, videos_under
from uhdseg.library.linking import Linker
from uhdseg.library.reading import read_video
from uhdseg.library.scores import ScoreTable
from uhdseg.library.siglip import word_scorer
from uhdseg.library.sketches import Floats
from uhdseg.tables import column_key
from uhdseg.workflows.executors import run_jobs

# Bounds the results that wait in memory when many workers outrun the one writer.
_JOBS_AT_ONCE = 1024


@dataclass
class AddReport:
    added: list[Path] = field(default_factory=list)
    changed: list[Path] = field(default_factory=list)
    moved: list[Path] = field(default_factory=list)
    unchanged: list[Path] = field(default_factory=list)
    gone: list[Path] = field(default_factory=list)
    """Dropped from the library, because they are no longer in a folder that was added."""
    failed: dict[Path, str] = field(default_factory=dict)
    """Each with the cause and the remedy."""


def choose_concepts(
    catalog: Catalog, words: str | Sequence[str] | None, model: str | None, table: ScoreTable | None
) -> Concepts:
    """The library's concepts. The first videos fix them, and options that disagree are refused."""
    with catalog.transaction():
        current, empty = catalog.concepts(), not catalog.count()
    wanted = current
    if table:
        if words is not None or model:
            raise InputError("Scores come from a table or from a model. Give the table or the concept words.")
        wanted = Concepts("scores", table.names)
    elif words is not None or model:
        known = current if current.source == "model" else Concepts("model", DEFAULT_WORDS, DEFAULT_MODEL)
        model = str(real_path(model)) if model and Path(model).is_dir() else model or known.model
        wanted = Concepts("model", known.names if words is None else _words(words), model, LOGIT_CUTS, LOGIT_SEED_CUTS)

    def identity(concepts: Concepts) -> tuple[object, ...]:
        return concepts.source, concepts.model, set(map(column_key, concepts.names))

    if identity(wanted) == identity(current):
        return current
    if not empty:
        sources = {"attributes": "built-in attributes", "scores": "a table of scores", "model": current.model}
        raise InputError(
            f"{catalog.path} describes its videos with {sources[current.source]}: {', '.join(current.names)}. "
            "Keep to those, or start another library."
        )
    if wanted.source == "model":
        word_scorer(wanted.model, tuple(wanted.names))
    with catalog.transaction(write=True):
        catalog.set_concepts(wanted)
    return wanted


def _words(words: str | Sequence[str]) -> tuple[str, ...]:
    typed = [word.strip() for word in (words.split(",") if isinstance(words, str) else words)]
    distinct = {column_key(word): word for word in typed if word}
    if not distinct:
        raise InputError("There are no concept words. Give some, such as beach,dog,night.")
    return DEFAULT_WORDS if list(distinct) == ["default"] else tuple(distinct.values())


class Ingest:
    """One call of `Library.add`. Making it settles all that needs no decoding, and leaves the rest in `unread`."""

    def __init__(
        self, catalog: Catalog, linker: Linker, concepts: Concepts, paths: Iterable[Path], table: ScoreTable | None
    ) -> None:
        self._catalog, self._linker, self._concepts = catalog, linker, concepts
        self.report = AddReport()
        self.unread: list[Path] = []
        found, folders = self._gather(paths)
        self._scores: dict[Path, Floats] = table.match(found, list(concepts.names)) if table else {}
        with linker.writing():
            self._first_arrival = catalog.next_arrival()
            may_have_moved = bool(catalog.count())
            for path in found:
                try:
                    self._triage(path, may_have_moved)
                except OSError as error:
                    self._unreadable(error, path)
            present = set(found)
            for video in (video for folder in folders for video in catalog.under(folder)):
                if video.path not in present and is_gone(video.path):
                    linker.delete(video.id)
                    self.report.gone.append(video.path)

    def read(self, executor: Executor, progress: Callable[[int, int], None]) -> None:
        """Store each video in a transaction of its own as soon as it has been read."""
        arrivals = {path: arrival for arrival, path in enumerate(self.unread, self._first_arrival)}
        job = partial(read_video, concepts=self._concepts)
        for start in range(0, len(self.unread), _JOBS_AT_ONCE):
            outcomes = run_jobs(job, self.unread[start : start + _JOBS_AT_ONCE], executor)
            for done, outcome in enumerate(outcomes, start + 1):
                path, reading = outcome.job, outcome.value
                with self._linker.writing():
                    if stored := self._catalog.at(path):
                        self._linker.delete(stored.id)
                    if reading:
                        quantiles = self._scores[path] if reading.quantiles is None else reading.quantiles
                        self._linker.insert(path, reading, quantiles, arrivals[path])
                if reading:
                    (self.report.changed if stored else self.report.added).append(path)
                else:
                    error = str(outcome.error)
                    self.report.failed[path] = error if str(path) in error else f"{path}: {error}"
                progress(done, len(self.unread))

    def set_seed(self, path: Path) -> None:
        with self._catalog.transaction(write=True):
            if not (seed := self._catalog.at(path)):
                raise InputError(f"The seed video cannot be used. {self.report.failed[path]}")
            quantiles = self._catalog.quantiles(seed.id).tolist()
            self._catalog.set_concepts(replace(self._concepts, seed=quantiles, seed_id=seed.id))

    def _gather(self, paths: Iterable[Path]) -> tuple[list[Path], list[Path]]:
        """The files, and the folders that hold some. An empty folder may be a disk that is not mounted."""
        found: list[Path] = []
        folders = []
        for path in paths:
            if not path.is_dir():
                found.append(path)
            elif videos := list(videos_under(path, self._unreadable)):
                found += videos
                folders.append(path)
            else:
                self.report.failed.setdefault(path, f"{path} holds no video files. Check the folder's name.")
        return list(dict.fromkeys(found)), folders

    def _triage(self, path: Path, may_have_moved: bool) -> None:
        catalog, state = self._catalog, FileState.of(path)
        stored = catalog.at(path)
        if stored and stored.state == state:
            self.report.unchanged.append(path)
        elif may_have_moved and not stored and (stored := self._former(path)):
            catalog.move(stored.id, path, state)
            self.report.moved.append(path)
        elif self._concepts.source == "scores" and path not in self._scores and not stored:
            self.report.failed[path] = f"{path} has no scores. Give a table with a row for it."
            return
        else:
            if stored and self._concepts.source == "scores":
                self._scores.setdefault(path, catalog.quantiles(stored.id))
            self.unread.append(path)
            return
        if path in self._scores:
            catalog.set_quantiles(stored.id, self._scores[path])

    def _former(self, path: Path) -> StoredVideo | None:
        """The entry of this file under a name that it no longer has."""
        twins = self._catalog.with_digest(digest(path)) if path.is_file() else []
        return next((twin for twin in twins if is_renamed(twin.path, path)), None)

    def _unreadable(self, error: OSError, path: Path | None = None) -> None:
        path = path or Path(error.filename)
        self.report.failed[path] = f"Cannot read {path}: {error.strerror}. Check the path."
