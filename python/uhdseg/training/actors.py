"""Processes that roll clips out with the latest weights, and hand the examples over as files."""

from __future__ import annotations

import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uhdseg import threads
from uhdseg.scenes import Materials
from uhdseg.silhouette.network import Network
from uhdseg.training.records import packed
from uhdseg.training.rollouts import Rollouts

_MOST_WAITING = 20
"""Clips of one actor, about 35 MB each. They pile up while the learner compiles."""


@contextmanager
def actors(photos: Sequence[Path], weights: Path, seed: Sequence[int]) -> Iterator[Callable[..., Iterator[Any]]]:
    """Keeps all cores but one busy. What it gives yields the records of each clip that was finished since."""
    start = multiprocessing.get_context("spawn").Process
    with TemporaryDirectory() as inbox:
        jobs = [(photos, weights, Path(inbox), seed, number) for number in range(max(1, threads.budget() - 1))]
        processes = [start(target=_roll_out, args=job, daemon=True) for job in jobs]

        def finished(wait: bool = False) -> Iterator[NDArray[Any]]:
            while all(process.is_alive() for process in processes):
                for path in (paths := list(Path(inbox).glob("*.npy"))):
                    yield np.load(path)
                    path.unlink()
                if paths or not wait:
                    return
                time.sleep(0.1)
            raise RuntimeError("A rollout process has stopped.")

        for process in processes:
            process.start()
        try:
            yield finished
        finally:
            for process in processes:
                process.terminate()
                process.join()


def _roll_out(photos: Sequence[Path], weights: Path, inbox: Path, seed: Sequence[int], number: int) -> None:
    threads.set_budget(1)
    used, partial = weights.read_bytes(), inbox / str(number)
    rollouts = Rollouts(Materials(photos), np.random.default_rng([*seed, number]), Network(used))
    while True:
        while len(list(inbox.glob(f"{number}-*"))) > _MOST_WAITING:
            time.sleep(0.1)
        if len(records := packed(rollouts.clip())):
            with partial.open("wb") as file:
                np.save(file, records)
            partial.replace(inbox / f"{number}-{time.monotonic_ns()}.npy")
        if (latest := weights.read_bytes()) != used:
            used, rollouts.network = latest, Network(latest)
