"""Averages scores as DAVIS does: over each object's frames, then over all objects."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uhdseg.evaluation.masks import MaskScore
from uhdseg.evaluation.points import PointScore


@dataclass(slots=True)
class ClipScores:
    """What was measured in each scored frame of one clip."""

    name: str
    masks: dict[int, list[MaskScore]] = field(default_factory=dict)
    points: list[PointScore] = field(default_factory=list)
    confidence_and_j: list[tuple[float, float]] = field(default_factory=list)
    """For each object in each frame, unless it is absent and was rightly reported so."""


def summarise(clips: Sequence[ClipScores]) -> dict[str, Any]:
    """The means over all clips and within each, fit for JSON. What could not be measured is None."""
    sequences = {
        clip.name: {
            **_means([clip]),
            "objects": {str(key): _mask_means([scores]) for key, scores in clip.masks.items()},
        }
        for clip in clips
    }
    return {**_means(clips), "sequences": sequences}


def _means(clips: Sequence[ClipScores]) -> dict[str, Any]:
    points = {
        measure: mean(mean(getattr(score, measure) for score in clip.points) for clip in clips)
        for measure in PointScore._fields
    }
    return {
        **_mask_means([scores for clip in clips for scores in clip.masks.values()]),
        "points": points if any(clip.points for clip in clips) else None,
        "confidence_correlation": rank_correlation([pair for clip in clips for pair in clip.confidence_and_j]),
    }


def _mask_means(objects: Sequence[Sequence[MaskScore]]) -> dict[str, float | None]:
    j = mean(mean(score.j for score in scores) for scores in objects)
    f = mean(mean(score.f for score in scores) for scores in objects)
    return {"J": j, "F": f, "J&F": mean([j, f])}


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are neither None nor NaN."""
    known = [value for value in values if value is not None and not math.isnan(value)]
    return math.fsum(known) / len(known) if known else None


def rank_correlation(pairs: Sequence[tuple[float, float]]) -> float | None:
    """Spearman's rho, or None if either side never varies."""
    ranks = [_ranks(side).tolist() for side in np.reshape(pairs, (-1, 2)).T]
    return statistics.correlation(*ranks) if all(len(set(side)) > 1 for side in ranks) else None


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]
