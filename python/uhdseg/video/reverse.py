"""Plays a video backward in bounded memory.

Frames can only be decoded forward, so each stretch from a key frame on is shelved and then taken back in reverse,
while the stretch before it is decoded into the places that become free.
"""

from __future__ import annotations

import shutil
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO

import numpy as np

from uhdseg.frames import Frame
from uhdseg.video.base import DamagedVideoError, Video

_MEMORY_BYTES = 50 << 20
_DISK_BYTES = 4 << 30
# Every seek drains the decoder's threads, so very short stretches are joined.
_SHORTEST_STRETCH = 8


class _Shelf:
    """Holds frames in memory up to a budget, and the rest in reusable slots of a scratch file."""

    def __init__(self, video: Video, file: IO[bytes], free_bytes: int) -> None:
        self._video, self._file = video, file
        height, width = video.shape[:: -1 if video.orientation.swap else 1]
        self._shapes = [(height, width), *[((height + 1) // 2, (width + 1) // 2)] * 2]
        self._frame_bytes = sum(rows * columns for rows, columns in self._shapes)
        self._room = max(1, _MEMORY_BYTES // self._frame_bytes)
        self._free = list(reversed(range(min(_DISK_BYTES, free_bytes // 2) // self._frame_bytes)))
        self.capacity = self._room + len(self._free)

    def put(self, frame: Frame) -> Frame | int:
        planes = frame.luma(), *frame.chroma()
        if self._room:
            self._room -= 1
            return Frame(*planes, frame.colour)
        slot = self._free.pop()
        self._file.seek(slot * self._frame_bytes)
        for plane in planes:
            self._file.write(np.ascontiguousarray(self._video.orientation.undo(plane)).data)
        return slot

    def take(self, held: Frame | int) -> Frame:
        if isinstance(held, Frame):
            self._room += 1
            return held
        self._free.append(held)
        self._file.seek(held * self._frame_bytes)
        y, u, v = (
            self._video.orientation.apply(np.frombuffer(self._file.read(shape[0] * shape[1]), np.uint8).reshape(shape))
            for shape in self._shapes
        )
        return Frame(y, u, v, self._video.colour)


def read_backward(video: Video, start: int, stop: int, scratch: Path | None) -> Generator[Frame]:
    with TemporaryFile(dir=scratch) as file:
        shelf = _Shelf(video, file, shutil.disk_usage(scratch or gettempdir()).free)
        ready: list[Frame | int] = []
        damage = None

        def hand_out() -> Iterator[Frame]:
            while ready:
                yield shelf.take(ready.pop())

        while stop > start:
            first = max(start, video.key_frame(max(stop - _SHORTEST_STRETCH, 0)), stop - shelf.capacity)
            coming: list[Frame | int] = []
            try:
                with closing(video.read(first, stop)) as frames:
                    for frame in frames:
                        if ready:
                            yield shelf.take(ready.pop())
                        coming.append(shelf.put(frame))
            except DamagedVideoError as error:
                # Only the frames after the damage connect with those already played.
                damage, start = error, error.frame + 1
                for held in coming:
                    shelf.take(held)
                continue
            yield from hand_out()
            ready, stop = coming, first
        yield from hand_out()
    if damage:
        raise damage
