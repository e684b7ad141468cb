"""Runs an engine over labelled clips and scores what it finds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

from uhdseg import threads
from uhdseg.datasets import LabelledClip, Truth
from uhdseg.errors import InputError
from uhdseg.evaluation import ClipScores, score_mask, score_points, simulate_label
from uhdseg.frames import Frame
from uhdseg.step import Step
from uhdseg.tracking.engine import NEIGHBOURS, Engine
from uhdseg.video import Video
from uhdseg.workflows.executors import open_executor

Clip = TypeVar("Clip")
Value = TypeVar("Value")


def for_each_clip(
    job: Callable[[Clip], Value], clips: Sequence[Clip], report: Callable[[int, int], None]
) -> list[Value]:
    """Run a picklable job on each clip, on as many processes as the thread budget allows, and report progress."""
    values: list[Value] = []
    report(0, len(clips))
    with open_executor(len(clips)) as executor:
        for value in executor.map(job, clips) if min(threads.budget(), len(clips)) > 1 else map(job, clips):
            values.append(value)
            report(len(values), len(clips))
    return values


def evaluate_clip(
    clip: LabelledClip, make_engine: Callable[[], Engine], *, prompt: str = "mask", tolerance: float | None = None
) -> ClipScores:
    """Label each object where it is first annotated, and score it in the annotated frames after that.

    As in DAVIS, the video's last frame is not scored, unless there is no other.
    """
    engine, scores = make_engine(), ClipScores(clip.name)
    known: list[int] = []
    with clip.open() as video, closing(clip.read(video)) as frames:
        for number, frame, truth in frames:
            if number == len(video) - 1 and scores.masks:
                break
            new = [object_id for object_id in truth.masks.ids if object_id not in known] if truth else []
            if truth and new:
                label = simulate_label(prompt, number, truth.masks, new)
                step = engine.label(frame, label, _neighbours(video, number) if label.prompts else ())
            elif known:
                step = engine.step(frame)
            if truth and known:
                _score(step, truth, known, tolerance, scores)
                if step.points is not None and not new:
                    scores.points.append(score_points(step.points.position, step.points.label, *truth))
            known += new
    if not scores.masks:
        raise InputError(f"{clip.annotations} has nothing to score. It needs a mask with an object, and a later mask.")
    return scores


def _neighbours(video: Video, number: int) -> list[Frame]:
    return list(video.read(number + 1, min(number + 1 + NEIGHBOURS, len(video))))


def _score(step: Step, truth: Truth, ids: list[int], tolerance: float | None, scores: ClipScores) -> None:
    visible = {*step.masks.ids, *truth.masks.ids}
    for object_id in ids:
        score = score_mask(step.masks, truth.masks, object_id, void=truth.void, tolerance=tolerance)
        scores.masks.setdefault(object_id, []).append(score)
        if object_id in visible:
            scores.confidence_and_j.append((step.objects[object_id].confidence, score.j))
