"""The network of `--quality best`: DINOv2's features advise the fusion, and SAM 2.1 answers prompts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uhdseg.errors import InputError
from uhdseg.frames import Frame
from uhdseg.label import Point, Prompt
from uhdseg.pretrained import fastest_type, load_model
from uhdseg.silhouette.network import FEATURE_SIDE, FEATURES, PROBE_GAIN, WEIGHTS, Fused, Network, fit_probe
from uhdseg.silhouette.window import SIDE, Image, Window

DESCRIBER = "facebook/dinov2-small"
PROMPTER = "facebook/sam2.1-hiera-tiny"

_DESCRIBED_SIDE = 252
_RIDGE = 0.002
_ADVICE_SHARE = 0.5
_ADVICE_LOGITS = 1.0
_PROMPTED_SIDE = 1024
_ROOM_AROUND_BOX = 1.6
_MOST_POINTS = 8
# From a canvas's Y, U and V to RGB as both models were trained on it: ImageNet's mean taken off, over its spread.
_TO_RGB = np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]]) * 64
_MEAN, _SPREAD = np.array([123.7, 116.3, 103.5]), np.array([58.4, 57.1, 57.4])
_TO_INPUT = np.column_stack([_TO_RGB, np.zeros(3), 130.4 - _MEAN]) / _SPREAD[:, None]


class AdvisedNetwork(Network):
    """Its features and probes are those of `Network`, followed by the describer's."""

    def __init__(self, model: bytes, folder: str | None) -> None:
        super().__init__(model, PROBE_GAIN)
        self._folder = folder
        self._describer = self._load("Dinov2Model", DESCRIBER)

    def fuse(self, frame: Frame, window: Window, cues: Image, probes: Image, swatches: Image) -> Fused:
        tokens = self._describer(_as_input(frame, window, _DESCRIBED_SIDE)).last_hidden_state[0, 1:].float().numpy()
        tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
        stretch = _interpolation(round(len(tokens) ** 0.5))
        features = (stretch @ tokens.T.reshape(-1, *[stretch.shape[1]] * 2) @ stretch.T).reshape(-1, FEATURE_SIDE**2)
        answers = (
            probes[:, FEATURES:] @ features
            if probes.shape[1] > FEATURES
            else np.zeros((2, FEATURE_SIDE**2), np.float32)
        )
        fused = self.run(cues, (1 - _ADVICE_SHARE) * probes[:, :FEATURES], swatches, _ADVICE_SHARE * answers)
        leaning = cv2.resize(answers.mean(axis=0).reshape(FEATURE_SIDE, -1), (SIDE, SIDE))
        return Fused.of(fused.logits + _ADVICE_LOGITS * leaning, fused.quality, np.vstack([fused.features, features]))

    def probe(self, features: Image, mask: Image) -> Image:
        return np.append(super().probe(features[:FEATURES], mask), fit_probe(features[FEATURES:], mask, _RIDGE))

    def answer(self, frame: Frame, prompt: Prompt) -> tuple[Window, Image] | None:
        torch, view = import_module("torch"), Window(frame.width / 2, frame.height / 2, frame.width, frame.height)
        if prompt.box:
            # A small object gets more of the model's pixels in a crop.
            left, top, right, bottom = Window.around_box(prompt.box).scaled(_ROOM_AROUND_BOX).box(frame.shape)
            view = Window((left + right + 1) / 2, (top + bottom + 1) / 2, right - left + 1, bottom - top + 1)

        def located(points: Any) -> Any:
            return torch.tensor((view.locate(np.reshape(points, (-1, 2))) + 0.5) * _PROMPTED_SIDE / SIDE).float()

        on, off = _thinned(prompt.points), _thinned(prompt.background_points)
        given = {"input_boxes": located(prompt.box).view(1, 1, 4)} if prompt.box else {}
        if on or off:
            given["input_points"] = located([*on, *off])[None, None]
            given["input_labels"] = torch.tensor([[[1] * len(on) + [0] * len(off)]])
        with torch.autocast("cpu", torch.bfloat16, enabled=fastest_type() == torch.bfloat16):
            found = self._prompter(
                _as_input(frame, view, _PROMPTED_SIDE), **given, multimask_output=len(on) == 1 and not prompt.box
            )
        logits = found.pred_masks[0, 0, found.iou_scores.argmax()].float().numpy().clip(-8, 8)
        window = Window.around_box(prompt.box) if prompt.box else view.refit((logits > 0).astype(np.float32))
        return window and (window, window.take(logits + 8, view) - 8)

    @cached_property
    def _prompter(self) -> Any:
        return self._load("Sam2Model", PROMPTER).float()

    def _load(self, kind: str, name: str) -> Any:
        source = name if self._folder is None else str(Path(self._folder, name.partition("/")[2]))
        if self._folder is not None and not Path(source).is_dir():
            raise InputError(f"There is no folder {source}. Fill it with: hf download {name} --local-dir {source}")
        model = load_model(kind, source, purpose="--quality best", extra="best")
        return model if name == PROMPTER else model.to(fastest_type())


def _as_input(frame: Frame, window: Window, side: int) -> Any:
    pixels = cv2.transform(window.cut(frame, side), _TO_INPUT)
    return import_module("torch").from_numpy(pixels).permute(2, 0, 1)[None]


def _interpolation(side: int) -> Image:
    return np.asarray(cv2.resize(np.eye(side, dtype=np.float32), (side, FEATURE_SIDE)), np.float32)


def _thinned(points: Sequence[Point]) -> list[Point]:
    """A stroke as a few clicks along it."""
    return [points[index] for index in np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS)).astype(int)]


@lru_cache(maxsize=1)
def advised_network(folder: str | None) -> AdvisedNetwork:
    return AdvisedNetwork(WEIGHTS.read_bytes(), folder)
