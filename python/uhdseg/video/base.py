"""What video files and image folders have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from uhdseg.colour import Colour
from uhdseg.errors import InputError
from uhdseg.frames import Frame
from uhdseg.video.prefetch import prefetch
from uhdseg.video.upright import Orientation

MAX_SIDE = 16384
DEFAULT_RATE = Fraction(25)
_FRAMES_AHEAD = 3


class DamagedVideoError(InputError):
    """Damage that showed only in decoding. `frame` is the first frame that could not be read."""

    def __init__(self, path: Path, frame: int) -> None:
        super().__init__(path, frame)
        self.path, self.frame = path, frame

    def __str__(self) -> str:
        return f"{self.path} is damaged: frame {self.frame} cannot be decoded. Use an intact copy for the rest."


class Video(ABC):
    """Upright frames of one size, numbered from 0 in display order. Several threads may read at once."""

    path: Path
    shape: tuple[int, int]
    """Height and width as displayed."""
    stamps: NDArray[np.int64]
    """Each frame's presentation time in units of `time_base`, as stored: the first need not be 0."""
    time_base: Fraction
    rate: Fraction
    """The nominal frames a second."""
    colour: Colour
    orientation: Orientation = Orientation()
    """What turns the planes of `Frame.stored` upright."""
    pixel_aspect: Fraction = Fraction(1)
    """Width over height of an upright pixel."""
    timecode: str | None = None
    damage: str | None = None
    """Why frames are missing from the end. `len` counts only the frames before the damage."""

    def __len__(self) -> int:
        return len(self.stamps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def times(self) -> NDArray[np.float64]:
        """Each frame's time in seconds since the first."""
        return (self.stamps - self.stamps[0]) * float(self.time_base.numerator) / self.time_base.denominator

    @property
    def duration(self) -> float:
        return float(self.times[-1] + 1 / self.rate)

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes with the pictures, and not with their path or date."""

    def frames(self, start: int = 0, stop: int | None = None) -> Generator[Frame]:
        """Frames from `start` up to but excluding `stop`, decoded a few ahead on another thread."""
        return prefetch(self.read(max(start, 0), len(self) if stop is None else min(stop, len(self))), _FRAMES_AHEAD)

    def frames_backward(self, start: int = 0, stop: int | None = None, scratch: Path | None = None) -> Generator[Frame]:
        """The same frames, last first and without `stored`. Those that wait go to a file in the folder `scratch`."""
        stop = len(self) if stop is None else min(stop, len(self))
        return prefetch(self._read_backward(max(start, 0), stop, scratch), _FRAMES_AHEAD)

    @abstractmethod
    def _read_backward(self, start: int, stop: int, scratch: Path | None) -> Generator[Frame]: ...

    def frame(self, number: int) -> Frame:
        """Exactly this frame. Asking for the next one afterwards costs no seek."""
        if not 0 <= number < len(self):
            raise InputError(f"{self.path} has no frame {number}. Its frames are 0 to {len(self) - 1}.")
        (frame,) = self.read(number, number + 1)
        return frame

    @abstractmethod
    def read(self, start: int, stop: int) -> Generator[Frame]:
        """Decode frames that exist on the caller's thread."""

    def key_frame(self, number: int) -> int:
        """The frame at which decoding must begin in order to reach this one."""
        return number

    def close(self) -> None:  # noqa: B027
        """Release the file and the decoder's memory. Reading again reopens it."""


def check_size(path: Path, height: int, width: int) -> None:
    if max(height, width) > MAX_SIDE:
        raise InputError(f"{path} is {width} x {height} pixels, and the limit is {MAX_SIDE} a side. Scale it down.")
