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

    def fuse(self, frame: Frame, window: Window, cues: Image, probes: Image) -> Fused:
        """The cues are of this window of the frame; `probes` are those of the labelled view and of a recent one."""
        return self.run(cues, probes, _NO_ADVICE)

    def run(self, cues: Image, probes: Image, advice: Image) -> Fused:
        """`advice` is added to the probes' answers."""
        inputs = {"cues": cues[None], "probes": self._gain * probes[None], "advice": self._gain * advice[None]}
        logits, quality, features = self._session.run(None, inputs)
        return Fused.of(np.where(cues[..., OUTSIDE] > 0, np.float32(-8), logits[0]), float(quality[0]), features[0])

    def describe(self, frame: Frame, window: Window) -> Image:
        """The appearance of a window, which depends on its colours alone."""
        cues = np.zeros((SIDE, SIDE, CHANNELS), np.float32)
        cues[..., :3] = window.cut(frame)[..., :3] * np.array(COLOUR_GAIN, np.float32)
        return self.fuse(frame, window, cues, np.zeros((2, FEATURES), np.float32)).features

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


def fit_probe(features: Image, mask: Image, ridge: float) -> Image:
    coarse = cv2.resize(mask, None, fx=1 / FEATURE_STRIDE, fy=1 / FEATURE_STRIDE, interpolation=cv2.INTER_AREA)
    # Row by row, the products are too small to wake BLAS's threads, which would then spin beside the decoder.
    parts = (features, *probe_weights(coarse.reshape(1, -1)))
    rows = (part.reshape(len(part), FEATURE_SIDE, -1).swapaxes(0, 1) for part in parts)
    gram, moments = (sums.sum(axis=0) for sums in probe_equations(*rows))
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), moments)[:, 0].astype(np.float32)
