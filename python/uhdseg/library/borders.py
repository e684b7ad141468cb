"""Finds the bars around a letterboxed picture."""

import numpy as np
from numpy.typing import NDArray

_WIDEST = 0.38
_TOLERANCE = 7
_DARK = 40
# A logo or a caption may cover the rest of a bar's row.
_BARE_SHARE = 0.7


def inside_borders(grey: NDArray[np.uint8]) -> tuple[slice, slice]:
    """The rows and columns of a `(pictures, height, width)` clip that are not bars."""
    ordered = np.sort(grey, axis=0).astype(np.int16)
    # Fades and title cards may fill the bars for a moment.
    low, high = ordered[len(grey) // 10], ordered[-1 - len(grey) // 10]
    inside = [slice(0, side) for side in low.shape]
    # Twice, as a clip with bars is often given more.
    for _ in range(2):
        for axis in range(2):
            views = (np.moveaxis(extreme[tuple(inside)], axis, 0) for extreme in (low, high))
            before, after = _bars(*views)
            inside[axis] = slice(inside[axis].start + before, inside[axis].stop - after)
    return inside[0], inside[1]


def _bars(low: NDArray[np.int16], high: NDArray[np.int16]) -> tuple[int, int]:
    """Black bars may differ in height. Others must match, or a white wall would count as one."""
    (top, top_shade), (bottom, bottom_shade) = _bar(low, high), _bar(low[::-1], high[::-1])
    if abs(top - bottom) <= 1 and abs(top_shade - bottom_shade) <= _TOLERANCE:
        return top, bottom
    return top * (top_shade < _DARK), bottom * (bottom_shade < _DARK)


def _bar(low: NDArray[np.int16], high: NDArray[np.int16]) -> tuple[int, int]:
    shade = int(np.median(high[0]))
    bare = ((high <= shade + _TOLERANCE) & (low >= shade - _TOLERANCE)).mean(axis=1)
    rows = int(np.argmax(bare < _BARE_SHARE))
    # A bar ends at a straight edge, which a dark or plain part of the picture does not.
    if not 0 < rows <= _WIDEST * len(bare) or bare[rows : rows + 2].min() > bare[rows - 1] - 0.35:
        return 0, shade
    # The next row is usually part bar and part picture.
    return rows + 1, shade
