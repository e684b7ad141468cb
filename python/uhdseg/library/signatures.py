"""What the library keeps of a video's pictures."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg.library.appearance import Appearance, appearance_of
from uhdseg.library.borders import inside_borders
from uhdseg.library.sampling import Pictures, Samples
from uhdseg.library.sketches import SIDE, Floats, spread

# In grey levels. Black frames, plain cards and smooth gradients have less.
_LEAST_DETAIL = 0.8


@dataclass(frozen=True, slots=True)
class Signature:
    """Grey thumbnails without borders, and their times. Flat pictures are left out, so there may be none."""

    seconds: float
    times: Floats
    thumbnails: NDArray[np.uint8]
    appearance: Appearance


def without_borders(samples: Samples) -> Pictures:
    some = samples.pictures[spread(len(samples.pictures), 24)]
    rows, columns = inside_borders(np.array([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in some]))
    return samples.pictures[:, rows, columns]


def signature_of(pictures: Pictures, times: Floats, seconds: float) -> Signature:
    thumbnails = grey_squares(pictures, SIDE)
    telling = np.flatnonzero([_detail(thumbnail) >= _LEAST_DETAIL for thumbnail in thumbnails])
    typical = telling[spread(len(telling), 8 if seconds < 30 else 24)] if len(telling) else [0]
    return Signature(seconds, times[telling], thumbnails[telling], appearance_of(pictures[typical]))


def grey_squares(pictures: Pictures, side: int) -> NDArray[np.uint8]:
    greys = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures)
    return np.array([cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA) for grey in greys])


def _detail(thumbnail: NDArray[np.uint8]) -> float:
    """Measured away from the edges, where a station's logo may be all that a black screen shows."""
    picture = thumbnail.astype(np.float32)
    margin = SIDE // 5
    return float((picture - cv2.GaussianBlur(picture, (5, 5), 1.5))[margin:-margin, margin:-margin].std())
