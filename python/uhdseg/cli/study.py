"""`uhdseg study`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uhdseg import threads
from uhdseg.cli import display
from uhdseg.cli.evaluate import AsJson, Cores, Sequences
from uhdseg.errors import InputError, UhdsegError
from uhdseg.settings import Preset


def study(
    dataset: Annotated[Path, Argument(help="A folder of labelled clips, or a CSV table of pairwise wins.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the report, tables and figures.")],
    preset: Annotated[Preset, Option(help="The parameters of both methods.")] = Preset.PAPER,
    draw: Annotated[
        bool, Option("--draw-likenesses", help="First draw likenesses of the paper's 12 balloon clips into DATASET.")
    ] = False,
    height: Annotated[
        int, Option(min=90, max=4320, help="The height of the likenesses; the paper's clips have 2160.")
    ] = 1080,
    sequences: Sequences = None,
    cores: Cores = None,
    as_json: AsJson = False,
) -> None:
    """Repeat the paper's experiment: its measures, tables, tests and figures."""
    if not (find_spec("scipy") and find_spec("matplotlib")):
        raise UhdsegError("The study needs SciPy and Matplotlib. Install them with: pip install 'uhdseg[study]'")
    threads.set_budget(cores)
    from uhdseg.datasets import find_clips
    from uhdseg.study import check_output, draw_likenesses, study_clips, study_wins

    try:
        check_output(output)
        if draw:
            with display.progress("Drawing", "clips") as report:
                draw_likenesses(dataset, height, report)
        if dataset.suffix.lower() == ".csv":
            gist = study_wins(dataset, output)
        else:
            with display.progress("Studying", "clips") as report:
                gist = study_clips(find_clips(dataset, sequences or ()), output, preset, report)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename or output}: {error.strerror}. Choose another folder.") from None
    if as_json:
        display.print_json(gist)
    else:
        display.say(f"Wrote {gist['report']}")
