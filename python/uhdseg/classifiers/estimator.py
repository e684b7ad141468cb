"""What the classifiers share: scikit-learn's conventions, without importing it."""

from __future__ import annotations

import secrets
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uhdseg.errors import InputError

UNLABELLED = -1
# Squared distances between larger numbers overflow.
_LARGEST_FEATURE = 1e100

Table = NDArray[np.float64]


@dataclass(eq=False, kw_only=True)
class Classifier(ABC):
    """The fields are the parameters. Attributes that end in an underscore appear with `fit`."""

    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from all rows of `X`, labelled or not.

        `y` holds a class for each row, with -1 for an unlabelled one. For fuzzy labels it has one column for each
        class instead, and an unlabelled row is all 0 or all -1.
        """
        points = _points(X)
        classes, targets = _targets(y, len(points))
        if self.random_state is not None:
            self._require_count("random_state", least=0)
        self._fit(points, targets, secrets.randbits(64) if self.random_state is None else self.random_state % 2**64)
        self.classes_, self.n_features_in_ = classes, points.shape[1]
        return self

    def classify(self, X: ArrayLike) -> tuple[NDArray[Any], Table]:
        """`predict` and `predict_proba` in one pass."""
        if not hasattr(self, "classes_"):
            raise InputError(f"This {type(self).__name__} is not fitted yet. Call fit(X, y) first.")
        points = _points(X, least=0)
        if points.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {points.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input. Pass the columns that it was fitted on."
            )
        shares, ranking = self._predict(points)
        return self.classes_[ranking.argmax(axis=1)], shares

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row."""
        return self.classify(X)[0]

    def predict_proba(self, X: ArrayLike) -> Table:
        """Each row's share in each of `classes_`."""
        return self.classify(X)[1]

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The accuracy on the labelled rows."""
        predicted = self.predict(X)
        classes, targets = _targets(y, len(predicted))
        return float((predicted == classes[targets.argmax(axis=1)])[targets.any(axis=1)].mean())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise InputError(
                f"{type(self).__name__} has no parameter {unknown[0]!r}. Use {', '.join(self.get_params())}."
            )
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is installed.
        from sklearn.utils import ClassifierTags, Tags, TargetTags  # type: ignore[import-untyped]

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    @abstractmethod
    def _fit(self, points: Table, targets: Table, seed: int) -> None: ...

    @abstractmethod
    def _predict(self, points: Table) -> tuple[Table, Table]:
        """Each point's shares in the classes, and scores that rank the classes even where the shares tie."""

    def _require_count(self, name: str, *, least: int) -> None:
        value = getattr(self, name)
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")

    def _require_number(self, name: str, *, above: float, or_equal: bool = False) -> None:
        value = getattr(self, name)
        if not isinstance(value, Real) or not (above < float(value) < np.inf or (or_equal and value == above)):
            raise InputError(
                f"`{name}` must be a number {'of at least' if or_equal else 'above'} {above}, not {value!r}."
            )


def _points(X: ArrayLike, least: int = 1) -> Table:
    try:
        points = np.asarray(X, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a dense table of numbers ({error}). Encode or drop the other columns.") from error
    if points.ndim != 2 or len(points) < least or not points.shape[1]:
        raise InputError(
            f"X needs a row for each point and a column for each feature, but its shape is {points.shape}."
        )
    if not np.abs(points).max(initial=0) < _LARGEST_FEATURE:
        raise InputError("X holds NaN, infinity or a number beyond 1e100. Drop those rows or fill in the values.")
    return points


def _targets(y: ArrayLike, count: int) -> tuple[NDArray[Any], Table]:
    """The classes, and each point's distribution over them: zeros for an unlabelled point."""
    labels = np.asarray(y)
    if labels.ndim not in (1, 2) or len(labels) != count:
        raise InputError(f"y needs one label for each of the {count} rows of X, but its shape is {labels.shape}.")
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if labels.ndim == 2:
        return np.arange(labels.shape[1]), _fuzzy_targets(labels.astype(np.float64))
    if labels.dtype.kind in "fO" and any(label is None or label != label for label in labels.tolist()):
        raise InputError("y holds NaN or None. Mark unlabelled rows with -1.")
    # NumPy turns the -1 in a list of names into text.
    classes = np.unique(labels[labels != (str(UNLABELLED) if labels.dtype.kind == "U" else UNLABELLED)])
    if not len(classes):
        raise InputError("Every label in y is -1. Label at least one point of each class.")
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise InputError("y holds continuous values, not classes. For fuzzy labels give one column for each class.")
    return classes, (classes[:, None] == labels).astype(np.float64).T


def _fuzzy_targets(shares: Table) -> Table:
    shares[(shares == UNLABELLED).all(axis=1)] = 0
    if not (np.isfinite(shares) & (shares >= 0)).all():
        raise InputError("Fuzzy labels must be shares of 0 or more. Fill an unlabelled row with 0 or with -1.")
    if not (used := shares.any(axis=0)).all():
        raise InputError(f"Class {used.argmin()} has no labelled point. Label one, or drop that column of y.")
    totals = shares.sum(axis=1, keepdims=True)
    return shares / np.where(totals, totals, 1)
