"""Chooses the reader for a path."""

from os import PathLike
from pathlib import Path

from uhdseg.video.base import Video
from uhdseg.video.file import VideoFile
from uhdseg.video.images import ImageFolder


def open_video(path: str | PathLike[str]) -> Video:
    """Open a video file or a folder of images. Anything else raises an `InputError` that names the cause."""
    path = Path(path)
    return ImageFolder(path) if path.is_dir() else VideoFile(path)
