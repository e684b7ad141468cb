"""From series of concept scores to High, Medium and Low, and from those to words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uhdseg.library.attributes import ATTRIBUTES
from uhdseg.library.sketches import Floats
from uhdseg.library.traits import Trait

DEFAULT_MODEL = "google/siglip-base-patch16-224"
DEFAULT_WORDS = ("Outdoor", "Person", "Room", "Running", "Singing", "Talking", "Standing", "Stadium", "Dancing")
LEVELS = "LMH?"
QUANTILES = 16
# The default words' logits on UCF101 clips fall into even thirds at these cuts.
SHARE_CUTS, LOGIT_CUTS = (1 / 3, 2 / 3), (-16.0, -13.0)
SHARE_SEED_CUTS, LOGIT_SEED_CUTS = (0.1, 0.25), (1.0, 2.5)
# Scores are stored in single precision, and one that was written on a cut must stay on it.
_ROUNDING = 1e-6
_MOST_TRAITS_TOLD = 5


def summarise(series: Iterable[ArrayLike]) -> Floats:
    """The quantiles of each concept's scores, which ignore order and speed. NaN where a concept has none."""
    shares = np.linspace(0, 1, QUANTILES)
    rows = [np.quantile(np.asarray(one), shares) if np.size(one) else shares * np.nan for one in series]
    return np.array(rows, np.float32)


@dataclass(frozen=True, slots=True)
class Concepts:
    """How a library describes its videos. The cuts are stored with it, so a video's levels never drift."""

    source: Literal["attributes", "scores", "model"] = "attributes"
    names: Sequence[str] = tuple(ATTRIBUTES)
    model: str = ""
    cuts: Sequence[float] = SHARE_CUTS
    seed_cuts: Sequence[float] = SHARE_SEED_CUTS
    seed: Sequence[Sequence[float]] | None = None
    """The seed video's quantiles, which remain the reference even when it is removed."""
    seed_id: int | None = None

    def seed_distances(self, quantiles: Floats) -> Floats:
        """From `(videos, concepts, QUANTILES)` to `(videos, concepts)`."""
        return np.abs(quantiles - np.array(self.seed, np.float32)).mean(axis=2)

    def levels(self, quantiles: Floats) -> NDArray[np.intp]:
        """An index into `LEVELS` for each video and concept. With a seed, High means "as in the seed"."""
        if self.seed is None:
            measure = np.trapezoid(quantiles, dx=1 / (QUANTILES - 1))
            levels = np.searchsorted(self.cuts, measure + _ROUNDING)
        else:
            measure = self.seed_distances(quantiles)
            levels = 2 - np.searchsorted(self.seed_cuts, measure - _ROUNDING)
        return np.where(np.isnan(measure), LEVELS.index("?"), levels)

    def describe(self, traits: Sequence[Trait]) -> str:
        """The most telling traits in plain words."""
        if self.seed is None and self.source == "attributes":
            # "Bright" says more than "medium brightness".
            ordered = sorted(traits, key=lambda trait: trait.value == "M")
            words = [ATTRIBUTES[name].words[LEVELS.index(str(level))] for name, level, *_ in ordered]
            return ", ".join(words[:_MOST_TRAITS_TOLD]) or "nothing distinctive"
        leads = ("high", "medium", "low") if self.seed is None else ("like the seed in", "near it in", "unlike it in")
        named = ([trait.attribute for trait in traits if trait.value == level][:_MOST_TRAITS_TOLD] for level in "HML")
        text = "; ".join(f"{lead} {', '.join(names)}" for lead, names in zip(leads, named, strict=True) if names)
        return (text if "the seed" in text else text.replace(" it in", " the seed in", 1)) or "nothing distinctive"
