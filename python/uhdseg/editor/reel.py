"""A video that keeps its latest frames, so that the page, prompts and tracking share each decoding."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Lock

from uhdseg.frames import Frame
from uhdseg.tracking.engine import NEIGHBOURS
from uhdseg.video import DamagedVideoError, Video

_MEMORY_BYTES = 300 << 20
# A 4:2:0 frame with its reduced copies.
_BYTES_PER_PIXEL = 2
_FEWEST_FRAMES, _MOST_FRAMES = 2 * NEIGHBOURS + 2, 64


class Reel(Video):
    def __init__(self, source: Video) -> None:
        self.source = source
        self.path, self.shape, self.colour, self.damage = source.path, source.shape, source.colour, source.damage
        self.stamps, self.time_base, self.rate = source.stamps, source.time_base, source.rate
        self.orientation, self.pixel_aspect, self.timecode = source.orientation, source.pixel_aspect, source.timecode
        fitting = _MEMORY_BYTES // (_BYTES_PER_PIXEL * self.shape[0] * self.shape[1])
        self.capacity = min(max(fitting, _FEWEST_FRAMES), _MOST_FRAMES)
        self._kept: OrderedDict[int, Frame] = OrderedDict()
        self._keeping, self._decoding = Lock(), Lock()
        # An open reader has a decoder of its own, which other readers cannot move.
        self._reader, self._next = source.read(0, len(source)), 0
        self._background = ThreadPoolExecutor(1, "uhdseg-ahead")
        self._centre = -1

    @property
    def fingerprint(self) -> str:
        return self.source.fingerprint

    def key_frame(self, number: int) -> int:
        return self.source.key_frame(number)

    def read(self, start: int, stop: int) -> Generator[Frame]:
        while start < stop and (start in self._kept or stop - start <= NEIGHBOURS):
            yield self._fetch(start)
            start += 1
        with closing(self.source.read(start, stop)) as frames:
            for number, frame in enumerate(frames, start):
                yield self._keep(number, frame)

    def _read_backward(self, start: int, stop: int, scratch: Path | None) -> Generator[Frame]:
        with closing(self.source._read_backward(start, stop, scratch)) as frames:
            for count, frame in enumerate(frames, 1):
                yield self._keep(stop - count, frame)

    def prepare_around(self, number: int) -> None:
        """Decode, in the background, what a prompt in this frame or a step away from it will need."""
        backward, self._centre = number == self._centre - 1, number
        behind = range(number - 1, number - self.capacity // 4 - 1, -1) if backward else ()

        def prepare() -> None:
            for other in (*range(number + 1, number + 1 + NEIGHBOURS), *behind):
                if self._centre == number and 0 <= other < len(self):
                    self._fetch(other)

        self._background.submit(prepare)

    def close(self) -> None:
        self._centre = -1
        with self._decoding:
            self._reader.close()
            self._next = len(self)
        self.source.close()

    def _fetch(self, number: int) -> Frame:
        if frame := self._recall(number):
            return frame
        with self._decoding:
            frame = self._recall(number)
            # The frames just before this one are decoded in any case, and are kept for steps back.
            key = self.key_frame(number)
            if not (frame or key <= self._next <= number):
                self._reader.close()
                self._next = max(key, number - self.capacity // 2)
                self._reader = self.source.read(self._next, len(self))
            while frame is None:
                # After a failure the reader is spent, and the next call must open another.
                at, self._next = self._next, len(self)
                try:
                    decoded = self._keep(at, next(self._reader))
                    frame = decoded if at == number else None
                except DamagedVideoError:
                    if at == number:
                        raise
                    self._reader = self.source.read(at + 1, len(self))
                self._next = at + 1
            return frame

    def _recall(self, number: int) -> Frame | None:
        with self._keeping:
            if number in self._kept:
                self._kept.move_to_end(number)
            return self._kept.get(number)

    def _keep(self, number: int, frame: Frame) -> Frame:
        with self._keeping:
            self._kept[number] = frame
            self._kept.move_to_end(number)
            if len(self._kept) > self.capacity:
                self._kept.popitem(last=False)
        return frame
