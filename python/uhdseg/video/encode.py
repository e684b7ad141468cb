"""Writes a video file."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Self, cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from av.video.stream import VideoStream
from numpy.typing import NDArray

from uhdseg import threads
from uhdseg.colour import BT709, Colour
from uhdseg.frames import Frame, contiguous
from uhdseg.video.base import DEFAULT_RATE
from uhdseg.video.upright import plane_view

_ARRAY_FORMATS = {1: "gray", 3: "rgb24", 4: "rgba"}
_HD_COLOUR = Colour(BT709, False, BT709, BT709)
# The numbers that FFmpeg's scaler gives to the matrices of H.273.
_SCALER_MATRICES = {1: Colorspace.ITU709, 7: Colorspace.SMPTE240M, 9: Colorspace.BT2020, 10: Colorspace.BT2020}


class VideoWriter:
    """Encodes pictures into the container that the path's extension names. Use it in a `with` block.

    A picture is a `Frame`, a PyAV frame, or a uint8 array of grey, RGB or RGBA. The first one sets the size. YUV is
    written as it is, under its own tags; arrays are converted to `colour`, by default BT.709. `bit_rate` is in bits
    a second; without one, H.264 is written at a constant high quality. `options` go to the encoder.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        rate: Fraction | int = DEFAULT_RATE,
        time_base: Fraction | None = None,
        bit_rate: int | None = None,
        codec: str = "libx264",
        pixel_format: str = "yuv420p",
        options: Mapping[str, str] | None = None,
        colour: Colour | None = None,
        pixel_aspect: Fraction = Fraction(1),
        timecode: str | None = None,
    ) -> None:
        defaults = {"preset": "veryfast", **({} if bit_rate else {"crf": "18"})} if codec == "libx264" else {}
        with ExitStack() as resources:
            file = resources.enter_context(Path(path).open("wb"))
            self.container = resources.enter_context(av.open(file, "w"))
            stream = self.container.add_stream(codec, Fraction(rate), {**defaults, **(options or {})})
            self._resources = resources.pop_all()
        self.stream = cast(VideoStream, stream)
        self._time_base = time_base or 1 / Fraction(rate)
        self._frame_length = 1 / (rate * self._time_base)
        self.stream.time_base = self.stream.codec_context.time_base = self._time_base
        self.stream.codec_context.sample_aspect_ratio = pixel_aspect
        self.stream.codec_context.thread_type = "AUTO"
        self.stream.codec_context.thread_count = threads.for_decoder()
        if bit_rate:
            self.stream.codec_context.bit_rate = bit_rate
        if timecode:
            self.stream.metadata["timecode"] = timecode
        self._pixel_format, self._colour = pixel_format, colour
        self._reformatter = VideoReformatter()
        self._count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._resources:
            if kind is None and self._count:
                self._encode(None)

    def write(self, picture: Frame | av.VideoFrame | NDArray[np.uint8], stamp: int | None = None) -> None:
        """Add a picture at `stamp` units of the time base, by default at the next step of the rate."""
        if isinstance(picture, Frame):
            self._colour = self._colour or picture.colour
            picture = _from_planes(picture)
        elif isinstance(picture, np.ndarray):
            layout = _ARRAY_FORMATS[picture.shape[2] if picture.ndim == 3 else 1]
            picture = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(picture), layout)
            picture.color_range = ColorRange.JPEG
        colour = self._colour = self._colour or _HD_COLOUR
        if not self._count:
            self._describe(picture, colour)
        frame = self._reformatter.reformat(
            picture,
            format=self.stream.codec_context.pix_fmt,
            dst_colorspace=_SCALER_MATRICES.get(colour.matrix, Colorspace.ITU601) if picture.format.is_rgb else None,
            dst_color_range=self.stream.codec_context.color_range,
        )
        frame.colorspace, frame.color_primaries, frame.color_trc = colour.matrix, colour.primaries, colour.transfer
        frame.pts = round(self._count * self._frame_length) if stamp is None else int(stamp)
        frame.time_base = self._time_base
        frame.pict_type = av.video.frame.PictureType.NONE
        self._count += 1
        self._encode(frame)

    def _describe(self, first: av.VideoFrame, colour: Colour) -> None:
        context = self.stream.codec_context
        context.width, context.height = first.width, first.height
        # H.264 and HEVC cannot hold an odd size at 4:2:0.
        odd = (first.width % 2 or first.height % 2) and context.name in ("libx264", "libx265")
        context.pix_fmt = self._pixel_format.replace("420", "444") if odd else self._pixel_format
        context.colorspace, context.color_primaries, context.color_trc = (
            colour.matrix,
            colour.primaries,
            colour.transfer,
        )
        context.color_range = ColorRange.JPEG if colour.full_range else ColorRange.MPEG

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(frame):
            # Without a length the last frame would end where it begins, and an MP4's edit list would hide it.
            packet.duration = packet.duration or max(1, round(self._frame_length))
            self.container.mux(packet)


def _from_planes(frame: Frame) -> av.VideoFrame:
    packed = av.VideoFrame(frame.width, frame.height, "yuv420p")
    for plane, pixels in zip(packed.planes, (frame.luma(), *frame.chroma()), strict=True):
        plane_view(plane)[:] = contiguous(pixels)
    packed.colorspace = frame.colour.matrix
    packed.color_range = ColorRange.JPEG if frame.colour.full_range else ColorRange.MPEG
    return packed
