"""Progress and messages on standard error, and JSON on standard output."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

Report = Callable[[int, int], None]

_SECONDS_BETWEEN_LOG_LINES = 10


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, default=str))


@contextmanager
def progress(title: str, unit: str = "frames") -> Iterator[Report]:
    """Give a function to call with the work done and the total. It feeds a bar, or occasional lines in a log."""
    first: tuple[float, int] | None = None
    shown = monotonic()

    def status(done: int, total: int) -> str:
        nonlocal first
        first = first or (monotonic(), done)
        if done <= first[1] or monotonic() <= first[0]:
            return f"{done}/{total} {unit}"
        speed = (done - first[1]) / (monotonic() - first[0])
        left = timedelta(seconds=round(max(total - done, 0) / speed))
        return f"{done}/{total} {unit}, {speed:.1f} {unit}/s, {left} left"

    def log(done: int, total: int) -> None:
        nonlocal shown
        line = status(done, total)
        if monotonic() - shown > _SECONDS_BETWEEN_LOG_LINES:
            shown = monotonic()
            say(f"{title}: {line}")

    if not sys.stderr.isatty():
        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[status]}")
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=4, transient=True) as bar:
        task = bar.add_task(title, total=None, status="")
        yield lambda done, total: bar.update(task, completed=done, total=total, status=status(done, total))
