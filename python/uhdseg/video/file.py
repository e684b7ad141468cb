"""Reads exact frames from a video file."""

from __future__ import annotations

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import cast

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from uhdseg import threads
from uhdseg.errors import InputError
from uhdseg.frames import Frame
from uhdseg.video.base import DEFAULT_RATE, DamagedVideoError, Video, check_size
from uhdseg.video.container import open_container
from uhdseg.video.index import Index, Key, build_index
from uhdseg.video.reverse import read_backward
from uhdseg.video.upright import Orientation, to_frame


class _Decoder:
    """An open decoder that starts at the beginning. `current` is the last frame that it gave."""

    def __init__(self, path: Path, index: Index) -> None:
        self._resources, self._broken = ExitStack(), index.broken
        self._container = self._resources.enter_context(open_container(path))
        self._stream = cast(VideoStream, self._container.streams[index.stream])
        context = self._stream.codec_context
        # Each thread holds frames of its own, which are twice as large beyond 8 bits.
        deep = context.format is not None and any(part.bits > 8 for part in context.format.components)
        context.thread_type, context.thread_count = "AUTO", max(1, threads.for_decoder() - deep)
        self._frames = self._decode()
        self.reformatter = VideoReformatter()
        self.current: av.VideoFrame | None = None
        self.number = -1
        self.wanted: int | None = None
        """The stamp before which no frame is needed for its own sake."""

    def __iter__(self) -> Iterator[av.VideoFrame]:
        while (stored := self.advance()) is not None:
            yield stored

    def seek(self, key: Key) -> None:
        self._frames.close()
        with suppress(av.FFmpegError):
            self._container.seek(key.seek, stream=self._stream)
        self._frames = self._decode()
        self.current = None

    def advance(self) -> av.VideoFrame | None:
        self.current = next(self._frames, None)
        self.number += 1
        return self.current

    def close(self) -> None:
        self._frames.close()
        self._resources.close()

    def _decode(self) -> Generator[av.VideoFrame]:
        """Every frame that can be decoded. The caller notices those that are missing."""
        with suppress(av.FFmpegError, OSError):
            for packet in self._container.demux(self._stream):
                if packet.size and (packet.pts, packet.size) != self._broken:
                    # Only in H.264 is a frame that is marked as no reference certain to be none.
                    if (context := self._stream.codec_context).name == "h264":
                        early = self.wanted is not None and packet.pts is not None and packet.pts < self.wanted
                        context.skip_frame = "NONREF" if early else "DEFAULT"
                    with suppress(av.FFmpegError):
                        yield from self._stream.decode(packet)
        with suppress(av.FFmpegError):
            yield from self._stream.decode(None)


class VideoFile(Video):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = Lock()
        self._idle: _Decoder | None = None
        with open_container(path) as container:
            self._index = index = build_index(container, path)
            stream = cast(VideoStream, container.streams[index.stream])
            check_size(path, stream.codec_context.height, stream.codec_context.width)
            self.rate = Fraction(stream.guessed_rate or stream.average_rate or DEFAULT_RATE)
            self.time_base = Fraction(stream.time_base or 1 / self.rate)
            aspect, codec = Fraction(stream.sample_aspect_ratio or 1), stream.codec_context.name
            tags = [stream.metadata, container.metadata, *(other.metadata for other in container.streams)]
            self.timecode = next((text for tag in tags for key, text in tag.items() if key.lower() == "timecode"), None)

        decoder = _Decoder(path, index)
        if (first := decoder.advance()) is None:
            decoder.close()
            raise InputError(f"No frame of {path} can be decoded. Copy it again, or export it as H.264.")
        self._idle = decoder
        self.orientation = Orientation.of(first)
        upright = to_frame(first, self.orientation)
        self.shape, self.colour = upright.shape, upright.colour
        self.pixel_aspect = 1 / aspect if self.orientation.swap else aspect

        # Packets outnumber frames where fields are coded apart, and where MPEG-4 holds placeholders.
        if (first.interlaced_frame and codec == "h264") or (not index.stamps and (codec == "mpeg4" or index.cut)):
            self._count_by_decoding()
        elif index.stamps and first.pts is not None:
            # A recording that was joined midway begins with frames whose references are gone.
            del index.stamps[: bisect_left(index.stamps, first.pts, hi=len(index.stamps) - 1)]
        if index.stamps:
            self.stamps = np.array(index.stamps, np.int64)
        else:
            self.stamps, self.time_base = np.arange(index.count, dtype=np.int64), 1 / self.rate
        if index.cut:
            self.damage = f"{path} is cut short: only its first {len(self)} frames are whole."

    def _count_by_decoding(self) -> None:
        index = self._index
        with closing(_Decoder(self.path, index)) as decoder:
            stamps = [stored.pts for stored in islice(decoder, index.count)]
        index.count = len(stamps)
        index.stamps = sorted(set(index.stamps).intersection(stamps))
        if len(index.stamps) < len(stamps) and not index.cut:
            index.stamps, index.keys = [], []

    @property
    def fingerprint(self) -> str:
        return f"{self._index.checksum:08x}{zlib.crc32(repr(self.orientation[:]).encode()):08x}"

    def key_frame(self, number: int) -> int:
        keys = self._keys_before(number)
        return bisect_left(self._index.stamps, keys[0].pts) if keys else 0

    def read(self, start: int, stop: int) -> Generator[Frame]:
        if start >= stop:
            return
        decoder = self._decoder_at(start)
        try:
            for number in range(start, stop):
                if (stored := self._reach(decoder, number)) is None:
                    raise DamagedVideoError(self.path, number)
                yield to_frame(stored, self.orientation, self.shape, decoder.reformatter)
        finally:
            if spare := self._swap_idle(decoder):
                spare.close()

    def _read_backward(self, start: int, stop: int, scratch: Path | None) -> Generator[Frame]:
        return read_backward(self, start, stop, scratch)

    def close(self) -> None:
        if decoder := self._swap_idle(None):
            decoder.close()

    def _swap_idle(self, decoder: _Decoder | None) -> _Decoder | None:
        with self._lock:
            decoder, self._idle = self._idle, decoder
        return decoder

    def _keys_before(self, number: int) -> list[Key]:
        """The two last key packets that are not after this frame, the nearer first."""
        index = self._index
        end = bisect_right(index.keys, index.stamps[number], key=lambda key: key.pts) if index.stamps else 0
        return index.keys[max(0, end - 2) : end][::-1]

    def _decoder_at(self, number: int) -> _Decoder:
        """A decoder whose current frame is this one. A seek can land too late; then an earlier start is tried."""
        decoder = self._swap_idle(None) or _Decoder(self.path, self._index)
        if self.key_frame(number) - 1 <= decoder.number <= number and self._reach(decoder, number):
            return decoder
        for key in self._keys_before(number):
            decoder.seek(key)
            if self._reach(decoder, number):
                return decoder
        decoder.close()
        decoder = _Decoder(self.path, self._index)
        if self._reach(decoder, number):
            return decoder
        decoder.close()
        raise DamagedVideoError(self.path, number)

    def _reach(self, decoder: _Decoder, number: int) -> av.VideoFrame | None:
        """Decode up to this frame. None if the decoder passes it or ends."""
        if not self._index.stamps:
            while decoder.number < number and decoder.advance():
                pass
            return decoder.current
        target = decoder.wanted = self._index.stamps[number]
        stored = decoder.current or decoder.advance()
        while stored is not None and (stored.pts is None or stored.pts < target):
            stored = decoder.advance()
        if stored is None or stored.pts != target:
            return None
        decoder.number = number
        return stored
