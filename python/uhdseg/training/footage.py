"""Drawn scenes as a camera and a codec would deliver them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from uhdseg.frames import Frame
from uhdseg.masks import Masks
from uhdseg.scenes import Scene
from uhdseg.silhouette.window import Image


@dataclass(frozen=True, slots=True)
class Shot:
    frame: Frame
    truth: Masks


@cache
def _grain(shape: tuple[int, int]) -> Image:
    return np.random.default_rng(0).standard_normal((shape[0] + 64, shape[1] + 64, 3), np.float32)


@cache
def _grid(shape: tuple[int, int]) -> Image:
    return np.dstack([*np.indices(shape, np.float32)[::-1]])


def film(moments: Iterable[tuple[Scene, int]], rng: np.random.Generator, shape: tuple[int, int]) -> Iterator[Shot]:
    """These frames of scenes, with one random lens, light and compression."""
    softness, quality = 0.45 + rng.random() ** 1.5 * shape[0] / 820, int(rng.uniform(55, 97))
    streak = rng.choice([1, 1, 1, 1, 3, 5, 9, 15]), rng.choice([1, 1, 1, 1, 3])
    grain, flicker, haze = rng.choice([0, 1.5, 4]), rng.choice([0.01, 0.2]), rng.uniform(0, 0.25)
    # Bends the solids' perfect outlines, as cloth and flesh do.
    bends, phase = rng.normal(0, rng.choice([0, 1, 2]), (2, 14, 22, 2)).astype(np.float32), rng.uniform(0, 7)
    # Patches of sun and shade that the followed object moves through.
    dapples = rng.normal(0, rng.choice([0, 0.15, 0.35]), (2, 6, 9, 1)).astype(np.float32) * rng.normal(1, 0.15, 3)
    # Distance, dust and a change of light alter the whole of it.
    dapples += rng.normal(0, rng.choice([0.05, 0.3]), (2, 1, 1, 1)) + rng.normal(
        0, rng.choice([0.01, 0.08]), (2, 1, 1, 3)
    )
    smear = rng.choice([0, 0, 0, 3, 7])
    for scene, number in moments:
        rgb: Any
        ids: Any
        rgb, ids = scene.draw(number, shape)
        if bends.any():
            bend = bends[0] * float(np.cos(0.02 * number)) + bends[1] * float(np.sin(0.02 * number))
            source = _grid(shape) + cv2.resize(bend, shape[::-1], interpolation=cv2.INTER_CUBIC)
            rgb = cv2.remap(rgb, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            ids = cv2.remap(ids, source, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        hero = cv2.blur((ids == 1).astype(np.float32), (3, 3))
        near = rgb
        if dapples.any():
            shade = np.exp(dapples[0] * np.cos(0.06 * number) + dapples[1] * np.sin(0.06 * number))
            near = cv2.multiply(rgb, cv2.resize(shade.astype(np.float32), shape[::-1]), dtype=cv2.CV_8U)
        if smear:
            trail = [int(smear * abs(np.sin(0.15 * number + phase + turn))) | 1 for turn in (0, 1.2)]
            near, hero = cv2.blur(near, trail), cv2.blur(hero, trail)
        rgb = cv2.blendLinear(near, cv2.blur(rgb, streak), hero, 1 - hero)
        rgb = cv2.GaussianBlur(rgb, (0, 0), softness)
        top, left = rng.integers(64, size=2)
        gain = (1 - haze) * np.exp(flicker * np.sin(0.07 * number + phase))
        noise = _grain(shape)[top : top + shape[0], left : left + shape[1]]
        rgb = cv2.addWeighted(rgb, gain, noise, grain, 110 * haze, dtype=cv2.CV_8U)
        rgb = cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)
        yield Shot(Frame.from_rgb(rgb), Masks.from_array(ids))
