"""The fusion network: a small appearance encoder, and a U-Net that corrects the mask that the flow moved."""

from __future__ import annotations

import copy
import io
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from uhdseg._native.dense import CHANNELS, SIDE
from uhdseg.silhouette.network import (
    COLOUR_GAIN,
    FEATURE_SIDE,
    FEATURE_STRIDE,
    FEATURES,
    MOVED_MASK,
    RIDGE,
    SWATCH_GRID,
    SWATCHES,
    probe_equations,
    probe_weights,
    swatch_sums,
)


def layer(inputs: int, outputs: int, stride: int = 1, size: int = 3, padded: bool = True) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2 * padded, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(x: Tensor) -> Tensor:
    if not torch.compiler.is_compiling():
        return functional.interpolate(x, scale_factor=2.0)
    # The compiler makes a slow scatter of the interpolation's gradient.
    batch, channels, rows, columns = x.shape
    repeated = x.permute(0, 2, 3, 1)[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1)
    return repeated.reshape(batch, 2 * rows, 2 * columns, channels).permute(0, 3, 1, 2)


class Residual(nn.Module):
    def __init__(self, width: int, depth: int = 1) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(layer(width, width) for _ in range(depth)))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class Appearance(nn.Module):
    """Colours to features in which a linear probe can tell an object from its surroundings."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(layer(3, 32, 4, 6), Residual(32))
        self.wide = nn.Sequential(layer(32, 48, 2), Residual(48), nn.Conv2d(48, FEATURES, 1))
        self.mix = nn.Conv2d(32, FEATURES, 1)

    def forward(self, colours: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(colours)
        features = (self.mix(fine) + _doubled(self.wide(fine))).relu().flatten(2).float()
        return fine, features * (features.square().sum(1, keepdim=True) + 1e-3).rsqrt()


def _centres(side: int) -> tuple[Tensor, Tensor]:
    """The x and y of each square of a grid, from -1 to 1."""
    steps = (2 * torch.arange(side) + 1) / side - 1
    return steps.repeat(side), steps.repeat_interleave(side)


class Likeness(nn.Module):
    """How much each place looks like the swatches near it, of the object and of the rest, in each of three views.

    A swatch counts `exp(strictness * (cosine - 1) - nearness * distance ** 2)`. Four more features, made of
    positions, put all of that exponent into one matrix product.
    """

    def __init__(self) -> None:
        super().__init__()
        self.strictness = nn.Parameter(torch.zeros(3, 1, 1))
        self.nearness = nn.Parameter(torch.tensor([-0.4, -0.1, 0.3]).view(3, 1, 1))
        x, y = _centres(FEATURE_SIDE)
        self.places = nn.Buffer(torch.stack([x, y, x * x + y * y, torch.ones_like(x)]), persistent=False)
        x, y = (axis.repeat_interleave(2) for axis in _centres(SWATCH_GRID))
        self.squares = nn.Buffer(torch.stack([2 * x, 2 * y, -torch.ones_like(x), -x * x - y * y]), persistent=False)
        self.constant = nn.Buffer(torch.eye(4)[:, 3:].clone(), persistent=False)
        self.sides = nn.Buffer(torch.eye(2).repeat(1, SWATCH_GRID**2), persistent=False)

    def forward(self, features: Tensor, swatches: Tensor) -> Tensor:
        # The bounds keep the exponentials from becoming subnormal numbers, which are slow.
        strictness, nearness = 24 * (3 * self.strictness).sigmoid(), 7 * (3 * self.nearness).sigmoid()
        batch, amount = len(features), (swatches.square().sum(2, keepdim=True) + 1e-6).sqrt()
        positions = (nearness * self.squares - strictness * self.constant).expand(batch, -1, -1, -1)
        keys = torch.cat([swatches * (strictness / amount), positions], 2).transpose(2, 3).flatten(1, 2)
        counts = (keys @ torch.cat([features, self.places.expand(batch, -1, -1)], 1)).exp()
        sums = ((amount.sqrt() * self.sides) @ counts.reshape(batch, 3, SWATCHES, -1)).float() + 2e-4
        on, off = sums.split(1, 2)
        return torch.cat([sums.log() / 4, 4 * on / (on + off) - 2], 2).flatten(1, 2)


class Fusion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.appearance = Appearance()
        self.stem = layer(CHANNELS, 32, 2, 2)
        self.to_quarter = layer(32, 48, 2)
        self.likeness = Likeness()
        self.from_memory = nn.Conv2d(2 + 9, 48, 1)
        self.from_appearance = nn.Conv2d(32, 48, 1)
        self.quarter = Residual(48)
        self.eighth = nn.Sequential(layer(48, 64, 2), Residual(64, 2))
        self.sixteenth = nn.Sequential(layer(64, 96, 2), Residual(96, 2), Residual(96, 2))
        self.overall = nn.Conv2d(96, 96, 1)
        self.narrow = nn.ModuleList(nn.Conv2d(wide, narrow, 1) for wide, narrow in ((96, 64), (64, 48), (48, 16)))
        self.up = nn.ModuleList([Residual(64, 2), Residual(48), layer(16, 16)])
        self.detail = nn.Conv2d(32, 16, 1)
        self.head = nn.Conv2d(16, 4, 3, padding=1)
        self.judge = nn.Sequential(nn.Linear(96 + 48 + 3, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, cues: Tensor, probes: Tensor, swatches: Tensor, advice: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From `(batch, SIDE, SIDE, CHANNELS)` cues to logits, their expected J, and the appearance features."""
        fine, features = self.appearance(cues[..., :3].permute(0, 3, 1, 2))
        logits, quality = self._fuse(cues, fine, probes @ features + advice, self.likeness(features, swatches))
        return logits, quality.sigmoid(), features

    def rehearse(self, cues: Tensor, views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As `forward`, but from `(batch, 3, SIDE, SIDE, 4)` views, so that gradients reach probes and swatches.

        Returns the logits of the mask and of its J, and the probes' own answers.
        """
        batch, views = len(cues), views.flatten(0, 1)
        colours = torch.stack([gain * views[..., channel] for channel, gain in enumerate(COLOUR_GAIN)], -1)
        fine, features = self.appearance(torch.cat([cues[..., :3], colours]).permute(0, 3, 1, 2))
        now, seen = features[:batch], features[batch:].unflatten(0, (batch, 3))
        masks = functional.avg_pool2d(views[..., 3].float(), FEATURE_STRIDE).view(batch, 3, 1, -1)
        with torch.autocast("cpu", enabled=False):
            gram, moments = probe_equations(seen[:, :2], *probe_weights(masks[:, :2]))
            probes, _ = torch.linalg.solve_ex(gram + RIDGE * torch.eye(FEATURES), moments)
            answers = probes[..., 0] @ now
        likeness = self.likeness(now, swatch_sums(seen, torch.cat([masks, 1 - masks], 2)).float())
        return *self._fuse(cues, fine[:batch], answers, likeness), answers

    def _fuse(self, cues: Tensor, fine: Tensor, answers: Tensor, likeness: Tensor) -> tuple[Tensor, Tensor]:
        recalled = torch.cat([answers, likeness], 1).reshape(len(cues), -1, FEATURE_SIDE, FEATURE_SIDE)
        half = self.stem(cues.permute(0, 3, 1, 2))
        quarter = self.quarter(self.to_quarter(half) + self.from_appearance(fine) + self.from_memory(recalled))
        eighth = self.eighth(quarter)
        deepest = self.sixteenth(eighth)
        summary = functional.adaptive_avg_pool2d(deepest, 1)
        x = (deepest + self.overall(summary)).relu()
        x = self.up[0](_doubled(self.narrow[0](x)) + eighth)
        decoded = self.up[1](_doubled(self.narrow[1](x)) + quarter)
        x = self.up[2]((_doubled(self.narrow[2](decoded)) + self.detail(half)).relu())
        logits = functional.pixel_shuffle(self.head(x), 2)[:, 0].float() + 3 * cues[..., MOVED_MASK].float() - 2

        mask = logits.detach().sigmoid()[:, None]
        coarse = functional.avg_pool2d(mask, FEATURE_STRIDE)
        area, sure = coarse.mean((2, 3)) + 0.002, (mask * mask).mean((2, 3))
        on_object = (decoded * coarse).mean((2, 3)) / area
        doubt = (area - sure) / area
        judged = torch.cat([summary.flatten(1), on_object, area.log() / 2, 4 * doubt, doubt.log()], 1)
        return logits, self.judge(judged)[:, 0].float()

    def export(self) -> bytes:
        return to_onnx(
            self,
            {
                "cues": torch.zeros(1, SIDE, SIDE, CHANNELS),
                "probes": torch.zeros(1, 2, FEATURES),
                "swatches": torch.zeros(1, 3, FEATURES, SWATCHES),
                "advice": torch.zeros(1, 2, FEATURE_SIDE**2),
            },
        )


def to_onnx(model: nn.Module, inputs: dict[str, Tensor], free_axes: dict[str, dict[int, str]] | None = None) -> bytes:
    file: Any = io.BytesIO()
    frozen = copy.deepcopy(model).eval()
    torch.onnx.export(frozen, (*inputs.values(),), file, input_names=[*inputs], dynamic_axes=free_axes, dynamo=False)
    return file.getvalue()
