"""Trains the small network that sharpens an outline, on what the fusion network makes of large drawn frames."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import repeat

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uhdseg._native.dense import CORE, TILE
from uhdseg.masks import Masks
from uhdseg.scenes import Materials, random_scenes
from uhdseg.silhouette.edges import Field, Sharpener, squares_of
from uhdseg.silhouette.following import NO_VOTES, follow
from uhdseg.silhouette.memory import Memory
from uhdseg.silhouette.network import Network
from uhdseg.silhouette.window import Image, Window
from uhdseg.training.footage import film
from uhdseg.training.learning import Learner, schedule
from uhdseg.training.model import layer, to_onnx
from uhdseg.training.rollouts import Example

_SHAPES = ((540, 840), (900, 1400), (1260, 1960))
_SCENE_FRAMES, _CLIP_FRAMES = 24, 5
_LEAST_OVERLAP = 0.5
_TILES_BY_LEVEL = (70, 70, 20)
"""From the coarsest level on."""
_HALO = (TILE - CORE) // 2
_ROUNDS = 4
_BATCH = 128
_OUTLINE_PRICE = 1.0


class Sharpening(nn.Module):
    """Works on squares of 4 pixels and without padding, so that a tile's surroundings cost as little as they can."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            layer(4, 48, 4, 4, padded=False), layer(48, 48, padded=False), layer(48, 48, size=1), nn.Conv2d(48, 16, 1)
        )

    def forward(self, tiles: Tensor) -> Tensor:
        """From `(n, TILE, TILE, 4)` tiles to `(n, CORE, CORE)` corrections of their logits."""
        return 2 * functional.pixel_shuffle(self.layers(tiles.permute(0, 3, 1, 2)), 4)[:, 0].float()

    def export(self) -> bytes:
        return to_onnx(self, {"tiles": torch.zeros(1, TILE, TILE, 4)}, {"tiles": {0: "count"}})


def fit_edges(materials: Materials, network: Network, scenes: int, steps: int, seed: int) -> bytes:
    """Later rounds also learn from outlines that earlier rounds have sharpened."""
    rng, learner = np.random.default_rng(seed), Learner(Sharpening().to(memory_format=torch.channels_last), _loss)
    examples: list[tuple[Image, Image]] = []
    sharpener = None
    for part in np.array_split(np.arange(steps), _ROUNDS):
        for _ in range(scenes // _ROUNDS):
            examples += _examples(materials, rng, network, sharpener)
        tiles, truth = (torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*examples, strict=True))
        for step in part.tolist():
            rows, flips = rng.integers(len(tiles), size=_BATCH), [axis for axis in (1, 2) if rng.random() < 0.5]
            batch = torch.cat([tiles[rows], functional.pad(truth[rows], [_HALO] * 4)[..., None]], -1).flip(flips)
            learner.step(batch.transpose(1, 2) if rng.random() < 0.5 else batch, schedule(step + 1, step / steps))
        sharpener = Sharpener(learner.average.export())
    return learner.average.export()


def _loss(model: nn.Module, batch: Tensor) -> Tensor:
    """Cross-entropy, and a price on outline where there is none, without which doubtful places come out ragged."""
    before, truth = batch[:, _HALO:-_HALO, _HALO:-_HALO, 3:].float().unbind(-1)
    with torch.autocast("cpu", torch.bfloat16):
        logits = model(batch[..., :4].bfloat16().contiguous()) + 4 * before
    mask = (3 * logits).sigmoid()
    astray = functional.max_pool2d(truth, 3, 1, 1) + functional.max_pool2d(-truth, 3, 1, 1) < 0.3
    length = (mask.diff(dim=1).abs() * astray[:, 1:]).mean() + (mask.diff(dim=2).abs() * astray[:, :, 1:]).mean()
    return functional.binary_cross_entropy_with_logits(logits, truth) + _OUTLINE_PRICE * length


def _examples(
    materials: Materials, rng: np.random.Generator, network: Network, sharpener: Sharpener | None
) -> Iterator[tuple[Image, Image]]:
    for example, truth in _tracked(materials, rng, network):
        frame = example.sighting.frame
        field = Field.of(frame, example.sighting.window, example.fused.logits, 0)
        for count in _TILES_BY_LEVEL[: field.level + 1]:
            squares, tiles = field.tiles(frame)
            some = rng.permutation(len(squares))[:count]
            covered = squares_of(_coverage(truth, field))[*squares[some].T]
            yield tiles[some].astype(np.float16), covered.astype(np.float16)
            if sharpener:
                sharpener.sharpen(frame, field)
            field = field.doubled()


def _tracked(materials: Materials, rng: np.random.Generator, network: Network) -> Iterator[tuple[Example, Masks]]:
    """The objects of one short clip, for as long as the fusion network keeps hold of them."""
    scene, start = next(random_scenes(materials, rng, _SCENE_FRAMES)), rng.integers(_SCENE_FRAMES - _CLIP_FRAMES)
    moments = zip(repeat(scene), range(start, start + _CLIP_FRAMES))
    first, *shots = film(moments, rng, _SHAPES[rng.integers(len(_SHAPES))])
    for object_id in first.truth.ids[:3]:
        window, before = Window.around_box(first.truth.regions[object_id].box), first.frame
        memory = Memory.start(network, before, window, window.draw(first.truth.only(object_id)))
        for shot in shots:
            sighting, truth = follow(memory, before, shot.frame, NO_VOTES), shot.truth.only(object_id)
            example = Example.of(sighting, sighting.fuse(network), truth)
            if sighting.window.step <= 1 or example.overlap < _LEAST_OVERLAP:
                break
            yield example, truth
            memory, before = memory.after(network, sighting, example.fused), shot.frame


def _coverage(truth: Masks, field: Field) -> Image:
    """The share of each of the field's pixels that the object covers."""
    scale, (rows, columns), (left, top) = 2**field.level, field.logits.shape, field.corner
    beyond = np.pad(truth.to_array() > 0, (0, 2 * CORE * 8), mode="edge")[scale * top :, scale * left :]
    covered = beyond[: scale * rows, : scale * columns].astype(np.float32)
    return np.asarray(cv2.resize(covered, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)
