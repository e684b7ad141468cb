"""The path of each object's centroid: over the first frame, and as x and y against time."""

from __future__ import annotations

import math
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.exports.job import Job
from uhdseg.exports.painting import FONT, WHITE, Rgb, caption, object_colour
from uhdseg.exports.stills import write_image
from uhdseg.geometry import Box

Values = NDArray[np.float64]

_PAGE = (900, 1800, 3)
_MAP = Box(100, 110, 1019, 809)
_CHARTS = Box(1150, 110, 1759, 419), Box(1150, 500, 1759, 809)
_INK, _GRID = (40, 40, 40), (225, 225, 225)
_TICKS = 6
_LEGEND_LINES = (35, 65)


class _Axes:
    """Maps values to a box of the page. `low` goes to its top left corner, as in the frame."""

    def __init__(self, page: NDArray[np.uint8], box: Box, low: Values, high: Values) -> None:
        self._page, self._box, self._low, self._high = page, box, low, high

    def place(self, values: Values) -> NDArray[np.int32]:
        fractions = (values - self._low) / (self._high - self._low)
        return np.rint(self._box[:2] + fractions * (self._box.width - 1, self._box.height - 1)).astype(np.int32)

    def frame(self, across: str, down: str, *, grid: bool) -> None:
        left, top, right, bottom = self._box
        for axis in (0, 1):
            for value in _ticks(self._low[axis], self._high[axis]):
                at = int(self.place(np.full(2, value))[axis])
                ends = (
                    ((left - 5, at), (right if grid else left, at))
                    if axis
                    else ((at, top if grid else bottom), (at, bottom + 5))
                )
                cv2.line(self._page, *ends, _GRID if grid else _INK)
                _write(self._page, f"{value:g}", *((left - 10, at + 5, 1) if axis else (at, bottom + 25, 0.5)))
        cv2.rectangle(self._page, (left, top), (right, bottom), _INK)
        _write(self._page, across, (left + right) // 2, bottom + 52, 0.5)
        _write(self._page, down, left - 10, top - 14, 0.5)

    def curve(self, values: Values, rgb: Rgb) -> None:
        points = self.place(values)
        cv2.polylines(self._page, [np.concatenate([points[:1], points])], False, rgb, 2, cv2.LINE_AA)


def _ticks(low: float, high: float) -> list[float]:
    rough = (high - low) / _TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _write(page: NDArray[np.uint8], text: str, x: int, y: int, anchor: float = 0) -> int:
    """`anchor` is the part of the text's width that lies left of `x`. Returns the width."""
    width = cv2.getTextSize(text, FONT, 0.6, 1)[0][0]
    cv2.putText(page, text, (round(x - anchor * width), y), FONT, 0.6, _INK, 1, cv2.LINE_AA)
    return width


def _stretches(job: Job) -> dict[int, list[Values]]:
    """Rows of time, x and y for each stretch in which an object is seen, so that no line crosses a gap."""
    rows: dict[int, list[tuple[float, ...]]] = {object_id: [] for object_id in job.names}
    for row in job.result.rows():
        if row.object in rows:
            rows[row.object].append((row.time, *row.centroid) if row.centroid else ())
    return {k: [np.array(list(group)) for seen, group in groupby(own, bool) if seen] for k, own in rows.items()}


def write_plot(job: Job, path: Path) -> None:
    page = np.full(_PAGE, 255, np.uint8)
    stretches = _stretches(job)
    size = np.array(job.result.shape[::-1], float)
    scale = min(_MAP.width / size[0], _MAP.height / size[1])
    width, height = (max(2, round(side * scale)) for side in size)
    box = Box(_MAP.left, _MAP.top, _MAP.left + width - 1, _MAP.top + height - 1)
    picture = cv2.resize(job.video.frame(job.frames.start).rgb(), (width, height), interpolation=cv2.INTER_AREA)
    page[box.slices] = picture // 2 + 128
    scene = _Axes(page, box, np.zeros(2), size)
    scene.frame("x (pixels)", "y (pixels)", grid=False)

    seen = np.concatenate([rows for own in stretches.values() for rows in own] or [np.zeros((1, 3))])
    start, end = job.video.times[[job.frames.start, job.frames[-1]]]
    low, high = seen.min(axis=0), seen.max(axis=0)
    margin = np.maximum((high - low) / 20, 1)
    charts = [
        _Axes(
            page, chart, np.array([start, low[k] - margin[k]]), np.array([max(end, start + 0.01), high[k] + margin[k]])
        )
        for k, chart in enumerate(_CHARTS, 1)
    ]
    for chart, name in zip(charts, "xy", strict=True):
        chart.frame("time (s)", f"{name} (pixels)", grid=True)

    for object_id, own in stretches.items():
        for rows in own:
            for axes, columns in zip((scene, *charts), ([1, 2], [0, 1], [0, 2]), strict=True):
                axes.curve(rows[:, columns], object_colour(object_id))
        if own:
            for radius, rgb in ((8, object_colour(object_id)), (4, WHITE)):
                cv2.circle(page, scene.place(own[0][0, 1:]).tolist(), radius, rgb, cv2.FILLED, cv2.LINE_AA)
    _legend(page, job.names)
    write_image(path, page)
    job.progress(len(job.frames), len(job.frames))


def _legend(page: NDArray[np.uint8], names: dict[int, str]) -> None:
    entries = iter(names.items())
    for y in _LEGEND_LINES:
        x = _MAP.left
        while x < _CHARTS[0].right - 300 and (entry := next(entries, None)):
            cv2.line(page, (x, y - 6), (x + 24, y - 6), object_colour(entry[0]), 4)
            x += 64 + _write(page, caption(*entry), x + 34, y)
