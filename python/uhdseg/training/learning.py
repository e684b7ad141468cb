"""The loss and the optimiser."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from uhdseg.silhouette.network import FEATURE_STRIDE, probe_weights
from uhdseg.training.model import Fusion
from uhdseg.training.replay import LEVELS

_MATRIX_RATE = 0.006
_OTHER_RATE = 0.003


def losses(model: Fusion, cues: Tensor, views: Tensor, truth: Tensor, beyond: Tensor) -> Tensor:
    """The losses of the mask, of its predicted J and of the probes, from a batch as the replay stores it."""
    cues, views, truth = cues.bfloat16() / LEVELS, views.bfloat16() / LEVELS, truth / LEVELS
    with torch.autocast("cpu", torch.bfloat16):
        logits, quality, answers = model.rehearse(cues, views)

    def overlap(mask: Tensor) -> tuple[Tensor, Tensor]:
        both = (mask * truth).sum((1, 2))
        return both, (mask + truth).sum((1, 2)) - both

    both, either = overlap(logits.sigmoid())
    mask_loss = (
        2 * functional.binary_cross_entropy_with_logits(logits, truth) + (1 - (both + 60) / (either + 60)).mean()
    )
    both, either = overlap((logits > 0).float())
    quality_loss = functional.binary_cross_entropy_with_logits(quality, both / (either + beyond + 1))
    on, off = probe_weights(functional.avg_pool2d(truth[:, None], FEATURE_STRIDE).flatten(2))
    probe_loss = (on * functional.softplus(-3 * answers) + off * functional.softplus(3 * answers)).sum(2).mean()
    return torch.stack([mask_loss, 0.3 * quality_loss, 0.15 * probe_loss])


class Optimiser:
    """Muon for the convolutions, which learns much faster than Adam in a short run, and Adam for the rest."""

    def __init__(self, model: nn.Module) -> None:
        self._matrices = [p for p in model.parameters() if p.ndim == 4 and min(p.shape[0], p[0].numel()) >= 16]
        self._momenta = [torch.zeros_like(p) for p in self._matrices]
        others = [p for p in model.parameters() if all(p is not matrix for matrix in self._matrices)]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """`rate` is a share of the full learning rates."""
        self._adam.param_groups[0]["lr"] = rate * _OTHER_RATE
        self._adam.step()
        for matrix, momentum in zip(self._matrices, self._momenta, strict=True):
            gradient: Any = matrix.grad
            direction = gradient.lerp(momentum.lerp_(gradient, 0.05), 0.95)
            matrix.mul_(1 - 0.03 * rate * _MATRIX_RATE)
            matrix.sub_(_orthogonal(direction.flatten(1)).view(matrix.shape), alpha=rate * _MATRIX_RATE)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Pushes all singular values towards 1, by Muon's Newton-Schulz iteration (Jordan et al., 2024)."""
    x = (matrix / (matrix.norm() + 1e-12)).bfloat16()
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
