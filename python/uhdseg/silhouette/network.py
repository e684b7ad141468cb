"""Runs the network that fuses the cues."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime

from uhdseg._native.dense import CHANNELS
from uhdseg.frames import Frame
from uhdseg.label import Prompt
from uhdseg.silhouette.window import SIDE, Image, Window

WEIGHTS = Path(__file__).with_name("fusion.onnx")
FEATURES = 48
"""The length of the appearance vector that the network gives each square of `FEATURE_STRIDE` pixels."""
FEATURE_STRIDE = 4
FEATURE_SIDE = SIDE // FEATURE_STRIDE
SWATCH_GRID = 8
"""A view has two swatches in each square of a grid this wide: the appearance of the object, and of the rest."""
SWATCHES = 2 * SWATCH_GRID**2
RIDGE = 0.002
PROBE_GAIN = 1.5
"""Real objects change more than drawn ones, so their probes answer more faintly than the network learnt to expect."""
_NO_ADVICE = np.zeros((2, FEATURE_SIDE**2), np.float32)


@dataclass(frozen=True, slots=True)
class Fused:
    """The object's logits and probability on the canvas, the J expected of them, and the canvas's appearance."""

    logits: Image
    mask: Image
    quality: float
    features: Image

    @classmethod
    def of(cls, logits: Image, quality: float, features: Image) -> Fused:
        return cls(logits, 0.5 + 0.5 * np.tanh(0.5 * logits), quality, features)

    def with_logits(self, logits: Image) -> Fused:
        return self if logits is self.logits else Fused.of(logits, self.quality, self.features)


def open_session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # One canvas is too little work to share out; objects run side by side instead.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Network:
    def __init__(self, model: bytes, gain: float = 1) -> None:
        self._session, self._gain = open_session(model), gain

    def fuse(self, frame: Frame, window: Window, cues: Image, probes: Image, swatches: Image) -> Fused:
        """The cues are of this window. The labelled and a recent view give probes; they and the latest, swatches."""
        return self.run(cues, probes, swatches, _NO_ADVICE)

    def run(self, cues: Image, probes: Image, swatches: Image, advice: Image) -> Fused:
        """`advice` is added to the probes' answers."""
        inputs = {"cues": cues, "probes": self._gain * probes, "swatches": swatches, "advice": self._gain * advice}
        logits, quality, features = self._session.run(None, {name: one[None] for name, one in inputs.items()})
        # A window that leaves the frame does so with a corner.
        if cues[:: SIDE - 1, :: SIDE - 1, OUTSIDE].any():
            logits[0, cues[..., OUTSIDE] > 0] = -8
        return Fused.of(logits[0], float(quality[0]), features[0])

    def describe(self, frame: Frame, window: Window) -> Image:
        """The appearance of a window, which depends on its colours alone."""
        cues = np.zeros((SIDE, SIDE, CHANNELS), np.float32)
        cues[..., :3] = window.cut(frame)[..., :3] * np.array(COLOUR_GAIN, np.float32)
        probes, swatches = np.zeros((2, FEATURES), np.float32), np.zeros((3, FEATURES, SWATCHES), np.float32)
        return self.fuse(frame, window, cues, probes, swatches).features

    def probe(self, features: Image, mask: Image) -> Image:
        return fit_probe(features, mask, RIDGE)

    def answer(self, frame: Frame, prompt: Prompt) -> tuple[Window, Image] | None:
        """A prompt's window and logits at one go, where a model for that is at hand."""
        return None


# The channels that Python needs to know; rust/core/src/dense/cues.rs defines them all.
COLOUR_GAIN = (1, 2, 2)
MOVED_MASK = 3
MOTION_X = 14
OUTSIDE = 23


@cache
def shipped_network() -> Network:
    return Network(WEIGHTS.read_bytes(), PROBE_GAIN)


def probe_weights(mask: Any) -> tuple[Any, Any]:
    """Weights that give the object and its surroundings an equal say, however small the object is."""
    return mask / (mask.sum(-1)[..., None] + 1), (1 - mask) / ((1 - mask).sum(-1)[..., None] + 1)


def probe_equations(features: Any, on: Any, off: Any) -> tuple[Any, Any]:
    """Normal equations for a linear map from appearance to +1 on the object and -1 off it.

    `features` is `(..., FEATURES, n)` and the weights `(..., 1, n)`, as NumPy arrays or, in training, PyTorch tensors.
    """
    return (features * (on + off)) @ features.mT, features @ (on - off).mT


def swatch_sums(features: Any, sides: Any) -> Any:
    """From `(..., FEATURES, n)` features and the `(..., 2, n)` shares on and off the object to its swatches.

    The shares are squared, so that places on the outline, which show both, count little.
    """
    cell = FEATURE_SIDE // SWATCH_GRID

    def by_square(image: Any) -> Any:
        cut = image.mT.reshape(-1, SWATCH_GRID, cell, SWATCH_GRID, cell, image.shape[-2])
        return cut.swapaxes(2, 3).reshape(len(cut), SWATCH_GRID**2, cell**2, -1)

    sums = by_square(sides * sides).mT @ by_square(features)
    return sums.reshape(*features.shape[:-2], SWATCHES, FEATURES).mT


def take_swatches(features: Image, mask: Image) -> Image:
    on = _coarse(mask)
    return swatch_sums(features[:FEATURES], np.vstack([on, 1 - on]))


def _coarse(mask: Image) -> Image:
    reduced = cv2.resize(mask, (FEATURE_SIDE, FEATURE_SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(reduced, np.float32).reshape(1, -1)


def fit_probe(features: Image, mask: Image, ridge: float) -> Image:
    # Row by row, the products are too small to wake BLAS's threads, which would then spin beside the decoder.
    parts = (features, *probe_weights(_coarse(mask)))
    rows = (part.reshape(len(part), FEATURE_SIDE, -1).swapaxes(0, 1) for part in parts)
    gram, moments = (sums.sum(axis=0) for sums in probe_equations(*rows))
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), moments)[:, 0].astype(np.float32)
