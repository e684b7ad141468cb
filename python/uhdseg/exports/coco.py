"""COCO instances with compressed run lengths. An object's identity is `attributes.track_id`, as in CVAT."""

from __future__ import annotations

import json
from itertools import chain
from pathlib import Path
from typing import Any

from uhdseg.exports.formats import FOLDER
from uhdseg.exports.job import Job, finish
from uhdseg.exports.stills import image_name, write_image


def write_coco(job: Job, path: Path) -> None:
    if job.suffix == FOLDER:
        (images := path / "images" / "default").mkdir(parents=True)
        finish(job.each_picture(lambda number, frame: write_image(images / image_name(job, number), frame.rgb())))
        (path / "annotations").mkdir()
        path = path / "annotations" / "instances_default.json"
    height, width = job.result.shape

    def annotations(frame: int) -> list[dict[str, Any]]:
        masks = job.masks(frame)
        return [
            {
                "image_id": frame + 1,
                "category_id": job.classes.index(job.names[object_id]) + 1,
                "segmentation": {"size": [height, width], "counts": masks.to_rle(object_id)},
                "area": area,
                "bbox": [box.left, box.top, box.width, box.height],
                "iscrowd": 0,
                "attributes": {"track_id": object_id},
            }
            for object_id, (area, _, box) in masks.regions.items()
        ]

    head = {
        "info": {
            "description": "Masks from uhdseg",
            "first_frame": job.result.frames[0],
            "last_frame": job.result.frames[-1],
            "video_frames": job.result.manifest.source.frames,
        },
        "licenses": [],
        "categories": [{"id": k, "name": name, "supercategory": ""} for k, name in enumerate(job.classes, 1)],
        "images": [
            {
                "id": frame + 1,
                "file_name": image_name(job, frame),
                "height": height,
                "width": width,
                "frame_index": frame,
            }
            for frame in job.frames
        ],
    }
    with path.open("w", encoding="ascii") as file:
        file.write(json.dumps(head).removesuffix("}") + ', "annotations": [')
        for k, annotation in enumerate(chain.from_iterable(job.each_frame(annotations)), 1):
            file.write(",\n"[k == 1 :] + json.dumps({"id": k, **annotation}))
        file.write("\n]}\n")
