"""Semi-supervised kernel fuzzy c-means."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from uhdseg._native import classifiers
from uhdseg.classifiers.estimator import Classifier, Table
from uhdseg.errors import InputError


@dataclass(eq=False, kw_only=True)
class KernelFuzzyCMeans(Classifier):
    """Fuzzy c-means in a kernel's feature space, with the memberships of labelled points held fixed.

    The defaults are those of Kerul'-Kmec, Pulc and Holeňa (2018). Memberships rank the classes but are no calibrated
    probabilities: far from every centre they approach equal shares. `predict` decides by the nearest centre.

    Fitting sets `classes_`, `centers_` (one array for each class), `sigma_`, `n_iter_` and `converged_`.
    """

    kernel: Literal["gaussian", "polynomial"] = "gaussian"
    sigma: float | Literal["centers", "classes"] = "centers"
    """The Gaussian's width, or the count by which to divide the points' spread. With one centre a class they agree."""
    degree: int = 2
    """The normalised polynomial kernel's degree."""
    m: float = 2.0
    """The fuzziness, above 1."""
    centers_per_class: int = 1
    """Several centres can describe a class that surrounds another."""
    max_iter: int = 50
    tol: float = 0.001

    def _fit(self, points: Table, targets: Table, seed: int) -> None:
        self._check_parameters()
        self._mean = points.mean(axis=0)
        centred = points - self._mean
        squared = np.einsum("ij,ij->i", centred, centred)
        parts = targets.shape[1] * (self.centers_per_class if self.sigma == "centers" else 1)
        self.sigma_ = (float(np.sqrt(squared.mean())) / parts or 1.0) if isinstance(self.sigma, str) else self.sigma
        # This offset keeps the polynomial's base positive for every pair of points.
        scale, degree = (self.sigma_, None) if self.kernel == "gaussian" else (float(squared.max()) or 1.0, self.degree)
        self._kernel = scale, degree, self.m
        self._centres, self.n_iter_, self.converged_ = classifiers.fit_fuzzy_cmeans(
            centred, targets, self._kernel, self.centers_per_class, (self.max_iter, self.tol), seed
        )
        self.centers_ = [self._mean + centres for centres in self._centres]

    def _predict(self, points: Table) -> tuple[Table, Table]:
        return classifiers.predict_fuzzy_cmeans(points - self._mean, self._centres, self._kernel)

    def _check_parameters(self) -> None:
        if self.kernel not in ("gaussian", "polynomial"):
            raise InputError(f"There is no kernel {self.kernel!r}. Use 'gaussian' or 'polynomial'.")
        if self.sigma not in ("centers", "classes"):
            self._require_number("sigma", above=0)
        self._require_number("m", above=1)
        self._require_number("tol", above=0, or_equal=True)
        self._require_count("degree", least=1)
        self._require_count("centers_per_class", least=1)
        self._require_count("max_iter", least=0)
