"""What a tracker found in one frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum

import numpy as np
from numpy.typing import NDArray

from uhdseg.masks import Masks


class State(StrEnum):
    LABELLED = "labelled"
    TRACKED = "tracked"
    UNCERTAIN = "uncertain"
    LOST = "lost"


@dataclass(frozen=True, slots=True)
class ObjectState:
    """`confidence` estimates the mask's overlap J with the truth. A lost object has no pixels and confidence 0."""

    state: State
    confidence: float


class Origin(IntEnum):
    """Where a keypoint's label came from."""

    GIVEN = 0
    INHERITED = 1
    INFERRED = 2


@dataclass(frozen=True, slots=True, eq=False)
class LabelledPoints:
    """One row for each keypoint. Positions and steps are in full-size pixels; label 0 is the background."""

    track: NDArray[np.int64]
    position: NDArray[np.float32]
    step: NDArray[np.float32]
    label: NDArray[np.uint8]
    membership: NDArray[np.float32]
    origin: NDArray[np.uint8]


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """The masks of one frame, and the state of every object that has been labelled so far."""

    masks: Masks
    objects: Mapping[int, ObjectState]
    points: LabelledPoints | None = None

    @property
    def mask(self) -> NDArray[np.uint8]:
        """The `(height, width)` map of ids."""
        return self.masks.to_array()
