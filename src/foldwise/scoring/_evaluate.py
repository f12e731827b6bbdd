"""From a call's metrics and inputs to its scores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .._columns import require_aligned
from .._messages import list_some, warn
from .._typing import Array
from ..folds import Folds
from ..splitters._base import FoldSplitter
from ._counts import Matrices
from ._job import Job, Options
from ._table import Metric
from .results import Scores, plain


def _pooled(metric: Metric, state: Any) -> Any:
    return plain(metric.finish(state.pooled())[0])


def _with_zeros(metric: Metric, state: Any) -> Array:
    """What the metric would be with ``zero_division=0``."""
    if hasattr(state, "options"):
        state = replace(state, options=replace(state.options, zero_division=0))
    return metric.finish(state)


def evaluate(
    metrics: dict[str, Metric], job_for: Callable[[Metric], Job]
) -> tuple[Scores, list[str]]:
    """Score, without warning. Also name the undefined metrics that ``zero_division=0`` defines."""
    values, pooled, classes, definable = {}, {}, None, []
    for name, metric in metrics.items():
        job = job_for(metric)
        state = job.attempt(partial(job.once, *metric.state))
        values[name], pooled[name] = metric.finish(state), partial(_pooled, metric, state)
        classes = state.classes if isinstance(state, Matrices) else classes
        if (
            metric.is_named
            and np.isnan(values[name]).any()
            and not np.isnan(_with_zeros(metric, state)).any()
        ):
            definable.append(name)
    return Scores(values, pooled, job.folds.names, classes), definable


def warn_of_undefined(
    values: Mapping[str, Array], names: Array, options: Options, definable: Sequence[str] = ()
) -> None:
    undefined = [
        f"{name} in fold{'s' * (len(folds) > 1)} {list_some(folds)}"
        for name, own in values.items()
        if own.ndim == 1 and len(folds := names[np.isnan(own)])
    ]
    if undefined and options.zero_division == options.zero_division:
        zeros = f" To count {', '.join(definable)} as 0 there, pass zero_division=0."
        warn(
            f"Undefined, and so nan: {'; '.join(undefined)}. Such a fold has too few rows, or none "
            "of a class that the metric divides by. Use stratified or fewer folds, or the pooled "
            "value." + zeros * bool(definable),
            UndefinedMetricWarning,
        )


def require_inputs(metrics: dict[str, Metric], y_pred: Any, y_score: Any) -> None:
    given = {"y_pred": y_pred is not None, "y_score": y_score is not None}
    for name, metric in metrics.items():
        if not (given[metric.needs] if metric.is_named else any(given.values())):
            what = (
                "y_score=, the probabilities or decision values"
                if metric.needs == "y_score"
                else "y_pred, the predictions"
            )
            raise ValueError(f"{name} needs {what}.")


def _way_to_a_column(cv: Any) -> str:
    if isinstance(cv, FoldSplitter) and -1 not in getattr(cv, "test_fold", ()):
        return "Call its assign()."
    return (
        "Join the test sets into one column: with tests = [test for _, test in splits] and rows = "
        "np.concatenate(tests), pass np.repeat(range(len(tests)), [*map(len, tests)]) as folds, "
        "y[rows] as the truth, and the predictions in the same order."
    )


def as_folds(folds: Any, **columns: Any) -> Folds:
    """The `folds` argument, once it and the call's `columns` are known to be in one order."""
    require_aligned(folds=folds, **columns)
    if isinstance(folds, Folds):
        return folds
    first = folds[0] if isinstance(folds, list | tuple) and folds else None
    if isinstance(first, Folds):
        raise TypeError("folds is a list of Folds, one for each repeat. Score each in turn.")
    is_split = isinstance(first, tuple) and len(first) == 2
    if hasattr(folds, "get_n_splits") or isinstance(folds, Iterator) or is_split:
        raise TypeError(
            f"folds must be a Folds or a column, not a {type(folds).__name__}. "
            + _way_to_a_column(folds)
        )
    return Folds(folds)
