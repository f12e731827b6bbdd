"""From a call's metrics and columns to its scores, and the warning for those that are undefined."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .._messages import counted, list_some, warn
from .._metrics.metric import Metric
from .._statistics.confusion import Matrices
from .._statistics.data import has_several_columns, open_data
from .._statistics.executor import execute
from .._statistics.options import Options
from .._statistics.segments import SegmentColumn, Segments
from .._statistics.statistic import Summary, by_segment
from .._statistics.totals import RowTotals
from .._typing import Array
from .results import Scores, plain
from .segment_scores import SegmentScores

_METRICS_NAMED = 4

_LACK = "too few rows, or none of a class that the metric divides by"


@dataclass
class Evaluation:
    """The makings of a `Scores`. `pooled` values wait to be called for.

    `definable` names the undefined metrics that ``zero_division=0`` would define. With `segments`,
    the `values` and the `sizes` are by segment and fold.
    """

    fold_names: Array
    values: dict[str, Array] = field(default_factory=dict)
    pooled: dict[str, Callable[[], Any]] = field(default_factory=dict)
    classes: Array | None = None
    definable: list[str] = field(default_factory=list)
    segments: Segments | None = None
    sizes: Array | None = None

    def add(self, other: "Evaluation") -> None:
        """Take in other metrics of the same subsets."""
        self.values |= other.values
        self.pooled |= other.pooled
        self.classes = self.classes if other.classes is None else other.classes
        self.definable += other.definable

    def as_scores(self, order: Sequence[str], options: Options) -> Scores:
        """The metrics of these names, after a warning if any is undefined in some fold."""
        values = {name: self.values[name] for name in order}
        warn_of_undefined(values, self.fold_names, options, self.definable)
        pooled = {name: self.pooled[name] for name in order if name in self.pooled}
        return Scores(values, pooled, self.fold_names, self.classes)

    def as_segment_scores(self, options: Options) -> SegmentScores:
        """As `as_scores`, for a call with `by`."""
        assert self.segments is not None
        assert self.sizes is not None
        if not options.wants_nan:
            _warn_of_undefined_cells(self.values, self.sizes)
        by, names = self.segments.values, self.fold_names
        return SegmentScores(by, self.sizes, self.values, self.pooled, names, self.classes)


def _pooled(metric: Metric, summary: Summary, options: Options, n_segments: int | None) -> Any:
    values = metric.values(summary.collapse(n_segments or 1), options)
    return values if n_segments else plain(values[0])


def _is_definable(metric: Metric, summary: Summary, options: Options) -> bool:
    if metric.is_function:
        return False
    return not np.isnan(metric.values(summary, replace(options, zero_division=0))).any()


def evaluate(
    metrics: Mapping[str, Metric],
    folds: Any,
    columns: Mapping[str, Any],
    options: Options,
    by: Sequence[SegmentColumn] = (),
) -> Evaluation:
    """Score the `columns`, by role. `folds` is as for `open_data`."""
    if has_several_columns(columns["y_true"]):
        metrics = {name: metric.for_several_columns(name) for name, metric in metrics.items()}
    statistics = [metric.statistic for metric in metrics.values()]
    data = open_data(folds, columns, statistics, options, by=by)
    wanted = [*statistics, RowTotals()] if by else statistics
    summaries = execute(data, lambda executor: executor.compute(wanted))
    result = Evaluation(data.grouping.fold_names, segments=data.grouping.segments)
    n_segments = data.grouping.n_segments if by else None
    if n_segments:
        result.sizes = by_segment(summaries.pop(), n_segments)
    for (name, metric), summary in zip(metrics.items(), summaries, strict=True):
        values = metric.values(summary, options)
        result.values[name] = by_segment(values, n_segments) if n_segments else values
        result.pooled[name] = partial(_pooled, metric, summary, options, n_segments)
        if isinstance(summary, Matrices):
            result.classes = summary.classes
        elif not by and _has_nan(values) and _is_definable(metric, summary, options):
            result.definable.append(name)
    return result


def _warn_of_undefined_cells(values: Mapping[str, Array], sizes: Array) -> None:
    counts = {name: np.count_nonzero(np.isnan(cells)) for name, cells in values.items()}
    if not (undefined := [name for name, count in counts.items() if count]):
        return
    listed = [f"{name} in {counts[name]:,}" for name in undefined[:_METRICS_NAMED]]
    listed += ["others in some"] * (len(undefined) > _METRICS_NAMED)
    noun, hint = (
        ("segment", "") if sizes.shape[1] == 1 else ("cell", " The pooled values use all folds.")
    )
    warn(
        f"Undefined, and so nan: {', '.join(listed)} of the {counted(sizes.size, noun)}. They have "
        f"{_LACK}.{hint}",
        UndefinedMetricWarning,
    )


def _has_nan(values: Array) -> bool:
    return values.ndim == 1 and bool(np.count_nonzero(np.isnan(values)))


def warn_of_undefined(
    values: Mapping[str, Array], fold_names: Array, options: Options, definable: Sequence[str] = ()
) -> None:
    undefined = [name for name, by_fold in values.items() if _has_nan(by_fold)]
    if not undefined or options.wants_nan:
        return
    if len(fold_names) == 1:
        message = f"Undefined, and so nan: {', '.join(undefined)}. The test set has {_LACK}."
    else:
        places = []
        for name in undefined:
            folds = fold_names[np.isnan(values[name])]
            places.append(f"{name} in {'folds' if len(folds) > 1 else 'fold'} {list_some(folds)}")
        message = (
            f"Undefined, and so nan: {'; '.join(places)}. Such a fold has {_LACK}. Use stratified "
            "or fewer folds, or the pooled value."
        )
    if definable:
        message += f" To count {', '.join(definable)} as 0 there, pass zero_division=0."
    warn(message, UndefinedMetricWarning)
