"""From a video and its labels to a result folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from os import PathLike
from threading import Event

from numpy.typing import ArrayLike

from uhdseg.errors import InputError
from uhdseg.exports.receipts import retire_exports
from uhdseg.label import Label
from uhdseg.masks import MAX_OBJECTS
from uhdseg.results import Result
from uhdseg.results.folder import Folder
from uhdseg.results.manifest import StoredLabel, digest
from uhdseg.settings import Method, Preset, Quality, Settings
from uhdseg.video import Video
from uhdseg.workflows.inputs import Given, LabelSource, checked, frame_range
from uhdseg.workflows.labelling import mentioned
from uhdseg.workflows.moments import Moment
from uhdseg.workflows.project import Progress, Project


def segment(
    video: str | PathLike[str],
    output: str | PathLike[str],
    *,
    labels: Iterable[LabelSource] | LabelSource = (),
    mask: ArrayLike | PathLike[str] | None = None,
    box: ArrayLike | None = None,
    point: ArrayLike | None = None,
    background_point: ArrayLike | None = None,
    frame: Moment | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    method: str = Method.FUSION,
    preset: str = Preset.TUNED,
    quality: str = Quality.FAST,
    models: str | PathLike[str] | None = None,
    points: bool = False,
    overwrite: bool = False,
    on_frame: Callable[[Progress], object] | None = None,
    report: Callable[[str], None] | None = None,
    cancel: Event | None = None,
) -> Result:
    """Write the masks of the labelled objects in every frame to the folder `output`, and return the result.

    The keywords are the options of `uhdseg segment`. `labels` are files (`"FILE@N"`) or `Label`s, and `mask` is an
    array of ids. `box`, `point` and `background_point` each take one tuple or a list. `on_frame` hears of every
    written frame and `report` of how label files were read. Setting `cancel` ends the run early; the same call
    resumes it.
    """
    settings = Settings.of(method, preset, quality, models)
    source, engine = Project.prepare(video, settings)
    with source:
        frames = frame_range(source, start, end)
        given = Given(labels, mask, box, point, background_point, frame)
        read = _gather(given, source, frames, report)
        request = digest(repr([frames, *((StoredLabel.of(one), sorted(one.names.items())) for one in read)]).encode())
        with Project.create(
            source, output, settings, frames=frames, points=points, request=request, overwrite=overwrite, engine=engine
        ) as project:
            # A result that is being resumed has these labels already, and perhaps corrections of them.
            if fresh := not project.labels:
                _retire_exports(project, given, report)
                project.add_labels(read)
            try:
                return project.track(on_frame=on_frame, cancel=cancel)
            except InputError:
                if fresh and not project.manifest.frames_done:
                    project.discard()
                raise


def _retire_exports(project: Project, given: Given, report: Callable[[str], None] | None) -> None:
    folder = Folder(project.folder)
    try:
        remarks = retire_exports(folder, [project.video.path, *given.paths()])
    except OSError as error:
        raise InputError(
            f"Cannot clear the earlier result's exports from {folder.exports}: {error.strerror or error}. "
            "Close any program that has them open or move them away, then run the command again."
        ) from None
    if report:
        for remark in remarks:
            report(remark)


def _gather(given: Given, video: Video, frames: range, report: Callable[[str], None] | None) -> list[Label]:
    labels = given.files(video, {}, frames.start, report)
    if count := len(given.prompts()):
        free = sorted(set(range(1, MAX_OBJECTS + 1)).difference(*map(mentioned, labels)))
        if count > len(free):
            raise InputError(f"A result holds at most {MAX_OBJECTS} objects. Split them over several runs.")
        labels.append(given.prompt_label(video, free, frames.start))
    within = [label for label in labels if label.frame in frames or label.frame not in range(len(video))] or labels
    if report and len(within) < len(labels):
        report(f"Left out {len(labels) - len(within)} labels outside frames {frames[0]} to {frames[-1]}.")
    labels = [checked(label, video.shape, frames) for label in within]
    if not any(label.present for label in labels):
        raise InputError("No object is labelled. Give --label FILE, --box X0,Y0,X1,Y1 or --point X,Y.")
    return labels
