"""How a frame or a time is written. It needs no video, so a table of jobs can be checked before any is opened."""

from __future__ import annotations

import re

Moment = int | str
"""A frame number, or a time such as `12.5s`, `1:30` or `0:01:30.25`."""

NO_MOMENT = "is neither a frame nor a time. Write a frame as 120, and a time as 4.8s or 1:30"
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)s?")


def seconds_of(moment: object) -> float | None:
    """None for all but a time. A bare number is not one."""
    if not (isinstance(moment, str) and re.search("[s:]", moment) and (time := _TIME.fullmatch(moment.strip()))):
        return None
    hours, minutes, seconds = (float(part or 0) for part in time.groups())
    return 3600 * hours + 60 * minutes + seconds
