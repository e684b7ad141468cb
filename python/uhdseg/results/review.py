"""Picks the frames that a person should look at."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

from uhdseg.results.rows import ObjectRow
from uhdseg.step import State

# A confidence this far below the object's usual one is suspect even where the tracker is content.
_DIP = 0.15


class Check(NamedTuple):
    """The frame at which a label would best mend the stretch from `first` to `last`."""

    frame: int
    object: int
    reason: str
    """`lost` or `uncertain`."""
    first: int
    last: int
    weight: float
    """The confidence that is missing over the stretch, in frames."""


def find_checks(rows: Sequence[ObjectRow]) -> Iterator[Check]:
    """One check for each doubtful stretch in one object's rows, which are in frame order."""
    usual = median([row.confidence for row in rows if row.state == State.TRACKED] or [0])
    absences = {row.frame for row in rows if row.state == State.LABELLED and not row.area}

    def doubt(row: ObjectRow) -> State | None:
        if row.state == State.TRACKED:
            return State.UNCERTAIN if row.confidence < usual - _DIP else None
        return None if row.state == State.LABELLED else row.state

    for reason, group in groupby(rows, doubt):
        stretch = list(group)
        first, last = stretch[0].frame, stretch[-1].frame
        if reason == State.UNCERTAIN:
            frame = min(stretch, key=lambda row: row.confidence).frame
        elif reason == State.LOST and not absences >= {first - 1, last + 1}:
            # An absence vouches only for its own end: the object may have come back unnoticed by the other.
            # Before the first label, tracking ran backward and lost the object at the stretch's end.
            at_end = first - 1 in absences or (first == rows[0].frame and last + 1 not in absences)
            frame = last if at_end else first
        else:
            continue
        weight = round(sum(1 - row.confidence for row in stretch), 2)
        yield Check(frame, stretch[0].object, str(reason), first, last, weight)
