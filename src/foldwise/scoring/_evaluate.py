"""From a call's metrics and inputs to its scores."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .._messages import some, warn
from .._typing import Array
from ..folds import Folds
from ._counts import Matrices
from ._job import Job, Options
from ._table import Metric
from .results import Scores, plain


def _pooled(metric: Metric, state: Any) -> Any:
    return plain(metric.finish(state.pooled())[0])


def evaluate(metrics: dict[str, Metric], job_for: Callable[[Metric], Job]) -> Scores:
    """Score without warning of undefined values."""
    values, pooled, classes = {}, {}, None
    for name, metric in metrics.items():
        job = job_for(metric)
        state = job.attempt(partial(job.once, *metric.state))
        values[name], pooled[name] = metric.finish(state), partial(_pooled, metric, state)
        classes = state.classes if isinstance(state, Matrices) else classes
    return Scores(values, pooled, job.folds.names, classes)


def warn_of_undefined(values: Mapping[str, Array], names: Array, options: Options) -> None:
    undefined = [
        f"{name} in fold{'s' * (len(folds) > 1)} {some(folds)}"
        for name, own in values.items()
        if own.ndim == 1 and len(folds := names[np.isnan(own)])
    ]
    if undefined and options.zero_division == options.zero_division:
        warn(
            f"Undefined, and so nan: {'; '.join(undefined)}. Such a fold has too few rows, or none "
            "of a class that the metric divides by. Use the pooled value, fewer folds, or for "
            "scikit-learn's 0, zero_division=0.",
            UndefinedMetricWarning,
        )


def require_inputs(metrics: dict[str, Metric], y_pred: Any, y_score: Any) -> None:
    given = {"y_pred": y_pred, "y_score": y_score, None: y_score if y_pred is None else y_pred}
    for name, metric in metrics.items():
        if given[metric.needs] is None:
            what = (
                "y_score=, the probabilities or decision values"
                if metric.needs == "y_score"
                else "y_pred, the predictions"
            )
            raise ValueError(f"{name} needs {what}.")


def as_folds(folds: Any) -> Folds:
    if hasattr(folds, "get_n_splits") and not isinstance(folds, Folds):
        raise TypeError(f"folds must be a Folds or a column, not {folds!r}. Call its assign().")
    return folds if isinstance(folds, Folds) else Folds(folds)
