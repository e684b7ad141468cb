"""Writes a result in one of the formats that other tools open."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from av import FFmpegError

from uhdseg.errors import InputError
from uhdseg.exports import coco, cvat, datasets, mattes, mot, overlays, plot, stills
from uhdseg.exports.destination import choose_form, staged
from uhdseg.exports.formats import FOLDER, FORMATS, Options, find_format
from uhdseg.exports.job import Job
from uhdseg.results import Result
from uhdseg.results.folder import Folder

_WRITERS: dict[str, Callable[[Job, Path], None]] = {
    "overlay": overlays.write_overlay,
    "points": overlays.write_points,
    "sheet": overlays.write_sheet,
    "plot": plot.write_plot,
    "matte": mattes.write_matte,
    "cutout": mattes.write_cutout,
    "frames": stills.write_frames,
    "coco": coco.write_coco,
    "cvat": cvat.write_cvat,
    "labelme": datasets.write_labelme,
    "yolo": datasets.write_yolo,
    "mot": mot.write_mot,
    "mots": mot.write_mots,
}


def export(
    result: Result | str | PathLike[str],
    format: str,
    destination: str | PathLike[str] | None = None,
    *,
    objects: Iterable[int | str] | int | str | None = None,
    size: int | None = None,
    feather: float | None = None,
    choke: float = 0,
    every: int = 1,
    polygons: bool = False,
    images: bool = True,
    png: bool = False,
    video: str | PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
    report: Callable[[str], None] | None = None,
) -> Path:
    """Export a finished result, or its folder, and return the path that was written.

    Args:
        format: a key of `uhdseg.exports.formats.FORMATS`, such as "overlay", "matte" or "coco".
        destination: a file, whose ending chooses the container, or a folder. By default it lies in the result's
            `exports` folder.
        objects: the ids or names to export; by default all.
        size: the longer side of an overlay in pixels; by default the video's.
        feather: the width of a matte's soft edge in pixels; by default 4 at 4K.
        choke: how many pixels a matte's edge moves inward; a negative number moves it outward.
        every: keep only every so many frames.
        polygons: write polygons that can be edited instead of exact masks.
        images: write the frames beside labelme and YOLO annotations.
        png: write frames as PNG instead of JPEG.
        video: where the video is now, if it has moved.
        overwrite: replace what is at the destination.
        progress: called with the frames done and the total. An exception from it cancels the export.
        report: called with each remark for the user.
    """
    format = find_format(format)
    options = Options(size, feather, choke, every, polygons, images, png)
    options.check(format)
    result = Result(result)
    if not result.complete:
        raise InputError(f"{result.folder} is not finished. Run the same `uhdseg segment` command again to finish it.")
    names = _chosen(result, objects)
    name = format if names == result.names else "-".join(map(str, [format, *names]))
    source, files = Path(video) if video else None, Folder(result.folder)
    usual = files.exports / f"{name}{FORMATS[format].suffixes[0]}"
    path, suffix = choose_form(format, usual if destination is None else Path(destination), name)

    keep = [source or result.source, files.masks, files.labels, files.manifest, files.objects, files.points]
    try:
        with (
            staged(
                path, folder=suffix == FOLDER, overwrite=overwrite, own=path == usual, exports=files.exports, keep=keep
            ) as scratch,
            ExitStack() as resources,
        ):
            job = Job(result, names, suffix, options, source, progress or _ignore, report or _ignore, resources)
            _WRITERS[format](job, scratch)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Free some space or choose another place.") from None
    except FFmpegError as error:
        raise InputError(f"Cannot encode {path}: {error.strerror}. Choose another kind of file.") from None
    return path


def _ignore(*_: object) -> None:
    pass


def _chosen(result: Result, objects: Iterable[int | str] | int | str | None) -> dict[int, str]:
    if objects is None:
        return result.names
    chosen = set()
    for wanted in map(str, [objects] if isinstance(objects, str) or not isinstance(objects, Iterable) else objects):
        found = {k for k in result.names if str(k) == wanted} or {k for k, n in result.names.items() if n == wanted}
        found = found or {k for k, name in result.names.items() if name.casefold() == wanted.casefold()}
        if not found:
            known = ", ".join(f"{k} ({name})" for k, name in result.names.items())
            raise InputError(f"{result.folder} has no object {wanted!r}. Choose from {known}.")
        chosen |= found
    return {k: result.names[k] for k in sorted(chosen)}
