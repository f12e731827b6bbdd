"""Lending rows to several steps, of which some may write to their input.

Each list here is of what is known to be safe. Any other step gets a copy of its own.
"""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .._estimators import full_name, is_estimator, package_of, settings

_CAREFUL_PACKAGES = {"sklearn", "lightgbm", "xgboost", "foldwise"}
_DATA_PACKAGES = {"builtins", "numpy", "pandas"}
# Their fit_transform(X) is fit(X).transform(X), to the last bit. TargetEncoder's is far from it,
# and PCA's and TfidfVectorizer's round otherwise.
_TRANSFORM_AS_THEY_FIT = {
    "sklearn.MaxAbsScaler",
    "sklearn.MinMaxScaler",
    "sklearn.Normalizer",
    "sklearn.OneHotEncoder",
    "sklearn.OrdinalEncoder",
    "sklearn.PolynomialFeatures",
    "sklearn.RobustScaler",
    "sklearn.SelectKBest",
    "sklearn.SimpleImputer",
    "sklearn.StandardScaler",
}


def _is_harmless(name: str, value: Any) -> bool:
    if name in ("copy", "copy_X", "copy_x"):
        return value is True
    if name == "sample_posterior":  # Each transform then moves the step's own random stream on.
        return not value
    if isinstance(value, str):
        return value != "precomputed"
    if package_of(value) in _CAREFUL_PACKAGES or isinstance(value, np.ufunc):
        return True
    is_code = is_estimator(value) or (callable(value) and not isinstance(value, type))
    return not is_code and package_of(value) in _DATA_PACKAGES


def may_write(estimator: Any) -> bool:
    """Whether a call could change its input, or a transform the estimator itself."""
    return not all(_is_harmless(name, value) for name, value in settings(estimator))


def transforms_as_it_fits(estimator: Any) -> bool:
    return full_name(type(estimator)) in _TRANSFORM_AS_THEY_FIT


def _may_be_tidied(value: Any) -> bool:
    """Even scikit-learn sorts a sparse matrix in place, which changes how its sums round."""
    return sparse.issparse(value) and not getattr(value, "has_canonical_format", True)


class Shared:
    """Something that several steps read."""

    def get(self, *, may_write: bool, is_last_use: bool = False) -> Any:
        raise NotImplementedError


class Recut(Shared):
    """Rows of the user's data. They are given away to a writer, and cut again for the next step."""

    def __init__(self, cut: Callable[[], Any]) -> None:
        self._cut = cut
        self._held: list[Any] = []

    def get(self, *, may_write: bool, is_last_use: bool = False) -> Any:
        if not self._held:
            self._held.append(self._cut())
        is_given_away = may_write or _may_be_tidied(self._held[0])
        return self._held.pop() if is_given_away else self._held[0]


class Computed(Shared):
    """What a step gave. A writer gets a copy, unless nothing else will read it."""

    def __init__(self, value: Any) -> None:
        self._is_iterator = isinstance(value, Iterator)
        self._value = list(value) if self._is_iterator else value

    def get(self, *, may_write: bool, is_last_use: bool = False) -> Any:
        value = self._value
        if not is_last_use and (may_write or _may_be_tidied(value)):
            value = copy.deepcopy(value)
        return iter(value) if self._is_iterator else value


class Failed(Shared):
    """A transform that raised. The error belongs to whatever would have read its result."""

    def __init__(self, error: Exception) -> None:
        self._error, self._traceback = error, error.__traceback__

    def get(self, *, may_write: bool, is_last_use: bool = False) -> Any:
        raise self._error.with_traceback(self._traceback)
