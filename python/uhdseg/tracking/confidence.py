"""How far a tracked mask can be trusted."""

from __future__ import annotations

import math

import cv2

from uhdseg.silhouette.edges import Field
from uhdseg.silhouette.window import Image
from uhdseg.step import ObjectState, State
from uhdseg.tracking.target import Find, Target

_UNCERTAIN_BELOW = 0.6


def judge(target: Target, found: Find, outline: Field) -> ObjectState:
    """The outline's firmness ranks good masks best, and the network's own estimate knows the bad ones.

    Neither sees a part that is missed firmly. Signs of one are a label that could not be redrawn, and a shape that
    has become plainer than the label's.
    """
    sureness = min(found.quality**0.2 * outline.firmness**0.6, found.quality + 0.15)
    detail = min(1, _intricacy(found.fused.mask.round()) / _intricacy(target.memory.first.mask))
    confidence = sureness * target.fidelity**0.5 * detail**0.1
    return ObjectState(State.UNCERTAIN if confidence < _UNCERTAIN_BELOW else State.TRACKED, confidence)


def _intricacy(mask: Image) -> float:
    """The length of the outline for the size of the shape."""
    length = cv2.norm(mask[1:], mask[:-1], cv2.NORM_L1) + cv2.norm(mask[:, 1:], mask[:, :-1], cv2.NORM_L1)
    return (length + 1) / math.sqrt(cv2.norm(mask, cv2.NORM_L1) + 1)
