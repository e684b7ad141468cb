"""`uhdseg demo`."""

from pathlib import Path
from time import monotonic
from typing import Annotated

from typer import Option

from uhdseg import threads
from uhdseg.cli import display
from uhdseg.cli.segment import AsJson, Cores

_PREVIEW_WIDTH = 1280


def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="A new folder.")] = Path("demo"),
    frames: Annotated[int, Option(min=2, max=150, help="The clip's length.")] = 60,
    height: Annotated[int, Option(min=90, max=4320, help="The clip's height in pixels.")] = 2160,
    cores: Cores = None,
    as_json: AsJson = False,
) -> None:
    """Draw a 4K clip, segment it and write a preview."""
    threads.set_budget(cores)
    from uhdseg.workflows.demo import CLIP, LABEL, PREVIEW, RESULT, draw_demo, mean_j
    from uhdseg.workflows.export import export
    from uhdseg.workflows.segment import segment

    with display.progress("Drawing a clip") as show:
        truth = draw_demo(output, frames, height, show)
    began = monotonic()
    with display.progress("Tracking") as show:
        result = segment(
            output / CLIP,
            output / RESULT,
            mask=output / LABEL,
            overwrite=True,
            on_frame=lambda progress: show(progress.done, progress.total),
        )
    speed, j = frames / (monotonic() - began), mean_j(result, truth)
    with display.progress("Writing the preview") as show:
        preview = export(result, "overlay", output / PREVIEW, size=_PREVIEW_WIDTH, overwrite=True, progress=show)
    rows, columns = truth[0].shape
    if as_json:
        display.print_json(
            {"J": j, "frames_per_second": speed, "frames": frames, "result": result.folder, "preview": preview}
        )
    else:
        print(f"J {j:.3f} at {speed:.1f} frames/s, on {frames} frames of {columns} x {rows}.")
    display.say(f"Watch {preview}. The masks are in {result.folder / 'masks'}.")
