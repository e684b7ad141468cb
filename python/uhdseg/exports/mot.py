"""MOTChallenge boxes and MOTS run lengths. Frames, and the coordinates of boxes, count from 1."""

from __future__ import annotations

from pathlib import Path

from uhdseg.exports.datasets import write_names
from uhdseg.exports.formats import FOLDER
from uhdseg.exports.job import Job
from uhdseg.labels.mot import INSTANCES_PER_CLASS, NAMES_FILE

_IGNORED_CLASS = 10


def write_mot(job: Job, path: Path) -> None:
    """A folder gets ground truth as CVAT lays it out, and a single file a tracker's output."""
    if job.suffix == FOLDER:
        (path / "gt").mkdir()
        write_names(path / "gt" / NAMES_FILE, job.classes)
        path = path / "gt" / "gt.txt"
    with path.open("w", encoding="ascii") as file:
        for row in job.result.rows():
            if row.object in job.names and (box := row.box):
                category = job.classes.index(job.names[row.object]) + 1
                ending = f"1,{category},1" if job.suffix == FOLDER else f"{row.confidence:.3f},-1,-1,-1"
                file.write(
                    f"{row.frame + 1},{row.object},{box.left + 1},{box.top + 1},{box.width},{box.height},{ending}\n"
                )
    job.progress(len(job.frames), len(job.frames))


def write_mots(job: Job, path: Path) -> None:
    height, width = job.result.shape
    classes = job.classes.copy()
    if len(classes) >= _IGNORED_CLASS:
        classes.insert(_IGNORED_CLASS - 1, "")

    def rows(frame: int) -> str:
        masks = job.masks(frame)
        categories = {object_id: classes.index(job.names[object_id]) + 1 for object_id in masks.ids}
        return "".join(
            f"{frame + 1} {category * INSTANCES_PER_CLASS + k} {category} {height} {width} {masks.to_rle(k)}\n"
            for k, category in categories.items()
        )

    if job.suffix == FOLDER:
        write_names(path / NAMES_FILE, classes)
        path = path / "instances.txt"
    with path.open("w", encoding="ascii") as file:
        file.writelines(job.each_frame(rows))
