"""Carries a file's frame numbers over to a video that may hold only some of the frames that they count.

A folder's frames count from 0 whatever its images are called, so in frames exported from frame 5 on, 00007.jpg is
frame 2. In a folder that FFmpeg numbered from 1, it is frame 6 of the same video as before.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from uhdseg.errors import InputError
from uhdseg.labels.sheets import Run, Sheet

# On its own, a name gives a frame only if it can hardly mean anything else: mask_2.png does not.
FRAME_NAME = re.compile(r"(?:.*frame[ _-]?|(?=\d{3}))(\d{1,8})(?:[ _.-](?:mask|label))?")

Placed = list[tuple[int, Sheet]]


def stem_of(name: str) -> str:
    return PureWindowsPath(name).stem.casefold()


def renumbered(placed: Placed, image_names: Sequence[str], length: int | None) -> Placed:
    """The sheets with this video's frame numbers. Those for frames that it lacks are left out."""
    matches = [FRAME_NAME.fullmatch(stem_of(name)) for name in image_names]
    numbers = [int(match[1]) for match in matches if match]
    if len({*numbers}) < len(image_names):
        numbers = []
    stated = [number for number, _ in placed]
    run, length = placed[0][1].run, len(image_names) or length
    if run and length:
        frames = _of_a_run(run, image_names, numbers, length)
    else:
        frames = _of_no_run(stated, image_names, numbers)
    if frames is None:
        return placed
    if kept := [(frames[number], sheet) for number, sheet in placed if number in frames]:
        return kept
    raise InputError(f"It is for frame {stated[0]} of a video, which is not among these images. Label one that is.")


def _of_a_run(run: Run, image_names: Sequence[str], numbers: list[int], length: int) -> dict[int, int] | None:
    """Where each of the run's frames is in this video, or None if it is where it was."""
    if length == run.length:
        return None
    first, last = run.frames[0], run.frames[-1]
    # An export begins at the run's first frame. From frame 1 on it looks like FFmpeg's, and has to end right too.
    if numbers and numbers[0] == first and max(numbers) <= last and (not _counts_from(1, numbers) or length == last):
        return _positions(numbers)
    if run.image_names:
        by_stem = {stem_of(name): at for at, name in enumerate(image_names)}
        found = {k: by_stem[stem] for k, name in run.image_names.items() if (stem := stem_of(name)) in by_stem}
        if found and (not numbers or found.get(first) in (0, first)):
            return found
    # One short and numbered from 1 is also what an export without its frame 0 looks like.
    from_ffmpeg = _counts_from(1, numbers) and length != run.length - 1
    if not run.of_images and length > last and (not numbers or _counts_from(0, numbers) or from_ffmpeg):
        return None
    here = f"{length} images, {image_names[0]} to {image_names[-1]}" if image_names else f"{length} frames"
    raise InputError(
        f"It is for frames {first} to {last} of a video of {run.length} frames, but this one has {here}, and "
        "nothing tells which of them is which. Use the video that it was made from, or the frames of that result "
        "from `uhdseg export -f frames`, or give one mask with its frame here as FILE@N, counting from 0."
    )


def _of_no_run(stated: list[int], image_names: Sequence[str], numbers: list[int]) -> dict[int, int] | None:
    """The file does not say what it counts, so only numbers that fit in a single way are taken."""
    frames = _positions(numbers)
    if _counts_from(0, numbers) or _counts_from(1, numbers) or not {*stated} <= frames.keys():
        return None
    moved = [number for number in stated if frames[number] != number]
    if moved and max(stated) < len(numbers):
        raise InputError(
            f"Its frame {moved[0]} could be the image {image_names[frames[moved[0]]]} or, counting the images from 0, "
            f"{image_names[moved[0]]}. For the first, use the video that the images came from; for the second, "
            "rename them to count from 0. A file for one frame can also be given as FILE@N, counting from 0."
        )
    return frames


def _positions(numbers: list[int]) -> dict[int, int]:
    return {number: at for at, number in enumerate(numbers)}


def _counts_from(first: int, numbers: list[int]) -> bool:
    return numbers == list(range(first, first + len(numbers)))
