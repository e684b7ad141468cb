"""Drawn films for the library's tests, and the edits that people make to copies."""

import cv2
import numpy as np

from uhdseg.video import VideoWriter

HEIGHT, WIDTH = 96, 128


def film(scene, take=0, count=80):
    """Discs that wander over a blotchy backdrop. Takes of a scene differ only in the discs' paths."""
    looks, paths = np.random.default_rng(scene), np.random.default_rng([scene, take, 1])
    tint, cells = looks.uniform(50, 200, 3), looks.integers(5, 16, 2)
    backdrop = cv2.resize(looks.normal(0, 30, (*cells, 1)) + looks.normal(0, 8, (*cells, 3)), (WIDTH, HEIGHT)) + tint
    frames = np.repeat([backdrop.clip(0, 255).astype(np.uint8)], count, axis=0)
    for colour in looks.uniform(0, 255, (3, 3)):
        pace, phase = paths.uniform(0.03, 0.09, 2), paths.uniform(0, 6.3, 2)
        for number, frame in enumerate(frames):
            centre = (0.5 + 0.35 * np.sin(pace * number + phase)) * (WIDTH, HEIGHT)
            cv2.circle(frame, centre.astype(int).tolist(), 8, colour.tolist(), -1)
    return frames


def write(path, frames, rate=25, **options):
    options = {"crf": 26} | options
    with VideoWriter(path, rate=rate, options={name: str(value) for name, value in options.items()}) as writer:
        for frame in frames:
            writer.write(frame)
    return path


def _logo(frames):
    frames = frames.copy()
    frames[:, 6:22, 96:122] = (255, 0, 0)
    return frames


EDITS = {
    "small": lambda frames: frames[:, ::2, ::2],
    "crop": lambda frames: frames[:, 14:92, 4:106],
    "bars": lambda frames: np.pad(frames, ((0, 0), (24, 24), (0, 0), (0, 0))),
    "white-bars": lambda frames: np.pad(frames, ((0, 0), (0, 0), (32, 32), (0, 0)), constant_values=255),
    "mirror": lambda frames: frames[:, :, ::-1],
    "grade": lambda frames: (255 * (frames / 255) ** (0.6, 0.7, 0.9)).astype(np.uint8),
    "grey": lambda frames: (frames @ (0.3, 0.59, 0.11)).astype(np.uint8),
    "logo": _logo,
    "slow": lambda frames: frames[np.arange(0, len(frames), 0.8).astype(int)],
    "trim": lambda frames: frames[25:65],
}
