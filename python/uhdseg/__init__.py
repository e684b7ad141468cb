"""Segment UHD video from one labelled frame, and organise video libraries."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uhdseg.classifiers import ClusterRegularizedClassifier as ClusterRegularizedClassifier
    from uhdseg.classifiers import KernelFuzzyCMeans as KernelFuzzyCMeans
    from uhdseg.errors import InputError as InputError
    from uhdseg.keypoints import KeypointTracker as KeypointTracker
    from uhdseg.keypoints import hamming_nearest as hamming_nearest
    from uhdseg.label import Label as Label
    from uhdseg.library.cobweb import Cobweb as Cobweb
    from uhdseg.results import Result as Result
    from uhdseg.workflows.correct import correct as correct
    from uhdseg.workflows.export import export as export
    from uhdseg.workflows.library import Library as Library
    from uhdseg.workflows.segment import segment as segment
    from uhdseg.workflows.streaming import Tracker as Tracker

# Imported on first use, so that the command line starts without NumPy, OpenCV and FFmpeg.
_HOMES = {
    "Cobweb": "library.cobweb",
    "InputError": "errors",
    "Library": "workflows.library",
    "Result": "results",
    "segment": "workflows.segment",
    "correct": "workflows.correct",
    "Label": "label",
    "KernelFuzzyCMeans": "classifiers",
    "KeypointTracker": "keypoints",
    "Tracker": "workflows.streaming",
    "export": "workflows.export",
    "hamming_nearest": "keypoints",
    "ClusterRegularizedClassifier": "classifiers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'uhdseg' has no attribute {name!r}")
    return getattr(import_module(f"uhdseg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
