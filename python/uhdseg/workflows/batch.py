"""Segments the videos of a table of jobs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from uhdseg.errors import InputError
from uhdseg.tables import Row, read_table
from uhdseg.workflows.executors import Outcome, run_jobs
from uhdseg.workflows.moments import NO_MOMENT, Moment, seconds_of


@dataclass(frozen=True, slots=True)
class Job:
    """One row of the table, with absolute paths, so that it means the same on every worker."""

    video: Path
    output: Path
    label: Path | None = None
    box: str | None = None
    frame: Moment | None = None


@dataclass(frozen=True, slots=True)
class Done:
    frames: int
    skipped: bool
    """Whether the result was finished already."""
    damage: str | None


def read_jobs(path: str | PathLike[str]) -> list[Job]:
    """Read the columns `video`, `output`, and `label` or `box`, and optionally `frame`."""
    path = Path(path)
    lines: dict[Path, int] = {}
    jobs = []
    for row in read_table(path, ["video", "output"], aliases={"labels": "label"}).rows:
        jobs.append(job := _job(row, path.absolute().parent))
        if (earlier := lines.setdefault(job.output.resolve(), row.line)) != row.line:
            raise row.error("output", f"is also the output of line {earlier}. Give each job a folder of its own")
    if not jobs:
        raise InputError(f"{path} lists no job. Add a row for each video below the header.")
    return jobs


def _job(row: Row, folder: Path) -> Job:
    video, output, label, box = map(row.text, ("video", "output", "label", "box"))
    if not (video and output and (label or box)):
        missing = "video" if not video else "output" if not output else "label or box"
        raise InputError(f"{row.table.path}, line {row.line} has no {missing}. Fill it in, or remove the row.")
    return Job(folder / video, folder / output, folder / label if label else None, box or None, _moment(row))


def _moment(row: Row) -> Moment | None:
    if not (text := row.text("frame")):
        return None
    return row.integer("frame", NO_MOMENT) if seconds_of(text) is None else text


def batch(jobs: Sequence[Job], executor: Executor, **options: Any) -> Iterator[Outcome[Job, Done]]:
    """Yield each job's outcome as it ends. `options` go to `segment`, which resumes or skips earlier work."""
    return run_jobs(partial(_run, **options), jobs, executor)


def _run(job: Job, **options: Any) -> Done:
    # Only the workers need FFmpeg and the network.
    from uhdseg.workflows.segment import segment

    skipped = True

    def on_frame(_: object) -> None:
        nonlocal skipped
        skipped = False

    labels = job.label or ()
    result = segment(job.video, job.output, labels=labels, box=job.box, frame=job.frame, on_frame=on_frame, **options)
    return Done(len(result), skipped, result.damage)
