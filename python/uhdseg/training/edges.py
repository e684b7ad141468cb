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
from uhdseg.scenes import Materials, random_scenes
from uhdseg.silhouette.edges import Band, Sharpener, cores
from uhdseg.silhouette.following import Votes, follow
from uhdseg.silhouette.memory import Memory
from uhdseg.silhouette.network import Network
from uhdseg.silhouette.window import Image, Window
from uhdseg.training.footage import film
from uhdseg.training.learning import Optimiser
from uhdseg.training.model import Residual, layer, to_onnx

_SHAPE = (720, 1120)
_ROUNDS = 4
_BATCH = 128
_TILES_PER_BAND = 50
_NO_VOTES = Votes(np.empty((0, 2), np.float32), np.empty(0, np.float32))


class Sharpening(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(layer(4, 16, 2, 2), Residual(16), Residual(16), nn.Conv2d(16, 4, 3, padding=1))

    def forward(self, tiles: Tensor) -> Tensor:
        """Corrections to the logits of `(1, tiles * TILE, TILE, 4)` tiles."""
        return 2 * functional.pixel_shuffle(self.layers(tiles.permute(0, 3, 1, 2)), 2).float()

    def export(self) -> bytes:
        return to_onnx(self, {"tiles": torch.zeros(1, TILE, TILE, 4)}, {"tiles": {1: "rows"}})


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
                logits = cores(model(batch.view(1, -1, TILE, 4))) + 4 * cores(batch[..., 3])
            model.zero_grad()
            functional.binary_cross_entropy_with_logits(logits, truth[rows].flip(flips).float()).backward()
            optimiser.step(min(1, (step + 1) / 50, 1.5 * (1.01 - step / steps)))
        sharpener = Sharpener(model.export())
    return model.export()


def _examples(
    materials: Materials, rng: np.random.Generator, network: Network, sharpener: Sharpener | None
) -> Iterator[tuple[Image, Image]]:
    before, now = film(zip(repeat(next(random_scenes(materials, rng, 8))), (3, 4)), rng, _SHAPE)
    for object_id in before.truth.ids[:2]:
        window, truth = Window.around_box(before.truth.regions[object_id].box), now.truth.only(object_id)
        if window.step < 1.3:
            continue
        # The previous mask is never exact when tracking.
        wobble = cv2.resize(rng.normal(0, 0.2, (12, 12)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        blurred = cv2.GaussianBlur(window.draw(before.truth.only(object_id)), (0, 0), 1.2)
        mask = np.clip(3 * (blurred - 0.5 + wobble.clip(-0.33, 0.33)) + 0.5, 0, 1).astype(np.float32)
        sighting = follow(Memory.start(network, before.frame, window, mask), before.frame, now.frame, _NO_VOTES)
        window, logits = sighting.window, sighting.fuse(network).logits
        while window.step * SIDE / len(logits) > 1.3:
            band = Band.along(now.frame, window, logits)
            some = rng.permutation(len(band.squares))[:_TILES_PER_BAND]
            squares = band.squares_of(window.draw(truth, len(band.logits)))[*band.squares[some].T]
            yield (
                band.tiles.reshape(-1, TILE, TILE, 4)[some].astype(np.float16),
                squares.reshape(-1, CORE, CORE).astype(np.float16),
            )
            logits = sharpener.sharpen(band) if sharpener else band.logits
