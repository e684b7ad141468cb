"""Receipts tell the exports in a result folder from the user's files, and whether they have been changed since."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from uhdseg.exports.formats import FORMATS
from uhdseg.results.folder import Folder

_ENDING = ".written"


def receipt_of(export: Path) -> Path:
    return export.with_name(f".{export.name}{_ENDING}")


def state_of(export: Path) -> str:
    """What a receipt holds. Moving an export to another folder leaves it the same."""
    stats = {file.relative_to(export).as_posix(): file.lstat() for file in files_in(export)}
    listing = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def is_untouched(export: Path) -> bool:
    receipt = receipt_of(export)
    return receipt.exists() and receipt.read_text() == state_of(export)


def files_in(path: Path) -> list[Path]:
    if path.is_symlink() or not path.is_dir():
        return [path]
    return [file for entry in visible(path) for file in files_in(entry)]


def visible(folder: Path) -> list[Path]:
    """Hidden files, such as a file manager leaves, are neither counted nor touched."""
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def retire_exports(folder: Folder, inputs: Sequence[Path]) -> list[str]:
    """Delete an earlier result's exports, or move aside the named or changed ones. Returns remarks for the user.

    One that holds any of the new run's `inputs` stays, so that the same command can be run again.
    """
    if folder.exports.is_symlink() and any(_with_receipts(folder)):
        return [f"Kept the earlier exports in {folder.exports}: it is a link, so they may be another result's."]
    inputs = [path.resolve() for path in inputs]
    aside = next(path for n in count(1) if not (path := folder.earlier_exports / str(n)).exists())
    remarks = []
    for export in _with_receipts(folder):
        if export.exists():
            if any(path.is_relative_to(export.resolve()) or path == export.resolve().parent for path in inputs):
                remarks.append(f"Kept {export}, which this run reads. It is an export of the earlier result.")
                continue
            if export.parent == folder.exports and export.stem in FORMATS and is_untouched(export):
                _delete(export)
            else:
                place = aside / export.relative_to(folder.exports)
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(export, place)
                remarks.append(f"Moved {export} to {place}: it is from the earlier result.")
        receipt_of(export).unlink(missing_ok=True)
    return remarks


def _with_receipts(folder: Folder) -> Iterator[Path]:
    """Outer exports come first, and take those inside them along. Another result in there keeps its own."""
    if receipt_of(folder.exports).exists():
        yield folder.exports
    for receipt in sorted(folder.exports.rglob(f".?*{_ENDING}"), key=lambda path: len(path.parts)):
        between = (Folder(folder.exports / part) for part in receipt.relative_to(folder.exports).parents)
        if not any(other.masks.is_dir() and other.manifest.exists() for other in between):
            yield receipt.with_name(receipt.name[1:].removesuffix(_ENDING))


def _delete(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink()
        return
    for entry in visible(path):
        _delete(entry)
    with suppress(OSError):
        path.rmdir()
