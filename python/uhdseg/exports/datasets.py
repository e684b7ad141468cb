"""labelme and YOLO: a file of annotations for each frame, with the frame itself nearby."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from uhdseg.exports.job import Job, finish
from uhdseg.exports.outlines import Fidelity, bridged, outlines, simplified
from uhdseg.exports.stills import image_name, write_image
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.labels.canvas import Canvas
from uhdseg.labels.yolo import CLASSES_FILE, SETTINGS_FILE
from uhdseg.masks import Masks

_LABELME_VERSION = "5.5.0"


def write_names(path: Path, names: list[str]) -> None:
    """One name to a line."""
    path.write_text("".join(" ".join(name.splitlines()) + "\n" for name in names), encoding="utf-8")


def _write_each(job: Job, images: Path, annotate: Callable[[int, Path], None]) -> None:
    def with_image(number: int, frame: Frame) -> None:
        write_image(images / image_name(job, number), frame.rgb())
        without_image(number)

    def without_image(number: int) -> None:
        annotate(number, Path(image_name(job, number)))

    if job.options.images:
        images.mkdir(exist_ok=True)
    finish(job.each_picture(with_image) if job.options.images else job.each_frame(without_image))


def write_labelme(job: Job, folder: Path) -> None:
    canvas, fidelity = Canvas(job.result.shape, job.result.shape), Fidelity()

    def geometry(frame: int, masks: Masks, object_id: int, box: Box) -> dict[str, Any]:
        if not job.options.polygons:
            return _labelme_mask(masks.only(object_id), box)
        ring = bridged(simplified(outlines(masks, object_id, box), box)).astype(float)
        fidelity.add(frame, masks, object_id, canvas.labelme_polygon(ring))
        return {"shape_type": "polygon", "points": ring.tolist(), "mask": None}

    def annotate(frame: int, image: Path) -> None:
        masks = job.masks(frame)
        shapes = [
            {"label": job.names[k], "group_id": k, "description": "", "flags": {}, **geometry(frame, masks, k, box)}
            for k, (_, _, box) in masks.regions.items()
        ]
        document: dict[str, Any] = {
            "version": _LABELME_VERSION,
            "flags": {},
            "shapes": shapes,
            "imagePath": image.name,
            "imageData": None,
            "imageHeight": masks.shape[0],
            "imageWidth": masks.shape[1],
        }
        (folder / image.with_suffix(".json")).write_text(json.dumps(document), encoding="ascii")

    _write_each(job, folder, annotate)
    fidelity.tell(job.report)


def _labelme_mask(masks: Masks, box: Box) -> dict[str, Any]:
    """labelme takes the PNG's values as they are stored, so a palette of 0 and 1 serves."""
    runs = masks.runs - [box.top, box.left, box.left, masks.runs[0, 3] - 1]
    return {
        "shape_type": "mask",
        "points": [[box.left, box.top], [box.right, box.bottom]],
        "mask": base64.b64encode(Masks((box.height, box.width), runs).to_png()).decode(),
    }


def write_yolo(job: Job, folder: Path) -> None:
    canvas, fidelity = Canvas(job.result.shape, job.result.shape), Fidelity()
    # YOLO's loader truncates to whole pixels, so each vertex is written as its pixel's middle.
    across, down = (np.array([f"{(k + 0.5) / side:.6f}" for k in range(side)], object) for side in canvas.size)

    def annotate(frame: int, image: Path) -> None:
        masks, rows = job.masks(frame), []
        for object_id, (_, _, box) in masks.regions.items():
            ring = bridged(outlines(masks, object_id, box))
            fidelity.add(frame, masks, object_id, canvas.yolo_polygon((ring + 0.5) / canvas.size))
            fractions = np.column_stack([across[ring[:, 0]], down[ring[:, 1]]]).ravel().tolist()
            rows.append(f"{job.classes.index(job.names[object_id])} {' '.join(fractions)}\n")
        (folder / "labels" / image.with_suffix(".txt")).write_text("".join(rows), encoding="ascii")

    (folder / "labels").mkdir()
    _write_each(job, folder / "images", annotate)
    write_names(folder / CLASSES_FILE, job.classes)
    # A JSON string is also a YAML one, and keeps names such as `yes` or `a: b` as text.
    names = "".join(f"  {k}: {json.dumps(name, ensure_ascii=False)}\n" for k, name in enumerate(job.classes))
    (folder / SETTINGS_FILE).write_text(f"train: images\nval: images\nnames:\n{names}", encoding="utf-8")
    fidelity.tell(job.report)
