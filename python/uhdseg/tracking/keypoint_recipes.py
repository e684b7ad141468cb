"""The parameters of the keypoint methods under each preset."""

from __future__ import annotations

from dataclasses import dataclass

from uhdseg.classifiers import Classifier, ClusterRegularizedClassifier, KernelFuzzyCMeans
from uhdseg.keypoints import Detection, Features, Matching
from uhdseg.settings import Method, Preset, Settings


@dataclass(frozen=True, slots=True)
class Recipe:
    detection: Detection
    matching: Matching
    features: Features
    classifier: Classifier
    uses_colour: bool
    """Whether the colours of the labelled frame are a feature and a check on inherited labels."""

    @classmethod
    def of(cls, settings: Settings) -> Recipe:
        detection, matching, features, classifiers = _PAPER if settings.preset == Preset.PAPER else _TUNED
        return cls(detection, matching, features, classifiers[settings.method], settings.preset != Preset.PAPER)


_PAPER = (
    Detection(count=500, side=None),
    Matching.paper(),
    Features(polar=True),
    {
        Method.KFCM: KernelFuzzyCMeans(),
        Method.CLUSTER_REG: ClusterRegularizedClassifier(n_clusters=2, fit_intercept=False),
    },
)
_TUNED = (
    Detection(count=800, side=480, patch=21, contrast=4),
    Matching(),
    Features(),
    {
        Method.KFCM: KernelFuzzyCMeans(centers_per_class=12, max_iter=5),
        Method.CLUSTER_REG: ClusterRegularizedClassifier(hidden_units=8, max_iter=80, learning_rate=0.1),
    },
)
