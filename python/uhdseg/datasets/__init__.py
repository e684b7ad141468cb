"""Clips with true masks."""

from uhdseg.datasets.davis import LabelledClip, Truth, find_clips

__all__ = ["LabelledClip", "Truth", "find_clips"]
