"""Trains the fusion network: actors roll clips out with the latest weights, and this process learns from them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from uhdseg.silhouette.network import WEIGHTS
from uhdseg.training.actors import actors
from uhdseg.training.learning import Learner, losses, schedule
from uhdseg.training.model import Fusion
from uhdseg.training.records import RECORD
from uhdseg.training.replay import Replay, unpacked, vary

_BATCH = 16
_REPLAY_BYTES = 6_000_000_000
_SECONDS_BETWEEN_CHECKPOINTS = 40


@dataclass(frozen=True, slots=True)
class Progress:
    seconds: float
    steps: int
    examples: int
    losses: list[float]


def fit(photos: Sequence[Path], folder: Path, seconds: float, seed: int = 0) -> Iterator[Progress]:
    """Learn for this long in all, going on from the checkpoint in `folder` and keeping the latest weights there."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    model, done = Fusion().to(memory_format=torch.channels_last), 0.0
    if (checkpoint := folder / "checkpoint.pt").exists():
        state, done = torch.load(checkpoint)
        model.load_state_dict(state)
    if done >= seconds:
        return
    _save(model, done, folder)
    replay = Replay(_REPLAY_BYTES // RECORD.itemsize)
    learner = Learner(model, partial(_varied_losses, torch.compile(losses)))
    with actors(photos, folder / WEIGHTS.name, [seed, int(done)]) as finished:

        def step(rate: float) -> Tensor:
            for records in finished(wait=not replay.written):
                replay.add(records)
            return learner.step(replay.sample(_BATCH), rate)

        step(0)  # Compiling is not on the clock.
        started = time.monotonic() - done
        while done < seconds:
            recent: list[Tensor] = []
            pause = min(seconds, done + _SECONDS_BETWEEN_CHECKPOINTS)
            while not recent or (done := time.monotonic() - started) < pause:
                recent.append(step(schedule(learner.steps, done / seconds)))
            _save(learner.average, done, folder)
            yield Progress(done, learner.steps, replay.written, torch.stack(recent).mean(0).tolist())


def _varied_losses(compiled: Callable[..., Tensor], model: Fusion, records: Tensor) -> Tensor:
    fields = unpacked(records)
    vary(*fields[:3])
    return compiled(model, *fields)


def _save(model: Fusion, done: float, folder: Path) -> None:
    draft = folder / "draft"
    torch.save((model.state_dict(), done), draft)
    draft.replace(folder / "checkpoint.pt")
    draft.write_bytes(model.export())
    draft.replace(folder / WEIGHTS.name)
