"""Masks that lie in a result folder, whose result.json knows what the objects are called and which frames it covers."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from uhdseg.labels.canvas import Canvas
from uhdseg.labels.sheets import Document, Run, Shape, Sheet

_MASK_STEM = re.compile(r"(\d+)(?:-[0-9a-f]{16})?")


def from_result(document: Document, folder: Path) -> Document:
    """Add what a result says about mask images read from `folder`. Those from elsewhere stay as they are."""
    manifest = folder.resolve().parent / "result.json"
    if not manifest.is_file():
        return document
    names, run = _described(manifest)
    return replace(document, sheets=[_completed(sheet, names, run) for sheet in document.sheets])


def _described(manifest: Path) -> tuple[dict[int, str], Run | None]:
    # Other programs write a result.json too, and the masks are what is left to rescue when ours is damaged.
    with suppress(ValueError, LookupError, TypeError):
        document = json.loads(manifest.read_bytes())
        names = {int(entry["id"]): str(entry["name"]) for entry in document["objects"]}
        video = Path(document["source"]["path"])
        frames = range(document["first_frame"], document["last_frame"] + 1)
        of_images = not video.suffix or os.path.isdir(video)  # noqa: PTH112 - `is_dir` raises without permission.
        run = Run(frames, int(document["source"]["frames"]), of_images)
        return {k: name for k, name in names.items() if name != f"object {k}"}, run
    return {}, None


def _completed(sheet: Sheet, names: Mapping[int, str], run: Run | None) -> Sheet:
    # A result names its masks by frame number, even where the video's images are numbered otherwise.
    numbered = _MASK_STEM.fullmatch(Path(sheet.image).stem)
    named = replace(sheet, draw=partial(_named, sheet, names))
    return replace(named, frame=int(numbered[1]), run=run) if numbered else named


def _named(sheet: Sheet, names: Mapping[int, str], canvas: Canvas) -> list[Shape]:
    return [replace(shape, name=names.get(shape.number or 0, shape.name)) for shape in sheet.draw(canvas)]
