"""Scores masks and labelled points against the truth."""

from uhdseg.evaluation.masks import MaskScore, score_mask
from uhdseg.evaluation.points import PointScore, score_points
from uhdseg.evaluation.prompts import simulate_label
from uhdseg.evaluation.summary import ClipScores, summarise

__all__ = ["ClipScores", "MaskScore", "PointScore", "score_mask", "score_points", "simulate_label", "summarise"]
