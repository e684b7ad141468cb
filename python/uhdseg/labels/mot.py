"""MOTChallenge boxes and MOTS run lengths. Both count frames from 1."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from uhdseg.labels.canvas import Canvas, as_points
from uhdseg.labels.sheets import Document, Shape, Sheet
from uhdseg.masks import Masks

MOT_ROW = re.compile(r"\d+\s*(,\s*-?[\d.]+\s*){5,9}")
MOTS_ROW = re.compile(r"(\d+ ){3}[1-9]\d* [1-9]\d* [0-o]+")
NAMES_FILE = "labels.txt"
INSTANCES_PER_CLASS = 1000
_IGNORE_ID = 10_000

Rows = list[list[str]]


def read_mot(lines: list[str], path: Path) -> Document:
    rows = [line.split(",") for line in lines]
    frames = _by_frame([row for row in rows if len(row) != 9 or float(row[6])])
    names = _class_names(path)
    return Document("MOT", [Sheet(partial(_boxes, rows, names), frame=frame) for frame, rows in frames.items()])


def read_mots(lines: list[str], path: Path) -> Document:
    frames = _by_frame([row for line in lines if int((row := line.split())[1]) != _IGNORE_ID])
    names = _class_names(path)
    sheets = [
        Sheet(partial(_masks, rows, names), (int(rows[0][3]), int(rows[0][4])), frame) for frame, rows in frames.items()
    ]
    return Document("MOTS", sheets)


def _class_names(path: Path) -> dict[int, str]:
    listing = path.with_name(NAMES_FILE)
    if listing.name == path.name or not listing.is_file():
        return {}
    return dict(enumerate(listing.read_text(encoding="utf-8-sig").splitlines(), 1))


def _by_frame(rows: Rows) -> dict[int, Rows]:
    # KITTI and some labelling tools count from 0, which shows only if they use that frame.
    first = min([1, *(int(row[0]) for row in rows)])
    frames = defaultdict(list)
    for row in rows:
        frames[int(row[0]) - first].append(row)
    return frames


def _boxes(rows: Rows, names: dict[int, str], canvas: Canvas) -> list[Shape]:
    shapes = []
    for row in rows:
        corner, size = as_points(row[2:6])
        name = names.get(int(row[7]), "") if len(row) == 9 else ""
        track = int(row[1]) if int(row[1]) >= 0 else None
        shapes.append(Shape(canvas.box(as_points([corner, corner + size]) - 1), name, track, track))
    return shapes


def _masks(rows: Rows, names: dict[int, str], canvas: Canvas) -> list[Shape]:
    return [
        Shape(
            canvas.raster(Masks.from_rle(counts, canvas.source)),
            names.get(int(category), f"class {category}"),
            int(track),
            int(track) % INSTANCES_PER_CLASS,
        )
        for _, track, category, _, _, counts in rows
    ]
