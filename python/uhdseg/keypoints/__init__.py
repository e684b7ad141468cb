"""ORB keypoints, and their tracks through a video."""

from uhdseg.keypoints.features import Features
from uhdseg.keypoints.hamming import hamming_nearest
from uhdseg.keypoints.orb import detect
from uhdseg.keypoints.tracker import Detection, Keypoints, KeypointTracker, Matching

__all__ = ["Detection", "Features", "KeypointTracker", "Keypoints", "Matching", "detect", "hamming_nearest"]
