"""From a call's metrics and columns to its scores, and the warning for those that are undefined."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .._messages import list_some, warn
from .._metrics.metric import Metric
from .._statistics.confusion import Matrices
from .._statistics.data import open_data
from .._statistics.executor import execute
from .._statistics.options import Options
from .._statistics.statistic import Summary
from .._typing import Array
from .results import Scores, plain


@dataclass
class Evaluation:
    """The makings of a `Scores`. `pooled` values wait to be called for.

    `definable` names the undefined metrics that ``zero_division=0`` would define.
    """

    labels: Array
    values: dict[str, Array] = field(default_factory=dict)
    pooled: dict[str, Callable[[], Any]] = field(default_factory=dict)
    classes: Array | None = None
    definable: list[str] = field(default_factory=list)

    def add(self, other: "Evaluation") -> None:
        """Take in other metrics of the same subsets."""
        self.values |= other.values
        self.pooled |= other.pooled
        self.classes = self.classes if other.classes is None else other.classes
        self.definable += other.definable

    def as_scores(self, order: Sequence[str], options: Options) -> Scores:
        """The metrics of these names, after a warning if any is undefined in some fold."""
        values = {name: self.values[name] for name in order}
        warn_of_undefined(values, self.labels, options, self.definable)
        pooled = {name: self.pooled[name] for name in order if name in self.pooled}
        return Scores(values, pooled, self.labels, self.classes)


def _pooled(metric: Metric, summary: Summary, options: Options) -> Any:
    return plain(metric.values(summary.collapse(), options)[0])


def _is_definable(metric: Metric, summary: Summary, options: Options) -> bool:
    if metric.is_function:
        return False
    return not np.isnan(metric.values(summary, replace(options, zero_division=0))).any()


def evaluate(
    metrics: Mapping[str, Metric], folds: Any, columns: Mapping[str, Any], options: Options
) -> Evaluation:
    """Score the `columns`, by role. `folds` is as for `open_data`."""
    statistics = [metric.statistic for metric in metrics.values()]
    data = open_data(folds, columns, statistics, options)
    summaries = execute(data, lambda executor: executor.compute(statistics))
    result = Evaluation(data.grouping.labels)
    for (name, metric), summary in zip(metrics.items(), summaries, strict=True):
        values = result.values[name] = metric.values(summary, options)
        result.pooled[name] = partial(_pooled, metric, summary, options)
        if isinstance(summary, Matrices):
            result.classes = summary.classes
        elif _has_nan(values) and _is_definable(metric, summary, options):
            result.definable.append(name)
    return result


def _has_nan(values: Array) -> bool:
    return values.ndim == 1 and bool(np.count_nonzero(np.isnan(values)))


def warn_of_undefined(
    values: Mapping[str, Array], fold_names: Array, options: Options, definable: Sequence[str] = ()
) -> None:
    undefined = []
    for name, by_fold in values.items():
        if _has_nan(by_fold):
            folds = fold_names[np.isnan(by_fold)]
            undefined.append(
                f"{name} in {'folds' if len(folds) > 1 else 'fold'} {list_some(folds)}"
            )
    if not undefined or options.wants_nan:
        return
    message = (
        f"Undefined, and so nan: {'; '.join(undefined)}. Such a fold has too few rows, or none of "
        "a class that the metric divides by. Use stratified or fewer folds, or the pooled value."
    )
    if definable:
        message += f" To count {', '.join(definable)} as 0 there, pass zero_division=0."
    warn(message, UndefinedMetricWarning)
