"""Decides which frame of the video each sheet of a label file belongs to."""

from __future__ import annotations

import re
from collections.abc import Sequence

from uhdseg.errors import InputError
from uhdseg.labels.canvas import same_aspect
from uhdseg.labels.renumbering import FRAME_NAME, Placed, renumbered, stem_of
from uhdseg.labels.sheets import Sheet

_LAST_NUMBER = re.compile(r"(?:.*\D)?(\d{1,8})\D*")


def place(
    sheets: list[Sheet],
    shape: tuple[int, int],
    frame: int | None,
    image_names: Sequence[str],
    length: int | None,
    assume_first: bool,
) -> Placed:
    """Pair sheets with frame numbers. If a `frame` is given, only the sheet for it is kept."""
    if not sheets:
        return []
    by_stem = {stem_of(name): number for number, name in enumerate(image_names)}
    if any(stem_of(sheet.image) in by_stem for sheet in sheets):
        sheets = [sheet for sheet in sheets if sheet.frame is not None or stem_of(sheet.image) in by_stem]
    # A data set may describe other pictures as well, and those of another size are not from this video.
    sheets = (
        [sheet for sheet in sheets if sheet.shape in (None, shape)]
        or [sheet for sheet in sheets if sheet.shape and same_aspect(sheet.shape, shape)]
        or sheets[:1]
    )

    def in_this_video(numbers: list[int]) -> Placed:
        placed = list(zip(numbers, sheets, strict=True))
        by_name = any(s.frame is None and by_stem.keys() & {stem_of(s.image), stem_of(s.alias)} for s in sheets)
        return sorted(placed if by_name else renumbered(placed, image_names, length), key=lambda pair: pair[0])

    if len(sheets) == 1:
        # A lone image has position 0 whichever frame it shows.
        guesses = _stated_frame(sheets[0], by_stem, FRAME_NAME), sheets[0].position or None
        if frame is None and (stated := [number for number in guesses if number is not None]):
            return in_this_video(stated[:1])
        if frame is None and not assume_first:
            raise InputError("Which frame is it for? Say so as FILE@N, counting from the video's start.")
        return [(frame or 0, sheets[0])]

    placed = in_this_video(_frame_numbers(sheets, by_stem))
    numbers = [number for number, _ in placed]
    if frame is not None and frame not in numbers:
        raise InputError(
            f"It labels {len(numbers)} frames from {min(numbers)} to {max(numbers)}, but not frame {frame}. "
            "Leave out the frame number to use them all."
        )
    return [pair for pair in placed if frame in (None, pair[0])]


def _stated_frame(sheet: Sheet, by_stem: dict[str, int], pattern: re.Pattern[str]) -> int | None:
    if sheet.frame is not None:
        return sheet.frame
    for stem in map(stem_of, (sheet.image, sheet.alias)):
        if stem in by_stem:
            return by_stem[stem]
        if match := pattern.fullmatch(stem):
            # FFmpeg numbers the frames that it extracts from 1.
            return sheet.position if sheet.position == int(match[1]) - 1 else int(match[1])
    return None


def _frame_numbers(sheets: list[Sheet], by_stem: dict[str, int]) -> list[int]:
    for guesses in (
        [_stated_frame(sheet, by_stem, FRAME_NAME) for sheet in sheets],
        [_stated_frame(sheet, by_stem, _LAST_NUMBER) for sheet in sheets],
        [sheet.position for sheet in sheets],
    ):
        numbers = [number for number in guesses if number is not None]
        if len({*numbers}) == len(sheets):
            return numbers
    raise InputError(
        f"It labels {len(sheets)} images, such as {sheets[0].image!r}, whose names do not give each a frame of its "
        "own. Name the images by frame number, or keep only one and give its frame as FILE@N."
    )
