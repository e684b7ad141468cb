"""labelme and X-AnyLabeling JSON: one file for one image."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

from uhdseg.errors import InputError
from uhdseg.label import Prompt
from uhdseg.labels.canvas import Canvas, as_points
from uhdseg.labels.images import open_image
from uhdseg.labels.sheets import Document, Shape, Sheet
from uhdseg.masks import Masks

_VOID_NAMES = ("__ignore__", "_background_")


def read_labelme(document: dict[str, Any], name: str) -> Document:
    """The file's own name stands for the image, and `imagePath`, which is often stale, only comes second."""
    height, width = document.get("imageHeight"), document.get("imageWidth")
    shape = (int(height), int(width)) if height and width else None
    alias = str(document.get("imagePath") or "")
    sheet = Sheet(lambda canvas: [_shape(s, canvas) for s in document["shapes"]], shape, image=name, alias=alias)
    return Document("labelme", [sheet])


def _shape(shape: dict[str, Any], canvas: Canvas) -> Shape:
    name = str(shape.get("label") or "")
    group = None if shape.get("group_id") in (None, "") else int(shape["group_id"])
    return Shape(_content(shape, canvas, name in _VOID_NAMES), name, group, group, void=name in _VOID_NAMES)


def _content(shape: dict[str, Any], canvas: Canvas, void: bool) -> Masks | Prompt:
    points = as_points(shape["points"])
    match kind := shape.get("shape_type") or "polygon":
        case "polygon" if len(points) > 2:
            return canvas.labelme_polygon(points)
        case "circle":
            return canvas.labelme_circle(points[0], float(np.hypot(*(points[1] - points[0]))))
        case "mask":
            crop = np.asarray(open_image(base64.b64decode(shape["mask"])).convert("L"))
            return canvas.crop(crop, *np.rint(points[0]).astype(int).tolist())
        case "rectangle" if void:
            (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
            return canvas.labelme_polygon(as_points([left, top, right, top, right, bottom, left, bottom]))
        case "rectangle" | "oriented_rectangle" | "rotation":
            return canvas.box(np.floor([points.min(axis=0), points.max(axis=0) + 1]))
        case "line" | "linestrip" | "polygon":
            return Prompt(points=canvas.stroke(points))
        case "point" | "points":
            return Prompt(points=canvas.clicks(points))
    raise InputError(f"The shape type {kind!r} is not known. Draw the object as a polygon, mask, box or points.")
