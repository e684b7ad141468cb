from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from uhdseg.keypoints import Matching

__all__ = ["Tracks", "hamming_nearest", "spread_votes"]

def hamming_nearest(
    query: NDArray[np.uint8], train: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...
def spread_votes(
    votes: NDArray[np.float32], image: NDArray[np.uint8], width: int, reach: float, contrast: float
) -> None: ...

@final
class Tracks:
    def __new__(cls, rules: Matching, history: int) -> Self: ...
    def advance(
        self, points: NDArray[np.float32], descriptors: NDArray[np.uint8], width: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.uint32]]: ...
    def ids(self) -> NDArray[np.int64]: ...
    def histories(self) -> tuple[NDArray[np.int64], NDArray[np.float32]]: ...
    def state(self) -> tuple[int, tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.uint8]]]: ...
    def restore(
        self, next_id: int, counts: NDArray[np.int64], motion: NDArray[np.float32], descriptors: NDArray[np.uint8]
    ) -> None: ...
