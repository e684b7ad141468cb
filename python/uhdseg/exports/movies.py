"""Encodes pictures so that they line up with the source: its time stamps, timecode and colour tags."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from uhdseg import threads
from uhdseg.colour import Colour
from uhdseg.exports.job import Job
from uhdseg.video import VideoWriter

Planes = list[NDArray[Any]]

# Broadcast streams carry a clock that starts anywhere, and players would show such a wait as black.
_LONGEST_START_SECONDS = 10
_TIMECODE = re.compile(r"(\d+):(\d+):(\d+)([:;.])(\d+)")


class Encoding(NamedTuple):
    codec: str
    pixel_format: str
    options: Mapping[str, str]

    @property
    def bits(self) -> int:
        return 10 if "10" in self.pixel_format else 8


def planes_of(picture: VideoFrame) -> Planes:
    """Writable views of a planar picture, without the padding of its rows."""
    sample = np.dtype(np.uint16 if picture.format.components[0].bits > 8 else np.uint8)
    return [
        np.ndarray((plane.height, plane.width), sample, memoryview(plane), strides=(plane.line_size, sample.itemsize))
        for plane in picture.planes
    ]


def new_picture(shape: tuple[int, int], pixel_format: str, colour: Colour) -> tuple[VideoFrame, Planes]:
    picture = VideoFrame(shape[1], shape[0], pixel_format)
    picture.colorspace = colour.matrix
    picture.color_range = ColorRange.JPEG if colour.full_range else ColorRange.MPEG
    return picture, planes_of(picture)


class Stock:
    """Hands out used pictures again. Fresh memory for a deep 4K picture costs half as much as encoding it."""

    def __init__(self, shape: tuple[int, int], pixel_format: str, colour: Colour) -> None:
        self._new = partial(new_picture, shape, pixel_format, colour)
        self._spare: deque[VideoFrame] = deque()

    def take(self) -> tuple[VideoFrame, Planes]:
        try:
            picture = self._spare.popleft()
        except IndexError:
            return self._new()
        # This copies the picture in the rare case that the encoder still holds it.
        picture.make_writable()
        return picture, planes_of(picture)

    def recycling(self, pictures: Iterable[VideoFrame]) -> Iterator[VideoFrame]:
        encoding: deque[VideoFrame] = deque()
        for picture in pictures:
            yield picture
            encoding.append(picture)
            if len(encoding) > threads.for_decoder():
                self._spare.append(encoding.popleft())


def encode(job: Job, path: Path, encoding: Encoding, colour: Colour, pictures: Iterable[VideoFrame]) -> None:
    video, first = job.video, job.frames.start
    origin = int(video.stamps[0])
    origin *= 0 <= origin * video.time_base <= _LONGEST_START_SECONDS
    stamps = video.stamps[first : job.frames.stop] - video.stamps[first] + origin
    timecode = video.timecode
    if first:
        timecode = shift_timecode(timecode or "00:00:00:00", round(video.times[first] * float(video.rate)), video.rate)
    steps = np.diff(stamps)
    if len(steps) and steps.max() > 1.5 * steps.min():
        job.report("The video's frame rate varies. The export has the same time stamps, which some editors ignore.")
    if video.pixel_aspect != 1 and job.suffix in (".mkv", ".webm") and encoding.codec != "libx264":
        job.report(f"This file does not record the pixel aspect of {video.pixel_aspect}. A .mov file does.")
    with VideoWriter(
        path,
        rate=video.rate,
        time_base=video.time_base,
        codec=encoding.codec,
        pixel_format=encoding.pixel_format,
        options=encoding.options,
        colour=colour,
        pixel_aspect=video.pixel_aspect,
        timecode=timecode,
    ) as writer:
        for picture, stamp in zip(pictures, stamps.tolist(), strict=True):
            writer.write(picture, stamp)


def shift_timecode(timecode: str, frames: int, rate: Fraction) -> str | None:
    """The timecode so many frames later. After a semicolon, it skips numbers at nine minutes of every ten."""
    if not (match := _TIMECODE.fullmatch(timecode)):
        return None
    hours, minutes, seconds, rest = (int(match[k]) for k in (1, 2, 3, 5))
    per_second = max(1, round(rate))
    skipped = per_second // 15 if match[4] != ":" else 0
    minutes += 60 * hours
    count = (60 * minutes + seconds) * per_second + rest - skipped * (minutes - minutes // 10) + frames
    tens, within = divmod(count, 600 * per_second - 9 * skipped)
    count += skipped * (9 * tens + max(0, within - skipped) // (60 * per_second - skipped))
    seconds, rest = divmod(count, per_second)
    return f"{seconds // 3600 % 24:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}{match[4]}{rest:02d}"
