"""`uhdseg edit`."""

from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

from typer import Argument, Option

from uhdseg import threads
from uhdseg.cli import display
from uhdseg.cli.segment import Cores


def edit(
    source: Annotated[
        Path, Argument(metavar="VIDEO|OUT", help="A video, a folder of images, or a result folder.", readable=False)
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help="The result folder; by default beside the video.")
    ] = None,
    port: Annotated[int | None, Option(min=0, max=65535, metavar="N", help="By default any free port.")] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the page's address.")] = False,
    cores: Cores = None,
) -> None:
    """Label, track, correct and export on a page in your browser."""
    threads.set_budget(cores)
    import webbrowser

    from uhdseg.editor import Session, serve

    with Session(source, output) as session, suppress(KeyboardInterrupt):

        def announce(address: str) -> None:
            display.say(f"The editor is at {address}")
            display.say(f"Every change is saved in {session.project.folder}. Press Ctrl+C to stop.")
            if not no_browser:
                # Some browsers return only when they are closed.
                Thread(target=webbrowser.open, args=[address], daemon=True).start()

        serve(session, port or 0, announce)
