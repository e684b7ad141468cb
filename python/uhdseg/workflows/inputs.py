"""Turns what users type or pass (files, arrays, boxes, points, frames and times) into checked labels and ranges."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from uhdseg.errors import InputError
from uhdseg.geometry import Box
from uhdseg.label import Label, Point, Prompt
from uhdseg.labels import label_from_array, read_labels, split_frame
from uhdseg.masks import MAX_OBJECTS
from uhdseg.video import Video
from uhdseg.video.images import ImageFolder
from uhdseg.workflows.moments import NO_MOMENT, Moment, seconds_of

LabelSource = Label | str | PathLike[str]

# Detectors and hands overshoot the frame's edge a little.
_OVERSHOOT = 0.02


def frame_at(video: Video, moment: Moment) -> int:
    """The frame with this number, or the first one shown at or after this time. It may lie past the end."""
    if _is_number(moment):
        return int(moment)
    if (seconds := seconds_of(moment)) is None:
        raise InputError(f"{moment!r} {NO_MOMENT}.")
    return int(np.searchsorted(video.times, seconds - 1e-6))


def _is_number(moment: object) -> bool:
    return isinstance(moment, Integral) or (isinstance(moment, str) and bool(re.fullmatch(r"\s*-?\d{1,18}\s*", moment)))


def frame_range(video: Video, start: Moment | None, end: Moment | None) -> range:
    """An `end` that is a frame is included; a time is where the range stops."""
    first = 0 if start is None else frame_at(video, start)
    stop = len(video) if end is None else min(frame_at(video, end) + _is_number(end), len(video))
    if not 0 <= first < stop:
        raise InputError(
            f"No frame lies between --start {start or 0} and --end {'the end' if end is None else end}. "
            f"{video.path} has frames 0 to {len(video) - 1} and lasts {video.duration:.2f} s."
        )
    return range(first, stop)


@dataclass(frozen=True)
class Given:
    """The ways of labelling that `segment` and `correct` share."""

    labels: Iterable[LabelSource] | LabelSource = ()
    mask: ArrayLike | PathLike[str] | None = None
    box: ArrayLike | None = None
    point: ArrayLike | None = None
    background_point: ArrayLike | None = None
    frame: Moment | None = None

    @cached_property
    def sources(self) -> list[LabelSource]:
        """The labels, and the mask if it is a file."""
        sources = [self.labels] if isinstance(self.labels, Label | str | PathLike) else list(self.labels)
        return [*sources, self.mask] if isinstance(self.mask, str | PathLike) else sources

    def paths(self) -> list[Path]:
        return [split_frame(fspath(source))[0] for source in self.sources if not isinstance(source, Label)]

    def files(
        self, video: Video, names: Mapping[int, str], default_frame: int | None, report: Callable[[str], None] | None
    ) -> list[Label]:
        """Read the labels and the mask. Frame 0 is assumed for a file only if it is the `default_frame`."""
        frame = None if self.frame is None else frame_at(video, self.frame)
        images = [file.name for file in video.files] if isinstance(video, ImageFolder) else []
        names, labels = dict(names), []
        for source in self.sources:
            if isinstance(source, Label):
                read = [source]
            elif not isinstance(source, str | PathLike):
                raise InputError(f"A label is a file or a Label, not {type(source).__name__}. Pass an array as mask=.")
            else:
                path, moment = split_frame(fspath(source))
                stated = frame if moment is None else frame_at(video, moment)
                read = read_labels(
                    path,
                    shape=video.shape,
                    frame=stated,
                    assume_first=default_frame == 0,
                    frame_count=len(video),
                    image_names=images,
                    names=names,
                    report=report,
                )
            for label in read:
                names |= {key: names.get(key) or label.names.get(key, "") for key in (*label.present, *label.absent)}
            labels += read
        if self.mask is not None and not isinstance(self.mask, str | PathLike):
            frame = self._frame(video, default_frame)
            labels.append(label_from_array(self.mask, shape=video.shape, frame=frame, names=names))
        return labels

    def prompts(self) -> list[Prompt]:
        """One prompt for each box, with the points that are nearest to it; without a box, one for all the points."""
        boxes = [Box(*map(round, box)) for box in _numbers(self.box, 4, "A box is four numbers: X0,Y0,X1,Y1")]
        points, background = (
            tuple((x, y) for x, y in _numbers(given, 2, "A point is two numbers: X,Y"))
            for given in (self.point, self.background_point)
        )
        if not boxes:
            if background and not points:
                raise InputError("Background points alone mark no object. Add a --point on it or a --box around it.")
            return [Prompt(None, points, background)] if points else []
        owners = [min(boxes, key=lambda box: (_distance(box, point), box.width * box.height)) for point in points]
        return [
            Prompt(box, tuple(point for point, owner in zip(points, owners, strict=True) if owner is box), background)
            for box in boxes
        ]

    def prompt_label(self, video: Video, objects: Sequence[int], default_frame: int | None) -> Label:
        return Label(self._frame(video, default_frame), prompts=dict(zip(objects, self.prompts(), strict=False)))

    def _frame(self, video: Video, default: int | None) -> int:
        if (moment := default if self.frame is None else self.frame) is None:
            raise InputError("Which frame is this label for? Say so with --frame N.")
        return frame_at(video, moment)


def _numbers(given: ArrayLike | None, count: int, rule: str) -> list[list[float]]:
    """One tuple of numbers or several, each of which may be text with commas."""
    if given is None:
        return []
    unit = "pixels"
    try:
        items = [given] if isinstance(given, str) else list(given)  # type: ignore[arg-type]
        rows = [re.split(r"[,;\s]+", item.strip(" ()[]")) if isinstance(item, str) else item for item in items]
        table = np.array(rows, np.float64)
        if not rows or (table.ndim <= 2 and table.shape[-1] == count and np.isfinite(table).all()):
            table = table.reshape(-1, count)
            # Many tools give fractions of the frame, which would all pass for its top left pixel.
            if not ((table <= 1).all(axis=1) & (table % 1).any(axis=1)).any():
                return table.tolist()
            unit = "pixels, not in fractions of the frame"
    except (TypeError, ValueError):
        pass
    typed = " ".join(given) if isinstance(given, list) and isinstance(given[0], str) else given
    raise InputError(f"{rule}, in {unit}. Got {typed!r}.")


def _distance(box: Box, point: Point) -> float:
    x, y = point
    return max(box.left - x, x - box.right, box.top - y, y - box.bottom, 0)


def checked(label: Label, shape: tuple[int, int], frames: range) -> Label:
    """The label in plain numbers and with its prompts inside the frame, or an `InputError`."""
    if label.frame not in frames:
        raise InputError(f"A label is for frame {label.frame}, outside frames {frames[0]} to {frames[-1]}. Move it.")
    if label.masks and label.masks.shape != shape:
        raise InputError(f"A mask has shape {label.masks.shape}, but the frames have {shape}. Resize it.")
    objects = [*label.present, *label.absent]
    if not objects:
        raise InputError(f"The label for frame {label.frame} is empty. Mark an object in it.")
    if len({*objects}) < len(objects) or not 1 <= min(objects) <= max(objects) <= MAX_OBJECTS:
        raise InputError(f"Object ids run from 1 to {MAX_OBJECTS}, and each is present or absent. Got {objects}.")
    prompts = {int(object_id): _checked_prompt(prompt, shape) for object_id, prompt in label.prompts.items()}
    return replace(label, frame=int(label.frame), prompts=prompts, absent=frozenset(map(int, label.absent)))


def _checked_prompt(prompt: Prompt, shape: tuple[int, int]) -> Prompt:
    height, width = shape
    whole, slack = Box(0, 0, width - 1, height - 1), 1 + _OVERSHOOT * max(shape)

    def inside(points: Iterable[Point], what: str) -> tuple[Point, ...]:
        points = list(points)
        for x, y in points:
            if not _distance(whole, (x, y)) <= slack:
                raise InputError(
                    f"{what} {x:g},{y:g} lies outside the frame, which is {width} x {height} pixels. "
                    "Count pixels from the top left of the upright, full-size frame."
                )
        return tuple((float(min(max(x, 0), width - 1)), float(min(max(y, 0), height - 1))) for x, y in points)

    box = None
    if prompt.box:
        left, top, right, bottom = prompt.box
        corners = inside([(left, top), (right, bottom)], "The box's corner")
        box = Box(*(round(value) for corner in corners for value in corner))
        if left > right or top > bottom or left >= width or top >= height or min(right, bottom) < 0:
            raise InputError(
                f"The box {left},{top},{right},{bottom} holds no pixel of the frame. "
                "Give its top left and bottom right corners as X0,Y0,X1,Y1."
            )
    elif not prompt.points:
        raise InputError("A prompt needs a box or a point on the object. Add one.")
    return Prompt(box, inside(prompt.points, "The point"), inside(prompt.background_points, "The background point"))
