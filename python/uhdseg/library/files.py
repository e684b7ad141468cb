"""Finds video files and notices what happened to them. Nothing here writes."""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

_LISTED = (
    ".3g2 .3gp .asf .avi .divx .dv .f4v .flv .gif .h264 .h265 .hevc .ivf .m2t .m2ts .m2v .m4v .mjpeg .mkv .mov .mp4 "
    ".mpeg .mpg .mts .mxf .nut .ogv .qt .rm .rmvb .ts .vob .webm .wmv .wtv .y4m"
)
SUFFIXES = frozenset(_LISTED.split())
_PIECES, _PIECE_BYTES = 16, 1 << 13


class FileState(NamedTuple):
    """Changes whenever a file is written."""

    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> "FileState":
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns)


def real_path(path: str | os.PathLike[str]) -> Path:
    """One name for each file, so that a link to a video is not taken for a copy of it."""
    return Path(os.path.realpath(Path(path).expanduser()))


def videos_under(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Files with a video's extension at any depth, in order of name. Hidden files and folders are passed over."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES:
                yield real_path(path) if path.is_symlink() else path


def digest(path: Path) -> bytes:
    """Recognises a moved file from its size and a few pieces of it."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        hashed = hashlib.blake2b(size.to_bytes(8), digest_size=16)
        for piece in range(_PIECES):
            file.seek(max(0, size - _PIECE_BYTES) * piece // (_PIECES - 1))
            hashed.update(file.read(_PIECE_BYTES))
    return hashed.digest()


def is_gone(path: Path) -> bool:
    """True only if the file surely does not exist, and not if it merely cannot be reached."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def is_renamed(old: Path, new: Path) -> bool:
    """Whether the old name has gone, or differs only in a letter case that the file system ignores."""
    return is_gone(old) or (str(old).casefold() == str(new).casefold() and old.samefile(new))
