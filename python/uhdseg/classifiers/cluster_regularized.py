"""Semi-supervised classification with cluster regularisation."""

from dataclasses import dataclass

import numpy as np

from uhdseg._native import classifiers
from uhdseg.classifiers.estimator import Classifier, Table

_CLUSTERS_PER_CLASS = 4
# A feature whose spread is this small a share of its size varies only by rounding.
_CONSTANT = 1e-12


@dataclass(eq=False, kw_only=True)
class ClusterRegularizedClassifier(Classifier):
    """A perceptron that learns to give each unlabelled point the labels of its neighbours in a k-means clustering.

    After Soares, Chen and Yao (2012), as Kerul'-Kmec, Pulc and Holeňa (2018) use it. Features are standardised.
    Finding the neighbours takes time in the square of the number of points, and memory in proportion to it.

    Fitting sets `classes_`, `coefs_` (both layers, each with its biases as the last row) and `n_iter_`.
    """

    n_clusters: int | None = None
    """By default 4 for each class. The paper has one for each class."""
    n_neighbors: int = 10
    regularization: float = 0.2
    """The paper's lambda: the weight of the unlabelled points."""
    kappa: float = 2.0
    """How steeply a neighbour's pull falls with its likeness."""
    hidden_units: int = 16
    fit_intercept: bool = True
    """Whether the units have biases. The paper's have none, and so cannot tell a middle from its surroundings."""
    max_iter: int = 200
    """The epochs of full-batch Adam."""
    learning_rate: float = 0.02

    def _fit(self, points: Table, targets: Table, seed: int) -> None:
        self._check_parameters()
        self._mean, spread = points.mean(axis=0), points.std(axis=0)
        self._scale = np.where(spread > _CONSTANT * np.abs(self._mean), spread, 1)
        self._bias = float(self.fit_intercept)
        clusters = self.n_clusters or _CLUSTERS_PER_CLASS * targets.shape[1]
        self.coefs_ = classifiers.fit_cluster_regularized(
            (points - self._mean) / self._scale,
            targets,
            (clusters, self.n_neighbors, self.regularization, self.kappa),
            (self.hidden_units, self._bias),
            (self.max_iter, self.learning_rate),
            seed,
        )
        self.n_iter_ = self.max_iter

    def _predict(self, points: Table) -> tuple[Table, Table]:
        shares = classifiers.predict_perceptron((points - self._mean) / self._scale, *self.coefs_, self._bias)
        return shares, shares

    def _check_parameters(self) -> None:
        if self.n_clusters is not None:
            self._require_count("n_clusters", least=2)
        for name in ("n_neighbors", "hidden_units", "max_iter"):
            self._require_count(name, least=1)
        self._require_number("regularization", above=0, or_equal=True)
        self._require_number("kappa", above=0)
        self._require_number("learning_rate", above=0)
