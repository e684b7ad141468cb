"""From a file or an array to checked labels."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from uhdseg.errors import InputError
from uhdseg.geometry import Box
from uhdseg.label import Label, Prompt
from uhdseg.labels.blame import blaming
from uhdseg.labels.canvas import Canvas
from uhdseg.labels.files import read_document
from uhdseg.labels.identities import assign_ids
from uhdseg.labels.images import read_array
from uhdseg.labels.placing import place
from uhdseg.labels.sheets import Document, Shape
from uhdseg.masks import Masks

Report = Callable[[str], None]

_MOMENT = re.compile(r"-?[\d:.]+s?")
_VOID = 255
_MOST_LISTED = 8


def split_frame(argument: str) -> tuple[Path, str | None]:
    """Split `FILE@N` into the file and the frame or time. A file whose own name ends like that is taken whole."""
    name, _, moment = argument.rpartition("@")
    if name and _MOMENT.fullmatch(moment) and not Path(argument).exists():
        return Path(name), moment
    return Path(argument), None


def read_labels(
    path: str | os.PathLike[str],
    *,
    shape: tuple[int, int],
    frame: int | None = None,
    assume_first: bool = True,
    frame_count: int | None = None,
    image_names: Sequence[str] = (),
    names: Mapping[int, str] | None = None,
    report: Report | None = None,
) -> list[Label]:
    """Read a label file, or a folder of them, as one label for each frame that it covers, in frame order.

    `shape` is the video's height and width, and `image_names` its files if it is a folder. `frame` overrides the
    frame that the file states; of a file with several frames it picks one. A file that states none is for frame 0
    if `assume_first`, and is refused if not. `names` holds every id that earlier labels use, with its name or '',
    so that an object keeps its id from file to file. `report` is told how the file was read.
    """
    with blaming(str(path)):
        document = read_document(Path(path))
        labels, notes = _labels_of(document, shape, frame, image_names, names or {}, assume_first, frame_count)
        for label in labels:
            if label.frame < 0 or (frame_count is not None and label.frame >= frame_count):
                last = "" if frame_count is None else f" to {frame_count - 1}"
                raise InputError(
                    f"It is for frame {label.frame}, but the video's frames count from 0{last}. "
                    "Give the right frame as FILE@N."
                )
    if report:
        report(f"Read {path} as {document.kind}: {'; '.join([_summary(labels), *notes])}.")
    return labels


def label_from_array(
    mask: ArrayLike, *, shape: tuple[int, int], frame: int = 0, names: Mapping[int, str] | None = None
) -> Label:
    """Read an array of booleans, of ids, of 0 and 255 or of probabilities, as a mask image would be.

    Unlike a file it is never rescaled: another shape is more likely a slip than a choice.
    """
    with blaming("The mask"):
        document = read_array(mask)
        if (own := document.sheets[0].shape) != shape:
            raise InputError(
                f"It has the shape {own}, but the frames have {shape}, as (height, width). "
                "Give a mask of an upright, full-size frame."
            )
        return _labels_of(document, shape, frame, (), names or {})[0][0]


def _labels_of(
    document: Document,
    shape: tuple[int, int],
    frame: int | None,
    image_names: Sequence[str],
    names: Mapping[int, str],
    assume_first: bool = True,
    frame_count: int | None = None,
) -> tuple[list[Label], list[str]]:
    placed = place(document.sheets, shape, frame, image_names, frame_count, assume_first)
    drawn = {number: sheet.draw(Canvas(sheet.shape or shape, shape)) for number, sheet in placed}
    ids = assign_ids(list(drawn.values()), names)
    labels = [_label(number, shapes, own, shape) for (number, shapes), own in zip(drawn.items(), ids, strict=True)]
    if not any(label.present or label.absent for label in labels):
        raise InputError("It is empty: no object is marked inside the frame. Mark one and save it again.")

    sizes = {sheet.shape for _, sheet in placed if sheet.shape and sheet.shape != shape}
    notes = [f"scaled from {width} x {height} to {shape[1]} x {shape[0]}" for height, width in sizes]
    if frame is None and len(placed) < len(document.sheets):
        notes.append(f"left out {len(document.sheets) - len(placed)} of its images, which are not from this video")
    for label, own in zip(labels, ids, strict=True):
        if hidden := {*own} - {0, *label.present, *label.absent}:
            notes.append(f"object {min(hidden)} is wholly covered or outside frame {label.frame}, and was left out")
    return [label for label in labels if label.present or label.absent], notes[:_MOST_LISTED]


def _label(frame: int, shapes: list[Shape], ids: list[int], size: tuple[int, int]) -> Label:
    masks = Masks.empty(size)
    prompts: dict[int, Prompt] = {}
    for shape, object_id in zip(shapes, ids, strict=True):
        if isinstance(shape.content, Masks):
            masks = shape.content.renumber({1: object_id or _VOID}).over(masks)
        elif shape.content and object_id:
            prompts[object_id] = _joined(prompts.get(object_id, Prompt()), shape.content)
    masks = masks.renumber({_VOID: 0})
    exact = masks.ids
    prompts = {k: prompt for k, prompt in prompts.items() if k not in exact}
    for shape, k in zip(shapes, ids, strict=True):
        if k in prompts and not prompts[k].box and not prompts[k].points:
            who = repr(shape.name) if shape.name else k
            raise InputError(f"Object {who} has only background points in frame {frame}. Add a point on it.")
    absent = {k for shape, k in zip(shapes, ids, strict=True) if shape.content is None} - {*exact, *prompts}
    mentioned = {*exact, *prompts, *absent}
    names = {k: shape.name for shape, k in zip(shapes, ids, strict=True) if k in mentioned and shape.name}
    return Label(frame, masks if exact else None, prompts, frozenset(absent), names)


def _joined(first: Prompt, second: Prompt) -> Prompt:
    box = first.box or second.box
    if first.box and second.box:
        lefts, tops, rights, bottoms = zip(first.box, second.box, strict=True)
        box = Box(min(lefts), min(tops), max(rights), max(bottoms))
    return Prompt(box, first.points + second.points, first.background_points + second.background_points)


def _summary(labels: list[Label]) -> str:
    names = {k: name for label in labels for k, name in label.names.items()}
    ids = sorted({k for label in labels for k in (*label.present, *label.absent)})
    objects = [f"{k} ({names[k]})" if k in names else str(k) for k in ids]
    return f"{_listed('object', objects)} in {_listed('frame', [str(label.frame) for label in labels])}"


def _listed(noun: str, items: list[str]) -> str:
    more = f" and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return f"{noun}{'s' * (len(items) > 1)} {', '.join(items[:_MOST_LISTED])}{more}"
