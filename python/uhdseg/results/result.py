"""Reads a result folder."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

from uhdseg.errors import InputError
from uhdseg.label import Label
from uhdseg.masks import Masks
from uhdseg.results.folder import Folder
from uhdseg.results.manifest import Manifest
from uhdseg.results.rows import ObjectRow, read_objects, read_points
from uhdseg.step import LabelledPoints
from uhdseg.video import Video


class Result:
    """A result folder as it was when opened. It takes no lock, and masks can be read while a run writes them."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self._files = Folder(self.folder)
        self.manifest = manifest = Manifest.read(self._files)
        self.shape = manifest.source.height, manifest.source.width
        self.frames = manifest.frames
        """The numbers of the video's frames that the result covers."""
        self.names = manifest.names
        """A name for every object id."""
        self.settings = manifest.settings
        self.complete = manifest.complete
        self.damage = manifest.damage
        """Why some of the video's frames could not be read, if so."""
        self.to_check = manifest.to_check
        """The few frames most worth a look, the most urgent first."""

    def __len__(self) -> int:
        return len(self.frames)

    def __fspath__(self) -> str:
        """A result stands for its folder wherever a path is taken."""
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<Result {self.folder}: {self.manifest.frames_done} of {len(self)} frames, objects {self.names}>"

    @property
    def source(self) -> Path:
        return self.manifest.source.locate(self.folder)

    def open_video(self, path: str | PathLike[str] | None = None) -> Video:
        """The source, or its copy at `path`. One that is missing or has changed raises an `InputError`."""
        return self.manifest.source.open(self.folder, Path(path) if path else None)

    @property
    def labels(self) -> list[Label]:
        """The labels in frame order, each with the names of its objects."""
        labels = (self.manifest.labels[frame].load(self._files) for frame in sorted(self.manifest.labels))
        return [replace(one, names={k: self.names[k] for k in (*one.present, *one.absent)}) for one in labels]

    def mask_path(self, frame: int) -> Path:
        return self._files.mask(frame)

    def masks(self, frame: int) -> Masks:
        """One frame's masks; `.to_array()` gives the map of ids."""
        if frame not in self.frames:
            raise InputError(f"{self.folder} covers frames {self.frames.start} to {self.frames.stop - 1}, not {frame}.")
        try:
            return Masks.read_png(self.mask_path(frame))
        except FileNotFoundError:
            raise self._missing(self.mask_path(frame)) from None

    def rows(self) -> Iterator[ObjectRow]:
        """The rows of objects.csv, by frame and then by object."""
        try:
            yield from read_objects(self._files.objects)
        except FileNotFoundError:
            raise self._missing(self._files.objects) from None
        except ValueError as error:
            raise InputError(
                f"{self._files.objects} was altered ({error}). Delete it and run the `uhdseg segment` command again."
            ) from None

    def points(self) -> Iterator[tuple[int, LabelledPoints]]:
        """Each frame's number and keypoints. Nothing, if the run kept none."""
        if self._files.points.exists():
            yield from read_points(self._files.points)

    def _missing(self, file: Path) -> InputError:
        return InputError(f"{file} is missing. Run the same `uhdseg segment` command again to finish the result.")
