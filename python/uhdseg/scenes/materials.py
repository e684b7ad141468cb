"""The pictures that cover and cut solids, and random paints made of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from uhdseg._native.render import Renderer
from uhdseg.scenes.poses import Floats

SIDE = 512
_VARIANTS = 6


class Pattern(IntEnum):
    MOTTLE = 0
    PATCHES = 1
    STRIPES = 2
    BRICKS = 3
    BUSH = 4
    FENCE = 5
    OUTLINE = 6
    WHEEL = 7


@dataclass(frozen=True, slots=True)
class Paint:
    texture: int
    density: float
    """Repeats of the texture per unit of length."""
    recolour: Floats
    shading: float


class Materials:
    """Drawn patterns, and squares cut from any photographs that are given."""

    def __init__(self, photos: Sequence[Path] = ()) -> None:
        rng = np.random.default_rng(0)
        drawn = [_draw(pattern, rng) for pattern in Pattern for _ in range(_VARIANTS)]
        textures = [*drawn, *(square for path in photos for square in _squares(path, rng))]
        self.renderer = Renderer(textures)
        self._means = np.array([cv2.mean(texture)[:3] for texture in textures])
        self._spreads = np.array([cv2.meanStdDev(texture)[1].mean() for texture in textures])
        # Wallpapers are often smooth, and real surroundings seldom are.
        odds = np.array([min(np.abs(np.diff(t[::4, ::4, 1].astype(int))).mean(), 14) ** 1.5 for t in textures])
        odds[: len(drawn)] = odds[: len(drawn)].mean() / 3
        odds[Pattern.BUSH * _VARIANTS : len(drawn)] = 0
        self._odds = odds / odds.sum()

    def pattern(self, rng: np.random.Generator, pattern: Pattern) -> int:
        return pattern * _VARIANTS + int(rng.integers(_VARIANTS))

    def tinted(self, texture: int, colour: ArrayLike, contrast: float, vividness: float = 0) -> Floats:
        """The colour map that gives a texture this mean and spread, keeping a share of its own hues."""
        mix = min(contrast / (self._spreads[texture] + 1), 2.5) * (vividness * np.eye(3) + (1 - vividness) / 3)
        return np.column_stack([mix, np.asarray(colour) - mix @ self._means[texture]])

    def paint(self, rng: np.random.Generator, colour: Floats | None, contrast: float, density: float) -> Paint:
        """A random texture around a colour, or in about its own colours without one."""
        texture = int(rng.choice(len(self._odds), p=self._odds))
        if colour is None:
            own = self._means[texture]
            colour = own.mean() * rng.uniform(0.7, 1.3) + (own - own.mean()) * rng.uniform(0.2, 1)
            recolour = self.tinted(texture, colour, self._spreads[texture] * rng.uniform(0.6, 1.1), rng.uniform(0.4, 1))
        else:
            recolour = self.tinted(texture, colour, contrast, rng.uniform(0, 0.7))
        return Paint(texture, density * np.exp(rng.normal(0, 0.5)), recolour, rng.uniform(0.15, 0.9))


def random_colour(rng: np.random.Generator) -> Floats:
    """Mostly dark, pale or earthy, as real things are."""
    brightness = 12 + 235 * rng.beta(0.95, 1.4)
    hue = rng.normal(0, rng.choice([0.03, 0.1, 0.45]), 3) + rng.choice([0, rng.uniform(0, 0.3)]) * np.array([1, 0, -1])
    return np.clip(brightness * np.exp(hue), 5, 250)


def _squares(path: Path, rng: np.random.Generator) -> Iterator[NDArray[np.uint8]]:
    photo = cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_2)
    if photo is None:
        return
    for share in (1, 1, 0.6, 0.6):
        side = int(min(photo.shape[:2]) * share)
        top, left = (rng.integers(size - side + 1) for size in photo.shape[:2])
        square = cv2.resize(photo[top : top + side, left : left + side], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        yield np.ascontiguousarray(square[..., ::-1], np.uint8)


def _noise(rng: np.random.Generator, coarsest: int, roughness: float) -> Floats:
    total: Any = rng.standard_normal((coarsest, coarsest), np.float32)
    weight = 1.0
    while len(total) < SIDE:
        weight *= roughness
        total = cv2.pyrUp(total) + weight * rng.standard_normal((2 * len(total),) * 2, np.float32)
    return (total - total.mean()) / total.std()


def _draw(pattern: Pattern, rng: np.random.Generator) -> NDArray[np.uint8]:
    y, x = np.ogrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    radius, count = np.hypot(x, y), rng.integers(3, 14)
    image: Any
    match pattern:
        case Pattern.MOTTLE:
            image = 128 + 40 * _noise(rng, 8, rng.uniform(0.6, 1))
        case Pattern.PATCHES:
            image = np.full((SIDE, SIDE, 3), 128, np.uint8)
            for size in np.sort(4 / rng.uniform(0.03, 1, 900))[::-1]:
                corners = rng.uniform(0, SIDE, 2) + rng.normal(0, size, (4, 2))
                cv2.fillPoly(image, [corners.astype(np.int32)], random_colour(rng).tolist(), cv2.LINE_AA)
        case Pattern.STRIPES:
            image = 128 + 60 * np.tanh(4 * np.sin(3 * count * x + rng.uniform(0, 1.5) * _noise(rng, 4, 0.5)))
        case Pattern.BRICKS:
            joint = np.minimum((y * count) % 1, (x * count / 2 + np.floor(y * count) / 2) % 1 * 2)
            image = 90 + 90 * (joint > rng.uniform(0.08, 0.4)) + 18 * _noise(rng, 16, 0.9)
        case Pattern.BUSH:
            image = 128 + 200 * (0.62 - radius + 0.17 * _noise(rng, 8, rng.uniform(0.5, 0.85)))
        case Pattern.FENCE:
            width = rng.uniform(0.06, 0.3)
            image = 255 * (((x * count) % 1 < width) | ((y * rng.integers(1, 5)) % 1 < width / 2))
        case Pattern.OUTLINE:
            image = 128 + 200 * (0.72 - radius + 0.13 * _noise(rng, 4, rng.uniform(0.2, 0.5)))
        case Pattern.WHEEL:
            image = 255 * ((radius < 1) & ((radius > rng.uniform(0.6, 0.85)) | (np.sin(np.arctan2(y, x) * 5) > 0.9)))
    return np.ascontiguousarray(np.broadcast_to(np.atleast_3d(image.clip(0, 255)), (SIDE, SIDE, 3)), np.uint8)
