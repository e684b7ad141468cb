"""Follows ORB keypoints from frame to frame."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uhdseg._native.matching import Tracks
from uhdseg.errors import InputError
from uhdseg.frames import Frame
from uhdseg.geometry import Box
from uhdseg.keypoints.hamming import flat_descriptors
from uhdseg.keypoints.orb import CONTRAST, Described, detect, detect_strongest


@dataclass(frozen=True, slots=True)
class Detection:
    """How many keypoints to find in each frame, and how."""

    count: int = 500
    side: int | None = 720
    """The frame is halved until its longer side is nearest to this. None is the paper's plain ORB at full size."""
    levels: int = 1
    patch: int = 31
    contrast: int = CONTRAST

    def __post_init__(self) -> None:
        if min(self.count, self.levels, 1 if self.side is None else self.side) < 1 or self.patch < 2:
            raise InputError(
                f"{self} finds nothing. Give a count, side and levels of 1 or more and a patch of 2 or more."
            )

    def level(self, frame: Frame) -> int:
        """How many times the frame is halved."""
        return 0 if self.side is None else max(0, round(math.log2(max(frame.shape) / self.side)))

    def find(self, frame: Frame, focus: Sequence[Box]) -> Described:
        if self.side is None:
            return detect_strongest(frame.luma(), self.count)
        level = self.level(frame)
        boxes = [Box(*(int(edge) >> level for edge in box)) for box in focus]
        positions, descriptors = detect(
            frame.luma(level), self.count, levels=self.levels, focus=boxes, patch=self.patch, contrast=self.contrast
        )
        return (positions + 0.5) * 2**level - 0.5, descriptors


@dataclass(frozen=True, slots=True)
class Matching:
    """Where a track is sought. The first six are the paper's c1 to c6; gates are shares of the frame's width."""

    inertia: float = 0.9
    first_gate: float = 0.02
    least_gate: float = 0.009
    shrink: float = 0.9
    growth: float = 1.1
    last_gate: float = 0.03
    max_hamming: int = 64
    follow_neighbours: bool = True
    """Whether a new track is expected to move as its neighbours did, instead of standing still."""

    def __post_init__(self) -> None:
        if not (0 < self.least_gate <= self.first_gate <= self.last_gate and 0 < self.shrink <= 1 < self.growth):
            raise InputError(
                "Tracks would end at once or never. Keep 0 < least_gate <= first_gate <= last_gate "
                "and 0 < shrink <= 1 < growth."
            )

    @classmethod
    def paper(cls) -> Matching:
        return cls(inertia=0.6, follow_neighbours=False)


@dataclass(frozen=True, slots=True, eq=False)
class Keypoints:
    """One row for each keypoint of a frame. Positions and steps are `(x, y)` in full-size pixels."""

    track: NDArray[np.int64]
    position: NDArray[np.float32]
    step: NDArray[np.float32]
    """The motion since the previous frame. A point of age 0 has the median step of its matched neighbours."""
    age: NDArray[np.uint32]
    """How often the point's track has been matched."""
    descriptors: NDArray[np.uint8]

    @property
    def matched_share(self) -> float:
        """The share of the points that continue a track. It falls to about 0 at a cut."""
        return int(np.count_nonzero(self.age)) / max(1, len(self.age))


class KeypointTracker:
    """Gives each keypoint of each frame a track, and keeps the last `history` positions of every living track."""

    def __init__(
        self, detection: Detection | None = None, matching: Matching | None = None, *, history: int = 100
    ) -> None:
        if history < 0:
            raise InputError(f"`history` is a number of frames, so it cannot be {history}. Give 0 to keep none.")
        self.detection = detection or Detection()
        self._tracks = Tracks(matching or Matching(), history)

    def step(self, frame: Frame | NDArray[np.uint8], focus: Sequence[Box] = ()) -> Keypoints:
        """Take the next frame, which may be a `(height, width, 3)` RGB array. `focus` boxes get half the points."""
        if not isinstance(frame, Frame):
            frame = Frame.from_rgb(frame)
        return self.match(*self.detection.find(frame, focus), width=frame.width)

    def match(self, positions: NDArray[np.float32], descriptors: NDArray[np.uint8], *, width: int) -> Keypoints:
        """Like `step`, for keypoints that were found elsewhere in a frame `width` pixels wide."""
        positions = np.asarray(positions, np.float32)
        if positions.shape[1:] != (2,):
            raise InputError(
                f"`positions` must be an (n, 2) array, not {positions.shape}. Give one (x, y) row a point."
            )
        track, step, age = self._tracks.advance(positions.ravel(), flat_descriptors(descriptors, "descriptors"), width)
        return Keypoints(track, positions, step.reshape(-1, 2), age, descriptors)

    @property
    def living(self) -> NDArray[np.int64]:
        """The tracks that may still be matched, in ascending order."""
        return self._tracks.ids()

    def histories(self) -> dict[int, NDArray[np.float32]]:
        """For each living track, one `(x, y)` row a frame up to the latest frame; NaN where it was not seen."""
        lengths, positions = self._tracks.histories()
        return dict(zip(self.living.tolist(), np.split(positions.reshape(-1, 2), np.cumsum(lengths))[:-1], strict=True))

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """All that later steps depend on. Histories are left out."""
        next_track, (counts, motion, descriptors) = self._tracks.state()
        return {"next_track": np.array(next_track), "counts": counts, "motion": motion, "descriptors": descriptors}

    def restore(self, snapshot: Mapping[str, NDArray[Any]]) -> None:
        self._tracks.restore(
            int(snapshot["next_track"]), snapshot["counts"], snapshot["motion"], snapshot["descriptors"]
        )
