"""Puts an export in its place whole, and never over other content unasked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from uhdseg.errors import InputError
from uhdseg.exports.formats import FOLDER, FORMATS
from uhdseg.exports.receipts import files_in, is_untouched, receipt_of, state_of, visible
from uhdseg.labels.images import SUFFIXES as IMAGE_SUFFIXES
from uhdseg.library.files import SUFFIXES as VIDEO_SUFFIXES

# A destination with one of these endings is meant as a file, and must not become a folder of that name.
_KNOWN_SUFFIXES = {
    *(suffix for spec in FORMATS.values() for suffix in spec.suffixes),
    *IMAGE_SUFFIXES,
    *VIDEO_SUFFIXES,
    *(".apng", ".avif", ".dpx", ".exr", ".pdf", ".psd", ".svg", ".tga"),
    *(".7z", ".csv", ".gz", ".h5", ".jsonl", ".npy", ".npz", ".tar", ".tgz", ".tsv", ".xlsx", ".yaml", ".yml"),
}


def choose_form(format: str, destination: Path, name: str) -> tuple[Path, str]:
    """The path to write and the form that it asks for. A folder given for a single file gets the file `name`."""
    suffixes = FORMATS[format].suffixes
    suffix = FOLDER if destination.is_dir() else destination.suffix.lower()
    if suffix in suffixes:
        return destination, suffix
    if FOLDER in suffixes and suffix not in _KNOWN_SUFFIXES:
        return destination, FOLDER
    if suffix == FOLDER:
        return destination / f"{name}{suffixes[0]}", suffixes[0]
    forms = " or ".join(f"a {suffix} file" if suffix else "a folder" for suffix in suffixes)
    raise InputError(f"The {format} export cannot be a {suffix} file. Name {forms}.")


@contextmanager
def staged(
    destination: Path, *, folder: bool, overwrite: bool, own: bool, exports: Path, keep: Sequence[Path]
) -> Iterator[Path]:
    """A scratch path whose content moves to the destination once it is whole.

    In its `own` place, an export replaces an earlier one that nobody has touched since. Anywhere in the folder
    `exports` it gets a receipt. The files in `keep` are never replaced, and no image is put into its folders.
    """
    target = destination.resolve()

    def check_free() -> None:
        if target.exists() and not (target.is_dir() if folder else target.is_file()):
            raise InputError(f"{destination} is not a {'folder' if folder else 'file'}. Choose another name.")
        if overwrite or not target.exists() or (folder and not visible(target)):
            return
        if not (own and is_untouched(target)):
            taken = "holds other files" if folder else "exists"
            raise InputError(f"{destination} already {taken}. Choose another name, or pass --overwrite.")

    keep = [path.resolve() for path in keep]
    _check_spared([target], keep)
    check_free()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".uhdseg-", target if target.is_dir() else target.parent) as scratch:
        made = Path(scratch, target.name)
        if folder:
            made.mkdir()
        yield made
        # Taken before the merge, so that the receipt never vouches for the user's files in the same folder.
        state = state_of(made)
        if target.is_dir():
            only_exported = is_untouched(target)
            _merge(made, target, keep)
            if only_exported:
                state = state_of(target)
        else:
            check_free()
            made.replace(target)
    if own or target.is_relative_to(exports.resolve()):
        receipt_of(target).write_text(state)


def _check_spared(paths: Sequence[Path], keep: Sequence[Path]) -> None:
    for path in paths:
        if (path in keep and not path.is_dir()) or (path.parent in keep and path.suffix.lower() in IMAGE_SUFFIXES):
            raise InputError(f"{path} is part of the result or of its video. Choose another destination.")


def _merge(made: Path, target: Path, keep: Sequence[Path]) -> None:
    """Other files stay, except numbered ones of the same kind: those would pass for frames of this export."""
    moves = {file: target / file.relative_to(made) for file in files_in(made)}
    kinds = {(file.parent, file.suffix) for file in moves.values() if file.stem.isdecimal()}
    old = {file for folder, suffix in kinds for file in folder.glob(f"[0-9]*{suffix}") if file.stem.isdecimal()}
    _check_spared([*moves.values()], keep)
    for file, place in moves.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        file.replace(place)
    for file in old - {*moves.values()}:
        file.unlink()
