"""Masks that lie in a result folder, whose result.json knows what the objects are called."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from uhdseg.labels.canvas import Canvas
from uhdseg.labels.sheets import Document, Shape, Sheet

_MASK_STEM = re.compile(r"(\d+)(?:-[0-9a-f]{16})?")


def from_result(document: Document, folder: Path) -> Document:
    """Add what a result says about mask images read from `folder`. Those from elsewhere stay as they are."""
    manifest = folder.resolve().parent / "result.json"
    if not manifest.is_file():
        return document
    names = _names(manifest)
    return replace(document, sheets=[_completed(sheet, names) for sheet in document.sheets])


def _names(manifest: Path) -> dict[int, str]:
    # Other programs write a result.json too, and the masks are what is left to rescue when ours is damaged.
    with suppress(ValueError, LookupError, TypeError):
        names = {int(entry["id"]): str(entry["name"]) for entry in json.loads(manifest.read_bytes())["objects"]}
        return {k: name for k, name in names.items() if name != f"object {k}"}
    return {}


def _completed(sheet: Sheet, names: Mapping[int, str]) -> Sheet:
    # A result names its masks by frame number, even where the video's images are numbered otherwise.
    numbered = _MASK_STEM.fullmatch(Path(sheet.image).stem)
    return replace(sheet, draw=partial(_named, sheet, names), frame=int(numbered[1]) if numbered else None)


def _named(sheet: Sheet, names: Mapping[int, str], canvas: Canvas) -> list[Shape]:
    return [replace(shape, name=names.get(shape.number or 0, shape.name)) for shape in sheet.draw(canvas)]
