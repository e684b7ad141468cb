"""YOLO text: a row for each polygon or box, in fractions of the picture's size."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from uhdseg.errors import InputError
from uhdseg.label import Prompt
from uhdseg.labels.canvas import Canvas
from uhdseg.labels.sheets import Document, Shape, Sheet, smallest_on_top
from uhdseg.masks import Masks

CLASSES_FILE = "classes.txt"
SETTINGS_FILE = "data.yaml"
_NAMES_ENTRY = re.compile(r"^names:\s*?(?:[\[{](?P<inline>[^]}]*)|(?:#.*)?(?P<block>(?:\n[ \t-].*)+))", re.MULTILINE)
_NAMES_ITEM = re.compile(r"""(?:- +|(?P<number>\d+): +)?(["']?)(?P<name>[^#].*?)\2(?: +#.*)?""")
_SLACK = 0.01


def read_yolo(lines: list[tuple[int, str]], path: Path) -> Document:
    def draw(canvas: Canvas) -> list[Shape]:
        names = _class_names(path)
        return smallest_on_top([_shape(number, line, names, canvas) for number, line in lines])

    return Document("YOLO", [Sheet(draw, image=path.name)])


def _class_names(path: Path) -> dict[int, str]:
    """Names from the list that lies beside the label files, or above them as in `labels/train/`."""
    for folder in path.absolute().parents[:3]:
        if (folder / CLASSES_FILE).is_file():
            return dict(enumerate((folder / CLASSES_FILE).read_text(encoding="utf-8-sig").splitlines()))
        if (folder / SETTINGS_FILE).is_file():
            return _yaml_names((folder / SETTINGS_FILE).read_text(encoding="utf-8-sig"))
    return {}


def _yaml_names(text: str) -> dict[int, str]:
    """The `names` entry as a list or a numbered mapping, on one line or on several."""
    if not (entry := _NAMES_ENTRY.search(text)):
        return {}
    items = (entry["inline"] or "").split(",") if entry["block"] is None else entry["block"].splitlines()
    matches = [match for item in items if (match := _NAMES_ITEM.fullmatch(item.strip()))]
    return {int(match["number"] or k): match["name"] for k, match in enumerate(matches)}


def _shape(number: int, line: str, names: dict[int, str], canvas: Canvas) -> Shape:
    try:
        category, *values = map(float, line.split())
    except ValueError:
        category, values = -1.0, []
    # A prediction ends with its confidence.
    fractions = np.reshape(values[: len(values) // 2 * 2], (-1, 2))
    if len(fractions) < 2 or not category.is_integer() or not (np.abs(fractions - 0.5) <= 0.5 + _SLACK).all():
        raise InputError(
            f"Line {number} is not a YOLO row: {line[:60]!r}. Give a class, then x and y as fractions from 0 to 1."
        )
    content: Masks | Prompt
    if len(fractions) > 2:
        content = canvas.yolo_polygon(fractions)
    else:
        centre, size = fractions * canvas.size
        content = canvas.box(np.array([centre - size / 2, centre + size / 2]))
    if name := names.get(int(category), "").strip():
        return Shape(content, name)
    # Number 0 asks for no id, so that the class is not taken for one.
    return Shape(content, str(int(category)), number=0)
