"""Assembles the commands and maps errors to exit statuses.

Command modules import the rest of the package inside their functions, which keeps `--help` quick.
"""

import atexit
import gc
import sys

import typer

from uhdseg.cli.batch import batch
from uhdseg.cli.demo import demo
from uhdseg.cli.edit import edit
from uhdseg.cli.evaluate import evaluate
from uhdseg.cli.export import EPILOG, export
from uhdseg.cli.library import library
from uhdseg.cli.segment import correct, segment
from uhdseg.cli.study import study
from uhdseg.errors import UhdsegError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _root() -> None:
    """Label an object in one frame of a video and get its mask in every frame."""


app.command()(demo)
app.command()(segment)
app.command()(correct)
app.command()(edit)
app.command(epilog=EPILOG)(export)
app.command()(batch)
app.command()(evaluate)
app.command()(study)
app.add_typer(library, name="library")


def _spare_last_collections() -> None:
    """They would walk every imported module just before the process ends. Without them, PyTorch reports leaks."""
    if "torch" not in sys.modules:
        gc.freeze()


def main() -> None:
    atexit.register(_spare_last_collections)
    # Imports and keypoints make many objects and few cycles.
    gc.set_threshold(50_000)
    # The decoder stands idle while its thread waits for the interpreter.
    sys.setswitchinterval(0.001)
    try:
        app(prog_name="uhdseg")
    except UhdsegError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
