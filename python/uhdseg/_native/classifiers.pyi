import numpy as np
from numpy.typing import NDArray

__all__ = ["fit_cluster_regularized", "fit_fuzzy_cmeans", "predict_fuzzy_cmeans", "predict_perceptron"]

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
def fit_cluster_regularized(
    points: NDArray[np.float64],
    targets: NDArray[np.float64],
    regulariser: tuple[int, int, float, float],
    network: tuple[int, float],
    schedule: tuple[int, float],
    seed: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def predict_perceptron(
    points: NDArray[np.float64], hidden: NDArray[np.float64], output: NDArray[np.float64], bias: float
) -> NDArray[np.float64]: ...
