"""Frames as image files."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg._native import masks as native
from uhdseg.exports.formats import FOLDER
from uhdseg.exports.job import Job, finish

_JPEG_QUALITY = 95


def write_image(path: Path, pixels: NDArray[np.uint8]) -> None:
    """Write grey, RGB or RGBA pixels. OpenCV's own writer neither reports a full disk nor takes every file name."""
    if path.suffix.lower() == ".png":
        path.write_bytes(native.pixels_to_png(pixels.ravel(), pixels.shape[:2]))
    else:
        bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        path.write_bytes(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].data)


def numbered(job: Job, frame: int) -> str:
    return f"{frame:05d}.{'png' if job.options.png else 'jpg'}"


def image_name(job: Job, frame: int) -> str:
    """What annotations call a frame: the name of its file in a folder of images, and otherwise its number."""
    original = job.original_name(frame)
    if original and job.options.images and job.suffix == FOLDER:
        return Path(original).stem + Path(numbered(job, frame)).suffix
    return original or numbered(job, frame)


def write_frames(job: Job, folder: Path) -> None:
    finish(job.each_picture(lambda number, frame: write_image(folder / numbered(job, number), frame.rgb())))
