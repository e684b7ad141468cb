"""Concepts that are measured from the pixels, with no model."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.library.sampling import Pictures
from uhdseg.library.signatures import grey_squares
from uhdseg.library.sketches import Floats, spread

_SIDE = 64
_MOST_PICTURES = 32
_LONGEST_STEP_SECONDS = 3
_CHANGED_LEVELS = 20


class Attribute(NamedTuple):
    stops: tuple[float, float, float, float]
    """The measurements that score 0, 1/3, 2/3 and 1."""
    words: tuple[str, str, str]
    """For a low, a medium and a high score."""


ATTRIBUTES = {
    "brightness": Attribute((0, 80, 135, 255), ("dark", "medium brightness", "bright")),
    "contrast": Attribute((0, 42, 62, 128), ("low contrast", "medium contrast", "high contrast")),
    "colour": Attribute((0, 18, 45, 150), ("little colour", "moderate colour", "vivid colour")),
    "warmth": Attribute((-100, -6, 18, 120), ("cool tones", "neutral tones", "warm tones")),
    "green": Attribute((0, 0.05, 0.25, 1), ("little green", "some green", "much green")),
    "blue": Attribute((0, 0.05, 0.25, 1), ("little blue", "some blue", "much blue")),
    "detail": Attribute((0, 8, 14, 40), ("plain", "moderate detail", "busy")),
    "camera motion": Attribute((0, 0.02, 0.12, 1), ("still camera", "slow camera", "fast camera")),
    "action": Attribute((0, 0.025, 0.1, 0.6), ("little action", "some action", "much action")),
}


def score_attributes(pictures: Pictures, times: Floats) -> list[NDArray[np.float64]]:
    """A series of scores from 0 to 1 for each attribute. Those of motion are empty if no two pictures are close."""
    measured = _measure_looks(pictures[spread(len(pictures), _MOST_PICTURES)]) | _measure_motion(pictures, times)
    return [np.interp(measured[name], stops, np.linspace(0, 1, 4)) for name, (stops, _) in ATTRIBUTES.items()]


def _measure_looks(pictures: Pictures) -> dict[str, Floats]:
    grey = grey_squares(pictures, _SIDE).astype(np.float32)
    red, green, blue = np.moveaxis(pictures[:, ::3, ::3], 3, 0).astype(np.float32)
    pixels = {
        "brightness": grey,
        "colour": np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue),
        "warmth": red - blue,
        "green": (green > red) & (green > blue + 12),
        "blue": (blue > green) & (blue > red + 20),
        "detail": np.hypot(*np.gradient(grey, axis=(1, 2))),
    }
    return {name: values.mean(axis=(1, 2)) for name, values in pixels.items()} | {"contrast": grey.std(axis=(1, 2))}


def _measure_motion(pictures: Pictures, times: Floats) -> dict[str, Floats]:
    """The shift of the whole picture in widths a second, and the share of it that changes beyond that."""
    steps = np.diff(times)
    close = np.flatnonzero(steps <= _LONGEST_STEP_SECONDS)
    flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_FAST)
    flow.setFinestScale(0)
    flow.setVariationalRefinementIterations(0)
    camera, action = [], []
    for index in close[spread(len(close), _MOST_PICTURES // 3)]:
        before, after = grey_squares(pictures[index : index + 2], _SIDE)
        # The median follows the background, even while the camera keeps its subject in the middle.
        shifts = flow.calc(before, after, np.empty(0, np.float32)).reshape(-1, 2)
        move = np.column_stack([np.eye(2), np.median(shifts, axis=0)])
        error = cv2.absdiff(after, cv2.warpAffine(before, move, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE))
        camera.append(np.quantile(np.hypot(*shifts.T), 0.4) / _SIDE / steps[index])
        # More changes in a longer step, though far less than in proportion.
        action.append(np.mean(error > _CHANGED_LEVELS) / (8 * steps[index]) ** 0.4)
    return {"camera motion": np.array(camera, np.float32), "action": np.array(action, np.float32)}
