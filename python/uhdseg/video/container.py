"""Opens a file with FFmpeg so that neither its name nor its content can reach another file or the network."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from uhdseg.errors import InputError

_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,mxf,asf,flv,ogg,nut,dv,rm,wtv,ivf,obu,av1,"
    "h264,hevc,vvc,m4v,vc1,dnxhd,dirac,mjpeg,yuv4mpegpipe,gif,apng,cine,ser,dhav"
)
# Every refill of the buffer waits for the interpreter lock.
_BUFFER_BYTES = 1 << 20


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """Open a video file, or raise an `InputError` that says why it is none."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not an ordinary file. Save the video to a file first.")
        file = FileIO(path)
    except OSError as error:
        raise InputError(f"Cannot read the video {path}: {error.strerror}. Check the path.") from None
    # FFmpeg guesses from names, and takes `a%d.jpg` for a pattern.
    file.name = "video"
    with file:
        try:
            container = av.open(
                file,
                "r",
                container_options={"protocol_whitelist": "none", "format_whitelist": _FORMATS},
                metadata_errors="replace",
                buffer_size=_BUFFER_BYTES,
            )
        except (av.FFmpegError, OSError, UnicodeError):
            file.seek(0)
            raise InputError(f"{path} {_why_unreadable(file.read(12))}") from None
        with container:
            yield container


def picture_streams(container: InputContainer, path: Path) -> list[VideoStream]:
    """The video streams that are not cover art, FFmpeg's favourite first. There is at least one."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        raise InputError(f"{path} holds no video, only sound or cover art. Give a file with moving pictures.")
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise InputError(f"{path} uses a codec that FFmpeg cannot decode. Export it as H.264, HEVC or ProRes.")
    best = container.streams.best("video")
    return sorted(streams, key=lambda stream: best is None or stream.index != best.index)


def _why_unreadable(head: bytes) -> str:
    if not head:
        return "is empty. Copy or download it again."
    if head[4:8] == b"ftyp":
        return "is an MP4 or MOV file without a readable index: its recording or copy never finished. Copy it again."
    if head.startswith((b"\x89PNG", b"\xff\xd8")):
        return "is a single picture. Give a video, or the folder that holds the pictures."
    return "is not a video in a known format. Give a video file, such as MP4, MOV, MKV or AVI, or a folder of images."
