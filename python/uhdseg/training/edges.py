"""Trains the small network that sharpens an outline, on what the fusion network makes of large drawn frames."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uhdseg._native.dense import CORE, SIDE, TILE
from uhdseg.masks import Masks
from uhdseg.scenes import Materials, random_scenes
from uhdseg.silhouette.edges import Field, Sharpener, squares_of
from uhdseg.silhouette.following import NO_VOTES, follow
from uhdseg.silhouette.memory import Memory
from uhdseg.silhouette.network import Network
from uhdseg.silhouette.window import Image, Window
from uhdseg.training.footage import film
from uhdseg.training.learning import Optimiser
from uhdseg.training.model import layer, to_onnx

_SHAPE = (720, 1120)
_CORE = slice((TILE - CORE) // 2, (TILE + CORE) // 2)
_ROUNDS = 4
_BATCH = 128
_OUTLINE_PRICE = 1.0
_TILES_PER_LEVEL = 50


class Sharpening(nn.Module):
    """Works at half resolution and without padding, so that a tile's surroundings cost as little as they can."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = layer(4, 16, 2, 2)
        self.context = nn.Sequential(layer(16, 16, padded=False), layer(16, 16, padded=False))
        self.head = nn.Conv2d(16, 4, 1)

    def forward(self, tiles: Tensor) -> Tensor:
        """From `(n, TILE, TILE, 4)` tiles to `(n, CORE, CORE)` corrections of their logits."""
        x = self.context(self.stem(tiles.permute(0, 3, 1, 2)))
        return 2 * functional.pixel_shuffle(self.head(x), 2)[:, 0].float()

    def export(self) -> bytes:
        return to_onnx(self, {"tiles": torch.zeros(1, TILE, TILE, 4)}, {"tiles": {0: "count"}})


def fit_edges(materials: Materials, network: Network, scenes: int, steps: int, seed: int) -> bytes:
    """Later rounds also learn from outlines that earlier rounds have sharpened."""
    rng, model = np.random.default_rng(seed), Sharpening().to(memory_format=torch.channels_last)
    optimiser, sharpener = Optimiser(model), None
    examples: list[tuple[Image, Image]] = []
    for part in np.array_split(np.arange(steps), _ROUNDS):
        for _ in range(scenes // _ROUNDS):
            examples += _examples(materials, rng, network, sharpener)
        tiles, truth = (torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*examples, strict=True))
        for step in part:
            rows, flips = rng.integers(len(tiles), size=_BATCH), [axis for axis in (1, 2) if rng.random() < 0.5]
            batch: Any = tiles[rows].flip(flips).float()
            with torch.autocast("cpu", torch.bfloat16):
                logits = model(batch) + 4 * batch[:, _CORE, _CORE, 3]
            model.zero_grad()
            _loss(logits, truth[rows].flip(flips).float()).backward()
            optimiser.step(min(1, (step + 1) / 50, 1.5 * (1.01 - step / steps)))
        sharpener = Sharpener(model.export())
    return model.export()


def _loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy, and a price on outline where there is none, without which doubtful places come out ragged."""
    mask = (3 * logits).sigmoid()
    astray = functional.max_pool2d(truth, 3, 1, 1) + functional.max_pool2d(-truth, 3, 1, 1) < 0.3
    length = (mask.diff(dim=1).abs() * astray[:, 1:]).mean() + (mask.diff(dim=2).abs() * astray[:, :, 1:]).mean()
    return functional.binary_cross_entropy_with_logits(logits, truth) + _OUTLINE_PRICE * length


def _examples(
    materials: Materials, rng: np.random.Generator, network: Network, sharpener: Sharpener | None
) -> Iterator[tuple[Image, Image]]:
    before, now = film(zip(repeat(next(random_scenes(materials, rng, 8))), (3, 4)), rng, _SHAPE)
    for object_id in before.truth.ids[:2]:
        window, truth = Window.around_box(before.truth.regions[object_id].box), now.truth.only(object_id)
        if window.step < 1.2:
            continue
        # The previous mask is never exact when tracking.
        wobble = cv2.resize(rng.normal(0, 0.2, (12, 12)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        blurred = cv2.GaussianBlur(window.draw(before.truth.only(object_id)), (0, 0), 1.2)
        mask = np.clip(3 * (blurred - 0.5 + wobble.clip(-0.33, 0.33)) + 0.5, 0, 1).astype(np.float32)
        sighting = follow(Memory.start(network, before.frame, window, mask), before.frame, now.frame, NO_VOTES)
        field = Field.of(now.frame, sighting.window, sighting.fuse(network).logits, 0)
        while field.level >= 0:
            squares, tiles = field.tiles(now.frame)
            some = rng.permutation(len(squares))[:_TILES_PER_LEVEL]
            yield (
                tiles[some].astype(np.float16),
                squares_of(_coverage(truth, field))[*squares[some].T].astype(np.float16),
            )
            if sharpener:
                sharpener.sharpen(now.frame, field)
            field = field.doubled()


def _coverage(truth: Masks, field: Field) -> Image:
    """The share of each of the field's pixels that the object covers."""
    scale, (rows, columns), (left, top) = 2**field.level, field.logits.shape, field.corner
    beyond = np.pad(truth.to_array() > 0, (0, 2 * CORE * 8), mode="edge")[scale * top :, scale * left :]
    covered = beyond[: scale * rows, : scale * columns].astype(np.float32)
    return np.asarray(cv2.resize(covered, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)
