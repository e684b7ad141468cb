"""The choices that change a run's masks. Free of heavy imports, since the command line reads it at start-up."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from os import PathLike

from uhdseg.errors import InputError


class Method(StrEnum):
    FUSION = "fusion"
    KFCM = "kfcm"
    CLUSTER_REG = "cluster-reg"


class Preset(StrEnum):
    """The keypoint methods' parameters: those that measure best, or exactly the paper's."""

    TUNED = "tuned"
    PAPER = "paper"


class Quality(StrEnum):
    FAST = "fast"
    BEST = "best"


@dataclass(frozen=True, slots=True)
class Settings:
    method: Method = Method.FUSION
    preset: Preset = Preset.TUNED
    quality: Quality = Quality.FAST
    models: str | None = None
    """A folder with the pretrained models of `Quality.BEST`; by default they come from huggingface.co."""

    @classmethod
    def of(cls, method: str, preset: str, quality: str, models: str | PathLike[str] | None) -> Settings:
        """From the choices as users spell them."""
        try:
            return cls(Method(method), Preset(preset), Quality(quality), None if models is None else str(models))
        except ValueError as error:
            choices = "; ".join(f"{kind.__name__.lower()}: {', '.join(kind)}" for kind in (Method, Preset, Quality))
            raise InputError(f"{error}. The choices are {choices}.") from None
