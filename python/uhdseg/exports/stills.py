"""Frames as image files."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.exports.job import Job, finish
from uhdseg.frames import Frame

_JPEG_QUALITY = 95


def write_image(path: Path, pixels: NDArray[np.uint8]) -> None:
    """Write grey, BGR or BGRA pixels. OpenCV's own writer neither reports a full disk nor takes every file name."""
    options = [] if path.suffix.lower() == ".png" else [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    path.write_bytes(cv2.imencode(path.suffix, pixels, options)[1].data)


def to_bgr(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR, dst=rgb), np.uint8)


def numbered(job: Job, frame: int) -> str:
    return f"{frame:05d}.{'png' if job.options.png else 'jpg'}"


def image_name(job: Job, frame: int) -> str:
    """What annotations call a frame: the name of its file in a folder of images, and otherwise its number."""
    original = job.original_name(frame)
    if original and job.options.images:
        return Path(original).stem + Path(numbered(job, frame)).suffix
    return original or numbered(job, frame)


def write_frames(job: Job, folder: Path) -> None:
    finish(job.each_picture(lambda number, frame: write_frame(folder / numbered(job, number), frame)))


def write_frame(path: Path, frame: Frame) -> None:
    write_image(path, to_bgr(frame.rgb()))
