"""Turns hard masks into a soft opacity that is steady from frame to frame."""

from __future__ import annotations

import math
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray

from uhdseg._native import masks as native
from uhdseg.exports.job import Job
from uhdseg.geometry import Box
from uhdseg.masks import Masks

# Both in pixels at a longer side of 3840, and in proportion at other sizes down to the least.
_DEFAULT_FEATHER = 4
_JITTER = 6
_LEAST = 2
# Codecs work in blocks, and a window on their grid keeps its border from ringing.
_BLOCK = 16


class Softener:
    def __init__(self, job: Job) -> None:
        scale = max(job.result.shape) / 3840
        self._frames = job.frames
        self._masks = lru_cache(16)(job.masks)
        self._feather = max(_LEAST, _DEFAULT_FEATHER * scale) if job.options.feather is None else job.options.feather
        self._choke = job.options.choke
        self._jitter = max(_LEAST, _JITTER * scale)

    def opacity(self, frame: int) -> tuple[Box, NDArray[np.uint8]] | None:
        """A window of the frame and the opacity inside it. Outside it, and everywhere if None, the opacity is 0."""
        now = self._masks(frame)
        if not (box := now.box):
            return None
        margin = math.ceil(max(0, self._feather / 2 - self._choke) + self._jitter)
        left, top = (max(0, (side - margin) // _BLOCK * _BLOCK) for side in box[:2])
        right, bottom = (
            min(size - 1, (side + margin) | (_BLOCK - 1)) for side, size in zip(box[2:], now.shape[::-1], strict=True)
        )
        box = Box(left, top, right, bottom)
        before = after = now
        if frame - 1 in self._frames and frame + 1 in self._frames:
            before, after = _aligned(self._masks(frame - 1), now, self._masks(frame + 1))
        window = left, top, box.width, box.height
        opacity = native.matte([before, now, after], window, self._feather, self._choke, self._jitter)
        return box, opacity.reshape(box.height, box.width)


def _aligned(before: Masks, now: Masks, after: Masks) -> tuple[Masks, Masks]:
    """Move each object of the neighbouring frames by its own velocity, to where it should be now."""
    earlier, later = before.regions, after.regions
    pairs = [(Masks.empty(now.shape),) * 2]
    for object_id in now.ids:
        if object_id in earlier and object_id in later:
            across, down = np.rint(np.subtract(later[object_id].centroid, earlier[object_id].centroid) / 2).astype(int)
            pairs.append((_moved(before.only(object_id), across, down), _moved(after.only(object_id), -across, -down)))
        else:
            pairs.append((now.only(object_id),) * 2)
    return reduce(Masks.over, [pair[0] for pair in pairs]), reduce(Masks.over, [pair[1] for pair in pairs])


def _moved(masks: Masks, across: int, down: int) -> Masks:
    height, width = masks.shape
    runs = masks.runs + np.array([down, across, across, 0], np.int32)
    runs[:, 1:3] = runs[:, 1:3].clip(0, width)
    return Masks(masks.shape, runs[(runs[:, 0] >= 0) & (runs[:, 0] < height) & (runs[:, 1] < runs[:, 2])])
