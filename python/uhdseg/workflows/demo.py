"""Draws a clip, segments it from its first mask, and scores the result against the drawing."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uhdseg import threads
from uhdseg.errors import InputError
from uhdseg.masks import Masks
from uhdseg.results import Result
from uhdseg.scenes.park import park
from uhdseg.video import VideoWriter

CLIP, LABEL, RESULT, PREVIEW = "clip.mp4", "label.png", "result", "preview.mp4"
_MARKER = ".uhdseg-demo"


def draw_demo(folder: Path, frames: int, height: int, progress: Callable[[int, int], None]) -> list[Masks]:
    """Write the clip and its first mask into a new folder or an earlier demo's, and return every true mask."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()) and not (folder / _MARKER).exists():
            raise InputError(f"{folder} holds other files. Name a new folder for the demo.")
        (folder / _MARKER).touch()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from None
    scene, shape, truth = park(frames), (height // 2 * 2, height * 8 // 9 * 2), []

    def draw(number: int) -> tuple[NDArray[np.uint8], Masks]:
        rgb, ids = scene.draw(number, shape)
        return rgb, Masks.from_array(ids).only(1)

    cores = min(threads.budget(), 8)
    with VideoWriter(folder / CLIP, options={"preset": "superfast"}) as clip, ThreadPoolExecutor(cores) as pool:
        # In batches, so that drawn frames do not pile up before the encoder.
        for start in range(0, frames, cores):
            for rgb, masks in pool.map(draw, range(frames)[start : start + cores]):
                clip.write(rgb)
                truth.append(masks)
                progress(len(truth), frames)
    truth[0].write_png(folder / LABEL)
    return truth


def mean_j(result: Result, truth: list[Masks]) -> float:
    """Over the frames after the labelled one."""
    overlaps = (result.masks(number).overlap(truth[number]).get(1) for number in range(1, len(truth)))
    return float(np.mean([overlap.jaccard if overlap else 1 for overlap in overlaps]))
