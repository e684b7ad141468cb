"""Masks as polygons, for drawing and for formats that know nothing else."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.geometry import Box
from uhdseg.masks import Masks

Ring = NDArray[np.int32]

# Ten times the vertices would make a polygon exact, and of no use to a person who wants to move them.
_TOLERANCE_PER_SIDE = 1 / 500
_TOLERANCES = (0.5, 1.5)
_BRIDGE_SAMPLES = 256


def outlines(masks: Masks, object_id: int, box: Box, *, corners: bool = False) -> list[Ring]:
    """A ring of `(x, y)` for each part and each hole, through the centres of the outermost pixels or their corners."""
    inside = masks.only(object_id).to_array(box._replace(right=box.right + 1, bottom=box.bottom + 1))
    if corners:
        inside = np.asarray(cv2.dilate(inside, np.ones((2, 2), np.uint8)), np.uint8)
    rings, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(box.left, box.top))
    return [cast(Ring, ring[:, 0]) for ring in rings]


def simplified(rings: list[Ring], box: Box) -> list[Ring]:
    tolerance = float(np.clip(min(box.width, box.height) * _TOLERANCE_PER_SIDE, *_TOLERANCES))
    return [cast(Ring, cv2.approxPolyDP(ring, tolerance, closed=True)[:, 0]) for ring in rings]


def bridged(rings: list[Ring]) -> Ring:
    """One ring of at least three vertices. Each other ring hangs on it by a bridge that is walked there and back."""
    joined, *others = sorted(rings, key=len, reverse=True)
    for ring in others:
        near = _nearest(joined, ring[:: -(-len(ring) // _BRIDGE_SAMPLES)])
        start = _nearest(ring, joined[near : near + 1])
        joined = np.concatenate([joined[: near + 1], ring[start:], ring[: start + 1], joined[near:]])
    return np.resize(joined, (max(len(joined), 3), 2))


def _nearest(ring: Ring, targets: Ring) -> int:
    step = -(-len(ring) // _BRIDGE_SAMPLES)
    across, down = (ring[::step, axis, None] - targets[:, axis] for axis in (0, 1))
    return int((across * across + down * down).min(axis=1).argmin()) * step


class Fidelity:
    """Collects the overlap between each mask and the polygon written for it."""

    def __init__(self) -> None:
        self._overlaps: list[tuple[float, int]] = []

    def add(self, frame: int, masks: Masks, object_id: int, redrawn: Masks) -> None:
        overlap = masks.only(object_id).overlap(redrawn.renumber({1: object_id}))[object_id]
        self._overlaps.append((overlap.jaccard, frame))

    def tell(self, report: Callable[[str], None]) -> None:
        if self._overlaps and (worst := min(self._overlaps))[0] < 1:
            mean = sum(jaccard for jaccard, _ in self._overlaps) / len(self._overlaps)
            report(f"The polygons match the masks with IoU {mean:.3f}, and {worst[0]:.3f} at worst (frame {worst[1]}).")
