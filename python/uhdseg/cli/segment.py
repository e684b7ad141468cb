"""`uhdseg segment` and `uhdseg correct`."""

from __future__ import annotations

import shlex
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Event
from time import monotonic
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from uhdseg import threads
from uhdseg.cli import display
from uhdseg.settings import Method, Preset, Quality

if TYPE_CHECKING:
    from uhdseg.results import Result
    from uhdseg.workflows.project import Progress

DAMAGED, INTERRUPTED = 3, 130

Labels = Annotated[
    list[str] | None,
    Option("--label", metavar="FILE[@N]", help="A mask image or a labelme, CVAT, COCO, YOLO or CSV file; may repeat."),
]
Boxes = Annotated[list[str] | None, Option("--box", metavar="X0,Y0,X1,Y1", help="A box around one object.")]
Points = Annotated[list[str] | None, Option("--point", metavar="X,Y", help="A point on the object; may repeat.")]
BackgroundPoints = Annotated[
    list[str] | None, Option("--background-point", metavar="X,Y", help="A point off the object; may repeat.")
]
LabelFrame = Annotated[str | None, Option("--frame", metavar="N", help="The frame, or time, that the label is for.")]
MethodOption = Annotated[Method, Option(help="How to segment.")]
PresetOption = Annotated[Preset, Option(help="The parameters of kfcm and cluster-reg.")]
QualityOption = Annotated[Quality, Option(help="The quality of fusion.")]
Models = Annotated[Path | None, Option(metavar="FOLDER", help="Where the models of --quality best are.")]
KeepPoints = Annotated[bool, Option("--points", help="Write points.csv under fusion too.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Start afresh, replacing an earlier result.")]
Exports = Annotated[list[str] | None, Option("--export", metavar="FORMAT", help="Also export; may repeat.")]
Cores = Annotated[int | None, Option("--threads", min=1, metavar="N", help="Cores to use; by default all.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]


def segment(
    video: Annotated[Path, Argument(help="A video file, or a folder of images.", readable=False)],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The result folder.")],
    labels: Labels = None,
    boxes: Boxes = None,
    point: Points = None,
    background_point: BackgroundPoints = None,
    frame: LabelFrame = None,
    start: Annotated[str | None, Option(metavar="N|TIME", help="The first frame, or a time: 4.5s, 1:30.")] = None,
    end: Annotated[str | None, Option(metavar="N|TIME", help="The last frame, or the time to stop at.")] = None,
    method: MethodOption = Method.FUSION,
    preset: PresetOption = Preset.TUNED,
    quality: QualityOption = Quality.FAST,
    models: Models = None,
    points: KeepPoints = False,
    exports: Exports = None,
    overwrite: Overwrite = False,
    cores: Cores = None,
    as_json: AsJson = False,
) -> None:
    """Get the masks of labelled objects in every frame.

    Repeat --box for several objects. The same command resumes a run that was interrupted.
    """
    threads.set_budget(cores)
    from uhdseg.workflows.segment import segment

    formats = _formats(exports)
    points = points or "points" in formats
    prompts = partial(segment, box=boxes, point=point, background_point=background_point, frame=frame)
    chosen = partial(prompts, method=method, preset=preset, quality=quality, models=models, points=points)
    run = partial(chosen, video, output, labels=labels or (), start=start, end=end, overwrite=overwrite)
    _run(run, formats, as_json)


def correct(
    output: Annotated[Path, Argument(metavar="OUT", help="A result folder.")],
    labels: Labels = None,
    boxes: Boxes = None,
    point: Points = None,
    background_point: BackgroundPoints = None,
    frame: LabelFrame = None,
    who: Annotated[
        str | None, Option("--object", metavar="ID|NAME", help="Whom the label is for; a new name adds an object.")
    ] = None,
    absent: Annotated[
        list[str] | None, Option(metavar="OBJECT@N[-M]", help="The object is not in these frames; may repeat.")
    ] = None,
    swap: Annotated[str | None, Option(metavar="A,B@N[-M]", help="Exchange two objects from frame N on.")] = None,
    video: Annotated[Path | None, Option(help="Where the video is, if it has moved.")] = None,
    exports: Exports = None,
    cores: Cores = None,
    as_json: AsJson = False,
) -> None:
    """Mend a result, redoing only the frames that change."""
    threads.set_budget(cores)
    from uhdseg.workflows.correct import correct

    prompts = partial(correct, box=boxes, point=point, background_point=background_point, frame=frame, object=who)
    _run(
        partial(prompts, output, labels=labels or (), absent=absent or (), swap=swap, video=video),
        _formats(exports),
        as_json,
    )


def _run(workflow: Callable[..., Result], formats: list[str], as_json: bool) -> None:
    began, tracked, cancel = monotonic(), 0, Event()

    def pause(*_: object) -> None:
        # Before the first frame there is nothing to save, and a second Ctrl-C must not wait.
        if cancel.is_set() or not tracked:
            raise KeyboardInterrupt
        cancel.set()

    usual = signal.signal(signal.SIGINT, pause)
    try:
        with display.progress("Tracking") as show:

            def on_frame(progress: Progress) -> None:
                nonlocal tracked
                tracked = progress.done
                show(progress.done, progress.total)

            result = workflow(on_frame=on_frame, report=display.say, cancel=cancel)
    finally:
        signal.signal(signal.SIGINT, usual)
    seconds = monotonic() - began
    _summarise(result, tracked, seconds)
    written = {format: _export(result, format) for format in formats if result.complete}
    if as_json:
        manifest = {key: value for key, value in result.manifest.to_json().items() if key not in ("labels", "request")}
        run = {"output": result.folder, "frames": len(result), "frames_tracked": tracked, "seconds": round(seconds, 3)}
        display.print_json({**run, **manifest, "exports": written})
    if cancel.is_set() and not result.complete:
        raise Exit(INTERRUPTED)
    if result.damage:
        raise Exit(DAMAGED)


def _formats(names: list[str] | None) -> list[str]:
    from uhdseg.exports.formats import find_format

    return [find_format(name.strip()) for text in names or () for name in text.split(",")]


def _export(result: Result, format: str) -> Path:
    from uhdseg.workflows.export import export

    with display.progress(f"Exporting {format}") as show:
        path = export(result, format, progress=show, report=display.say)
    display.say(f"Wrote {path}.")
    return path


def _quoted(path: Path) -> str:
    """The command prompt of Windows knows only double quotes."""
    return f'"{path}"' if sys.platform == "win32" else shlex.quote(str(path))


def _summarise(result: Result, tracked: int, seconds: float) -> None:
    if not result.complete:
        done = f"{result.manifest.frames_done} of {len(result)} frames"
        remedy = "Run the same command to go on." if result.manifest.labels else "Add a label."
        display.say(f"Stopped with masks for {done}. {remedy}")
        return
    speed = f"Tracked {tracked} frames in {seconds:.1f} s ({tracked / seconds:.1f} frames/s)"
    objects = f"{len(result.names)} object{'s' * (len(result.names) != 1)}"
    where = f"{result.folder / 'masks'} holds {len(result)} masks of {objects}"
    display.say(f"{speed if tracked else 'Nothing to track'}. {where}.")
    if result.to_check:
        display.say("Worth checking:")
        for check in result.to_check:
            span = f" in frames {check.first} to {check.last}" if check.last > check.first else ""
            display.say(f"  frame {check.frame}: {result.names[check.object]} is {check.reason}{span}")
        losses = [check.frame for check in result.to_check if check.reason == "lost"]
        frame, advice = result.to_check[0].frame, "To mend a frame"
        if losses and result.settings.method != Method.FUSION:
            frame = min(losses)
            advice = f"The scene is disrupted at frame {frame}, and the keypoints need a new label there"
        display.say(f"{advice}: uhdseg correct {_quoted(result.folder)} --label FILE@{frame}")
    if result.damage:
        display.say(f"Warning: {result.damage} The frames before the damage were written.")
