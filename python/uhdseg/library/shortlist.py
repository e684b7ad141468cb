"""Picks the few stored videos that are worth comparing in full, from a few hundred bytes for each."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import shake_128

import numpy as np
from numpy.typing import NDArray

from uhdseg.library import appearance
from uhdseg.library.signatures import Signature
from uhdseg.library.sketches import MIRROR, SIZE, Floats, sketch, spread

_BY_STRUCTURE, _BY_APPEARANCE = 24, 8
_LEAST_STRUCTURE = 0.7
_LEAST_APPEARANCE = 0.5
_MOST_KEYS = 360
_NEW_PICTURE = 0.75
_ROWS_AT_ONCE = 2048

# Keys sketch the middle of a picture, which crops keep and logos spare. A query also tries where that middle lies
# if the stored video is a crop of it, or it is a crop of the stored video.
_MIDDLE = ((0.12, 0.88),)
_MIDDLES = (*_MIDDLE, (0.1, 0.72), (0.19, 0.81), (0.28, 0.9), (0.04, 0.96), (0.12, 1.04), (-0.04, 0.88))

# Stored rows depend on this projection, so it comes from a hash that no release of NumPy can change.
_SIGNS = np.unpackbits(np.frombuffer(shake_128(b"appearance").digest(appearance.SIZE * SIZE // 8), np.uint8))
_PROJECTION = (np.where(_SIGNS.reshape(-1, SIZE), 1, -1) / np.sqrt(SIZE)).astype(np.float32)
_STEP = np.float32(1 / 127)


def keys_of(signature: Signature) -> bytes:
    """Rows of `SIZE` signed bytes: the appearance, then sketches of the video's different pictures."""
    if not len(signature.times):
        return b""
    return (
        (np.vstack([_projected(signature), _distinct(signature)]) / _STEP)
        .round()
        .clip(-127, 127)
        .astype(np.int8)
        .tobytes()
    )


def _projected(signature: Signature) -> Floats:
    return signature.appearance.vector @ _PROJECTION


def _distinct(signature: Signature) -> Floats:
    """Three evenly spread sketches, which a query's crops can count on, and any that are unlike those before."""
    sketches = sketch(signature.thumbnails, _MIDDLE)[:, 0]
    kept = list(spread(len(sketches), 3))
    for index in spread(len(sketches), min(_MOST_KEYS - 3, int(signature.seconds / 1.5))):
        if (sketches[kept] @ sketches[index]).max() < _NEW_PICTURE:
            kept.append(index)
    return sketches[kept]


class _Rows:
    """Rows of signed bytes, each with the id of its video, that grow in amortised constant time."""

    def __init__(self, rows: NDArray[np.int8], ids: NDArray[np.int64]) -> None:
        self._rows, self._ids, self._count = rows, ids, len(ids)

    def append(self, video: int, rows: NDArray[np.int8]) -> None:
        start, self._count = self._count, self._count + len(rows)
        if self._count > len(self._ids):
            room = self._count + self._count // 8
            self._rows, self._ids = np.resize(self._rows, (room, SIZE)), np.resize(self._ids, room)
        self._rows[start : self._count], self._ids[start : self._count] = rows, video

    def remove(self, video: int) -> None:
        self._ids[self._ids == video] = 0

    def blocks(self) -> Iterable[Floats]:
        for start in range(0, self._count, _ROWS_AT_ONCE):
            yield self._rows[start : min(start + _ROWS_AT_ONCE, self._count)].astype(np.float32)

    def best(self, block_scores: list[Floats], least: float, most: int) -> list[int]:
        """The videos of the highest rows that reach `least`."""
        scores = np.concatenate([np.empty(0, np.float32), *block_scores])
        rows = np.flatnonzero((scores >= least) & (self._ids[: self._count] > 0))
        videos = self._ids[rows[np.argsort(-scores[rows], kind="stable")]]
        return videos[np.sort(np.unique(videos, return_index=True)[1])[:most]].tolist()


class Shortlist:
    def __init__(self, stored: list[tuple[int, bytes]]) -> None:
        """Take each video's id, which must be positive, and its `keys_of`."""
        counts = np.array([len(keys) // SIZE for _, keys in stored], np.int64)
        rows = np.frombuffer(b"".join(keys for _, keys in stored), np.int8).reshape(-1, SIZE)
        ids = np.repeat(np.array([video for video, _ in stored], np.int64), counts)
        first = np.diff(ids, prepend=0) != 0
        self._appearances, self._sketches = _Rows(rows[first], ids[first]), _Rows(rows[~first], ids[~first])

    def add(self, video: int, keys: bytes) -> None:
        rows = np.frombuffer(keys, np.int8).reshape(-1, SIZE)
        self._appearances.append(video, rows[:1])
        self._sketches.append(video, rows[1:])

    def remove(self, video: int) -> None:
        self._appearances.remove(video)
        self._sketches.remove(video)

    def candidates(self, signature: Signature) -> list[int]:
        thumbnails = signature.thumbnails
        if not len(thumbnails):
            return []
        crops = sketch(thumbnails[spread(len(thumbnails), 3)], _MIDDLES).reshape(-1, SIZE)
        plain = sketch(thumbnails[spread(len(thumbnails), 32)], _MIDDLE)[:, 0]
        queries = np.concatenate([crops, plain, _distinct(signature)]) * _STEP
        # Mirroring negates the odd terms, so one pass over each half scores both ways round.
        even, odd = np.ascontiguousarray(queries[:, MIRROR > 0]), np.ascontiguousarray(queries[:, MIRROR < 0])
        structure = []
        for block in self._sketches.blocks():
            scores = odd @ block[:, 1::2].copy().T
            np.abs(scores, out=scores)
            scores += even @ block[:, ::2].copy().T
            structure.append(scores.max(axis=0))

        wanted = _projected(signature) / _STEP
        differences = (block - wanted for block in self._appearances.blocks())
        looks = [1 - np.einsum("ri,ri->r", rows, rows) * _STEP**2 / 2 for rows in differences]
        by_structure = self._sketches.best(structure, _LEAST_STRUCTURE, _BY_STRUCTURE)
        return list(dict.fromkeys(by_structure + self._appearances.best(looks, _LEAST_APPEARANCE, _BY_APPEARANCE)))
