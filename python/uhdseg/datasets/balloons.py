"""Drawn likenesses of the paper's twelve clips, which were never published.

Each shows a yellow or blue balloon before a green cloth with small red notes. Lengths are shares of the frame's height.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.masks import Masks
from uhdseg.video import VideoWriter

# The notes are there to give ORB corners, so they differ from the cloth in brightness too.
_YELLOW, _BLUE, _GREEN, _RED, _SKIN = (235, 200, 45), (70, 150, 235), (35, 105, 55), (250, 105, 100), (215, 160, 130)
_OUT_OF_FOCUS, _IN_FOCUS = 0.002, 0.0005
_NOTES = 9
# The cloth reaches this far beyond the frame, for the camera to move over.
_SPARE = 0.1

Picture = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Likeness:
    name: str
    sharp: Literal["all", "balloon", "background"] = "balloon"
    handheld: bool = False
    hand: bool = False
    passes: bool = False
    radii: tuple[float, float] = (0.17, 0.17)
    """In the first frame and the last."""

    @property
    def frames(self) -> int:
        return 150 if self.passes else 60


LIKENESSES = (
    Likeness("likeness-01-handheld-all-sharp", "all", handheld=True),
    Likeness("likeness-02-handheld", handheld=True),
    Likeness("likeness-03-handheld", handheld=True),
    Likeness("likeness-04-background-sharp", "background"),
    Likeness("likeness-05-background-sharp", "background"),
    Likeness("likeness-06-close", "background", radii=(0.32, 0.32)),
    Likeness("likeness-07-hand", hand=True),
    Likeness("likeness-08-hand", hand=True),
    Likeness("likeness-09-approaches", radii=(0.1, 0.3)),
    Likeness("likeness-10-recedes", radii=(0.3, 0.1)),
    Likeness("likeness-11-passes", passes=True),
    Likeness("likeness-12-passes", passes=True),
)


def write_likeness(likeness: Likeness, dataset: Path, height: int) -> None:
    """Add one clip and its exact masks to a data set's folder."""
    videos, annotations = dataset / "videos", dataset / "Annotations" / likeness.name
    for folder in (videos, annotations):
        folder.mkdir(parents=True, exist_ok=True)
    with VideoWriter(videos / f"{likeness.name}.mp4") as video:
        for number, (picture, truth) in enumerate(draw_likeness(likeness, height)):
            video.write(picture)
            truth.write_png(annotations / f"{number:05}.png")


def draw_likeness(likeness: Likeness, height: int) -> Iterator[tuple[Picture, Masks]]:
    """Each 16:9 RGB frame with its mask. The mask has the outline that the balloon would have in focus."""
    index = LIKENESSES.index(likeness)
    rng = np.random.default_rng(index)
    shape = height, 2 * round(height * 8 / 9)
    cloth = _blur(_cloth(rng, shape), height * (_OUT_OF_FOCUS if likeness.sharp == "balloon" else _IN_FOCUS))
    largest = height * max(likeness.radii)
    balloon = _balloon(rng, largest, _BLUE if index % 2 else _YELLOW)
    outline = np.ascontiguousarray(balloon[..., 3])
    balloon = _blur(balloon, height * (_OUT_OF_FOCUS if likeness.sharp == "background" else _IN_FOCUS))
    hand = _blur(_hand(height), height * _OUT_OF_FOCUS)
    grain = np.repeat(rng.integers(7, size=(height + 16, shape[1] + 16, 1), dtype=np.uint8), 3, axis=2)
    phases = rng.uniform(0, 2 * np.pi, 9)
    for number in range(likeness.frames):
        progress = number / (likeness.frames - 1)
        waves = np.sin(phases + number * np.array([0.07, 0.11, 0.09, 0.13, 0.17, 0.1, 0.61, 0.83, 0.15]))
        shake = height * likeness.handheld * (0.04 * waves[3:5] + 0.004 * waves[6:8])
        middle = np.array(shape[::-1]) / 2 + shake
        motion = _placement(cloth, middle, 1.5 * waves[5] * likeness.handheld, 1)
        picture = np.asarray(cv2.warpAffine(cloth, motion, shape[::-1]), np.uint8)
        if likeness.hand:
            reach = height * np.array([0.4 * waves[8], 0.95 - 0.45 * np.sin(np.pi * progress)])
            _paste(picture, hand, middle + reach, 25 * waves[3], 1)
        across = 1.2 * np.sin((-1) ** index * 2.2 * np.pi * progress) if likeness.passes else 0.35 * waves[0]
        pose = middle + height * np.array([across, 0.08 * waves[1]]), 15 * waves[2]
        scale = height * float(np.interp(progress, (0, 1), likeness.radii)) / largest
        _paste(picture, balloon, *pose, scale)
        covered, left, top = _warp(outline, *pose, scale)
        y, x = rng.integers(16, size=2)
        picture = np.asarray(cv2.add(picture, grain[y : y + height, x : x + shape[1]]), np.uint8)
        yield picture, Masks.from_crop((covered > 127).view(np.uint8), left, top, shape)


def _mottle(rng: np.random.Generator, cells: tuple[int, int], shape: tuple[int, ...]) -> NDArray[np.float32]:
    return np.asarray(cv2.resize(rng.normal(size=cells).astype(np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC))


def _cloth(rng: np.random.Generator, frame: tuple[int, int]) -> Picture:
    height = frame[0]
    shape = tuple(side + 2 * round(_SPARE * height) for side in frame)
    light = (
        1
        + 0.08 * _mottle(rng, (3, 4), shape)
        + 0.05 * _mottle(rng, (4, 26), shape)
        + 0.02 * _mottle(rng, (90, 150), shape)
    )
    cloth = np.empty((*shape, 3), np.uint8)
    cloth[:] = _GREEN
    for centre in rng.uniform(0.12, 0.88, (_NOTES, 2)) * shape[::-1]:
        corners = cv2.boxPoints((centre.tolist(), (0.05 * height,) * 2, rng.uniform(-20, 20)))
        cv2.fillConvexPoly(cloth, np.rint(corners).astype(np.int32), _RED, cv2.LINE_AA)
    return (cloth * light[..., None]).clip(0, 255).astype(np.uint8)


def _balloon(rng: np.random.Generator, radius: float, colour: tuple[int, int, int]) -> Picture:
    """RGBA with the colour already multiplied by the opacity: a shaded egg with a knot, mirroring a window."""
    y, x = np.mgrid[-1.5 : 1.5 : 1 / radius, -1.5 : 1.5 : 1 / radius].astype(np.float32)
    outward = np.hypot(x / (1 - 0.12 * y), y / 1.15)
    knot = np.minimum.reduce([0.02 + 0.5 * (y - 1.1) - np.abs(x), y - 1.1, 1.28 - y])
    opacity = (0.5 + radius * np.maximum(1 - outward, knot)).clip(0, 1)
    light = 0.68 + 0.3 * np.sqrt((1 - outward**2).clip(0)) - 0.08 * (x + y) + 0.015 * _mottle(rng, (40, 40), x.shape)
    creases = np.cos(24 * np.arctan2(x, 1.2 - y)).clip(0) * np.exp(-((np.hypot(x, y - 1.15) / 0.22) ** 2))
    light *= 1 - 0.5 * creases
    panes = np.maximum(np.abs(np.abs(x + 0.35) - 0.07) - 0.05, np.abs(np.abs(y + 0.5) - 0.1) - 0.08)
    gleam = 0.8 * (0.5 - radius * panes).clip(0, 1)[..., None]
    rgb = (1 - gleam) * light[..., None] * colour + 255 * gleam
    return (np.dstack([rgb, np.full_like(x, 255)]) * opacity[..., None]).clip(0, 255).astype(np.uint8)


def _hand(height: int) -> Picture:
    """A forearm with spread fingers, pointing up."""
    sprite = np.zeros((round(1.3 * height), round(0.5 * height), 4), np.uint8)
    fingers = [
        ((0.25, 0.27), (x, y), 0.034) for x, y in [(0.08, 0.22), (0.16, 0.07), (0.24, 0.04), (0.32, 0.06), (0.39, 0.12)]
    ]
    for start, end, width in [((0.25, 1.2), (0.25, 0.3), 0.11), ((0.25, 0.3), (0.26, 0.23), 0.16), *fingers]:
        ends = np.rint(height * np.array([start, end])).astype(int).tolist()
        cv2.line(sprite, ends[0], ends[1], (*_SKIN, 255), max(1, round(width * height)))
    return sprite


def _blur(picture: Picture, sigma: float) -> Picture:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma), np.uint8)


def _placement(sprite: Picture, centre: NDArray[np.float64], degrees: float, scale: float) -> NDArray[np.float64]:
    middle = (np.array(sprite.shape[1::-1]) - 1) / 2
    matrix = np.asarray(cv2.getRotationMatrix2D(middle.tolist(), degrees, scale), np.float64)
    matrix[:, 2] += centre - middle
    return matrix


def _warp(sprite: Picture, centre: NDArray[np.float64], degrees: float, scale: float) -> tuple[Picture, int, int]:
    """The posed sprite in a crop of its own, and the crop's corner in the frame."""
    size = scale * sprite.shape[1], scale * sprite.shape[0]
    left, top, width, height = cv2.boundingRect(cv2.boxPoints((centre.tolist(), size, -degrees)))
    posed = cv2.warpAffine(sprite, _placement(sprite, centre - (left, top), degrees, scale), (width, height))
    return np.asarray(posed, np.uint8), left, top


def _paste(picture: Picture, sprite: Picture, centre: NDArray[np.float64], degrees: float, scale: float) -> None:
    posed, left, top = _warp(sprite, centre, degrees, scale)
    posed = posed[max(0, -top) : max(0, picture.shape[0] - top), max(0, -left) : max(0, picture.shape[1] - left)]
    if posed.size:
        below = picture[max(0, top) :, max(0, left) :][: posed.shape[0], : posed.shape[1]]
        shown = cv2.multiply(below, cv2.cvtColor(255 - posed[..., 3], cv2.COLOR_GRAY2RGB), scale=1 / 255)
        below[:] = cv2.add(shown, cv2.cvtColor(posed, cv2.COLOR_RGBA2RGB))
