"""Reading the `folds` and `metrics` arguments that the scoring calls share."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from .._blocks import is_dask
from .._columns import require_aligned
from .._fold_column import FoldColumn, column_of
from .._metrics.functions import function_metric, is_scorer
from .._metrics.metric import Metric
from .._metrics.names import named_metric
from .._statistics.data import OUTPUT_ROLES
from ..folds import Folds
from ..splitters._fold_splitter import FoldSplitter


def _way_to_a_column(cv: Any) -> str:
    if isinstance(cv, FoldSplitter) and -1 not in getattr(cv, "test_fold", ()):
        return "Call its assign()."
    return (
        "Join the test sets into one column: with tests = [test for _, test in splits] and rows = "
        "np.concatenate(tests), pass np.repeat(range(len(tests)), [*map(len, tests)]) as folds, "
        "y[rows] as the truth, and the predictions in the same order."
    )


def read_folds(folds: Any, columns: Mapping[str, Any]) -> Any:
    """The `FoldColumn` of the `folds` argument, once it and the `columns` are in one order.

    A Dask column comes back as it is, to be read in the same pass as the others. So does None.
    """
    if isinstance(folds, Folds | FoldColumn):
        column = column_of(folds) if isinstance(folds, Folds) else folds
        column.require_aligned(columns)
        return column
    first = folds[0] if isinstance(folds, list | tuple) and folds else None
    if isinstance(first, Folds):
        raise TypeError("folds is a list of Folds, one for each repeat. Score each in turn.")
    is_split = isinstance(first, tuple) and len(first) == 2
    if hasattr(folds, "get_n_splits") or isinstance(folds, Iterator) or is_split:
        raise TypeError(
            f"folds must be a Folds or a column, not a {type(folds).__name__}. "
            + _way_to_a_column(folds)
        )
    require_aligned(folds=folds, **columns)
    return folds if folds is None or is_dask(folds) else FoldColumn.read(folds)


def look_up_metric(metric: Any, given: Collection[str] = OUTPUT_ROLES) -> Metric:
    """The metric of a name or a function. A function makes do with the outputs `given`."""
    if isinstance(metric, str):
        return named_metric(metric)
    if is_scorer(metric):
        raise TypeError(
            f"{metric!r} is a scorer, which needs an estimator. Pass its metric function, or pass "
            "the scorer to out_of_fold."
        )
    if not callable(metric):
        raise TypeError(f"A metric is a name or a function of (y_true, y_pred), not {metric!r}.")
    return function_metric(metric, given)


def _name_of(metric: Any) -> str:
    if isinstance(metric, str):
        return metric
    # scikit-learn's scorers tell their function, and its sign, only in their repr.
    if is_scorer(metric) and (made := re.match(r"make_scorer\((\w+)", repr(metric))):
        return ("neg_" if "greater_is_better=False" in repr(metric) else "") + made[1]
    function = metric.func if isinstance(metric, partial) else metric
    return getattr(function, "__name__", type(function).__name__)


def by_name(metrics: Any) -> dict[str, Any]:
    """The `metrics` argument, as a dictionary from the names that they will go under."""
    if isinstance(metrics, str):
        return {metrics: metrics}
    if isinstance(metrics, Mapping):
        return dict(metrics)
    named: dict[str, Any] = {}
    for metric in metrics if isinstance(metrics, Iterable) else [metrics]:
        if named.setdefault(_name_of(metric), metric) != metric:
            raise ValueError(f"Two metrics are called {_name_of(metric)!r}. Name them in a dict.")
    return named


def read_metrics(metrics: Any, given: Collection[str] = OUTPUT_ROLES) -> dict[str, Metric]:
    """The `metrics` argument by name. Each must have its output among those `given`."""
    named = by_name(metrics)
    if not named or "fold" in named:
        raise ValueError("metrics must name one metric or more, and none of them 'fold'.")
    found = {name: look_up_metric(metric, given) for name, metric in named.items()}
    for name, metric in found.items():
        require_output(name, metric, given)
    return found


def as_score_matrix(y_score: Any) -> Any:
    """Forests give a matrix for each label, of which the last column is the label's score."""
    is_by_label = isinstance(y_score, list) and y_score and np.ndim(y_score[0]) == 2
    return (
        np.column_stack([np.asarray(each)[:, -1] for each in y_score]) if is_by_label else y_score
    )


def given_outputs(y_pred: Any, y_score: Any) -> list[str]:
    outputs = zip(OUTPUT_ROLES, (y_pred, y_score), strict=True)
    return [role for role, output in outputs if output is not None]


def require_output(name: str, metric: Metric, given: Collection[str]) -> None:
    if metric.role not in given:
        if metric.role == "y_score":
            raise ValueError(f"{name} needs y_score=, the probabilities or decision values.")
        raise ValueError(f"{name} needs y_pred, the predictions.")
