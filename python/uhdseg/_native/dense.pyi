from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "CHANNELS",
    "CORE",
    "SIDE",
    "TILE",
    "background_motion",
    "colour_match",
    "count_colours",
    "cut_out",
    "gather",
    "mismatch_map",
    "outline_tiles",
    "quarter",
    "remember",
    "remove_specks",
    "trace",
]

_Floats: TypeAlias = NDArray[np.float32]
_Pair: TypeAlias = tuple[float, float]
_Affine: TypeAlias = Sequence[Sequence[float]]
_Planes: TypeAlias = Sequence[tuple[NDArray[np.uint8], float]]

SIDE: int
CHANNELS: int
CORE: int
TILE: int

def cut_out(yuv: _Planes, size: _Pair, corner: _Pair, step: _Pair, count: tuple[int, int]) -> _Floats: ...
def quarter(plane: NDArray[np.uint8]) -> NDArray[np.uint8] | None:
    """The flat plane after two halvings, or None unless its rows are contiguous."""

def mismatch_map(template: _Floats, image: _Floats) -> _Floats: ...
def background_motion(now: _Floats, before: _Floats, guess: _Affine) -> list[list[float]]: ...
def count_colours(now: _Floats, mask: _Floats) -> _Floats: ...
def colour_match(image: _Floats, colours: _Floats) -> _Floats: ...
def gather(
    canvases: Sequence[_Floats],
    colours: Sequence[_Floats],
    to_history: _Affine,
    background: _Affine,
) -> tuple[_Floats, _Floats, _Floats]:
    """The cues, and the moved history and plate. `canvases`: now, before, history, plate, two views, marks."""

def remember(now: _Floats, mask: _Floats, history: _Floats, plate: _Floats) -> tuple[_Floats, _Floats]: ...
def outline_tiles(
    yuv: _Planes, logits: _Floats, corner: tuple[int, int], level: int
) -> tuple[NDArray[np.uintp], _Floats]:
    """Flat `(row, column)` pairs of the squares on the outline, and their tiles one below the other."""

def remove_specks(logits: _Floats, least: float, share: float) -> None:
    """Turns over, in place, the pieces whose logits sum to less than `least` and a `share` of the heaviest one's."""

def trace(
    logits: _Floats, corner: tuple[int, int], level: int, size: tuple[int, int], object_id: int
) -> NDArray[np.int32]: ...
