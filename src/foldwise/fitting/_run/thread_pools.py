"""Keeping the threads of other libraries from spinning against each other during a fit.

SciPy's wheels bring a BLAS of their own. L-BFGS wakes its threads for tiny solves, and they then
spin while NumPy's and scikit-learn's compute the loss, which slows a logistic regression.
Holding that one pool to a single thread changes no bit of the result.

LightGBM takes every core unless it is told not to, whatever share joblib gave its worker. The
threads of several workers would then wait for each other, so each is held to its share.
"""

import contextlib
import functools
import math
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import ThreadpoolController

from ..._blocks.threads import n_threads
from ..._columns import encode
from .._estimators import full_name, is_among

_LEAST_VALUES_TO_GAIN = 200_000
# OpenBLAS shares a longer dot product among its threads, so its rounding would depend on them.
_MOST_COEFFICIENTS = 10_000
_THREAD_COUNTS = ("n_jobs", "num_threads", "num_thread", "nthread", "nthreads")
_THREADED_ONLY_IF_ASKED = {
    f"sklearn.{name}"
    for name in (
        "BaseForest",
        "BaseGradientBoosting",
        "BernoulliNB",
        "ComplementNB",
        "LinearSVC",
        "MultinomialNB",
        "SGDClassifier",
    )
}


@functools.cache
def _scipys_own_blas() -> Any:
    """Nothing is selected where SciPy and NumPy share one library."""
    pools = ThreadpoolController().select(internal_api="openblas")
    paths = [pool["filepath"] for pool in pools.info()]
    return pools.select(filepath=[path for path in paths if Path(path).parent.name == "scipy.libs"])


def _wakes_scipys_threads_in_vain(model: Any, X: Any, y: Any) -> bool:
    shape = getattr(X, "shape", ())
    if len(shape) != 2 or math.prod(shape) < _LEAST_VALUES_TO_GAIN:
        return False
    if full_name(type(model)) != "sklearn.LogisticRegression":
        return False
    try:
        n_coefficients = (X.shape[1] + 1) * encode(y, "y").size
    except (ValueError, TypeError):  # The fit will say what is wrong with y.
        return False
    return model.solver in ("lbfgs", "auto") and n_coefficients <= _MOST_COEFFICIENTS


def _thread_counts(model: Any) -> set[int]:
    """Those that the user has set, under any of their names."""
    own = model.get_params(deep=False)
    return {own[name] for name in _THREAD_COUNTS if own.get(name) is not None}


def fits_on_one_thread(model: Any) -> bool:
    """False unless its class and its settings show that it does."""
    if is_among(model, _THREADED_ONLY_IF_ASKED):
        return _thread_counts(model) <= {1}
    is_booster = is_among(model, ("lightgbm.LGBMModel", "xgboost.XGBModel"))
    return is_booster and _thread_counts(model) == {1}


@contextlib.contextmanager
def without_idle_threads(model: Any, X: Any, y: Any) -> Iterator[None]:
    """A context for one fit, after which the model and the process are as they were."""
    with contextlib.ExitStack() as stack:
        if is_among(model, ["lightgbm.LGBMModel"]):
            if not _thread_counts(model) and (share := n_threads()) < joblib.cpu_count(True):
                model.n_jobs = share
                stack.callback(setattr, model, "n_jobs", None)
        # The limit holds for the whole process, so only one thread may set it.
        elif (
            threading.current_thread() is threading.main_thread()
            and _wakes_scipys_threads_in_vain(model, X, y)
        ):
            stack.enter_context(_scipys_own_blas().limit(limits=1))
        yield
