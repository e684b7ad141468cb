"""Finds clips and reads their true masks, in the layouts of DAVIS."""

from __future__ import annotations

import re
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from uhdseg.errors import InputError
from uhdseg.frames import Frame
from uhdseg.masks import Masks
from uhdseg.video import Video, open_video
from uhdseg.video.images import ImageFolder

_VOID = 255
_BENCHMARK_RESOLUTION = "480p"
_LAYOUTS = "It needs Annotations/NAME/00000.png, ... beside videos/NAME.mp4 or JPEGImages/NAME/."


class Truth(NamedTuple):
    """The true masks of a frame, and as object 1 of `void` the pixels that the annotator left open."""

    masks: Masks
    void: Masks


@dataclass(frozen=True, slots=True)
class LabelledClip:
    name: str
    video: Path
    annotations: Path

    def open(self) -> Video:
        return open_video(self.video)

    def truth_files(self, video: Video) -> dict[int, Path]:
        """The mask file of each annotated frame, in order."""
        images = (
            {file.stem: number for number, file in enumerate(video.files)} if isinstance(video, ImageFolder) else {}
        )
        files: dict[int, Path] = {}
        for file in _entries(self.annotations):
            if file.suffix.lower() != ".png":
                continue
            digits = re.findall("[0-9]+", file.stem)
            number = images.get(file.stem, int(digits[-1]) if digits else len(video))
            if number >= len(video):
                raise InputError(
                    f"{file} belongs to no frame of {self.video}, whose frames are 0 to {len(video) - 1}. "
                    f"{video.damage or 'Name each mask after its frame, counting from 00000.png.'}"
                )
            if number in files:
                raise InputError(f"{files[number]} and {file} both belong to frame {number}. Keep one mask a frame.")
            files[number] = file
        if len(files) < 2:
            raise InputError(f"{self.annotations} has {len(files)} PNG masks. Give one to start from and one to score.")
        return dict(sorted(files.items()))

    def read(self, video: Video) -> Generator[tuple[int, Frame, Truth | None]]:
        """Each frame from the first annotated one to the last, with its number and any truth."""
        files = self.truth_files(video)
        binary = None
        with closing(video.frames(min(files), max(files) + 1)) as frames:
            for number, frame in enumerate(frames, min(files)):
                if number not in files:
                    yield number, frame, None
                    continue
                ids = _read_ids(files[number], frame.shape)
                if binary is None and ids.any():
                    binary = _is_binary(ids)
                yield number, frame, _truth(ids, bool(binary))


def find_clips(dataset: Path, names: Sequence[str] = ()) -> list[LabelledClip]:
    """The annotated clips of a folder, or those with these names.

    Of several resolutions in an official DAVIS folder this takes 480p; `DAVIS/JPEGImages/1080p` picks another.
    """
    if not dataset.is_dir():
        raise InputError(f"{dataset} is no folder. Give a data set's folder. {_LAYOUTS}")
    root, resolution = dataset, None
    if dataset.resolve().parent.name == "JPEGImages":
        root, resolution = dataset.resolve().parents[1], dataset.resolve().name
    folders = {entry.name.casefold(): entry for entry in _entries(root) if entry.is_dir()}
    annotations, footage = folders.get("annotations"), folders.get("videos") or folders.get("jpegimages")
    if not annotations or not footage:
        raise InputError(f"{dataset} is no data set. {_LAYOUTS}")
    nested = [
        entry.name for entry in _entries(annotations) if entry.is_dir() and any(map(Path.is_dir, _entries(entry)))
    ]
    if nested:
        resolution = resolution or (_BENCHMARK_RESOLUTION if _BENCHMARK_RESOLUTION in nested else nested[0])
        annotations, footage = annotations / resolution, footage / resolution
    available = [entry.name for entry in _entries(annotations) if entry.is_dir()]
    if not available:
        raise InputError(f"{dataset} holds no annotated clip. {_LAYOUTS}")
    videos = {entry.name if entry.is_dir() else entry.stem: entry for entry in _entries(footage)}
    chosen = list(dict.fromkeys(names or available))
    for name in chosen:
        if name not in available:
            raise InputError(f"{dataset} has no sequence {name!r}. It has {', '.join(available)}.")
        if name not in videos:
            raise InputError(f"{footage} has no video for {annotations / name}. Add it, or remove those annotations.")
    return [LabelledClip(name, videos[name], annotations / name) for name in chosen]


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}. {_LAYOUTS}") from None


def _read_ids(file: Path, shape: tuple[int, int]) -> NDArray[np.uint8]:
    try:
        with Image.open(file) as image:
            if image.size[::-1] != shape:
                raise InputError(
                    f"{file} is {image.width} x {image.height} pixels, but its frame is {shape[1]} x {shape[0]}. "
                    "Resize it with nearest-neighbour sampling."
                )
            if image.mode in ("P", "L"):
                return np.asarray(image)
            colours = np.asarray(image.convert("RGB"))
    except (OSError, SyntaxError) as error:
        raise InputError(f"Cannot read the mask {file}: {error}. Replace or remove it.") from None
    if (colours != colours[..., :1]).any():
        raise InputError(f"{file} is a colour image. Save true masks as palette or grey PNGs whose values are the ids.")
    return colours[..., 0]


def _is_binary(ids: NDArray[np.uint8]) -> bool:
    """Whether white is the one object, as in DAVIS 2016, perhaps with a soft edge. In later editions it is void."""
    counts = np.bincount(ids[ids > 0], minlength=256)
    return bool(counts[_VOID] > 10 * counts[:_VOID].max())


def _truth(ids: NDArray[np.uint8], binary: bool) -> Truth:
    shape = ids.shape[0], ids.shape[1]
    if binary:
        return Truth(Masks.from_array((ids > _VOID // 2).view(np.uint8)), Masks.empty(shape))
    if ids.max() < _VOID:
        return Truth(Masks.from_array(ids), Masks.empty(shape))
    void = ids == _VOID
    return Truth(Masks.from_array(ids * ~void), Masks.from_array(void.view(np.uint8)))
