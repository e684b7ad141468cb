"""CVAT XML 1.1, for images and for video."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from uhdseg.errors import InputError
from uhdseg.label import Prompt
from uhdseg.labels.canvas import Canvas, Points, as_points, check_size
from uhdseg.labels.sheets import Document, Shape, Sheet
from uhdseg.masks import Masks

_KINDS = ("box", "ellipse", "mask", "points", "polygon", "polyline", "skeleton")
_ELLIPSE_VERTICES = 360


class _Entry(NamedTuple):
    """`owner` carries the label and the group: the shape's track, or the shape itself."""

    shape: Element
    owner: Element
    track: int | None = None


def read_cvat(data: bytes) -> Document:
    if b"<!ENTITY" in data:
        raise InputError("It defines XML entities, which CVAT never writes. Export it again as CVAT 1.1.")
    root = ElementTree.fromstring(data)
    if root.tag != "annotations":
        raise InputError(f"It is XML with the root <{root.tag}>, not a CVAT file. Export it as CVAT 1.1.")
    if root.find("track") is None:
        return Document("CVAT for images", _image_sheets(root))
    return Document("CVAT for video", _track_sheets(root))


def _image_sheets(root: Element) -> list[Sheet]:
    return [
        Sheet(
            partial(_draw, entries),
            (int(image.attrib["height"]), int(image.attrib["width"])) if "height" in image.attrib else None,
            image=image.get("name", ""),
            position=int(image.attrib["id"]) if "id" in image.attrib else None,
        )
        for image in root.iterfind("image")
        if (entries := [_Entry(shape, shape) for shape in image if shape.tag in _KINDS])
    ]


def _track_sheets(root: Element) -> list[Sheet]:
    height, width = (root.findtext(f"meta//original_size/{side}") for side in ("height", "width"))
    step = int((root.findtext("meta//frame_filter") or "").partition("=")[2] or 1)
    frames: defaultdict[int, list[_Entry]] = defaultdict(list)
    for number, track in enumerate(root.iterfind("track")):
        shapes = sorted((shape for shape in track if shape.tag in _KINDS), key=_frame)
        # CVAT writes a shape that belongs to no track as a track that is closed on the next frame.
        if len(shapes) == 1 or (
            len(shapes) == 2 and _is_outside(shapes[1]) and _frame(shapes[1]) - _frame(shapes[0]) <= step
        ):
            if not _is_outside(shapes[0]):
                frames[_frame(shapes[0])].append(_Entry(shapes[0], track))
            continue
        for shape in shapes:
            if shape.get("keyframe") != "0":
                frames[_frame(shape)].append(_Entry(shape, track, number))
    size = (int(height), int(width)) if height and width else None
    return [Sheet(partial(_draw, entries), size, frame) for frame, entries in sorted(frames.items())]


def _frame(shape: Element) -> int:
    return int(shape.attrib["frame"])


def _is_outside(shape: Element) -> bool:
    return shape.get("outside") == "1"


def _draw(entries: list[_Entry], canvas: Canvas) -> list[Shape]:
    shapes = []
    for shape, owner, track in sorted(entries, key=lambda entry: int(entry.shape.get("z_order") or 0)):
        group = int(owner.get("group_id") or 0) or None
        identity = group or (None if track is None else f"track {track}")
        content = None if _is_outside(shape) else _content(shape, canvas)
        shapes.append(Shape(content, owner.get("label", ""), identity, group))
    return shapes


def _numbers(shape: Element, *names: str) -> list[float]:
    return [float(shape.attrib[name]) for name in names]


def _points(shape: Element) -> Points:
    return as_points(shape.attrib["points"].replace(";", " ").replace(",", " ").split())


def _turned(points: Points, shape: Element) -> Points:
    angle = np.radians(float(shape.get("rotation") or 0))
    centre = points.mean(axis=0)
    return (points - centre) @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) + centre


def _content(shape: Element, canvas: Canvas) -> Masks | Prompt:
    match shape.tag:
        case "box":
            left, top, right, bottom = _numbers(shape, "xtl", "ytl", "xbr", "ybr")
            return canvas.box(_turned(as_points([left, top, right, top, right, bottom, left, bottom]), shape))
        case "ellipse":
            centre, radii = as_points(_numbers(shape, "cx", "cy", "rx", "ry"))
            angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTICES, endpoint=False)
            return canvas.coco_polygon(
                _turned(centre + radii * np.column_stack([np.cos(angles), np.sin(angles)]), shape)
            )
        case "polygon":
            return canvas.coco_polygon(_points(shape))
        case "polyline":
            return Prompt(points=canvas.stroke(_points(shape)))
        case "points":
            return Prompt(points=canvas.clicks(_points(shape)))
        case "skeleton":
            joints = [_points(joint) for joint in shape.iterfind("points") if not _is_outside(joint)]
            return Prompt(points=canvas.clicks(np.concatenate(joints)))
    left, top, width, height = map(round, _numbers(shape, "left", "top", "width", "height"))
    check_size(height, width)
    counts = [int(count) for count in shape.attrib["rle"].split(",")]
    if min(counts) < 0 or sum(counts) != width * height:
        raise InputError(f"The runs of a mask do not fill its {width} x {height} box. Export it again.")
    return canvas.crop(np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(height, width), left, top)
