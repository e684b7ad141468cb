"""The inputs of all.py, made from DAVIS clips on first use and kept in a folder."""

import shutil
from typing import NamedTuple

import cv2
import numpy as np
from harness import UHD, encode, enlarged, repeat
from PIL import Image

from uhdseg.datasets import find_clips
from uhdseg.masks import Masks


class Recipe(NamedTuple):
    """A clip plays forth and back once, so that it loops without a cut and its first mask nearly fits its end."""

    sequence: str
    shape: tuple[int, int]
    frames: int
    suffix: str = ".mp4"
    megabits: int = 50
    hevc_format: str | None = None


CLIPS = {
    "480p": Recipe("flamingo", (480, 854), 50, megabits=2),
    "1080p": Recipe("stroller", (1080, 1920), 50, megabits=12),
    "4K": Recipe("elephant", UHD, 50),
    "8K": Recipe("rhino", (4320, 7680), 12, megabits=120),
    "1080p HEVC": Recipe("train", (1080, 1920), 30, megabits=8, hevc_format="yuv420p"),
    "4K HEVC 10-bit": Recipe("boat", UHD, 20, megabits=40, hevc_format="yuv420p10le"),
    "4K JPEG folder": Recipe("lucia", UHD, 20, ".jpg"),
    "1080p PNG folder": Recipe("bus", (1080, 1920), 20, ".png"),
}


class Inputs:
    def __init__(self, dataset, folder):
        self.dataset, self._folder = dataset.resolve(), folder.resolve()
        self.clips = {clip.name: clip for clip in find_clips(self.dataset)}
        folder.mkdir(parents=True, exist_ok=True)

    def video(self, name):
        recipe = CLIPS[name]
        frames = enlarged(self.clips[recipe.sequence].video, recipe.frames, recipe.shape, recipe.frames // 2 + 1)

        def write_images(path):
            path.mkdir()
            for number, frame in enumerate(frames):
                cv2.imwrite(path / f"{number:05d}{recipe.suffix}", frame.rgb()[..., ::-1])

        def write_video(path):
            if recipe.hevc_format:
                options = {"preset": "ultrafast", "x265-params": "log-level=error"}
                encode(frames, path, recipe.megabits, options, codec="libx265", pixel_format=recipe.hevc_format)
            else:
                # The one faster preset drops arithmetic coding, and so decodes faster than any camera's files.
                encode(frames, path, recipe.megabits, {"preset": "superfast"})

        return self._kept(f"{name}.mp4", write_video) if recipe.suffix == ".mp4" else self._kept(name, write_images)

    def looped(self, name, times):
        return self._kept(f"{name} x{times}.mp4", lambda path: repeat(self.video(name), path, times))

    def mask(self, name):
        """The true mask of the first frame."""
        recipe = CLIPS[name]

        def write(path):
            with Image.open(self.clips[recipe.sequence].annotations / "00000.png") as truth:
                Masks.from_array(cv2.resize((np.array(truth) > 0).view(np.uint8), recipe.shape[::-1])).write_png(path)

        return self._kept(f"{name}.png", write)

    def discs(self, name, count, diameter):
        """A label of round patches of the scene: one in the middle, or rows of five."""
        height, width = CLIPS[name].shape

        def write(path):
            ids, columns, rows = np.zeros((height, width), np.uint8), min(count, 5), -(-count // 5)
            for index in range(count):
                centre = int((index % 5 + 0.5) * width / columns), int((index // 5 + 0.5) * height / rows)
                cv2.circle(ids, centre, diameter // 2, index + 1, cv2.FILLED)
            Masks.from_array(ids).write_png(path)

        return self._kept(f"{name} {count} of {diameter}.png", write)

    def _kept(self, name, write):
        if not (path := self._folder / name).exists():
            shutil.rmtree(partial := self._folder / "partial", ignore_errors=True)
            partial.mkdir()
            write(partial / name)
            (partial / name).rename(path)
            partial.rmdir()
        return path
