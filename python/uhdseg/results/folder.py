"""Where things lie in a result folder, and how they get there whole."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uhdseg.errors import InputError

_MASK_NAME = re.compile(r"([0-9]{5,})\.png")
_LABEL_NAME = re.compile(r"[0-9]{5,}-[0-9a-f]{16}\.png")
_SYSTEM_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "result.json"
        self.objects = path / "objects.csv"
        self.points = path / "points.csv"
        self.masks = path / "masks"
        self.labels = path / "labels"
        self.exports = path / "exports"
        self.earlier_exports = path / "earlier-exports"
        self.work = path / ".tracking"

    def mask(self, frame: int) -> Path:
        return self.masks / f"{frame:05d}.png"

    def masked_frames(self) -> set[int]:
        return {int(found[1]) for file in self.masks.glob("*.png") if (found := _MASK_NAME.fullmatch(file.name))}

    def label_files(self) -> set[str]:
        return {file.name for file in self.labels.glob("*.png") if _LABEL_NAME.fullmatch(file.name)}

    @contextmanager
    def replacing(self, target: Path) -> Iterator[Path]:
        """A scratch file that takes the target's place once it is whole."""
        partial = self.work / "writing.part"
        try:
            yield partial
            partial.replace(target)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise

    def write(self, target: Path, data: bytes) -> None:
        with self.replacing(target) as partial:
            partial.write_bytes(data)

    def check_free(self) -> None:
        """Refuse a folder that holds something other than a result or the beginnings of one."""
        foreign = self.path.is_dir() and any(entry.name not in _SYSTEM_FILES for entry in self.path.iterdir())
        if foreign and not (self.manifest.exists() or self.work.exists()):
            raise InputError(f"{self.path} already holds other files. Choose another folder, or pass --overwrite.")

    def clear(self) -> None:
        """Remove a result's own files and no others."""
        masks, labels = map(self.mask, self.masked_frames()), (self.labels / name for name in self.label_files())
        for file in (self.manifest, self.objects, self.points, *masks, *labels):
            file.unlink(missing_ok=True)

    def remove_empty(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)
        for folder in (self.masks, self.labels, self.path):
            with suppress(OSError):
                folder.rmdir()
