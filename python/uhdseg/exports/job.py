"""What every writer is given, and the loop over frames that they share."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from uhdseg import threads
from uhdseg.exports.formats import Options
from uhdseg.frames import Frame
from uhdseg.masks import Masks
from uhdseg.results import Result
from uhdseg.video import Video

Made = TypeVar("Made")

# Each worker holds a frame or two, which at 4K is tens of megabytes.
_MOST_WORKERS = 6


@dataclass(frozen=True)
class Job:
    """`names` holds the objects to export, and `suffix` the chosen form of the format."""

    result: Result
    names: dict[int, str]
    suffix: str
    options: Options
    source: Path | None
    progress: Callable[[int, int], None]
    report: Callable[[str], None]
    resources: ExitStack

    @property
    def frames(self) -> range:
        return self.result.frames[:: self.options.every]

    @cached_property
    def video(self) -> Video:
        return self.resources.enter_context(self.result.open_video(self.source))

    @cached_property
    def classes(self) -> list[str]:
        """The distinct names, for formats in which objects of one name share a class."""
        return list(dict.fromkeys(self.names.values()))

    def masks(self, frame: int) -> Masks:
        masks = self.result.masks(frame)
        return masks.only(*self.names)

    def original_name(self, frame: int) -> str | None:
        """The frame's file name, if the video is a folder of images."""
        return self._image_names[frame] if self._image_names else None

    @cached_property
    def _image_names(self) -> list[str]:
        is_folder = (self.source or self.result.source).is_dir()
        return [file.name for file in getattr(self.video, "files", ())] if is_folder else []

    def each_frame(self, make: Callable[[int], Made]) -> Iterator[Made]:
        """What `make` gives for each frame number, in order. It runs on several threads."""
        return self._in_parallel(make, zip(self.frames), len(self.frames))

    def each_picture(self, make: Callable[[int, Frame], Made], numbers: list[int] | None = None) -> Iterator[Made]:
        """As `each_frame`, with the decoded frame as well."""
        wanted = numbers or self.frames
        if isinstance(wanted, range) and wanted.step == 1:
            pictures = self.resources.enter_context(closing(self.video.frames(wanted.start, wanted.stop)))
            return self._in_parallel(make, zip(wanted, pictures, strict=True), len(wanted))
        return self._in_parallel(make, zip(wanted, map(self.video.frame, wanted), strict=True), len(wanted))

    def _in_parallel(
        self, make: Callable[..., Made], arguments: Iterable[tuple[object, ...]], total: int
    ) -> Iterator[Made]:
        workers = min(threads.budget(), _MOST_WORKERS)
        pool = self.resources.enter_context(ThreadPoolExecutor(workers, "uhdseg-export"))

        def futures() -> Generator[Future[Made]]:
            waiting: deque[Future[Made]] = deque()
            for values in arguments:
                waiting.append(pool.submit(make, *values))
                if len(waiting) > workers:
                    yield waiting.popleft()
            yield from waiting

        for done, future in enumerate(futures(), 1):
            yield future.result()
            self.progress(done, total)


def finish(steps: Iterator[object]) -> None:
    """Run a loop whose steps write their own files."""
    deque(steps, maxlen=0)
