"""The grey matte and the cut-out, whose alpha is that matte, straight and not premultiplied."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray

from uhdseg.exports.formats import FOLDER
from uhdseg.exports.job import Job, finish
from uhdseg.exports.movies import Encoding, Planes, encode, new_picture, planes_of
from uhdseg.exports.softening import Softener
from uhdseg.exports.stills import to_bgr, write_image
from uhdseg.frames import Frame, contiguous
from uhdseg.geometry import Box
from uhdseg.video import Video

MATTES = {
    ".mov": Encoding("prores_aw", "yuv422p10le", {"profile": "3", "vendor": "apl0"}),
    ".mp4": Encoding("libx264", "yuv420p", {"preset": "superfast", "crf": "10"}),
    ".mkv": Encoding("ffv1", "gray", {"level": "3"}),
}
_VP9 = {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "7", "row-mt": "1", "auto-alt-ref": "0"}
CUTOUTS = {
    ".mov": Encoding("prores_aw", "yuva444p10le", {"profile": "4", "vendor": "apl0"}),
    ".webm": Encoding("libvpx-vp9", "yuva420p", _VP9),
}


def _levels(bits: int, *, full_range: bool) -> NDArray[Any]:
    """The stored value for each 8-bit opacity."""
    black, white = (0, 2**bits - 1) if full_range else (16 << bits - 8, 235 << bits - 8)
    return np.linspace(black, white, 256).round().astype(np.uint8 if bits == 8 else np.uint16)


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

    def picture(number: int) -> VideoFrame:
        made, (luma, *chroma) = new_picture(job.result.shape, encoding.pixel_format, colour)
        draw(number, luma, levels)
        for plane in chroma:
            plane[:] = 1 << encoding.bits - 1
        return made

    encode(job, path, encoding, colour, job.each_frame(picture))


def write_cutout(job: Job, path: Path) -> None:
    """Only the objects' surroundings keep their colour. The rest is black, which is quick to encode and small."""
    softener = Softener(job)

    def still(number: int, frame: Frame) -> None:
        pixels = np.zeros((*frame.shape, 4), np.uint8)
        if found := softener.opacity(number):
            box, opacity = found
            pixels[box.slices] = cv2.merge([to_bgr(frame.rgb(box=box)), opacity])
        write_image(path / f"{number:05d}.png", pixels)

    if job.suffix == FOLDER:
        finish(job.each_picture(still))
        return

    encoding = CUTOUTS[job.suffix]
    colour = replace(job.video.colour, full_range=job.video.colour.full_range and job.suffix != ".mov")
    alphas = _levels(encoding.bits, full_range=True)
    blank = _levels(encoding.bits, full_range=colour.full_range)[0], *[1 << encoding.bits - 1] * 2, 0

    def picture(number: int, frame: Frame) -> VideoFrame:
        made, planes = new_picture(frame.shape, encoding.pixel_format, colour)
        for plane, level in zip(planes, blank, strict=True):
            plane[:] = level
        if found := softener.opacity(number):
            box, opacity = found
            sources = _deep_planes(frame, job.video) if encoding.bits > 8 else [frame.luma(), *frame.chroma()]
            for plane, source in zip(planes, sources, strict=False):
                part = (box if plane.shape == frame.shape else Box(*(side // 2 for side in box))).slices
                plane[part] = contiguous(source[part])
            planes[3][box.slices] = cv2.LUT(opacity, alphas)
        return made

    encode(job, path, encoding, colour, job.each_picture(picture))


def _deep_planes(frame: Frame, video: Video) -> Planes:
    """Upright 10-bit 4:4:4 planes in limited range, from the decoder's own frame so that no depth is lost."""
    stored = frame.stored
    if stored is None:
        stored, planes = new_picture(frame.shape, "yuv420p", frame.colour)
        for plane, source in zip(planes, (frame.luma(), *frame.chroma()), strict=True):
            plane[:] = source
    height, width = frame.shape[:: -1 if video.orientation.swap else 1]
    matrix = Colorspace.ITU601 if stored.format.is_rgb or stored.format.has_palette else None
    deep = VideoReformatter().reformat(
        stored, width, height, "yuv444p10le", dst_colorspace=matrix, dst_color_range=ColorRange.MPEG
    )
    return [video.orientation.apply(plane) for plane in planes_of(deep)]
