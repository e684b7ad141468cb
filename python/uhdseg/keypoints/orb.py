"""Finds and describes corners with OpenCV's ORB, and chooses where the quota goes."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.geometry import Box

CONTRAST = 12
_BORDER = 4
_CANDIDATES_PER_POINT = 4
_POINTS_PER_CELL = 3
_FOCUS_SHARE = 0.5
# OpenCV fails when a level of its pyramid has no pixels.
_LEAST_SIDE = 8

Described = tuple[NDArray[np.float32], NDArray[np.uint8]]


def detect(
    gray: NDArray[np.uint8],
    count: int,
    *,
    levels: int = 3,
    focus: Sequence[Box] = (),
    patch: int = 31,
    contrast: int = CONTRAST,
) -> Described:
    """The `(n, 2)` positions and `(n, 32)` descriptors of up to `count` corners, spread over a grey image.

    Half of them go to the `focus` boxes, as far as those have corners. With several `levels`, each 1.2 times
    coarser than the last, descriptors withstand zoom and rotation. With one they are upright, which is quicker
    and tells more corners apart between neighbouring frames. `patch` is the side of the square they describe, and
    a corner differs from its surroundings by `contrast` grey levels or more.
    """
    if min(gray.shape) < _LEAST_SIDE:
        return _described((), None)
    gray = np.ascontiguousarray(gray)
    orb = cv2.ORB.create(
        _CANDIDATES_PER_POINT * count,
        nlevels=levels,
        edgeThreshold=_BORDER,
        scoreType=cv2.ORB_FAST_SCORE,
        patchSize=patch,
        fastThreshold=contrast,
    )
    corners = (orb if levels > 1 else cv2.FastFeatureDetector.create(contrast)).detect(gray)
    if not corners:
        return _described((), None)
    strength = np.array([corner.response for corner in corners], np.int16)
    ranked = np.argsort(-strength, kind="stable")
    positions = np.asarray(cv2.KeyPoint.convert(corners))[ranked]
    chosen = [corners[index] for index in ranked[_choose(positions, count, gray.shape, focus)].tolist()]
    return _described(*orb.compute(gray, chosen))


def detect_strongest(gray: NDArray[np.uint8], count: int) -> Described:
    """ORB as OpenCV sets it up and the paper uses it: the strongest corners, wherever they lie."""
    if min(gray.shape) < _LEAST_SIDE:
        return _described((), None)
    return _described(*cv2.ORB.create(count).detectAndCompute(np.ascontiguousarray(gray), None))


def _described(corners: Sequence[cv2.KeyPoint], descriptors: object) -> Described:
    if not corners:
        return np.empty((0, 2), np.float32), np.empty((0, 32), np.uint8)
    return np.asarray(cv2.KeyPoint.convert(corners), np.float32), np.asarray(descriptors, np.uint8)


def _choose(
    positions: NDArray[np.float32], count: int, shape: tuple[int, ...], focus: Sequence[Box]
) -> NDArray[np.bool_]:
    """Mark `count` of the positions, which come strongest first."""
    chosen = np.zeros(len(positions), bool)
    x, y = positions.T
    for box in focus:
        inside = np.flatnonzero((x >= box.left) & (x <= box.right) & (y >= box.top) & (y <= box.bottom))
        quota = int(_FOCUS_SHARE * count / len(focus))
        chosen[inside[_spread(positions[inside], quota, box.width * box.height)]] = True
    rest = np.flatnonzero(~chosen)
    chosen[rest[_spread(positions[rest], count - int(chosen.sum()), shape[0] * shape[1])]] = True
    return chosen


def _spread(positions: NDArray[np.float32], count: int, area: int) -> NDArray[np.intp]:
    """Take every cell's strongest corner, then every cell's second, and so on up to `count`."""
    if len(positions) <= count or not count:
        return np.arange(min(len(positions), count))
    column, row = (positions / np.sqrt(area * _POINTS_PER_CELL / count)).astype(np.intp).T
    # NumPy sorts 16-bit keys by radix, several times quicker than wider ones.
    cell = (row * (column.max() + 1) + column).astype(np.uint16)
    by_cell = np.argsort(cell, kind="stable")
    sizes = np.bincount(cell)
    place = np.empty(len(cell), np.uint16)
    place[by_cell] = np.arange(len(cell)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.argsort(place, kind="stable")[:count]
