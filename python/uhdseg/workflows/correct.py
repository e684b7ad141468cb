"""Mends a result, redoing only the frames that a change affects."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from os import PathLike
from threading import Event

from numpy.typing import ArrayLike

from uhdseg.errors import InputError
from uhdseg.label import Label
from uhdseg.masks import MAX_OBJECTS
from uhdseg.results import Result
from uhdseg.workflows.inputs import Given, LabelSource, checked, frame_at, frame_range
from uhdseg.workflows.labelling import mentioned
from uhdseg.workflows.moments import Moment
from uhdseg.workflows.project import Progress, Project

_SPAN = re.compile(r"(?:(?P<objects>.*)@)?(?P<start>[^@-]+)(?P<dash>-(?P<end>[^@-]*))?", re.DOTALL)


def correct(
    output: str | PathLike[str],
    *,
    labels: Iterable[LabelSource] | LabelSource = (),
    mask: ArrayLike | PathLike[str] | None = None,
    box: ArrayLike | None = None,
    point: ArrayLike | None = None,
    background_point: ArrayLike | None = None,
    frame: Moment | None = None,
    object: int | str | None = None,
    absent: Iterable[str] | str = (),
    swap: str | None = None,
    video: str | PathLike[str] | None = None,
    on_frame: Callable[[Progress], object] | None = None,
    report: Callable[[str], None] | None = None,
    cancel: Event | None = None,
) -> Result:
    """Change the result in `output` and track until the new masks agree with the old. With no change, finish it.

    The keywords are the options of `uhdseg correct`, in the forms that `segment` takes. `absent` holds texts such as
    `"2@120"` or `"dog@120-180"`, and `swap` is one such as `"1,2@120-180"`.
    """
    given = Given(labels, mask, box, point, background_point, frame)
    with Project.open(output, video) as project:
        new = _labels(project, given, object, report)
        if frame is not None and not new:
            raise InputError(
                "--frame says which frame a label is for, and there is no label. "
                "Add --label, --box or --point, or leave it out; --absent and --swap take their frames after an @."
            )
        labelled = bool(new)
        for text in [absent] if isinstance(absent, str) else absent:
            who, frames = _span(project, text, "OBJECT@FRAME or OBJECT@FIRST-LAST")
            gone = frozenset([_find(project.names, who or object)])
            new += [Label(number, absent=gone) for number in frames]
        if object is not None and not (labelled or any(_find(project.names, object) in one.absent for one in new)):
            raise InputError(
                f"--object says whom a label is for, and there is none for {object!r}. "
                "Add --label, --box, --point or --absent, or leave it out."
            )
        new = [checked(label, project.video.shape, project.manifest.frames) for label in new]
        if swap:
            who, frames = _span(project, swap, "A,B@FIRST-LAST", open_ended=True)
            first, comma, second = who.partition(",")
            if not comma:
                raise InputError(f"A swap needs two objects. Write it as A,B@FIRST-LAST, not {swap!r}.")
            project.swap(_find(project.names, first), _find(project.names, second), frames)
        if new:
            project.add_labels(new)
        return project.track(on_frame=on_frame, cancel=cancel)


def _labels(project: Project, given: Given, who: int | str | None, report: Callable[[str], None] | None) -> list[Label]:
    labels, prompts = (
        given.files(project.video, project.given_names if who is None else {}, None, report),
        given.prompts(),
    )
    if len(prompts) > 1:
        raise InputError("A correction takes one box at a time. Run it once for each --object.")
    if not prompts and (who is None or not labels):
        return labels
    # A file of several objects says whom it is for, which leaves --object to the box or the points.
    only_prompt = bool(prompts) and who is not None and len(_objects_in(labels)) > 1
    names = project.names
    if only_prompt:
        labels = given.files(project.video, project.given_names, None, None)
        names = {key: one.names.get(key) or f"object {key}" for one in labels for key in mentioned(one)} | names
    target = _find(names, who, may_be_new=True)
    named = {target: who} if isinstance(who, str) and not who.isdecimal() else {}
    if who is not None and not only_prompt:
        labels = _given_to(target, labels, named)
    if prompts:
        labels.append(replace(given.prompt_label(project.video, [target], None), names=named))
    return labels


def _objects_in(labels: list[Label]) -> set[int]:
    return set().union(*map(mentioned, labels))


def _given_to(target: int, labels: list[Label], named: Mapping[int, str]) -> list[Label]:
    found = _objects_in(labels)
    if len(found) > 1:
        raise InputError(f"--object needs a label with one object, and this has {len(found)}. Leave the option out.")
    return [
        Label(
            label.frame,
            label.masks and label.masks.renumber(dict.fromkeys(found, target)),
            dict(zip([target], label.prompts.values(), strict=False)),
            frozenset(target for _ in label.absent),
            named,
        )
        for label in labels
    ]


def _find(names: Mapping[int, str], who: int | str | None, *, may_be_new: bool = False) -> int:
    """An object's id from its id or name. With only one object, none need be given."""
    text = "" if who is None else str(who).strip()
    if text.isdecimal():
        matches = [int(text)] if int(text) in names or (may_be_new and 0 < int(text) <= MAX_OBJECTS) else []
    else:
        matches = [key for key, name in names.items() if not text or name.casefold() == text.casefold()]
        if may_be_new and not matches:
            return max(names, default=0) + 1
    if len(matches) != 1:
        listed = ", ".join(f"{key} ({name})" for key, name in sorted(names.items()))
        problem = "Which object is meant?" if matches else f"There is no object {text!r}."
        raise InputError(f"{problem} Give one of these ids{' with --object' * may_be_new}: {listed}.")
    return matches[0]


def _span(project: Project, text: str, form: str, *, open_ended: bool = False) -> tuple[str, range]:
    """Split `WHO@FIRST-LAST`. `FIRST-` runs to the end, and so does `FIRST` alone if `open_ended`."""
    if not (span := _SPAN.fullmatch(text)):
        raise InputError(f"Cannot read {text!r}. Write it as {form}.")
    end = span["end"] or (None if span["dash"] or open_ended else frame_at(project.video, span["start"]))
    frames = frame_range(project.video, span["start"], end)
    return span["objects"] or "", range(
        frames.start, max(frames.start + 1, min(frames.stop, project.manifest.frames.stop))
    )
