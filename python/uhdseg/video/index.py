"""Numbers a file's frames from its packets, without decoding, and notices a file that was cut short."""

from __future__ import annotations

import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from uhdseg.errors import InputError
from uhdseg.video.container import picture_streams


class Key(NamedTuple):
    """A packet at which decoding can begin, and the time stamp that seeks to it."""

    pts: int
    seek: int


class _Packet(NamedTuple):
    pts: int | None
    dts: int | None
    key: bool
    shown: bool
    corrupt: bool
    size: int


@dataclass(slots=True)
class Index:
    stream: int
    count: int
    checksum: int
    cut: bool
    stamps: list[int] = field(default_factory=list)
    """The frames' time stamps in display order. Empty if the file has none to trust: then frames are counted."""
    keys: list[Key] = field(default_factory=list)
    broken: tuple[int | None, int] | None = None
    """The time stamp and size of a partial last packet. Decoding it would lose the frames still in the decoder."""


def build_index(container: InputContainer, path: Path) -> Index:
    streams = picture_streams(container, path)
    found: dict[int, list[_Packet]] = {stream.index: [] for stream in streams}
    checksums: dict[int, int] = defaultdict(int)
    failed = True
    with suppress(av.FFmpegError, OSError):
        for packet in container.demux(streams):
            if packet.size:
                number, data = packet.stream_index, memoryview(packet)
                hidden = packet.is_discard or (packet.stream.codec_context.name == "vp8" and not data[0] & 0x10)
                flags = packet.is_keyframe, not hidden, packet.is_corrupt
                found[number].append(_Packet(packet.pts, packet.dts, *flags, packet.size))
                checksums[number] = zlib.crc32(data, checksums[number])
        failed = False
    stream = max(streams, key=lambda stream: len(found[stream.index]))
    packets = found[stream.index]
    broken_end = bool(packets) and (packets[-1].corrupt or _ends_inside_a_packet(container, path))
    cut = failed or broken_end or _promises_more(container, stream, path, packets)
    broken = packets.pop() if broken_end else None
    index = Index(stream.index, sum(packet.shown for packet in packets), checksums[stream.index], cut)
    index.broken = broken and (broken.pts, broken.size)
    if not index.count:
        raise InputError(f"{path} holds no whole frame. Copy or download it again.")
    if _stamps_hold(container, stream, packets):
        index.stamps = sorted(packet.pts for packet in packets if packet.shown and packet.pts is not None)
        by_dts = container.format.name in ("mpegts", "mpeg")
        index.keys = sorted(
            Key(packet.pts, packet.dts if by_dts and packet.dts is not None else packet.pts)
            for packet in packets
            if packet.key and packet.pts is not None
        )
        if cut and stream.codec_context.has_b_frames:
            index.stamps = _before_first_hole(index.stamps, packets[-1].dts)
        index.count = len(index.stamps)
    return index


def _stamps_hold(container: InputContainer, stream: VideoStream, packets: list[_Packet]) -> bool:
    """False for raw streams, AVI with B-frames, and joined recordings whose clock starts again."""
    if container.format.name == "avi" and stream.codec_context.has_b_frames:
        return False
    shown = [packet.pts for packet in packets if packet.shown]
    order = [packet.dts for packet in packets if packet.shown and packet.dts is not None]
    return None not in shown and len(set(shown)) == len(shown) and all(a <= b for a, b in pairwise(order))


def _before_first_hole(stamps: list[int], last_dts: int | None) -> list[int]:
    """Frames are stored out of order, so those shown after the last decoding time may follow lost ones."""
    steps = [later - earlier for earlier, later in pairwise(stamps)]
    usual = sorted(steps)[len(steps) // 2] if steps else 0
    for number, step in enumerate(steps, 1):
        if (last_dts is None or stamps[number] > last_dts) and step > 1.5 * usual:
            return stamps[:number]
    return stamps


def _ends_inside_a_packet(container: InputContainer, path: Path) -> bool:
    """A transport stream states no length, but its packets have one of three sizes."""
    return container.format.name == "mpegts" and all(path.stat().st_size % size for size in (188, 192, 204))


def _promises_more(container: InputContainer, stream: VideoStream, path: Path, packets: list[_Packet]) -> bool:
    """Whether the file's headers describe frames beyond its end."""
    size = path.stat().st_size
    if container.format.name.startswith("mov"):
        return any(entry.pos + entry.size > size for entry in stream.index_entries)
    with path.open("rb") as file:
        head = file.read(256)
    if container.format.name == "avi":
        return size < int.from_bytes(head[4:8], "little") + 8 < 0xFFFFFFFF and len(packets) < stream.frames
    _, segment, rest = head.partition(b"\x18\x53\x80\x67")
    if not (container.format.name.startswith("matroska") and segment and rest and stream.time_base):
        return False
    digits = 9 - rest[0].bit_length()
    unknown = (1 << 7 * digits) - 1
    stated = int.from_bytes(rest[:digits], "big") & unknown
    if stated == unknown or len(head) - len(rest) + digits + stated <= size:
        return False
    # Only the seek table at the end may be missing.
    last = max((packet.pts or 0 for packet in packets), default=0) * stream.time_base
    return not container.duration or last + 1.5 / (stream.guessed_rate or 25) < container.duration / av.time_base
