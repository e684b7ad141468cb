from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

__all__ = ["Renderer"]

@final
class Renderer:
    def __new__(cls, textures: Sequence[NDArray[np.uint8]]) -> Renderer: ...
    def draw(
        self,
        poses: NDArray[np.float32],
        paints: NDArray[np.float32],
        shape: tuple[int, int],
        focal: float,
        light: Sequence[float],
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Flat RGB and ids. Each solid has a flat 3 x 4 pose and 23 numbers of paint.

        Those are: shape, id, texture, stencil (-1 for none), repeat (3), offset (2), shading, opacity, recolour (12).
        """
