"""The training command."""

import time
from pathlib import Path
from typing import Annotated

import typer

from uhdseg.training.fit import fit


def train(
    photos: Annotated[Path, typer.Argument(help="A folder of JPEG photographs that texture the drawn scenes.")],
    folder: Annotated[Path, typer.Argument(help="Gets checkpoints, 6 GB of examples, and fusion.onnx.")],
    steps: int = 40_000,
    seed: int = 0,
) -> None:
    """Train the fusion network on drawn scenes. The same command resumes a run."""
    started = time.monotonic()
    for progress in fit(sorted(photos.rglob("*.jpg")), folder, steps, seed):
        losses = " ".join(f"{loss:.4f}" for loss in progress.losses)
        typer.echo(f"{time.monotonic() - started:.0f} s, step {progress.step}, {progress.examples} examples: {losses}")


if __name__ == "__main__":
    typer.run(train)
