"""Region similarity J and boundary accuracy F, as in Perazzi et al. (2016), the DAVIS benchmark."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uhdseg.geometry import Box
from uhdseg.masks import Masks

_TOLERANCE_OF_DIAGONAL = 0.008


class MaskScore(NamedTuple):
    j: float
    f: float


def score_mask(
    predicted: Masks, truth: Masks, object_id: int, *, void: Masks | None = None, tolerance: float | None = None
) -> MaskScore:
    """Score one object, leaving out the `void` pixels. If it is in neither mask, both scores are 1.

    Boundaries match within `tolerance` pixels, by default 0.8% of the frame's diagonal, rounded up.
    """
    predicted, truth = predicted.only(object_id), truth.only(object_id)
    box = predicted.over(truth).box
    if box is None:
        return MaskScore(1.0, 1.0)
    height, width = truth.shape
    box = Box(max(box.left - 1, 0), max(box.top - 1, 0), min(box.right + 1, width - 1), min(box.bottom + 1, height - 1))
    guess, actual = predicted.to_array(box), truth.to_array(box)
    if void is not None and void.area:
        counted = void.to_array(box) == 0
        guess, actual = guess * counted, actual * counted
    union = np.count_nonzero(guess | actual)
    j = np.count_nonzero(guess & actual) / union if union else 1.0
    if tolerance is None:
        tolerance = math.ceil(_TOLERANCE_OF_DIAGONAL * math.hypot(height, width))
    drawn, true = _boundary(guess), _boundary(actual)
    if not len(drawn) or not len(true):
        return MaskScore(float(j), float(len(drawn) == len(true)))
    tolerance = min(tolerance, math.hypot(box.width, box.height))
    precision, recall = _share_near(drawn, true, tolerance), _share_near(true, drawn, tolerance)
    return MaskScore(float(j), 2 * precision * recall / (precision + recall) if precision else 0.0)


def _boundary(mask: NDArray[np.uint8]) -> NDArray[np.int64]:
    """The pixels that differ from their right, lower or lower right neighbour, as sorted keys `y << 32 | x`."""
    edge = np.zeros(mask.shape, bool)
    edge[:, :-1] = mask[:, :-1] != mask[:, 1:]
    edge[:-1] |= mask[:-1] != mask[1:]
    edge[:-1, :-1] |= mask[:-1, :-1] != mask[1:, 1:]
    rows, columns = np.divmod(np.flatnonzero(edge).astype(np.int64), mask.shape[1])
    return rows << 32 | columns


def _share_near(pixels: NDArray[np.int64], others: NDArray[np.int64], radius: float) -> float:
    """Search the disc row by row, so that the cost follows the outline's length and not the frame's area."""
    others = np.append(others, np.iinfo(np.int64).max)
    waiting = pixels
    for rows in sorted(range(-int(radius), int(radius) + 1), key=abs):
        reach = int(math.sqrt(radius**2 - rows**2))
        first = waiting + ((rows << 32) - reach)
        waiting = waiting[others[np.searchsorted(others, first)] > first + 2 * reach]
        if not len(waiting):
            break
    return 1 - len(waiting) / len(pixels)
