"""Chooses the engine for a run's settings."""

from uhdseg.settings import Method, Quality, Settings
from uhdseg.tracking.engine import Engine


def make_engine(settings: Settings) -> Engine:
    # Each method imports its own, since loading ONNX Runtime takes as long as tracking several frames.
    if settings.method != Method.FUSION:
        from uhdseg.tracking.keypoint_engine import KeypointEngine

        return KeypointEngine(settings)
    from uhdseg.silhouette.advised import advised_network
    from uhdseg.silhouette.edges import BEST_DETAIL
    from uhdseg.silhouette.network import shipped_network
    from uhdseg.tracking.fusion_engine import FusionEngine

    if settings.quality == Quality.BEST:
        return FusionEngine(advised_network(settings.models), BEST_DETAIL)
    return FusionEngine(shipped_network())
