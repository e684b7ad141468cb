"""The training command."""

from pathlib import Path
from typing import Annotated

import typer

from uhdseg.scenes import Materials
from uhdseg.silhouette import edges, network
from uhdseg.training.edges import fit_edges
from uhdseg.training.fit import fit


def train(
    photos: Annotated[Path, typer.Argument(help="A folder of JPEG photographs that texture the drawn scenes.")],
    folder: Annotated[Path, typer.Argument(help="Gets a checkpoint and the two .onnx files.")],
    minutes: Annotated[float, typer.Option(min=1, help="How long the fusion network learns.")] = 180,
    edge_steps: Annotated[int, typer.Option(min=256)] = 24_000,
    seed: int = 0,
) -> None:
    """Train the fusion network and then the edge network on drawn scenes. The same command resumes a run."""
    files = sorted(photos.rglob("*.jpg"))
    if not files:
        raise typer.BadParameter(f"{photos} holds no .jpg file.")
    for progress in fit(files, folder, 60 * minutes, seed):
        losses = " ".join(f"{loss:.4f}" for loss in progress.losses)
        typer.echo(f"{progress.seconds:.0f} s, {progress.steps} steps, {progress.examples} examples: {losses}")
    fusion = network.Network((folder / network.WEIGHTS.name).read_bytes())
    (folder / edges.WEIGHTS.name).write_bytes(fit_edges(Materials(files), fusion, edge_steps // 64, edge_steps, seed))


if __name__ == "__main__":
    typer.run(train)
