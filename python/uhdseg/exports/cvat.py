"""CVAT XML 1.1. CVAT has no mask tracks, so masks go in its layout for images, with the group as identity."""

from __future__ import annotations

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from uhdseg.exports.formats import FOLDER
from uhdseg.exports.job import Job, finish
from uhdseg.exports.outlines import Fidelity, bridged, outlines, simplified
from uhdseg.exports.stills import write_image
from uhdseg.geometry import Box
from uhdseg.labels.canvas import Canvas
from uhdseg.masks import Masks

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_cvat(job: Job, path: Path) -> None:
    if job.suffix == FOLDER:
        (images := path / "images").mkdir()
        finish(job.each_picture(lambda number, frame: write_image(images / _name(job, number), frame.rgb())))
        path = path / "annotations.xml"
    body = _tracks(job) if job.options.polygons else job.each_frame(lambda frame: _image(job, frame))
    pieces = (piece.encode() for piece in chain([_head(job)], body, ["</annotations>\n"]))
    if job.suffix != ".zip":
        with path.open("wb") as file:
            file.writelines(pieces)
        return
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("annotations.xml", "w", force_zip64=True) as member,
    ):
        member.writelines(pieces)


def _name(job: Job, frame: int) -> str:
    """CVAT finds a frame by its name without the ending."""
    name = job.original_name(frame) or f"frame_{frame:06d}"
    return f"{Path(name).stem}.jpg" if job.suffix == FOLDER else name


def _allowed(text: str) -> str:
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)


def _head(job: Job) -> str:
    height, width = job.result.shape
    labels = "".join(
        f"        <label><name>{escape(_allowed(name))}</name><type>any</type><attributes/></label>\n"
        for name in job.classes
    )
    return f"""<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <size>{job.result.frames.stop}</size>
      <mode>{"interpolation" if job.options.polygons else "annotation"}</mode>
      <labels>
{labels}      </labels>
      <original_size><width>{width}</width><height>{height}</height></original_size>
    </task>
  </meta>
"""


def _identity(job: Job, object_id: int) -> str:
    return f'label={quoteattr(_allowed(job.names[object_id]))} source="auto" group_id="{object_id}"'


def _image(job: Job, frame: int) -> str:
    masks = job.masks(frame)
    name = quoteattr(_allowed(_name(job, frame)))
    shapes = "".join(
        f'    <mask {_identity(job, object_id)} occluded="0" z_order="0" left="{box.left}" top="{box.top}" '
        f'width="{box.width}" height="{box.height}" rle="{_crop_counts(masks.only(object_id), box)}"/>\n'
        for object_id, (_, _, box) in masks.regions.items()
    )
    return (
        f'  <image id="{frame}" name={name} width="{masks.shape[1]}" height="{masks.shape[0]}">\n{shapes}  </image>\n'
    )


def _crop_counts(masks: Masks, box: Box) -> str:
    """Alternating background and object lengths along the rows of the box."""
    ends = ((masks.runs[:, :1] - box.top) * box.width + masks.runs[:, 1:3] - box.left).ravel()
    places, repeats = np.unique(ends, return_counts=True)
    counts = np.diff(places[repeats == 1], prepend=0, append=box.width * box.height)
    return str(np.trim_zeros(counts, "b").tolist())[1:-1]


def _tracks(job: Job) -> Iterator[str]:
    canvas, fidelity = Canvas(job.result.shape, job.result.shape), Fidelity()

    def polygons(frame: int) -> dict[int, str]:
        masks, found = job.masks(frame), {}
        for object_id, (_, _, box) in masks.regions.items():
            ring = bridged(simplified(outlines(masks, object_id, box, corners=True), box))
            fidelity.add(frame, masks, object_id, canvas.coco_polygon(ring.astype(float)))
            found[object_id] = ";".join(f"{x},{y}" for x, y in ring.tolist())
        return found

    tracks: defaultdict[int, list[str]] = defaultdict(list)
    previous: dict[int, str] = {}
    for current, frame in zip(job.each_frame(polygons), job.frames, strict=True):
        for object_id, points in (previous | current).items():
            tracks[object_id].append(
                f'    <polygon frame="{frame}" keyframe="1" outside="{int(object_id not in current)}" occluded="0" '
                f'z_order="0" points="{points}"/>\n'
            )
        previous = current
    for number, (object_id, shapes) in enumerate(sorted(tracks.items())):
        yield from (f'  <track id="{number}" {_identity(job, object_id)}>\n', *shapes, "  </track>\n")
    fidelity.tell(job.report)
