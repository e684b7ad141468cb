"""From labelled points to a mask: their votes spread until they meet an edge or each other."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uhdseg._native.matching import spread_votes
from uhdseg.keypoints.window import Window

# As a share of the window's side, and in the sum of three channels' differences.
_REACH = 0.11
_CONTRAST = 60.0
_BLUR = 1.0
# A region needs this share of the points of the best-backed one.
_LEAST_PART = 0.2
# What all of a window's colours weigh, and all of its rim, in points.
_COLOUR_WEIGHT = 150.0
_RIM_WEIGHT = 40.0


def fill(
    window: Window,
    positions: NDArray[np.float32],
    on_object: NDArray[np.bool_],
    colour_chance: NDArray[np.float32] | None = None,
) -> NDArray[np.uint8]:
    """Each pixel's share of votes for the object, out of 255. Regions with few of its points are dropped.

    `colour_chance` lets every pixel cast a faint vote of its own, which decides where there are no corners.
    """
    height, width = window.shape
    votes = np.zeros((height, width, 2), np.float32)
    if colour_chance is not None:
        leaning = (2 * colour_chance - 1) * np.float32(_COLOUR_WEIGHT / colour_chance.size)
        votes[..., 0], votes[..., 1] = np.maximum(leaning, 0), np.maximum(-leaning, 0)
    _vote_on_rim(votes[..., 1], window)
    inside, (rows, columns) = window.locate(positions)
    own = on_object[inside]
    np.add.at(votes, (rows, columns, np.where(own, 0, 1)), np.float32(1))
    # Blurred, so that texture holds the votes back less than outlines do.
    guide = np.asarray(cv2.GaussianBlur(window.rgb, (0, 0), _BLUR), np.uint8)
    spread_votes(votes.ravel(), guide.ravel(), width, _REACH * (width * height) ** 0.5, _CONTRAST)
    share = (255 * votes[..., 0] / (votes[..., 0] + votes[..., 1])).astype(np.uint8)

    count, regions = cv2.connectedComponents((share > 127).view(np.uint8))
    backers = np.bincount(regions[rows[own], columns[own]], minlength=count)
    kept = backers >= max(1, _LEAST_PART * backers[1:].max(initial=0))
    kept[0] = True
    return share if kept.all() else share * kept.take(np.asarray(regions, np.int32))


def _vote_on_rim(against: NDArray[np.float32], window: Window) -> None:
    """The window was chosen to hold the object, so its rim is background, except at the frame's edge."""
    height, width = window.shape
    weight = _RIM_WEIGHT / (2 * (height + width))
    against[0] += weight * (window.top > 0)
    against[:, 0] += weight * (window.left > 0)
    against[-1] += weight * (window.top + (height + 1) * window.scale <= window.frame_shape[0])
    against[:, -1] += weight * (window.left + (width + 1) * window.scale <= window.frame_shape[1])
