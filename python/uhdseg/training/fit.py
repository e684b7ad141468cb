"""Two processes train together: one rolls clips out with the latest weights, and one learns from them."""

from __future__ import annotations

import multiprocessing
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from uhdseg import threads
from uhdseg.scenes import Materials
from uhdseg.silhouette.network import WEIGHTS, Network
from uhdseg.training.learning import Optimiser, losses
from uhdseg.training.model import Fusion
from uhdseg.training.replay import Replay
from uhdseg.training.rollouts import Rollouts

_BATCH = 16
_AVERAGING = 0.997
_STEPS_BETWEEN_CHECKPOINTS = 200
_USES = 4
"""How often an example is learnt from on average. Whichever process gets ahead of this waits."""


@dataclass(frozen=True, slots=True)
class Progress:
    step: int
    examples: int
    losses: list[float]


def fit(photos: Sequence[Path], folder: Path, steps: int, seed: int = 0) -> Iterator[Progress]:
    """Train, or go on from the checkpoint in `folder`, keeping the latest weights there."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    model, done = Fusion().to(memory_format=torch.channels_last), 0
    if (checkpoint := folder / "checkpoint.pt").exists():
        state, done = torch.load(checkpoint)
        model.load_state_dict(state)
    # The weights of a single step are too noisy to track with; their running average is what is exported.
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGING), use_buffers=True)
    _save(model, average.module, done, folder)
    replay, optimiser, rng = Replay(folder), Optimiser(model), np.random.default_rng([seed, done])
    actor = multiprocessing.get_context("spawn").Process(target=_roll_out, args=(photos, folder, seed), daemon=True)
    actor.start()
    compiled, recent = torch.compile(losses), []
    try:
        for step in range(done + 1, steps + 1):
            while replay.uses > _USES + 1:
                if not actor.is_alive():
                    raise RuntimeError("The rollout process has stopped.")
                time.sleep(0.1)
            batch = [torch.from_numpy(array) for array in replay.sample(rng, _BATCH)]
            parts = compiled(model, *batch)
            model.zero_grad()
            parts.sum().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 2.0, error_if_nonfinite=True, foreach=True)
            optimiser.step(min(1, (step - done) / 60, 0.02 + 1.4 * (1 - step / steps)))
            average.update_parameters(model)
            recent.append(parts.tolist())
            if step % _STEPS_BETWEEN_CHECKPOINTS == 0 or step == steps:
                _save(model, average.module, step, folder)
                yield Progress(step, replay.written, np.mean(recent, axis=0).tolist())
                recent = []
    finally:
        actor.terminate()


def _save(model: Fusion, average: Fusion, step: int, folder: Path) -> None:
    partial = folder / "partial"
    torch.save((model.state_dict(), step), partial)
    partial.replace(folder / "checkpoint.pt")
    partial.write_bytes(average.export())
    partial.replace(folder / WEIGHTS.name)


def _roll_out(photos: Sequence[Path], folder: Path, seed: int) -> None:
    threads.set_budget(1)
    replay, weights = Replay(folder), (folder / WEIGHTS.name).read_bytes()
    rollouts = Rollouts(Materials(photos), np.random.default_rng([seed, replay.written]), Network(weights))
    while True:
        while replay.uses < _USES:
            time.sleep(0.1)
        for example in rollouts.clip():
            replay.add(example)
        if (latest := (folder / WEIGHTS.name).read_bytes()) != weights:
            weights, rollouts.network = latest, Network(latest)
