import numpy as np
from numpy.typing import NDArray

__all__ = ["fit_fuzzy_cmeans", "predict_fuzzy_cmeans"]

def fit_fuzzy_cmeans(
    points: NDArray[np.float64],
    targets: NDArray[np.float64],
    kernel: tuple[float, int | None, float],
    centres_per_class: int,
    schedule: tuple[int, float],
    seed: int,
) -> tuple[list[list[list[float]]], int, bool]: ...
def predict_fuzzy_cmeans(
    points: NDArray[np.float64], centres: list[list[list[float]]], kernel: tuple[float, int | None, float]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
