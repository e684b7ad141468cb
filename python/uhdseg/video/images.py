"""Reads a folder of images as a video."""

from __future__ import annotations

import re
import zlib
from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from uhdseg import threads
from uhdseg.colour import Colour
from uhdseg.errors import InputError
from uhdseg.frames import Frame
from uhdseg.video.base import DEFAULT_RATE, DamagedVideoError, Video, check_size

_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".ppm", ".pgm"}
_FORMATS = ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM"]
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


class ImageFolder(Video):
    """The images in the order of the numbers in their names, at 25 frames a second."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            files = [file for file in path.iterdir() if file.suffix.lower() in _SUFFIXES and file.name[0] != "."]
        except OSError as error:
            raise InputError(f"Cannot read the folder {path}: {error.strerror}. Check its permissions.") from None
        self.files = sorted(filter(Path.is_file, files), key=_natural_order)
        if not self.files:
            raise InputError(f"The folder {path} holds no images. Give a video file, or a folder of JPEG or PNG files.")
        try:
            first = _read_image(self.files[0])
        except _UNREADABLE as error:
            raise InputError(f"Cannot read the image {self.files[0]}: {error}. Replace or remove it.") from None
        self.shape = first.shape[0], first.shape[1]
        # Cameras store 10 or 12 bits in 16-bit files, which would otherwise be nearly black.
        self._shift = min(8, max(int(first.max()).bit_length() - 7, 0)) if first.max() < 1 << 14 else 8
        self.colour = Colour()
        self.rate, self.time_base = DEFAULT_RATE, 1 / DEFAULT_RATE
        self.stamps = np.arange(len(self.files), dtype=np.int64)

    @cached_property
    def fingerprint(self) -> str:
        checksum = 0
        for file in self.files:
            checksum = zlib.crc32(file.read_bytes(), checksum)
        return f"{checksum:08x}"

    def read(self, start: int, stop: int) -> Generator[Frame]:
        return self._load_all(range(start, stop))

    def _read_backward(self, start: int, stop: int, scratch: Path | None) -> Generator[Frame]:
        return self._load_all(range(start, stop)[::-1])

    def _load_all(self, numbers: range) -> Generator[Frame]:
        workers = min(threads.budget(), 4)
        if workers == 1:
            yield from map(self._load, numbers)
            return
        with ThreadPoolExecutor(workers, "uhdseg-images") as pool:
            jobs = (pool.submit(self._load, number) for number in numbers)
            coming = deque(islice(jobs, workers))
            while coming:
                frame = coming.popleft().result()
                coming.extend(islice(jobs, 1))
                yield frame

    def _load(self, number: int) -> Frame:
        try:
            pixels = _read_image(self.files[number])
        except _UNREADABLE:
            raise DamagedVideoError(self.files[number], number) from None
        if pixels.dtype != np.uint8:
            pixels = np.clip(pixels >> self._shift, 0, 255).astype(np.uint8)
        if pixels.shape[:2] != self.shape:
            pixels = np.asarray(cv2.resize(pixels, self.shape[::-1], interpolation=cv2.INTER_AREA), np.uint8)
        return Frame.from_rgb(np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels))


def _read_image(file: Path) -> NDArray[np.integer]:
    """Upright RGB, or grey at the depth that it is stored in."""
    with Image.open(file, formats=_FORMATS) as image:
        check_size(file, image.height, image.width)
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image if image.mode in ("RGB", "L") or image.mode[0] == "I" else image.convert("RGB"))


def _natural_order(file: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", file.name.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], file.name
