"""Lays one video over another: in space, through crops and mirroring, and in time, through trims and speed changes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uhdseg.library.sketches import CROPS, MIRROR, SIDE, Floats, sketch, spread, unit

Thumbnails = NDArray[np.uint8]

_GRID = 24
_CENTRES = ((np.arange(_GRID) + 0.5) / _GRID).astype(np.float32)
_PROBES = 16
_PAIRS = 6
_SLOWEST, _FASTEST = 1 / 4.5, 4.5


class Crop(NamedTuple):
    """The part of the outer video that the inner one shows."""

    score: float
    mirrored: bool
    spans: Floats
    """The start and end down, then across, as shares of the outer picture."""


class Timeline(NamedTuple):
    """A moment `t` of one video is at `start + speed * t` in the other."""

    start: float
    speed: float

    def span(self, seconds: float, other_seconds: float) -> tuple[float, float]:
        """The stretch of the other video that this one shows, given their lengths."""
        return max(0.0, self.start), min(other_seconds, self.start + self.speed * seconds)


def _smoothing(positions: Floats, blur: float, side: int) -> Floats:
    """The matrix that samples a row of `side` pixels at `positions`, through a Gaussian. Both are in shares."""
    distances = (np.clip(positions, 0, 1)[:, None] - (np.arange(side, dtype=np.float32) + 0.5) / side) / blur
    weights = np.exp(-0.5 * np.minimum(distances * distances, 60))
    return weights / weights.sum(axis=1, keepdims=True)


_SURROUND = _smoothing(_CENTRES, 2 / _GRID, _GRID)
_SLOPE = np.array(np.gradient(np.eye(_GRID), 1 / _GRID, axis=0), np.float32)
WHOLE = Crop(1, False, np.array([[0, 1], [0, 1]], np.float32))


def detail(thumbnails: Thumbnails, crop: Crop = WHOLE) -> Floats:
    """The crop of each picture with its local contrast evened out, so that a logo or a grade weighs little."""
    down, across = (
        _smoothing(start + (end - start) * _CENTRES, 0.6 * (end - start) / _GRID, SIDE) for start, end in crop.spans
    )
    pictures = down @ thumbnails.astype(np.float32) @ across.T
    pictures -= _SURROUND @ pictures @ _SURROUND.T
    energy = pictures * pictures
    floor = 0.15 * energy.mean(axis=(1, 2), keepdims=True) + 1
    return pictures / np.sqrt(_SURROUND @ energy @ _SURROUND.T + floor)


def flat(pictures: Floats) -> Floats:
    return unit(pictures.reshape(len(pictures), -1))


def likely_crop(outer: Thumbnails, inner: Thumbnails, plain: Floats, shared: int) -> tuple[Crop, NDArray[np.intp]]:
    """The best of a grid of crops, and the outer pictures that match best.

    `plain` compares the uncropped sketches, and `shared` is how many pictures copies would have in common.
    """
    pairs = min(max(shared, 1), _PAIRS)
    probes, targets = _promising(plain, _PROBES, shared), _promising(plain.T, 4 * _PROBES, shared)
    crops, wanted = sketch(outer[probes], CROPS), sketch(inner[targets])[:, 0]
    scores = np.concatenate([wanted, wanted * MIRROR]) @ crops.reshape(-1, crops.shape[2]).T
    scores = scores.reshape(2, len(wanted), *crops.shape[:2]).max(axis=1)
    overall = np.sort(scores, axis=1)[:, -pairs:].mean(axis=1)
    mirrored, crop = np.unravel_index(overall.argmax(), overall.shape)
    spans = np.array([CROPS[index] for index in divmod(int(crop), len(CROPS))], np.float32)
    best = probes[np.argsort(scores[mirrored, :, crop])[-pairs:]]
    return Crop(float(overall.max()), bool(mirrored), spans), best


def _promising(scores: Floats, most: int, shared: int) -> NDArray[np.intp]:
    """Up to `most` rows, spread over the `shared` ones that match best."""
    rows = np.sort(np.argsort(-scores.max(axis=1))[: max(most, shared)])
    return rows[spread(len(rows), most)]


def refine(crop: Crop, outer: Thumbnails, inner: Floats) -> Crop:
    """Gauss-Newton steps on the crop's edges. `inner` is the `detail` of the whole inner video."""
    wanted = flat(inner)
    for _ in range(4):
        pictures = detail(outer, crop)
        scores = flat(pictures) @ wanted.T
        crop = crop._replace(score=float(scores.max(axis=1).mean()))
        down, across = _SLOPE @ pictures, pictures @ _SLOPE.T
        ends = np.array([1 - _CENTRES, _CENTRES])
        slopes = np.concatenate([down * ends[:, None, :, None], across * ends[:, None, None, :]]).reshape(4, -1)
        error = (inner[scores.argmax(axis=1)] - pictures).ravel()
        step = np.linalg.solve(slopes @ slopes.T + 100 * np.eye(4), slopes @ error).reshape(2, 2)
        spans = crop.spans + np.clip(step, -0.05, 0.05) * np.diff(crop.spans)
        crop = crop._replace(spans=spans.astype(np.float32))
        if np.abs(step).max() < 0.003:
            break
    return crop


def likely_timelines(scores: Floats, times: Floats, other_times: Floats, shared: int) -> list[Timeline]:
    """Straight lines through a table of picture similarities: the best at speed 1, then the best at any other."""
    best, partners = scores.max(axis=1), other_times[scores.argmax(axis=1)]
    anchors = _promising(scores, _PROBES, shared // 2)
    first, second = (anchors[side] for side in np.triu_indices(len(anchors), 1))
    slopes = (partners[second] - partners[first]) / (times[second] - times[first])
    plausible = (slopes > _SLOWEST) & (slopes < _FASTEST) & (shared > 2)
    rows = spread(len(times), 128 * len(times) // max(shared, 1))
    row_spread = (best - scores.mean(axis=1) + 1e-4)[rows]

    timelines = []
    for speeds, through in (np.ones(len(anchors)), anchors), (slopes[plausible], first[plausible]):
        if len(speeds):
            starts = partners[through] - speeds * times[through]
            moments = starts[:, None] + speeds[:, None] * times[rows]
            columns = np.interp(moments, other_times, np.arange(len(other_times)), -1, -1).round().astype(np.intp)
            met = scores[rows, columns]
            # A line earns most by passing through each row's best, and through rows whose best is nearly exact.
            closeness = np.maximum(1 - (best[rows] - met) / row_spread, 0) ** 2
            support = (closeness * np.maximum(met, 0) ** 4 * (columns >= 0)).sum(axis=1)
            winner = np.argmax(support / np.sqrt((columns >= 0).sum(axis=1) + 1))
            timelines.append(Timeline(float(starts[winner]), float(speeds[winner])))
    return timelines
