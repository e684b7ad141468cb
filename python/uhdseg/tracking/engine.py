"""What every tracking method takes and returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from uhdseg.frames import Frame
from uhdseg.label import Label
from uhdseg.step import Step

Snapshot = Mapping[str, NDArray[Any]]

NEIGHBOURS = 4
"""How many of the frames next to a labelled one help to turn a prompt into a mask."""


class Engine(Protocol):
    """Each frame goes, in order of travel, to exactly one of `label` and `step`. Equal input gives equal output."""

    def label(self, frame: Frame, label: Label, neighbours: Sequence[Frame] = ()) -> Step:
        """Take a labelled frame. Objects that the label does not mention are tracked into it as usual.

        `neighbours` are up to `NEIGHBOURS` adjacent frames from one side, nearest first; only prompts use them.
        """

    def step(self, frame: Frame) -> Step:
        """Carry every known object into the next frame."""

    def snapshot(self) -> Snapshot:
        """The whole state, as arrays that `numpy.savez` can store without pickling."""

    def restore(self, snapshot: Snapshot, frame: Frame) -> None:
        """Make a new engine go on from a snapshot that was taken right after `frame`."""
