"""A demonstration: the main job on generated labels, and a search on generated features."""

import functools
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn import model_selection
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .. import GridSearchCV, KFold, StratifiedKFold, fold_scores
from .._typing import Array, Split

_FOLDS = 10
_POSITIVES = 10
LEAST_ROWS = 2 * _POSITIVES
# The search's X takes 160 MB at most.
_LEAST_ROWS_SEARCHED, _MOST_ROWS_SEARCHED, _FEATURES = 10**4, 10**6, 20
_ALPHAS = [10.0**power for power in range(8)]

Result = TypeVar("Result")


class _Labels(NamedTuple):
    true: Array
    predicted: Array


class _TimedSplit(NamedTuple):
    split: Split
    seconds: float


def _generate_labels(n: int) -> _Labels:
    """Ten positives first, and predictions that miss three and raise a false alarm in places."""
    y = np.zeros(n, np.int8)
    y[:_POSITIVES] = 1
    predicted = y.copy()
    predicted[[2, 5, 8]] = 0
    predicted[np.random.default_rng(0).integers(_POSITIVES, n, 6)] = 1
    return _Labels(y, predicted)


def _measured(title: str, job: Callable[[], Result], n: int) -> Result:
    """Run `job` to compile its kernels, again for its time, and again for its memory."""
    job()
    started = time.perf_counter()
    job()
    seconds = time.perf_counter() - started
    # Tracing would slow a job that is partly Python.
    tracemalloc.start()
    result = job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    memory = f"{peak / 1e6:,.1f} MB ({peak / n:.2f} bytes a row)"
    print(f"\n{title}: time {seconds:.3f} s, peak memory {memory}")
    return result


def _next_split(splits: Iterator[Split]) -> _TimedSplit:
    started = time.perf_counter()
    split = next(splits)
    return _TimedSplit(split, time.perf_counter() - started)


def _compare(y: Array) -> None:
    """Time our splits against scikit-learn's, and check fold by fold that they are equal."""
    next(StratifiedKFold(_FOLDS).split(y, y))  # Compiles the kernels.
    for splitter in (KFold, StratifiedKFold):
        name = splitter.__name__
        our_splits = splitter(_FOLDS).split(y, y)
        their_splits = getattr(model_selection, name)(_FOLDS).split(y, y)
        our_seconds = their_seconds = 0.0
        for fold in range(_FOLDS):
            ours = _next_split(our_splits)
            theirs = _next_split(their_splits)
            our_seconds += ours.seconds
            their_seconds += theirs.seconds
            if not all(map(np.array_equal, ours.split, theirs.split)):
                raise SystemExit(f"{name} differs from scikit-learn's in fold {fold}.")
        print(
            f"{name}.split: the folds are equal to scikit-learn's. {our_seconds:.3f} s against its "
            f"{their_seconds:.3f} s, a ratio of {their_seconds / our_seconds:.1f}x."
        )


def _search(n: int, *, compares: bool) -> None:
    """Tune a ridge regression. If it `compares`, check the scores against scikit-learn's."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, _FEATURES))
    y = X @ np.full(_FEATURES, 0.1) + rng.standard_normal(n)

    def search(kind: Any) -> Any:
        model, cv = (
            make_pipeline(StandardScaler(), Ridge()),
            KFold(_FOLDS, shuffle=True, random_state=0),
        )
        return kind(model, {"ridge__alpha": _ALPHAS}, cv=cv).fit(X, y)

    print(f"\n{n:,} generated rows of {_FEATURES} features, {X.nbytes / 1e6:,.1f} MB.")
    title = f"GridSearchCV of a scaler and Ridge, {len(_ALPHAS)} alphas, {_FOLDS} folds"
    ours = _measured(title, functools.partial(search, GridSearchCV), n)
    print(f"best alpha {ours.best_params_['ridge__alpha']:g}, mean R2 {ours.best_score_:.6f}")
    if compares:
        started = time.perf_counter()
        theirs = search(model_selection.GridSearchCV)
        seconds = time.perf_counter() - started
        found, expected = (each.cv_results_["mean_test_score"] for each in (ours, theirs))
        if not np.allclose(found, expected, rtol=0, atol=1e-9):
            raise SystemExit("The search's scores differ from scikit-learn's.")
        print(f"The scores are equal to scikit-learn's, which took {seconds:.3f} s.")


def demonstrate(n: int, *, compares: bool) -> None:
    """Split and score `n` labels, and then search. If it `compares`, run scikit-learn too."""
    y, predicted = _generate_labels(n)
    print(
        f"{n:,} generated labels, of which the first {_POSITIVES} are positive, in {_FOLDS} folds."
    )
    for cv in (KFold(_FOLDS), StratifiedKFold(_FOLDS)):
        folds = _measured(f"{type(cv).__name__}.assign", functools.partial(cv.assign, y=y), n)
        print("positives per fold:", np.bincount(folds.ids[:_POSITIVES], minlength=_FOLDS).tolist())
    metrics = ["accuracy", "recall", "f1"]
    score = functools.partial(fold_scores, folds, y, predicted, metrics=metrics)
    print(_measured("fold_scores of simulated predictions", score, n))
    if compares:
        print()
        _compare(y)
    del y, predicted, folds, score
    _search(min(max(n, _LEAST_ROWS_SEARCHED), _MOST_ROWS_SEARCHED), compares=compares)
