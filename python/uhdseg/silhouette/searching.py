"""Looks for a lost object anywhere in a frame, by its appearance."""

from __future__ import annotations

import math

import cv2
import numpy as np

from uhdseg._native import dense
from uhdseg.frames import Frame
from uhdseg.silhouette.memory import BLANK, Memory, Sighting, View, history_of, marks_of
from uhdseg.silhouette.window import Window, with_channel

SAME = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]

_TEMPLATE_SIDE = 16
_MOST_PIXELS = 200 * 120


def inspect(memory: Memory, view: View, frame: Frame, window: Window) -> Sighting:
    """Compare a window with a remembered view, as if that were the previous frame."""
    canvas = window.cut(frame)
    cues, history, plate = dense.gather(
        [
            canvas,
            with_channel(view.canvas, 0),
            history_of(view.mask),
            BLANK,
            memory.first.canvas,
            memory.recent.canvas,
            marks_of(0, -1, memory.rough),
        ],
        [memory.first_colours, memory.recent_colours],
        SAME,
        SAME,
    )
    history[..., 2:] = 0
    return Sighting(frame, window, canvas, cues, history, plate, (memory.first, memory.recent, view))


def likely_places(memory: Memory, view: View, frame: Frame, count: int) -> list[Window]:
    """The windows of the view's size where its colours and their layout fit best, best first."""
    size = view.window
    affordable = math.sqrt(_MOST_PIXELS * size.width * size.height / (frame.width * frame.height))
    side = max(4, min(_TEMPLATE_SIDE, int(affordable) // 2 * 2))
    across, down = size.width / side, size.height / side
    columns, rows = max(2, round(frame.width / across)), max(2, round(frame.height / down))
    image = Window(columns * across / 2, rows * down / 2, columns * across, rows * down).cut(frame, columns, rows)
    template = np.asarray(cv2.resize(view.canvas, (side, side), interpolation=cv2.INTER_AREA), np.float32)

    alike = dense.colour_match(image, memory.first_colours + memory.recent_colours)
    shape = template[..., 3] + np.float32(1e-6)
    on_object = cv2.filter2D(alike, -1, shape / shape.sum(), borderType=cv2.BORDER_CONSTANT)
    around = cv2.blur(alike, (2 * side, 2 * side))
    score = on_object - 0.6 * around - dense.mismatch_map(template, image)

    places = []
    for _ in range(count):
        row, column = divmod(int(score.argmax()), columns)
        places.append(size._replace(x=column * across, y=row * down))
        score[max(0, row - side // 2) : row + side // 2, max(0, column - side // 2) : column + side // 2] = -np.inf
    return places
