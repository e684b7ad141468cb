"""The choices that change a run's masks. Free of heavy imports, since the command line reads it at start-up."""

from dataclasses import dataclass
from enum import StrEnum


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
