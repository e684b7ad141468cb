"""Reads video files and image folders frame by frame, and writes video."""

from uhdseg.video.base import DamagedVideoError, Video
from uhdseg.video.container import open_container, picture_streams
from uhdseg.video.encode import VideoWriter
from uhdseg.video.opening import open_video
from uhdseg.video.upright import Orientation, to_frame

__all__ = [
    "DamagedVideoError",
    "Orientation",
    "Video",
    "VideoWriter",
    "open_container",
    "open_video",
    "picture_streams",
    "to_frame",
]
