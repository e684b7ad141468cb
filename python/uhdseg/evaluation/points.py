"""The paper's four measures of labelled keypoints."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uhdseg.masks import Masks


class PointScore(NamedTuple):
    """Objects are the positive class. A measure is NaN in a frame that has nothing to judge it by."""

    accuracy: float
    sensitivity: float
    specificity: float
    f_measure: float


def score_points(
    position: NDArray[np.float32], label: NDArray[np.integer], truth: Masks, void: Masks | None = None
) -> PointScore:
    """Score one frame. A point given to the wrong object counts as both a miss and a false alarm.

    A visible object without any keypoint has been missed, so sensitivity and F-measure are then 0.
    """
    actual = truth.at(position)
    if void is not None:
        counted = void.at(position) == 0
        label, actual = label[counted], actual[counted]
    right, on_object = label == actual, actual > 0
    found, present, claimed = (int(np.count_nonzero(rows)) for rows in (right & on_object, on_object, label))
    without_points = 0.0 if truth.area else math.nan
    return PointScore(
        accuracy=float(right.mean()) if len(right) else math.nan,
        sensitivity=found / present if present else without_points,
        specificity=float(right[~on_object].mean()) if present < len(right) else math.nan,
        f_measure=2 * found / (present + claimed) if present + claimed else without_points,
    )
