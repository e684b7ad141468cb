"""The rows of objects.csv and points.csv."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uhdseg.geometry import Box
from uhdseg.step import LabelledPoints, Origin, State
from uhdseg.tables import safe_cell

OBJECT_COLUMNS = "frame,time_s,object,label,state,confidence,cx,cy,area,left,top,width,height"
POINT_COLUMNS = "frame,track,x,y,dx,dy,object,membership,origin"
_ORIGINS = [origin.name.lower() for origin in Origin]


class ObjectRow(NamedTuple):
    """One object in one frame. Without any pixel it has no centroid and no box."""

    frame: int
    time: float
    object: int
    state: State
    confidence: float
    centroid: tuple[float, float] | None = None
    area: int = 0
    box: Box | None = None


def write_objects(path: Path, rows: Iterable[ObjectRow], names: Mapping[int, str]) -> None:
    cells = {object_id: safe_cell(name) for object_id, name in names.items()}
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(OBJECT_COLUMNS.split(","))
        for frame, time, object_id, state, confidence, centroid, area, box in rows:
            centre = [f"{value:.2f}" for value in centroid] if centroid else [""] * 2
            extent = [box.left, box.top, box.width, box.height] if box else [""] * 4
            what = [object_id, cells[object_id], state, f"{confidence:.3f}"]
            table.writerow([frame, f"{time:.6f}", *what, *centre, area, *extent])


def read_objects(path: Path) -> Iterator[ObjectRow]:
    for frame, time, object_id, _, state, confidence, x, y, area, *extent in _body(path):
        row = int(frame), float(time), int(object_id), State(state), float(confidence)
        if x:
            left, top, width, height = map(int, extent)
            yield ObjectRow(*row, (float(x), float(y)), int(area), Box(left, top, left + width - 1, top + height - 1))
        else:
            yield ObjectRow(*row)


def format_points(frame: int, points: LabelledPoints) -> str:
    columns = points.track, *points.position.T, *points.step.T, points.label, points.membership
    origins = [_ORIGINS[origin] for origin in points.origin.tolist()]
    line = f"{frame},%d,%.1f,%.1f,%.1f,%.1f,%d,%.3f,%s\n"
    return "".join([line % row for row in zip(*(column.tolist() for column in columns), origins, strict=True)])


def parse_points(rows: Iterable[list[str]]) -> LabelledPoints:
    table = np.array([[*row[1:8], _ORIGINS.index(row[8])] for row in rows], np.float64).reshape(-1, 8)
    real, small = table.astype(np.float32), table[:, [5, 7]].astype(np.uint8)
    return LabelledPoints(
        table[:, 0].astype(np.int64), real[:, 1:3], real[:, 3:5], small[:, 0], real[:, 6], small[:, 1]
    )


def read_points(path: Path) -> Iterator[tuple[int, LabelledPoints]]:
    for frame, rows in groupby(_body(path), lambda row: int(row[0])):
        yield frame, parse_points(rows)


def _body(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        next(rows, None)
        yield from filter(None, rows)
