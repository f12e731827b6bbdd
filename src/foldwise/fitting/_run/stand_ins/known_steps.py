"""The exact classes and settings for which stand-in rows give what the rows themselves would."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from ...._compat.sklearn_names import has_callbacks
from ..._estimators import full_name

# For each parameter that may differ from its default, a test of its value.
Allowed: TypeAlias = Mapping[str, Callable[[Any], bool]]


class UnsuitedError(Exception):
    """The shortcut does not apply. The message is a clause to follow "because"."""


def _any(*names: str) -> Allowed:
    return dict.fromkeys(names, lambda _: True)


def _among(*choices: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str | bool) and value in choices


def _is_elementwise(function: Any) -> bool:
    is_ufunc = isinstance(function, np.ufunc)
    return is_ufunc and function.nin == function.nout == 1 and function.signature is None


def _above(least: float) -> Callable[[Any], bool]:
    """Values that scikit-learn refuses pass too, since it refuses them on stand-ins."""

    def test(value: Any) -> bool:
        given = np.asarray(value)
        return given.dtype.kind not in "biuf" or not ((given >= 0) & (given <= least)).any()

    return test


_LINEAR = _any("fit_intercept", "copy_X", "tol")
# With no penalty, rounding decides the fit of a singular X, and the number of rows where a descent
# stops.
_PENALISED = {**_LINEAR, **_any("max_iter", "random_state"), "alpha": _above(0)}
_RIDGE = {**_PENALISED, "solver": _among("cholesky", "svd")}
# Cyclic coordinate descent takes the same steps on stand-ins, and so stops where it would have.
_DESCENT = {**_PENALISED, **_any("positive", "warm_start"), "precompute": _among(True, "auto")}

MODELS: dict[str, Allowed] = {
    "sklearn.LinearRegression": {**_LINEAR, **_any("n_jobs"), "tol": _above(1e-13)},
    "sklearn.Ridge": _RIDGE,
    "sklearn.Lasso": _DESCENT,
    "sklearn.ElasticNet": {**_DESCENT, **_any("l1_ratio")},
    "sklearn.RidgeClassifier": {**_RIDGE, **_any("class_weight")},
    "sklearn.GaussianNB": {**_any("priors"), "var_smoothing": _above(0)},
}
SCALERS: dict[str, Allowed] = {"sklearn.StandardScaler": _any("copy", "with_mean", "with_std")}
# They learn nothing from the rows, and transform each one alone.
ROW_STEPS: dict[str, Allowed] = {
    "sklearn.Binarizer": _any("threshold"),
    "sklearn.FunctionTransformer": {
        "func": _is_elementwise,
        "feature_names_out": _among("one-to-one"),
        **_any("validate", "accept_sparse", "check_inverse"),
    },
    "sklearn.Normalizer": _any("norm"),
    "sklearn.PolynomialFeatures": _any("degree", "interaction_only", "include_bias", "order"),
}
# They convert X to floats at once. The others first leave that to NumPy, which may keep float32.
ASK_FOR_FLOATS = {"sklearn.Ridge", "sklearn.Lasso", "sklearn.ElasticNet", *SCALERS}


@functools.cache
def _defaults(constructor: Callable[..., None]) -> dict[str, Any]:
    _, *parameters = inspect.signature(constructor).parameters.values()
    return {parameter.name: parameter.default for parameter in parameters}


def require_known(model: Any, table: Mapping[str, Allowed], otherwise: str) -> None:
    """`otherwise` says what is wrong with a class that is not in the table."""
    kind = type(model)
    if (allowed := table.get(full_name(kind))) is None:
        bases = [base.__name__ for base in kind.__mro__ if full_name(base) in table]
        problem = f"is a subclass of {bases[0]}, and may fit otherwise" if bases else otherwise
        raise UnsuitedError(f"{kind.__name__} {problem}")
    if has_callbacks(model):
        raise UnsuitedError(f"{kind.__name__} has callbacks")
    for name, default in _defaults(kind.__init__).items():
        value = getattr(model, name)
        is_default = type(value) is type(default) and value == default
        if not is_default and not (name in allowed and allowed[name](value)):
            shown = repr(value) if isinstance(value, str | int | float) else "..."
            raise UnsuitedError(f"{kind.__name__}({name}={shown}) is not known to be exact on them")


def is_bayes(model: Any) -> bool:
    return full_name(type(model)) == "sklearn.GaussianNB"


def solves_on_rows(model: Any) -> bool:
    """Whether its solver works on the rows, and so is more exact than their Gram matrix is.

    Once it is fitted, so does that of a ridge which found the Gram matrix singular.
    """
    is_least_squares = full_name(type(model)) == "sklearn.LinearRegression"
    return is_least_squares or getattr(model, "solver_", getattr(model, "solver", None)) == "svd"
