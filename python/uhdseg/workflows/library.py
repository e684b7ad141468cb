"""`uhdseg.Library`: a video library in one SQLite file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Self

from uhdseg import threads
from uhdseg.errors import InputError
from uhdseg.library import page
from uhdseg.library.catalog import Catalog
from uhdseg.library.cobweb import Cobweb, novel_first
from uhdseg.library.concepts import Concepts
from uhdseg.library.files import real_path
from uhdseg.library.groups import Group, Snapshot, least_similarity
from uhdseg.library.linking import Linker
from uhdseg.library.matches import Match
from uhdseg.library.reading import read_video
from uhdseg.library.scores import ScoreTable
from uhdseg.workflows.executors import open_executor
from uhdseg.workflows.ingest import AddReport, Ingest, choose_concepts

PathName = str | PathLike[str]


class Library:
    """Videos with their near-duplicate groups and concept hierarchy. It never changes or deletes a video file."""

    def __init__(self, path: PathName, *, create: bool = True) -> None:
        self.path = Path(path).expanduser()
        self._catalog = Catalog(self.path, create=create)
        self._linker = Linker(self._catalog)

    def close(self) -> None:
        self._catalog.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._catalog.transaction():
            return self._catalog.count()

    def __contains__(self, path: PathName) -> bool:
        with self._catalog.transaction():
            return self._catalog.at(real_path(path)) is not None

    def __iter__(self) -> Iterator[Path]:
        with self._catalog.transaction():
            return iter([video.path for video in self._catalog.videos()])

    @property
    def concepts(self) -> Concepts:
        with self._catalog.transaction():
            return self._catalog.concepts()

    def add(
        self,
        *paths: PathName | Iterable[PathName],
        concepts: str | Sequence[str] | None = None,
        model: PathName | None = None,
        scores: PathName | None = None,
        seed_video: PathName | None = None,
        executor: Executor | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> AddReport:
        """Add video files and all those in folders. A bad file is listed in the report, and stops nothing.

        Videos are described by built-in attributes, by `concepts` words that a SigLIP `model` scores, or by a CSV
        file of `scores`; relative to `seed_video`, if one is given. They are read on threads, unless there is an
        `executor`, a number of `workers` processes, or the address of a Dask `scheduler`.
        """
        seed = None if seed_video is None else real_path(seed_video)
        if seed and not seed.is_file():
            raise InputError(f"The seed video {seed} is not a file. Check the path.")
        table = None if scores is None else ScoreTable(Path(scores))
        chosen = choose_concepts(self._catalog, concepts, None if model is None else str(model), table)
        ingest = Ingest(self._catalog, self._linker, chosen, _resolved([seed or (), *paths]), table)
        if jobs := len(ingest.unread):
            progress(0, jobs)
            with _executor(jobs, chosen, executor, workers, scheduler) as pool:
                ingest.read(pool, progress)
        if seed:
            ingest.set_seed(seed)
        return ingest.report

    def remove(self, *paths: PathName | Iterable[PathName]) -> list[Path]:
        """Forget videos, and all those under folders, whether or not the files still exist."""
        with self._linker.writing():
            videos: dict[int, Path] = {}
            for path in _resolved(paths):
                if not (found := [video] if (video := self._catalog.at(path)) else self._catalog.under(path)):
                    raise InputError(f"{path} is not in {self.path}, so nothing was removed. Check the path.")
                videos |= {video.id: video.path for video in found}
            for video_id in videos:
                self._linker.delete(video_id)
        return list(videos.values())

    def groups(self, *, copies: bool = False, depth: int | None = None, similarity: float | None = None) -> list[Group]:
        """Every video in exactly one group, the largest group first.

        By default, copies and takes of one scene go together; `similarity` sets how alike takes must be. `copies`
        groups only the same footage, and `depth` gives the clusters of the concept hierarchy at that level.
        """
        snapshot = self._snapshot()
        return snapshot.groups(snapshot.partition(copies=copies, depth=depth, similarity=similarity))

    def tree(self) -> Cobweb:
        """The concept hierarchy. Its keys are paths as strings, and its values H, M and L."""
        return self._snapshot().tree()

    def find(self, video: PathName, *, copies: bool = False) -> list[Match]:
        """The other stored videos that match this one, copies first. The video need not be in the library."""
        path = real_path(video)
        reading = read_video(path, Concepts(source="scores"))
        with self._catalog.transaction():
            least = least_similarity(self._catalog.count())
            matches = [
                Match.of(reading.signature.seconds, self._catalog.video(other), link)
                for other, link in self._linker.search(reading, follow_links=True).items()
                if link.timeline or (not copies and link.similarity >= least)
            ]
        others = (match for match in matches if match.path != path)
        return sorted(others, key=lambda match: (match.kind != "copy", -match.similarity, match.path))

    def rerank(
        self,
        ranking: Iterable[PathName] | None = None,
        *,
        copies: bool = False,
        depth: int | None = None,
        similarity: float | None = None,
        novel_only: bool = False,
    ) -> list[Path]:
        """Reorder videos so that the longest of each of the `groups` comes before any near-duplicate.

        Without a `ranking`, all videos start in order of likeness to the seed, or else in the order added.
        """
        snapshot = self._snapshot()
        parts = snapshot.partition(copies=copies, depth=depth, similarity=similarity)
        ranked = snapshot.default_ranking() if ranking is None else dict.fromkeys(_resolved([ranking]))
        names = ([str(video.path) for video in part] for part in parts)
        return [Path(name) for name in novel_first([str(path) for path in ranked], names, novel_only=novel_only)]

    def write_html(self, path: PathName, groups: list[Group] | None = None) -> None:
        """Write a page that shows `groups`, by default the usual ones. It replaces no file but an earlier page."""
        path, groups = Path(path), self.groups() if groups is None else groups
        try:
            if path.is_file():
                with path.open("rb") as earlier:
                    if (head := earlier.read(256)) and page.MARK.encode() not in head:
                        raise InputError(f"{path} exists and is not a page of groups. Choose another name.")
            path.parent.mkdir(parents=True, exist_ok=True)
            with self._catalog.transaction(), path.open("w", encoding="utf-8", errors="replace") as file:
                file.writelines(page.render(self.path.name, groups, self._catalog.poster))
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None

    def _snapshot(self) -> Snapshot:
        with self._catalog.transaction():
            return Snapshot(self._catalog)


def _resolved(paths: Iterable[PathName | Iterable[PathName]]) -> list[Path]:
    return [real_path(path) for entry in paths for path in ([entry] if isinstance(entry, str | PathLike) else entry)]


@contextmanager
def _executor(
    jobs: int, concepts: Concepts, given: Executor | None, workers: int | None, scheduler: str | None
) -> Iterator[Executor]:
    if given:
        yield given
    elif scheduler or (workers is not None and (jobs > 1 or workers < 1)):
        with open_executor(jobs, workers=workers, scheduler=scheduler) as executor:
            yield executor
    else:
        # Threads start at once and need no `__main__` guard in the caller's script. A model already uses every core.
        pool = ThreadPoolExecutor(1 if concepts.source == "model" else threads.budget())
        try:
            yield pool
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
