"""The loss, the optimiser, and the step that joins them."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from uhdseg.silhouette.network import FEATURE_STRIDE, probe_weights
from uhdseg.training.records import LEVELS, area_beyond

_MATRIX_RATE = 0.006
_OTHER_RATE = 0.003
_STEPS_BETWEEN_AVERAGES = 8
_STEPS_AVERAGED = 600


def losses(model: Any, cues: Tensor, views: Tensor, truth: Tensor, beyond: Tensor) -> Tensor:
    """The losses of the mask, of its predicted J and of the probes, from the fields of records."""
    cues, views, truth = cues.bfloat16() / LEVELS, views.bfloat16() / LEVELS, truth / LEVELS
    with torch.autocast("cpu", torch.bfloat16):
        logits, quality, answers = model.rehearse(cues, views)

    def overlap(mask: Tensor) -> tuple[Tensor, Tensor]:
        both = (mask * truth).sum((1, 2))
        return both, (mask + truth).sum((1, 2)) - both

    both, either = overlap(logits.sigmoid())
    # Thin parts and the outline hold few pixels, and most of what the eye notices.
    weight = 1 + 6 * (truth - functional.avg_pool2d(truth, 7, 1, 3)).abs()
    mask_loss = (
        2 * functional.binary_cross_entropy_with_logits(logits, truth, weight)
        + (1 - (both + 60) / (either + 60)).mean()
    )
    both, either = overlap((logits > 0).float())
    quality_loss = functional.binary_cross_entropy_with_logits(quality, both / (either + area_beyond(beyond) + 1))
    on, off = probe_weights(functional.avg_pool2d(truth[:, None], FEATURE_STRIDE).flatten(2))
    probe_loss = (on * functional.softplus(-3 * answers) + off * functional.softplus(3 * answers)).sum(2).mean()
    return torch.stack([mask_loss, 0.3 * quality_loss, 0.15 * probe_loss])


def schedule(step: int, progress: float) -> float:
    """The share of the full learning rates: a short rise, a level stretch, and a long fall."""
    return min(1, step / 60, 0.01 + 1.3 * (1 - progress))


class Learner:
    """`loss` takes a model and a batch. The weights of one step are noisy, so `average` is the result."""

    def __init__(self, model: nn.Module, loss: Callable[[nn.Module, Tensor], Tensor]) -> None:
        self.model, self.average, self._loss = model, copy.deepcopy(model), loss
        self._optimiser = Optimiser(model)
        self.steps = 0

    def step(self, batch: Tensor, rate: float) -> Tensor:
        """`rate` is a share of the full learning rates. Returns the losses."""
        self.steps += 1
        self.model.zero_grad()
        parts = self._loss(self.model, batch)
        parts.sum().backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 2.0, error_if_nonfinite=True, foreach=True)
        self._optimiser.step(rate)
        if self.steps % _STEPS_BETWEEN_AVERAGES == 1:
            mean, latest = (
                [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]
                for model in (self.average, self.model)
            )
            share = _STEPS_BETWEEN_AVERAGES / min(self.steps / 10, _STEPS_AVERAGED)
            torch._foreach_lerp_(mean, latest, min(1, share))
        return parts.detach()


class Optimiser:
    """Muon for the convolutions, which learns much faster than Adam in a short run, and Adam for the rest."""

    def __init__(self, model: nn.Module) -> None:
        others: list[Tensor] = []
        self._by_shape: dict[tuple[int, ...], list[Any]] = defaultdict(list)
        for weights in model.parameters():
            is_matrix = weights.ndim == 4 and min(len(weights), weights[0].numel()) >= 16
            (self._by_shape[weights.shape] if is_matrix else others).append(weights)
        self._momenta = [torch.zeros(len(group), *shape).flatten(2) for shape, group in self._by_shape.items()]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate * _OTHER_RATE
        self._adam.step()
        for group, momentum in zip(self._by_shape.values(), self._momenta, strict=True):
            weights, gradient = torch.stack(group), torch.stack([matrix.grad for matrix in group]).flatten(2)
            direction = _orthogonal(gradient.lerp(momentum.lerp_(gradient, 0.05), 0.95)).reshape(weights.shape)
            weights -= rate * _MATRIX_RATE * (direction + 0.03 * weights)
            torch._foreach_copy_(group, weights.unbind())


def _orthogonal(matrices: Tensor) -> Tensor:
    """Pushes all singular values towards 1, by Muon's Newton-Schulz iteration (Jordan et al., 2024)."""
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).bfloat16()
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
