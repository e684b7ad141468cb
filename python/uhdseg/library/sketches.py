"""A picture's coarse structure as 64 numbers, blind to brightness, contrast and colour."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

SIDE = 32
"""The side of the grey thumbnails that sketches are made from."""
_TERMS = 8
SIZE = _TERMS * _TERMS

Floats = NDArray[np.float32]
Span = tuple[float, float]
"""Where a crop starts and ends along one axis, as shares of the picture."""

WHOLE: tuple[Span, ...] = ((0, 1),)
CROPS: tuple[Span, ...] = (*WHOLE, (0, 0.88), (0.06, 0.94), (0.12, 1), (0, 0.76), (0.08, 0.84), (0.16, 0.92), (0.24, 1))

_ORDERS = np.arange(_TERMS)
MIRROR = np.tile((-1.0) ** _ORDERS, _TERMS).astype(np.float32)
"""Multiplies a sketch into that of the mirrored picture."""
# Raising the finer terms evens out their variance. Level bands (sky above ground) say little about a picture.
_WEIGHTS = (np.hypot(*np.meshgrid(_ORDERS, _ORDERS)) ** 0.9 * np.where(_ORDERS, 1, 0.5)).astype(np.float32).ravel()


def sketch(thumbnails: NDArray[np.uint8], spans: tuple[Span, ...] = WHOLE) -> Floats:
    """Unit vectors of shape `(pictures, crops, SIZE)`. Crop `i * len(spans) + j` is span i down and span j across."""
    starts, ends = np.array(spans).T[:, :, None, None] * SIDE
    edges = np.clip((np.arange(SIDE + 1) - starts) / (ends - starts), 0, 1)
    # Each cosine integrated over each pixel, so that a crop may start between pixels.
    basis = np.diff(edges * np.sinc(_ORDERS[:, None] * edges)).reshape(-1, SIDE).astype(np.float32)
    terms = (basis @ thumbnails.astype(np.float32) @ basis.T).reshape(-1, len(spans), _TERMS, len(spans), _TERMS)
    return unit(terms.swapaxes(2, 3).reshape(-1, len(spans) ** 2, SIZE) * _WEIGHTS)


def unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + np.float32(1e-6))[..., None]


def spread(count: int, most: int) -> NDArray[np.intp]:
    """Up to `most` indices below `count`, evenly apart."""
    most = min(count, most)
    return ((np.arange(most) + 0.5) * count / max(most, 1)).astype(np.intp)
