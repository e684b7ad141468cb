"""Compares classifiers over clips as Demšar (2006) and García and Herrera (2008) advise."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats  # type: ignore[import-untyped]


class Case(NamedTuple):
    measure: str
    delay: int


@dataclass(frozen=True, slots=True, eq=False)
class Contest:
    """`wins[a, b]` counts the clips on which classifier a beat b, with ties as halves."""

    wins: NDArray[np.float64]
    tie_correction: float = 1.0
    """What ties leave of the variance of the ranks. Wins alone do not tell it."""

    @classmethod
    def from_scores(cls, scores: NDArray[np.float64]) -> Contest:
        """From one row for each clip and one column for each classifier. Clips with a NaN are left out."""
        scores = scores[~np.isnan(scores).any(axis=1)]
        wins = (1 + np.sign(scores[:, :, None] - scores[:, None, :])).sum(axis=0) / 2
        np.fill_diagonal(wins, 0)
        corrections = [stats.tiecorrect(stats.rankdata(row)) for row in scores]
        return cls(wins, float(np.mean(corrections)) if corrections else 0.0)

    @property
    def clips(self) -> int:
        return round(self.wins[0, 1] + self.wins[1, 0])

    def friedman(self) -> tuple[float, float]:
        """The chi-square statistic and its p-value."""
        count = len(self.wins)
        if not self.clips * self.tie_correction:
            return 0.0, 1.0
        # A classifier's rank sum is its wins plus the number of clips.
        excess = self.wins.sum(axis=1) - self.clips * (count - 1) / 2
        statistic = 12 * float(excess @ excess) / (self.clips * count * (count + 1) * self.tie_correction)
        return statistic, float(stats.chi2.sf(statistic, count - 1))

    def pairs(self) -> list[Pair]:
        """The post-hoc z-test of each pair's mean ranks, under Holm's correction over the pairs."""
        count, totals = len(self.wins), self.wins.sum(axis=1)
        pairs = list(combinations(range(count), 2))
        deviation = np.sqrt(max(self.clips, 1) * count * (count + 1) / 6)
        scores = [float((totals[a] - totals[b]) / deviation) for a, b in pairs]
        corrected = holm(2 * stats.norm.sf(np.abs(scores)))
        return [Pair(a + 1, b + 1, z, p) for (a, b), z, p in zip(pairs, scores, corrected, strict=True)]


class Pair(NamedTuple):
    """Two training frames, counted from 1. `z` is positive if the first one's classifier ranks higher."""

    first: int
    second: int
    z: float
    p_holm: float


class Verdict(NamedTuple):
    clips: int
    chi_square: float
    p: float
    p_holm: float


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()


def judge(contests: Mapping[Case, Contest]) -> dict[Case, Verdict]:
    """Friedman's test in each case, under Holm's correction over the cases."""
    tests = [contest.friedman() for contest in contests.values()]
    rows = zip(contests.items(), tests, holm([p for _, p in tests]), strict=True)
    return {case: Verdict(contest.clips, *test, corrected) for (case, contest), test, corrected in rows}
