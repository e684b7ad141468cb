"""Finds out which format a label file, zip or folder is in, and hands it to that format's reader."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path, PurePosixPath

from uhdseg.errors import InputError
from uhdseg.labels import images, mot, yolo
from uhdseg.labels.blame import blaming
from uhdseg.labels.coco import read_coco
from uhdseg.labels.cvat import read_cvat
from uhdseg.labels.labelme import read_labelme
from uhdseg.labels.results import from_result
from uhdseg.labels.sheets import Document
from uhdseg.labels.strokes import read_points, read_scribbles

MAX_BYTES = 500_000_000
_KINDS = "a mask image, or a labelme, CVAT, COCO, YOLO, MOT, scribble or CSV file"


def read_document(path: Path) -> Document:
    if path.is_dir():
        return _read_folder(path)
    document = _read_file(path)
    return from_result(document, path.parent) if path.suffix.lower() in images.SUFFIXES else document


def _read_file(path: Path) -> Document:
    _check_length(path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        return read_points(path)
    if suffix == ".txt":
        return _read_text(path)
    if suffix == ".zip":
        return _read_zip(path)
    if suffix in (".json", ".xml"):
        return _read_structured(path.read_bytes(), path.name)
    if suffix not in images.SUFFIXES:
        raise InputError(f"Its name does not end like that of a label file. Give {_KINDS}.")
    return images.read_image(path.read_bytes(), path.name)


def _check_length(length: int) -> None:
    if length > MAX_BYTES:
        raise InputError(f"It holds more than {MAX_BYTES // 10**6} MB. Export only the frames that you labelled.")


def _read_folder(folder: Path) -> Document:
    """Read the files of one kind. Annotations come first, because the pictures beside them are the frames."""
    folder = next(
        (inner for name in ("masks", "labels", "annotations", "gt") if (inner := folder / name).is_dir()), folder
    )
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    files = [path for path in files if path.name not in (yolo.CLASSES_FILE, mot.NAMES_FILE)]
    for suffixes in ((".json",), (".xml",), (".txt",), images.SUFFIXES):
        if documents := [_read_member(path) for path in files if path.suffix.lower() in suffixes]:
            whole = Document(documents[0].kind, [sheet for document in documents for sheet in document.sheets])
            return from_result(whole, folder) if suffixes == images.SUFFIXES else whole
    raise InputError(f"The folder holds no label file. Give {_KINDS}.")


def _read_member(path: Path) -> Document:
    with blaming(str(path)):
        return _read_file(path)


def _read_zip(path: Path) -> Document:
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in archive.infolist()
            if (name := PurePosixPath(member.filename)).suffix.lower() in (".xml", ".json") and name.name[0] != "."
        ]
        if len(members) != 1:
            raise InputError(f"It holds {len(members)} XML or JSON files instead of one. Unpack it and name one.")
        _check_length(members[0].file_size)
        with archive.open(members[0]) as member:
            return _read_structured(member.read(MAX_BYTES), members[0].filename)


def _read_structured(data: bytes, name: str) -> Document:
    if name.lower().endswith(".xml"):
        return read_cvat(data)
    match document := json.loads(data):
        case {"shapes": _}:
            return read_labelme(document, name)
        case {"images": _, "annotations": _}:
            return read_coco(document)
        case {"scribbles": _}:
            return read_scribbles(document)
    raise InputError("It is JSON, but not from labelme, COCO or DAVIS scribbles. Export it as one of those.")


def _read_text(path: Path) -> Document:
    numbered = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1)
    lines = [(number, line.strip()) for number, line in numbered if line.strip() and not line.startswith("#")]
    texts = [line for _, line in lines]
    if texts and mot.MOT_ROW.fullmatch(texts[0]):
        return mot.read_mot(texts, path)
    if texts and mot.MOTS_ROW.fullmatch(texts[0]):
        return mot.read_mots(texts, path)
    if texts and not texts[0][0].isdecimal():
        return read_points(path)
    return yolo.read_yolo(lines, path)
