"""Models that come as the results of runs, which know what they were scored under."""

from collections.abc import Mapping
from dataclasses import replace
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.crosstab import Crosstab
from .._columns.containers import length, on_host
from .._fold_column import FoldColumn
from .._metrics.metric import Metric
from .._statistics.classes import has_default_positive
from .._statistics.options import Options
from .._statistics.score_losses import TopHits
from ._arguments import require_output
from ._measuring import Conditions, Measurements, folds_in_memory, measure_models, refuse_multilabel


class Run(NamedTuple):
    """The output that a metric reads, what the run scored it under, and the rows of its X."""

    output: Any
    conditions: Conditions
    n_data_rows: int


@singledispatch
def run_of(model: object, name: str, metric: Metric) -> Run | None:
    """None for plain predictions. `OutOfFold`, which lies in a higher layer, registers itself."""
    return None


def _are_equal(first: Any, second: Any) -> bool:
    """Whether two containers hold the same values. A matrix of one column counts as a column."""
    if first is second or first is None or second is None:
        return first is second
    first, second = (np.asarray(on_host(each)).squeeze() for each in (first, second))
    return np.array_equal(first, second)


def _agreed(argument: str, values: list[Any], remedy: str = "") -> Any:
    if not all(_are_equal(values[0], other) for other in values[1:]):
        raise ValueError(
            f"The results were made with different {argument}, and must be scored alike. Pass the "
            f"{argument} to score them all with{remedy}."
        )
    return values[0] if values else None


def _are_same_folds(first: FoldColumn, second: FoldColumn) -> bool:
    """However they are numbered. A plain column cannot say which rows of X were tested."""
    shape = (first.n_folds, second.n_folds)
    if first.n_rows != second.n_rows or shape[0] != shape[1]:
        return False
    if second.source_rows is not None and not _are_equal(first.source_rows, second.source_rows):
        return False
    return len(Crosstab.of(first.rows(), second.rows(), shape).cells) == shape[0]


def _shared_folds(given: Any, runs: Mapping[str, Run], groups: Any) -> FoldColumn:
    """Those of all the `runs`, with their groups unless the call has `groups` of its own."""
    columns = {argument: run.conditions.folds for argument, run in runs.items()}
    if given is not None:
        columns["folds"] = given
    columns = {argument: folds_in_memory(folds, {}) for argument, folds in columns.items()}
    (leader, first), *others = columns.items()
    for argument, other in others:
        is_same = _are_same_folds(first, other)
        if not is_same or (argument in runs and not _are_same_folds(other, first)):
            raise ValueError(
                f"{leader} and {argument} come from different folds, so their rows cannot be "
                "paired. Give each out_of_fold the same cv, such as one Folds or a seeded "
                "splitter, and pass result.folds as the folds."
            )
    known = [column.groups for column in columns.values() if column.groups is not None]
    shared = first.made_from(None, _agreed("groups", known) if groups is None else None)
    shared.is_grouped = any(column.is_grouped for column in columns.values())
    return shared


def _require_by_prediction(folds: FoldColumn, run: Run, given: Mapping[str, Any]) -> None:
    """Refuse columns that have, or may have, a row for each row of X where predictions do not."""
    if folds.source_rows is None:
        return
    # Five hold-outs of a fifth make as many predictions as rows. A y_true that fits shows which.
    is_in_doubt = folds.n_rows == run.n_data_rows and given["y_true"] is None
    for argument, column in given.items():
        if column is not None and (is_in_doubt or length(column, argument) != folds.n_rows):
            raise ValueError(
                f"These results do not test each row of X once, in order, so {argument} must have "
                "a row for each prediction. Take its rows by position, and pass "
                "np.asarray(y)[result.rows] as y_true."
            )


def _settled_options(given: Options, stored: list[Options], metric: Metric) -> Options:
    """The results' own, but for those that the call gives."""
    labels, pos_label, first = given.labels, given.pos_label, stored[0]
    if labels is None:
        labels = _agreed("labels", [each.labels for each in stored])
    if pos_label is None:
        named = [each.pos_label for each in stored if each.pos_label is not None]
        has_default = first.known_classes is not None and has_default_positive(first.known_classes)
        uses_default = has_default and 0 < len(named) < len(stored)
        pos_label = _agreed("pos_label", named + [1] * uses_default)
    if isinstance(metric.statistic, TopHits) and len({each.top_k for each in stored}) > 1:
        raise ValueError("The results were made with different k. Give each out_of_fold the same.")
    is_one_rule = len({repr(each.zero_division) for each in stored}) == 1
    zero_division = (first if is_one_rule else given).zero_division
    return replace(first, labels=labels, pos_label=pos_label, zero_division=zero_division)


def _with_runs(
    given: Conditions, metric: Metric, runs: Mapping[str, Run], plain: Mapping[str, Any]
) -> Conditions:
    """Check that the runs agree with the call, and fill in from them what the call leaves out."""
    folds, first = _shared_folds(given.folds, runs, given.groups), next(iter(runs.values()))
    y_true, weights = given.y_true, given.sample_weight
    by_row = {"y_true": y_true, "groups": given.groups, "sample_weight": weights, **plain}
    _require_by_prediction(folds, first, by_row)
    refuse_multilabel(metric, first.conditions.y_true)
    y_true = first.conditions.y_true if y_true is None else y_true
    for argument, run in runs.items():
        if not _are_equal(y_true, run.conditions.y_true):
            raise ValueError(
                f"y_true is not what {argument} was scored on. Pass np.asarray(y)[result.rows], or "
                "None for the results' own."
            )
    stored = [run.conditions for run in runs.values()]
    if weights is None:
        of_runs = [each.sample_weight for each in stored]
        weights = _agreed("sample_weight", of_runs, ", or np.ones(len(result.rows)) for none")
    options = _settled_options(given.options, [each.options for each in stored], metric)
    return Conditions(folds, y_true, given.groups, weights, options)


def measure_rivals(
    name: str, metric: Metric, conditions: Conditions, models: Mapping[str, Any]
) -> Measurements:
    """`models` are outputs or the results of runs, by the name of the argument."""
    require_output(name, metric, [] if any(m is None for m in models.values()) else [metric.role])
    runs = {
        argument: run for argument, model in models.items() if (run := run_of(model, name, metric))
    }
    if runs:
        plain = {argument: model for argument, model in models.items() if argument not in runs}
        conditions = _with_runs(conditions, metric, runs, plain)
    outputs = dict(models) | {argument: run.output for argument, run in runs.items()}
    return measure_models(metric, conditions, outputs)
