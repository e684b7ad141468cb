"""Boxes, clicks and strokes as a person in a hurry would give them."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.geometry import Box
from uhdseg.label import Point, Prompt
from uhdseg.masks import Masks


def random_prompt(truth: Masks, rng: np.random.Generator) -> Prompt:
    box, inside = truth.box, np.minimum(truth.to_array(), 1)
    assert box is not None
    size = max(box.width, box.height)
    depth, distance = (cv2.distanceTransform(region, cv2.DIST_L2, 3) for region in (inside, 1 - inside))
    on = np.argwhere(depth >= rng.uniform(0.1, 0.6) * depth.max())[:, ::-1]
    off = np.argwhere((distance > 2) & (distance < size * rng.uniform(0.1, 0.5)))[:, ::-1]
    kind = rng.random()
    if kind < 0.45 or not len(off):
        slack = rng.normal(0, rng.choice([0, 0.025]) * size, 4) + rng.choice([0, 0, 0.04]) * size * np.array(
            [-1, -1, 1, 1]
        )
        left, top, right, bottom = np.rint(box + slack).astype(int).tolist()
        loose = Box(left, top, max(right, left + 2), max(bottom, top + 2))
        return Prompt(loose, *((_clicks(on, 1, rng), _clicks(off, 1, rng)) if kind < 0.05 and len(off) else ()))
    if kind < 0.8:
        return Prompt(None, _clicks(on, rng.choice([1, 2, 3, 3, 4, 6]), rng), _clicks(off, int(rng.integers(4)), rng))
    return Prompt(None, _stroke(on, size, rng), _stroke(off, size, rng) if rng.random() < 0.7 else ())


def _clicks(allowed: NDArray[np.intp], count: int, rng: np.random.Generator) -> tuple[Point, ...]:
    """Spread out: each is the farthest from the others among a few tries."""
    chosen: list[NDArray[np.intp]] = []
    for _ in range(count):
        tries = allowed[rng.integers(len(allowed), size=6)]
        chosen.append(max(tries, key=lambda point: min((np.hypot(*(point - c)) for c in chosen), default=0)))
    return tuple((float(x), float(y)) for x, y in chosen)


def _stroke(allowed: NDArray[np.intp], size: int, rng: np.random.Generator) -> tuple[Point, ...]:
    """A line between two clicks, pushed into the allowed pixels."""
    allowed = allowed[rng.integers(len(allowed), size=1500)]
    start, end = np.array(_clicks(allowed, 2, rng))
    line = np.linspace(start, end, min(size, 60))
    nearest = allowed[np.square(line[:, None] - allowed).sum(axis=2).argmin(axis=1)]
    return tuple((float(x), float(y)) for x, y in nearest)
