"""Long work on a thread of its own, which the page watches and may stop."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from threading import Event, Thread
from typing import Literal

from uhdseg.errors import UhdsegError

_serials = count(1)


class StoppedError(Exception):
    """Raised inside work that can only be stopped by abandoning it."""


@dataclass(slots=True)
class Status:
    kind: Literal["track", "export"]
    serial: int = field(default_factory=lambda: next(_serials))
    state: Literal["running", "finished", "stopped", "failed"] = "running"
    done: int = 0
    total: int = 0
    frame: int | None = None
    """The frame that was tracked last."""
    path: str | None = None
    """What an export wrote."""
    is_file: bool = False
    remarks: list[str] = field(default_factory=list)
    error: str | None = None


class Job:
    def __init__(self, status: Status, work: Callable[[Status, Event], None]) -> None:
        self.status, self._cancel = status, Event()
        self._thread = Thread(target=self._run, args=[work], name="uhdseg-job")
        self._thread.start()

    @property
    def running(self) -> bool:
        return self.status.state == "running"

    def stop(self) -> None:
        self._cancel.set()
        self._thread.join()

    def _run(self, work: Callable[[Status, Event], None]) -> None:
        status = self.status
        try:
            work(status, self._cancel)
            status.state = "finished"
        except StoppedError:
            status.state = "stopped"
        except Exception as error:
            if not isinstance(error, UhdsegError):
                logging.getLogger(__name__).exception("The %s failed.", status.kind)
            status.error, status.state = explain(error), "failed"


def explain(error: Exception) -> str:
    if isinstance(error, UhdsegError):
        return str(error)
    return f"uhdseg met a fault of its own ({type(error).__name__}: {error}). The terminal has the details."
