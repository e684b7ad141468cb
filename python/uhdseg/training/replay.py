"""The latest examples, and the random changes that stretch them."""

from __future__ import annotations

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from uhdseg.silhouette.network import COLOUR_GAIN, MOTION_X
from uhdseg.training.records import LEVELS, RECORD

_CHANGE_SINCE_VIEW = (0.7, 0.28, 0.07)
"""How much light and colour may have changed since the labelled, the recent and the latest view."""


class Replay:
    def __init__(self, capacity: int) -> None:
        self._records = torch.empty(capacity, RECORD.itemsize, dtype=torch.int8)
        self.written = 0

    def add(self, records: NDArray[Any]) -> None:
        rows = (self.written + torch.arange(len(records))) % len(self._records)
        self._records[rows] = torch.from_numpy(records.view("i1")).view(len(rows), -1)
        self.written += len(rows)

    def sample(self, count: int) -> Tensor:
        return self._records[torch.randint(min(self.written, len(self._records)), [count])]


def unpacked(records: Tensor) -> list[Tensor]:
    """Views of the cues, views, truths and areas beyond the window in rows of bytes."""
    fields: Any = RECORD.fields
    return [records[:, start : start + kind.itemsize].unflatten(1, kind.shape) for kind, start in fields.values()]


def vary(cues: Tensor, views: Tensor, truth: Tensor) -> None:
    """Mirrors half of a batch and recolours all of it. The other cues are relative, so they still hold."""
    half = len(cues) // 2
    # Moving whole words is many times faster than moving their bytes.
    for pixels in (cues[:half].view(torch.int64), views[:half].view(torch.int32), truth[:half, ..., None]):
        pixels.copy_(pixels.flip(-2))
    cues[:half, ..., MOTION_X].neg_()

    shared = torch.randn(len(cues), 6)
    shared[..., 0] /= 2
    _recolour(cues, shared, COLOUR_GAIN[1])
    for view, change in enumerate(_CHANGE_SINCE_VIEW):
        drift = change * torch.randn_like(shared)
        drift[..., 0] /= 9
        _recolour(views[:, view], shared + drift, 1)


def _recolour(images: Tensor, noise: Tensor, chroma_gain: float) -> None:
    hue, contrast, brightness, vividness, blue, red = noise.T[..., None, None]
    y, u, v = (images[..., channel].float() for channel in range(3))
    cosine, sine = ((0.2 * vividness).exp() * part for part in (hue.cos(), hue.sin()))
    colours = (
        y * (0.12 * contrast).exp() + 0.12 * LEVELS * brightness,
        cosine * u - sine * v + 0.025 * LEVELS * chroma_gain * blue,
        sine * u + cosine * v + 0.025 * LEVELS * chroma_gain * red,
    )
    for channel, values in enumerate(colours):
        images[..., channel] = values.round().clamp(-127, 127)
