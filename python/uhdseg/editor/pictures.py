"""Frames as image files for the page: exact ones on request, and small previews made while nothing else is going on."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing, suppress
from threading import Event, Thread

import cv2

from uhdseg.errors import UhdsegError
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.video import Video

_PREVIEW_SIDE = 1000
_MOST_PREVIEWS = 1500
_LOSSLESS_PIXELS = 300_000
_SECONDS_BETWEEN_LOOKS = 0.1


def encode(frame: Frame, level: int, box: Box | None = None, quality: int = 90) -> tuple[bytes, str]:
    """A file and its media type. A close-up is lossless, since its single pixels will be looked at."""
    bgr = cv2.cvtColor(frame.rgb(level, box), cv2.COLOR_RGB2BGR)
    if box and box.width * box.height <= _LOSSLESS_PIXELS:
        return cv2.imencode(".png", bgr)[1].tobytes(), "image/png"
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes(), "image/jpeg"


class Previews:
    """One for every frame of a short video, and for evenly spread key frames of a long one."""

    def __init__(self, video: Video, frames: range, is_idle: Callable[[], bool]) -> None:
        self.level = (max(video.shape) // _PREVIEW_SIDE).bit_length()
        self._video, self._frames, self._is_idle = video, frames, is_idle
        self._files: dict[int, bytes] = {}
        self._closed = Event()
        self._thread = Thread(target=self._make, name="uhdseg-previews", daemon=True)
        self._thread.start()

    @property
    def finished(self) -> bool:
        return not self._thread.is_alive()

    def nearest(self, number: int) -> tuple[int, bytes] | None:
        found = min(list(self._files), key=lambda other: abs(other - number), default=None)
        return None if found is None else (found, self._files[found])

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _make(self) -> None:
        # Damage is reported when the frame itself is asked for.
        with suppress(UhdsegError), closing(self._pictures()) as pictures:
            while not self._closed.wait(0 if (idle := self._is_idle()) else _SECONDS_BETWEEN_LOOKS):
                if idle:
                    if not (picture := next(pictures, None)):
                        return
                    self._files[picture[0]] = encode(picture[1], self.level, quality=65)[0]

    def _pictures(self) -> Generator[tuple[int, Frame]]:
        video, frames = self._video, self._frames
        for key in sorted({video.key_frame(number) for number in frames[:: len(frames) // _MOST_PREVIEWS + 1]}):
            yield key, video.frame(key)
        if len(frames) <= _MOST_PREVIEWS and len(self._files) < len(frames):
            with closing(video.read(frames.start, frames.stop)) as pictures:
                yield from enumerate(pictures, frames.start)
