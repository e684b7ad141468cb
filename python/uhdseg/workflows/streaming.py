"""Tracking one frame at a time, for frames that come from anywhere."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uhdseg.errors import InputError
from uhdseg.frames import Frame
from uhdseg.label import Label
from uhdseg.labels import label_from_array
from uhdseg.settings import Settings
from uhdseg.step import Step
from uhdseg.tracking.engines import make_engine
from uhdseg.workflows.inputs import Given, checked

Picture = NDArray[np.uint8] | Frame


class Tracker:
    """Follows the objects labelled in `first_frame`. Frames are `(height, width, 3)` arrays of uint8 RGB.

    `mask` holds booleans or object ids. `box`, `point` and `background_point` are prompts as in `segment`;
    each box is a further object. `first` is the outcome for the first frame.
    """

    def __init__(
        self,
        first_frame: Picture,
        mask: ArrayLike | None = None,
        *,
        box: ArrayLike | None = None,
        point: ArrayLike | None = None,
        background_point: ArrayLike | None = None,
        method: str = "fusion",
        preset: str = "tuned",
        quality: str = "fast",
        models: str | None = None,
    ) -> None:
        frame = _as_frame(first_frame)
        self._shape = frame.shape
        label = Label() if mask is None else label_from_array(mask, shape=frame.shape)
        prompts = Given(box=box, point=point, background_point=background_point).prompts()
        if not (prompts or label.present):
            raise InputError("No object is labelled. Give a mask, box=(x0, y0, x1, y1) or point=(x, y).")
        label = replace(label, prompts=dict(enumerate(prompts, max(label.present, default=0) + 1)))
        self._engine = make_engine(Settings.of(method, preset, quality, models))
        self.first = self.step(frame, label)

    def step(self, frame: Picture, label: ArrayLike | Label | None = None) -> Step:
        """Take the next frame. A `label`, such as an array of ids, corrects or adds the objects that it mentions."""
        frame = _as_frame(frame)
        if frame.shape != self._shape:
            raise InputError(f"This frame has shape {frame.shape}, but the first had {self._shape}. Resize it.")
        if label is None:
            return self._engine.step(frame)
        if not isinstance(label, Label):
            if not np.any(label):
                raise InputError("The label is empty. To say that object 1 is not there, give Label(absent={1}).")
            label = label_from_array(label, shape=frame.shape)
        return self._engine.label(frame, checked(replace(label, frame=0), frame.shape, range(1)))


def _as_frame(picture: Picture) -> Frame:
    return picture if isinstance(picture, Frame) else Frame.from_rgb(picture)
