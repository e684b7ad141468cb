"""The latest examples, in a file that the rollout process writes and the learning process reads."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg._native.dense import CHANNELS, SIDE
from uhdseg.silhouette.network import MOTION_X
from uhdseg.training.rollouts import Example

LEVELS = 40
"""Steps per unit, with which every cue fits a signed byte."""

_CAPACITY = 9000
_RECORD = np.dtype(
    [
        ("cues", np.int8, (SIDE, SIDE, CHANNELS)),
        ("views", np.int8, (2, SIDE, SIDE, 4)),
        ("truth", np.int8, (SIDE, SIDE)),
        ("beyond", np.float32),
    ]
)


class Replay:
    def __init__(self, folder: Path) -> None:
        self._records = _mapped(folder / "replay.bin", _RECORD, _CAPACITY)
        self._counts = _mapped(folder / "replay.counts", np.dtype(np.int64), 2)

    @property
    def written(self) -> int:
        return int(self._counts[0])

    @property
    def uses(self) -> float:
        """How often an example has been sampled on average, counting a head start for the first ones."""
        return (int(self._counts[1]) + 2000) / (self.written + 1)

    def add(self, example: Example) -> None:
        record, views = self._records[self.written % _CAPACITY], [view.canvas for view in example.sighting.views]
        for name, values in (("cues", example.sighting.cues), ("views", np.stack(views)), ("truth", example.truth)):
            rows = values.reshape(SIDE, -1)
            record[name] = cv2.addWeighted(rows, LEVELS, rows, 0, 0, dtype=cv2.CV_8S).reshape(values.shape)
        record["beyond"] = example.beyond
        self._counts[0] += 1

    def sample(self, rng: np.random.Generator, count: int) -> list[NDArray[Any]]:
        """Random cues, views, truths and areas beyond the window; half of the time mirrored."""
        rows = rng.integers(min(self.written, _CAPACITY), size=count)
        cues, views, truth, beyond = (np.asarray(self._records[name][rows]) for name in _RECORD.names or ())
        self._counts[1] += count
        if rng.random() < 0.5:
            cues, views, truth = _mirrored(cues), _mirrored(views), truth[..., ::-1].copy()
            cues[..., MOTION_X] *= -1
        return [cues, views, truth, beyond]


def _mirrored(images: NDArray[np.int8]) -> NDArray[np.int8]:
    """Moves whole pixels, which is many times faster than moving their channels."""
    return images.view(f"V{images.shape[-1]}")[..., ::-1, :].copy().view(np.int8)


def _mapped(path: Path, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    return np.memmap(path, dtype, "r+" if path.exists() else "w+", shape=(count,))
