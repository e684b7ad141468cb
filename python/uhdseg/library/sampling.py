"""Takes small pictures from all through a video while decoding as little of it as possible."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np
from av.video.stream import VideoStream
from numpy.typing import NDArray

from uhdseg import threads
from uhdseg.errors import InputError
from uhdseg.frames import Frame
from uhdseg.video import open_container, to_frame
from uhdseg.video.base import DEFAULT_RATE, check_size
from uhdseg.video.index import Index, build_index

SIDE = 96
STILL_SIDE = 224
_MOST_SAMPLES = 1800
# Past this many pixels (72 frames of 4K), only the start of each group of pictures is decoded...
_PIXEL_BUDGET = 600_000_000
# ...unless that would leave too little to go by.
_WHOLE_SECONDS = 10
_FEWEST_KEY_FRAMES = 4

Pictures = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Samples:
    seconds: float
    width: int
    height: int
    aspect: float
    """Width over height as displayed."""
    checksum: int
    """Of all the compressed pictures."""
    times: NDArray[np.float32]
    pictures: Pictures
    """RGB, each squeezed to `SIDE` x `SIDE`."""
    stills: Pictures
    """A few larger pictures, evenly spread, each squeezed to `STILL_SIDE` x `STILL_SIDE`."""


def sample_video(path: Path, most_stills: int = 1) -> Samples:
    """Eight pictures a second from a short clip, one a second from a long one, and fewer where decoding is dear."""
    with open_container(path) as container:
        index = build_index(container, path)
    if index.cut:
        raise InputError(f"{path} is cut short. Copy or download it again.")
    with open_container(path) as container:
        stream = cast(VideoStream, container.streams[index.stream])
        context = stream.codec_context
        check_size(path, context.height, context.width)
        frame_seconds = 1 / float(stream.guessed_rate or stream.average_rate or DEFAULT_RATE)
        tick = float(stream.time_base) if index.stamps and stream.time_base else frame_seconds
        first, last = (index.stamps[0], index.stamps[-1]) if index.stamps else (0, index.count - 1)
        seconds = (last - first) * tick + frame_seconds
        interval = _interval(seconds, context.width * context.height)
        stills = min(most_stills, max(3, int(seconds / 3)))

        times: list[float] = []
        pictures: list[Pictures] = []
        large: list[Pictures] = []
        for stored in _decode(stream, _needed_packets(stream, index, seconds, interval / tick)):
            time = ((stored.pts or 0) - first) * tick
            if times and time // interval <= times[-1] // interval:
                continue
            frame = to_frame(stored)
            if not times:
                width, height = frame.width, frame.height
                stretch = float(stream.sample_aspect_ratio or 1) ** (1 if width == stored.width else -1)
            times.append(time)
            pictures.append(_squeeze(frame, SIDE))
            # Until its moment has passed, each still is the latest picture.
            if len(large) < stills and (not large or time > (len(large) - 0.5) * seconds / stills):
                large.append(_squeeze(frame, STILL_SIDE))
            elif time <= (len(large) - 0.5) * seconds / stills:
                large[-1] = _squeeze(frame, STILL_SIDE)
    if not times:
        raise InputError(f"No frame of {path} can be decoded. Copy it again, or export it as H.264.")
    aspect = width / height * stretch
    arrays = np.array(times, np.float32), np.array(pictures), np.array(large)
    return Samples(seconds, width, height, aspect, index.checksum, *arrays)


def _interval(seconds: float, pixels: int) -> float:
    """The time between pictures. Key frames alone can use up the budget, and each costs about two other frames."""
    affordable = 2 * seconds * pixels / _PIXEL_BUDGET
    return max(min(max(seconds / 64, 1 / 8), 1), min(affordable, 2), seconds / _MOST_SAMPLES)


def _needed_packets(
    stream: VideoStream, index: Index, seconds: float, interval: float
) -> Iterator[av.Packet[VideoStream] | None]:
    """The packets that lead to a picture every `interval` ticks, with `None` after each unbroken run."""
    packets = (packet for packet in cast(av.container.InputContainer, stream.container).demux(stream) if packet.size)
    if not index.keys:
        for number, packet in enumerate(packets):
            if not index.stamps:
                packet.pts = packet.dts = number
            yield packet
        return
    whole = seconds <= _WHOLE_SECONDS or len(index.keys) < _FEWEST_KEY_FRAMES
    pixels = index.count * stream.codec_context.width * stream.codec_context.height
    share = 1 if whole else min(1, _PIXEL_BUDGET / max(1, pixels))
    first, starts = index.stamps[0], [key.pts for key in index.keys] + [index.stamps[-1] + 1]
    covered, start, stop, running = -np.inf, 0, 0.0, False
    for packet in packets:
        stamp = packet.pts or 0
        if packet.is_keyframe and stamp < starts[-1]:
            # What an edit list hides must be decoded too, and gives no picture.
            shown = max(stamp, first)
            limit = shown + share * (starts[bisect_right(starts, stamp)] - 1 - shown)
            reach = index.stamps[bisect_right(index.stamps, limit) - 1] if limit >= first else limit
            slot = (reach - first) // interval
            start, stop = stamp, reach if slot > (shown - first) // interval or stamp < first else stamp
            if slot > covered and reach >= first:
                covered, running = slot, True
                yield packet
                continue
            stop = -np.inf
        if running and stamp > stop:
            running = False
            yield None
        elif running and stamp >= start:
            yield packet


def _decode(stream: VideoStream, packets: Iterator[av.Packet[VideoStream] | None]) -> Iterator[av.VideoFrame]:
    context = stream.codec_context
    context.thread_type, context.thread_count = "AUTO", threads.for_decoder()
    # Neither the frames that no other needs nor the smoothing of block edges show at this size.
    context.skip_frame = "NONREF"
    context.options = {"skip_loop_filter": "all"}
    for packet in packets:
        with suppress(av.FFmpegError):
            yield from context.decode(packet)
        if packet is None:
            context.flush_buffers()
    with suppress(av.FFmpegError):
        yield from context.decode(None)


def _squeeze(frame: Frame, side: int) -> Pictures:
    level = max(0, (min(frame.shape) // side).bit_length() - 1)
    return np.asarray(cv2.resize(frame.rgb(level), (side, side), interpolation=cv2.INTER_AREA), np.uint8)
