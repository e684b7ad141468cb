"""Prompts alone: DAVIS scribbles, and points in a CSV file."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uhdseg.errors import InputError
from uhdseg.label import Point, Prompt
from uhdseg.labels.canvas import Canvas, as_points
from uhdseg.labels.sheets import Document, Shape, Sheet, tidy
from uhdseg.tables import Row, read_table

_ALIASES = {
    **dict.fromkeys(("object_id", "id"), "object"),
    **dict.fromkeys(("name", "object_name"), "label"),
    **dict.fromkeys((f"frame_{word}" for word in ("number", "no", "no.", "#", "index", "idx", "id")), "frame"),
    **dict.fromkeys(("foreground", "is_positive"), "positive"),
    **{heading.format(axis): axis for axis in "xy" for heading in ("c{}", "{}_px", "{}_(px)")},
}
_ID = re.compile(r"\d+([.,]\d+)?")
_ANSWERS = {
    **dict.fromkeys(("", "1", "1.0", "1,0", "true", "t", "yes", "y", "positive", "+"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "-1", "false", "f", "no", "n", "negative", "-"), False),
}


def read_scribbles(document: dict[str, Any]) -> Document:
    frames = enumerate(document["scribbles"])
    return Document(
        "DAVIS scribbles", [Sheet(partial(_scribbles, strokes), frame=k) for k, strokes in frames if strokes]
    )


def _scribbles(strokes: list[dict[str, Any]], canvas: Canvas) -> list[Shape]:
    points: defaultdict[int, tuple[Point, ...]] = defaultdict(tuple)
    for stroke in strokes:
        if stroke["path"]:
            points[int(stroke["object_id"])] += canvas.stroke(np.trunc(as_points(stroke["path"]) * (canvas.size - 1)))
    background = points.pop(0, ())
    return [Shape(Prompt(None, own, background), group=k, number=k) for k, own in points.items()]


def read_points(path: Path) -> Document:
    table = read_table(path, ("x", "y"), aliases=_ALIASES)
    if "positive" not in table.columns and {row.text("label") for row in table.rows} == {"0", "1"}:
        # Promptable models call a click on the object label 1, and one off it label 0.
        table = read_table(path, ("x", "y"), aliases={**_ALIASES, "label": "positive"})
    when = [heading for key, heading in table.columns.items() if key.startswith(("frame", "time"))]
    if when and "frame" not in table.columns:
        raise InputError(f"It has a column {when[0]!r} but none called 'frame'. Add one with frame numbers from 0.")
    spellings = {_name_of(row).casefold(): _name_of(row) for row in reversed(table.rows)}
    frames: defaultdict[int | None, list[Row]] = defaultdict(list)
    for row in table.rows:
        # A trajectory table leaves the position of a lost object empty.
        if row.text("x") or row.text("y"):
            frames[row.integer("frame") if "frame" in table.columns else None].append(row)
    return Document("points", [Sheet(partial(_clicks, rows, spellings), frame=frame) for frame, rows in frames.items()])


def _clicks(rows: list[Row], spellings: dict[str, str], canvas: Canvas) -> list[Shape]:
    points: defaultdict[tuple[int | None, str], tuple[list[Point], list[Point]]] = defaultdict(lambda: ([], []))
    background: list[Point] = []
    for row in rows:
        x, y = row.number("x"), row.number("y")
        for axis, value, size in zip("xy", (x, y), canvas.size, strict=True):
            if not -0.5 <= value <= size:
                raise row.error(axis, f"lies outside the frame. Give a pixel from 0 to {size - 1}")
        if (positive := _ANSWERS.get(row.text("positive").casefold())) is None:
            raise row.error("positive", "is neither yes nor no. Write 1 for the object and 0 for the background")
        number, name = _number_of(row), spellings[_name_of(row).casefold()]
        on_object, off_object = (background, background) if number == 0 else points[number, name]
        (on_object if positive else off_object).extend(canvas.clicks(as_points([x, y])))
    if len(points) > 1 and (None, "") in points and not points[None, ""][0]:
        background += points.pop((None, ""))[1]
    return [
        Shape(Prompt(None, tuple(on_object), (*off_object, *background)), name, number, number)
        for (number, name), (on_object, off_object) in points.items()
    ]


def _name_of(row: Row) -> str:
    """The `object` column holds an id or a name, and `label` a name."""
    return tidy(row.text("label") if _ID.fullmatch(row.text("object")) else row.text("object") or row.text("label"))


def _number_of(row: Row) -> int | None:
    if _name_of(row).casefold() == "background":
        return 0
    if not _ID.fullmatch(row.text("object")):
        return None
    number = row.integer("object")
    if number == 0 and row.text("positive") and _ANSWERS[row.text("positive").casefold()]:
        raise row.error("object", "is the background, but the point is positive. Number the objects from 1")
    return number
