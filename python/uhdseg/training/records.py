"""Examples as rows of bytes, as they pass from the rollouts to the learning."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg._native.dense import CHANNELS, SIDE
from uhdseg.training.rollouts import Example

LEVELS = 40
"""Steps per unit, with which every cue fits a signed byte."""
_STEPS_PER_DOUBLING = 7

RECORD = np.dtype(
    [
        ("cues", np.int8, (SIDE, SIDE, CHANNELS)),
        ("views", np.int8, (3, SIDE, SIDE, 4)),
        ("truth", np.int8, (SIDE, SIDE)),
        # A logarithm, repeated so that every row starts at a round address.
        ("beyond", np.int8, (SIDE,)),
    ]
)


def packed(examples: Iterable[Example]) -> NDArray[Any]:
    return np.fromiter(map(_record, examples), RECORD)


def area_beyond(field: Any) -> Any:
    """What the `beyond` of a batch of records stands for, as NumPy arrays or PyTorch tensors."""
    return 2 ** (field[:, 0] / _STEPS_PER_DOUBLING) - 1


def _record(example: Example) -> tuple[NDArray[Any], ...]:
    views = np.stack([view.canvas for view in example.sighting.views])
    beyond = np.log2(1 + example.beyond) * _STEPS_PER_DOUBLING / LEVELS
    fields = example.sighting.cues, views, example.truth, np.full(SIDE, beyond)
    return tuple(_quantised(field.reshape(SIDE, -1)).reshape(field.shape) for field in fields)


def _quantised(rows: NDArray[Any]) -> NDArray[Any]:
    return cv2.addWeighted(rows, LEVELS, rows, 0, 0, dtype=cv2.CV_8S)
