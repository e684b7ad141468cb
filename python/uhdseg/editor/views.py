"""What the page is told, as JSON documents."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from uhdseg.editor.session import Session
from uhdseg.exports.formats import FORMATS
from uhdseg.exports.painting import object_colour
from uhdseg.label import Label
from uhdseg.results.review import Check, find_checks
from uhdseg.step import State
from uhdseg.workflows.labelling import mentioned
from uhdseg.workflows.project import Project

Document = dict[str, Any]


def clip(session: Session) -> Document:
    """What never changes."""
    video = session.reel
    return {
        "name": video.path.resolve().name,
        "folder": str(session.project.folder.resolve()),
        "height": video.shape[0],
        "width": video.shape[1],
        "aspect": float(video.pixel_aspect),
        "times": video.times.round(4).tolist(),
        "previewLevel": session.previews.level,
        "keepsPoints": session.project.manifest.points,
        "formats": {name: format._asdict() for name, format in FORMATS.items()},
    }


def state(session: Session) -> Document:
    # The job is read first, so that the rest is at least as new as a job that says it has ended.
    job = session.job and asdict(session.job.status)
    project, manifest = session.project, session.project.manifest
    labelled = {key for label in project.labels.values() for key in label.present}
    return {
        "job": job,
        "first": manifest.frames[0],
        "last": manifest.frames[-1],
        "objects": [
            {"id": key, "name": name, "colour": "#" + bytes(object_colour(key)).hex(), "labelled": key in labelled}
            for key, name in sorted(project.names.items())
        ],
        "complete": manifest.complete,
        "damage": manifest.damage,
        "canUndo": bool(session.history.past),
        "canRedo": bool(session.history.future),
        "previewsMade": session.previews.finished,
    }


def frame(project: Project, number: int, *, points: bool = False) -> Document:
    """`runs` holds y, start, stop and id, four numbers at a time; `points` holds x, y, dx, dy and id."""
    masks, label = project.masks(number), project.labels.get(number, Label())
    document = {
        "frame": number,
        "runs": masks.runs.ravel().tolist() if masks else [],
        "prompts": {key: asdict(prompt) for key, prompt in label.prompts.items()},
        "labelled": sorted(mentioned(label)),
    }
    if points:
        found = project.points(number)
        document["points"] = np.column_stack([found.position, found.step, found.label]).astype(float).round(1).tolist()
    return document


def timeline(project: Project) -> Document:
    """For each object, a letter and a confidence in percent for each frame from the first. A space is untracked."""
    letters = {State.LABELLED: "L", State.TRACKED: "t", State.UNCERTAIN: "u", State.LOST: "x"}
    frames, labels, lanes = project.manifest.frames, project.labels, {}
    checks: list[Check] = []
    for key in project.names:
        states, confidences = [" "] * len(frames), [0] * len(frames)
        rows = project.rows(key)
        for row in rows:
            states[row.frame - frames.start] = letters[row.state]
            confidences[row.frame - frames.start] = round(100 * row.confidence)
        own = sorted(number for number, label in labels.items() if key in mentioned(label))
        lanes[key] = {"states": "".join(states), "confidences": confidences, "labels": own}
        checks += find_checks(rows)
    return {"lanes": lanes, "checks": [check._asdict() for check in sorted(checks)]}
