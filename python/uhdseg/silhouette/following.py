"""Looks for an object near where it was in the previous frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from uhdseg._native import dense
from uhdseg.frames import Frame
from uhdseg.silhouette.memory import Memory, Sighting, marks_of
from uhdseg.silhouette.window import SIDE, Image, Matrix, Window, with_channel

_WIDE_SIDE = 96
_WIDE_FACTOR = 2.4
_TEMPLATE = slice(28, 68)
_STRAYING = np.hypot(*np.ogrid[-48:48, -48:48]).astype(np.float32) / 48
_STRAYING_COST = 0.22
_VOTE_CELL = 4


@dataclass(frozen=True, slots=True)
class Votes:
    """Keypoints at `(x, y)` pixels, with weights that are positive for the object and negative against it."""

    position: Image
    weight: Image


NO_VOTES = Votes(np.empty((0, 2), np.float32), np.empty(0, np.float32))


def coarse_motion(memory: Memory, before: Frame, now: Frame) -> tuple[tuple[float, float], Matrix]:
    """How far the object moved, and the background's map from `now` to `before`, both in the frame's pixels."""
    was = memory.aim.scaled(_WIDE_FACTOR)
    expected = was.moved(0.7 * memory.velocity[0], 0.7 * memory.velocity[1])
    old, new = was.cut(before, _WIDE_SIDE), expected.cut(now, _WIDE_SIDE)
    mask = was.take(memory.mask, memory.window, _WIDE_SIDE)

    template = with_channel(old[_TEMPLATE, _TEMPLATE], mask[_TEMPLATE, _TEMPLATE])
    costs = dense.mismatch_map(template, new) + _STRAYING_COST * _STRAYING
    row, column = divmod(int(costs.argmin()), _WIDE_SIDE)
    shift = (
        expected.x - was.x + (column / _WIDE_SIDE - 0.5) * was.width,
        expected.y - was.y + (row / _WIDE_SIDE - 0.5) * was.height,
    )

    old[..., 3] *= 1 - cv2.dilate(mask, np.ones((5, 5), np.uint8))
    still = was.from_frame(_WIDE_SIDE) @ expected.to_frame(_WIDE_SIDE)
    background = np.array([*dense.background_motion(new, old, still[:2].tolist()), [0, 0, 1]])
    return shift, was.to_frame(_WIDE_SIDE) @ background @ expected.from_frame(_WIDE_SIDE)


def follow(memory: Memory, before: Frame, now: Frame, votes: Votes, rivals: Sequence[Memory] = ()) -> Sighting:
    """`rivals` are the other objects as they were in `before`."""
    shift, background = coarse_motion(memory, before, now)
    was, window = memory.aim, memory.aim.moved(*shift)
    canvas, old = window.cut(now), was.cut(before)
    rivals = [rival for rival in rivals if rival.window.touches(was)]
    old[..., 3] = np.max([was.take(rival.mask, rival.window) for rival in rivals], axis=0) if rivals else 0
    marks = marks_of(_spread(votes, window), 0, memory.rough)
    cues, history, plate = dense.gather(
        [canvas, old, memory.history, memory.plate, memory.first.canvas, memory.recent.canvas, marks],
        [memory.first_colours, memory.recent_colours],
        (memory.window.from_frame() @ was.to_frame())[:2].tolist(),
        (was.from_frame() @ background @ window.to_frame())[:2].tolist(),
    )
    return Sighting(now, window, canvas, cues, history, plate, (memory.first, memory.recent, memory.latest), shift)


def _spread(votes: Votes, window: Window) -> Image:
    cells = SIDE // _VOTE_CELL
    at = np.floor((window.locate(votes.position) + 0.5) / _VOTE_CELL).astype(np.intp)
    inside = ((at >= 0) & (at < cells)).all(axis=1)
    sums = np.bincount(at[inside] @ [1, cells], votes.weight[inside], cells * cells).astype(np.float32)
    smooth = np.tanh(6 * cv2.GaussianBlur(sums.reshape(cells, cells), (5, 5), 1))
    return np.asarray(cv2.resize(smooth, (SIDE, SIDE)), np.float32)
