"""COCO instances: polygons, plain and compressed run lengths, and boxes where there is no segmentation."""

from __future__ import annotations

from collections import defaultdict
from functools import partial, reduce
from typing import Any

from uhdseg.errors import InputError
from uhdseg.label import Prompt
from uhdseg.labels.canvas import Canvas, as_points
from uhdseg.labels.renumbering import stem_of
from uhdseg.labels.sheets import Document, Run, Shape, Sheet, smallest_on_top
from uhdseg.masks import Masks

Record = dict[str, Any]


def read_coco(document: Record) -> Document:
    names = {str(category["id"]): str(category.get("name") or "") for category in document.get("categories") or ()}
    annotations: defaultdict[str, list[Record]] = defaultdict(list)
    for annotation in document["annotations"]:
        annotations[str(annotation["image_id"])].append(annotation)
    run = _run(document)
    sheets = [
        Sheet(
            partial(_draw, annotations[str(image["id"])], names),
            (int(image["height"]), int(image["width"])),
            frame=None if image.get("frame_index") is None else int(image["frame_index"]),
            image=str(image.get("file_name", "")),
            run=run,
        )
        for image in document["images"]
        if str(image["id"]) in annotations
    ]
    return Document("COCO", sheets)


def _run(document: Record) -> Run | None:
    """What `uhdseg export` notes about the frames that `frame_index` counts."""
    match document.get("info"):
        case {"first_frame": int(first), "last_frame": int(last), "video_frames": int(length)}:
            # Other tools may copy `info` and drop what they do not know of each image.
            if all(image.get("frame_index") is not None for image in document["images"]):
                names = {int(image["frame_index"]): str(image.get("file_name", "")) for image in document["images"]}
                of_images = any(stem_of(name) != f"{frame:05d}" for frame, name in names.items())
                return Run(range(first, last + 1), length, of_images, names if of_images else {})
    return None


def _draw(annotations: list[Record], names: dict[str, str], canvas: Canvas) -> list[Shape]:
    shapes = []
    for annotation in annotations:
        attributes = annotation.get("attributes")
        track = (attributes if isinstance(attributes, dict) else {}).get("track_id", annotation.get("track_id"))
        track = None if track is None else int(track)
        shapes.append(
            Shape(_content(annotation, canvas), names.get(str(annotation.get("category_id")), ""), track, track)
        )
    return smallest_on_top(shapes)


def _content(annotation: Record, canvas: Canvas) -> Masks | Prompt:
    segmentation = annotation.get("segmentation") or []
    if isinstance(segmentation, dict):
        height, width = map(int, segmentation["size"])
        if (height, width) != canvas.source:
            raise InputError(f"A mask is {width} x {height} pixels, unlike its image. Export it again.")
        return canvas.raster(Masks.from_rle(segmentation["counts"], canvas.source))
    parts = segmentation if all(isinstance(part, list) for part in segmentation) else [segmentation]
    if rings := [points for part in parts if part and len(points := as_points(part)) > 2]:
        return reduce(Masks.over, map(canvas.coco_polygon, rings))
    corner, size = as_points(annotation["bbox"])
    return canvas.box(as_points([corner, corner + size]))
