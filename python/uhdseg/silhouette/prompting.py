"""Grows a box, clicks or strokes into a mask, with the help of the motion in neighbouring frames."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

import cv2
import numpy as np

from uhdseg._native import dense
from uhdseg.frames import Frame
from uhdseg.label import Point, Prompt
from uhdseg.silhouette.following import coarse_motion
from uhdseg.silhouette.memory import BLANK, Memory, Sighting, marks_of
from uhdseg.silhouette.network import Fused, Network
from uhdseg.silhouette.searching import SAME
from uhdseg.silhouette.window import SIDE, Image, Window, with_channel

_BOX_ROUNDS = 4
_POINT_ROUNDS = 6
_MARK_RADIUS = 3
_POINT_STRENGTH = 3
"""Against at most 1 for keypoint votes, whose channel the points share."""
_SIZE_BEHIND_ONE_CLICK = 0.2


def resolve(network: Network, frame: Frame, prompt: Prompt, neighbours: Sequence[Frame]) -> tuple[Window, Image]:
    """The window and the logits of the object that a prompt points at. The points themselves are always obeyed."""
    if not (answer := network.answer(frame, prompt)):
        rounds = islice(grow(network, frame, prompt, neighbours), _BOX_ROUNDS if prompt.box else _POINT_ROUNDS)
        *_, answer = ((sighting.window, fused.logits) for sighting, fused in rounds)
    window, logits = answer
    if prompt.box:
        logits = np.minimum(logits, 16 * _box(prompt, window) - 8)
    on, off = (cv2.blur(_dots(points, window, 2), (3, 3)) for points in (prompt.points, prompt.background_points))
    logits = np.maximum(logits, np.where(on, 16 * on - 8, logits))
    return window, np.minimum(logits, np.where(off > on, 8 - 16 * off, logits))


def grow(
    network: Network, frame: Frame, prompt: Prompt, neighbours: Sequence[Frame]
) -> Iterator[tuple[Sighting, Fused]]:
    """Ever better masks, without end. Each round refits the window and the colours to the last one's mask."""
    window = _first_window(prompt, frame)
    mask = _first_guess(prompt, window)
    others = list(neighbours) or [frame]
    while True:
        memory = Memory.start(network, frame, window, mask, rough=True)
        sighting = _sight(memory, frame, prompt, others[0], others[-1])
        fused = sighting.fuse(network)
        yield sighting, fused
        # Slow objects show against a far frame and fast ones against a near one, so the rounds take turns.
        others = others[2:] + others[:2] if len(others) > 2 else others[::-1]
        mask = np.maximum(fused.mask, _dots(prompt.points, window))
        if prompt.box is None:
            old, window = window, window.refit(mask) or window
            mask = window.take(mask, old)


def _sight(memory: Memory, frame: Frame, prompt: Prompt, neighbour: Frame, other: Frame) -> Sighting:
    window, canvas = memory.window, memory.window.cut(frame)
    shift, background = coarse_motion(memory, frame, neighbour)
    there = window.moved(*shift)
    further = window.moved(*coarse_motion(memory, frame, other)[0]).cut(other)
    view = with_channel(further, memory.mask)
    points = _POINT_STRENGTH * (_dots(prompt.points, window) - _dots(prompt.background_points, window))
    marks = marks_of(points, 1 + 1.5 * _box(prompt, window), rough=True)
    cues, history, plate = dense.gather(
        [canvas, with_channel(there.cut(neighbour), 0), memory.history, BLANK, memory.first.canvas, view, marks],
        [memory.first_colours, memory.first_colours],
        SAME,
        (there.from_frame() @ np.linalg.pinv(background) @ window.to_frame())[:2].tolist(),
    )
    return Sighting(frame, window, canvas, cues, history, plate, (memory.first,) * 3)


def _first_window(prompt: Prompt, frame: Frame) -> Window:
    if prompt.box:
        return Window.around_box(prompt.box)
    points = np.array(prompt.points) + 0.5
    low, high = points.min(axis=0), points.max(axis=0)
    spread = (high - low).max()
    margin = 0.25 * spread + 2 if spread else _SIZE_BEHIND_ONE_CLICK * min(frame.shape) / 2
    return Window.around(*(low - margin), *(high + margin))


def _first_guess(prompt: Prompt, window: Window) -> Image:
    if prompt.box:
        guess = 0.7 * cv2.GaussianBlur(_box(prompt, window), (0, 0), 10) ** 3
    else:
        hull = cv2.convexHull(np.rint(window.locate(np.array(prompt.points))).astype(np.int32))
        filled = cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.float32), hull, 0.45)
        guess = np.asarray(cv2.GaussianBlur(filled, (0, 0), 3), np.float32)
    return np.maximum(guess, _dots(prompt.points, window, 5)) * (1 - _dots(prompt.background_points, window, 5))


def _dots(points: Sequence[Point], window: Window, radius: int = _MARK_RADIUS) -> Image:
    dots = np.zeros((SIDE, SIDE), np.float32)
    for x, y in np.unique(np.rint(window.locate(np.reshape(points, (-1, 2)))).astype(int), axis=0).tolist():
        cv2.circle(dots, (x, y), radius, 1, cv2.FILLED)
    return dots


def _box(prompt: Prompt, window: Window) -> Image:
    if prompt.box is None:
        return BLANK[..., 0]
    low, high = window.locate(np.reshape(prompt.box, (2, 2)) + np.array([[-0.5], [0.5]]))
    index = np.arange(SIDE)[:, None]
    across, down = (np.minimum(index - low, high - index) + 0.5).clip(0, 1).T
    return np.outer(down, across).astype(np.float32)
