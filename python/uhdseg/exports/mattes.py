"""The grey matte and the cut-out, whose alpha is that matte, straight and not premultiplied."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from uhdseg.colour import Colour
from uhdseg.exports.formats import FOLDER
from uhdseg.exports.job import Job, finish
from uhdseg.exports.movies import Encoding, Planes, Stock, encode, planes_of
from uhdseg.exports.softening import Softener
from uhdseg.exports.stills import write_image
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.video import Video

# A fixed, fine quantiser (3, in FFmpeg's units of 118) spares ProRes its slow search for a bit rate.
_PRORES = {"vendor": "apl0", "flags": "+qscale", "global_quality": str(3 * 118)}
MATTES = {
    ".mov": Encoding("prores_ks", "yuv422p10le", {"profile": "3", **_PRORES}),
    ".mp4": Encoding("libx264", "yuv420p", {"preset": "superfast", "crf": "10"}),
    ".mkv": Encoding("ffv1", "gray", {"level": "3"}),
}
_PLANAR_YUV = re.compile(r"yuvj?a?4\d\dp(\d+le)?")
_VP9 = {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "7", "row-mt": "1", "lag-in-frames": "0"}
CUTOUTS = {
    ".mov": Encoding("prores_ks", "yuva444p10le", {"profile": "4", **_PRORES}),
    ".webm": Encoding("libvpx-vp9", "yuva420p", _VP9),
}


def _scale(plane: int, bits: int, colour: Colour) -> tuple[int, int]:
    """The stored value of black or of no colour in plane 0, 1 or 2, and the span of the legal values."""
    zero = 128 if plane else 0 if colour.full_range else 16
    return zero << bits - 8, 2**bits - 1 if colour.full_range else (224 if plane else 219) << bits - 8


def _levels(bits: int, *, full_range: bool) -> NDArray[Any]:
    """The stored brightness for each 8-bit opacity."""
    black, span = _scale(0, bits, Colour(full_range=full_range))
    return np.linspace(black, black + span, 256).round().astype(np.uint8 if bits == 8 else np.uint16)


def write_matte(job: Job, path: Path) -> None:
    softener = Softener(job)

    def draw(number: int, plane: NDArray[Any], levels: NDArray[Any]) -> NDArray[Any]:
        plane[:] = levels[0]
        if found := softener.opacity(number):
            plane[found[0].slices] = cv2.LUT(found[1], levels)
        return plane

    if job.suffix == FOLDER:
        shape, levels = job.result.shape, _levels(8, full_range=True)
        finish(job.each_frame(lambda k: write_image(path / f"{k:05d}.png", draw(k, np.empty(shape, np.uint8), levels))))
        return

    encoding = MATTES[job.suffix]
    # ProRes has no mark for full range, and grey pictures are read as full range whatever their mark.
    full_range = {".mov": False, ".mkv": True}.get(job.suffix, job.video.colour.full_range)
    colour = replace(job.video.colour, full_range=full_range)
    levels = _levels(encoding.bits, full_range=full_range)
    stock = Stock(job.result.shape, encoding.pixel_format, colour)

    def picture(number: int) -> VideoFrame:
        made, (luma, *chroma) = stock.take()
        draw(number, luma, levels)
        for plane in chroma:
            plane[:] = 1 << encoding.bits - 1
        return made

    encode(job, path, encoding, colour, stock.recycling(job.each_frame(picture)))


def write_cutout(job: Job, path: Path) -> None:
    """Only the objects' surroundings keep their colour. The rest is black, which is quick to encode and small."""
    softener = Softener(job)

    def still(number: int, frame: Frame) -> None:
        pixels = np.zeros((*frame.shape, 4), np.uint8)
        if found := softener.opacity(number):
            box, opacity = found
            pixels[box.slices] = cv2.merge([frame.rgb(box=box), opacity])
        write_image(path / f"{number:05d}.png", pixels)

    if job.suffix == FOLDER:
        finish(job.each_picture(still))
        return

    encoding = CUTOUTS[job.suffix]
    colour = replace(job.video.colour, full_range=job.video.colour.full_range and job.suffix != ".mov")
    stock = Stock(job.result.shape, encoding.pixel_format, colour)
    alphas = _levels(encoding.bits, full_range=True)
    blank = *(_scale(k, encoding.bits, colour)[0] for k in range(3)), 0

    def picture(number: int, frame: Frame) -> VideoFrame:
        made, planes = stock.take()
        for plane, level in zip(planes, blank, strict=True):
            plane[:] = level
        if found := softener.opacity(number):
            box, opacity = found
            sources, bits = _stored_planes(frame, job.video)
            for k, (plane, source) in enumerate(zip(planes[:3], sources, strict=False)):
                part = _under(box, plane, frame)
                (zero, span), (new_zero, new_span) = _scale(k, bits, frame.colour), _scale(k, encoding.bits, colour)
                levels = (np.arange(np.iinfo(source.dtype).max + 1) - zero) * new_span / span + new_zero
                mapped = levels.round().clip(0, alphas[-1]).astype(plane.dtype).take(_under(box, source, frame))
                part[:] = cv2.resize(mapped, part.shape[::-1])
            planes[3][box.slices] = cv2.LUT(opacity, alphas)
        return made

    encode(job, path, encoding, colour, stock.recycling(job.each_picture(picture)))


def _under(box: Box, plane: NDArray[Any], frame: Frame) -> NDArray[Any]:
    """The part of a full or subsampled plane that lies under a box of the frame."""
    down, across = (round(full / side) for full, side in zip(frame.shape, plane.shape, strict=True))
    return plane[box.top // down : box.bottom // down + 1, box.left // across : box.right // across + 1]


def _stored_planes(frame: Frame, video: Video) -> tuple[Planes, int]:
    """Upright Y, U and V and their bits: the decoder's own where it has them, so that no depth is lost."""
    stored = frame.stored
    if stored and _PLANAR_YUV.fullmatch(stored.format.name):
        planes = [video.orientation.apply(plane) for plane in planes_of(stored)]
        if planes[0].shape == frame.shape:
            return planes, stored.format.components[0].bits
    return [frame.luma(), *frame.chroma()], 8
