"""What a classifier gets to know about each keypoint."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uhdseg.frames import Frame

# As a share of the frame's width. Smaller differences between steps are the detector's noise.
_LEAST_STEP_SPREAD = 0.003


@dataclass(frozen=True, slots=True)
class Features:
    """Position as a share of width and height, and the step since the previous frame."""

    polar: bool = False
    """The step as length and angle, as in the paper. Otherwise dx and dy, scaled to the spread of the positions."""
    step_weight: float = 0.5

    def of(self, frame: Frame, position: NDArray[np.float32], motion: NDArray[np.float32]) -> NDArray[np.float64]:
        place = position / np.array([frame.width, frame.height], np.float64)
        step = motion / np.float64(frame.width)
        if self.polar:
            return np.column_stack([place, np.hypot(*step.T), np.arctan2(step[:, 1], step[:, 0])])
        scale = self.step_weight * _spread(place) / max(_spread(step), _LEAST_STEP_SPREAD)
        return np.column_stack([place, scale * step])


def _spread(rows: NDArray[np.float64]) -> float:
    centred = (rows - rows.mean(axis=0)).ravel()
    return float(np.sqrt(centred @ centred / len(rows)))
