"""Models that come as the results of runs, which know what they were scored under."""

from collections.abc import Mapping
from dataclasses import replace
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.crosstab import Crosstab
from .._columns.containers import on_host
from .._fold_column import FoldColumn
from .._metrics.metric import Metric
from ._arguments import require_output
from ._measuring import Conditions, Measurements, folds_in_memory, measure_models


class Run(NamedTuple):
    """The output that a metric reads, and what the run scored it under."""

    output: Any
    conditions: Conditions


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
    columns = {}
    for argument, folds in [
        *((a, run.conditions.folds) for a, run in runs.items()),
        ("folds", given),
    ]:
        if (column := folds_in_memory(folds, {})) is not None:
            columns[argument] = column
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


def _with_runs(given: Conditions, runs: Mapping[str, Run]) -> Conditions:
    """Check that the runs agree with the call, and fill in from them what the call leaves out."""
    folds, stored = (
        _shared_folds(given.folds, runs, given.groups),
        [run.conditions for run in runs.values()],
    )
    y_true = stored[0].y_true if given.y_true is None else given.y_true
    folds_in_memory(folds, {"y_true": stored[0].y_true})
    for argument, conditions in zip(runs, stored, strict=True):
        if not _are_equal(y_true, conditions.y_true):
            raise ValueError(
                f"y_true is not what {argument} was scored on. Pass y[result.rows], or None for "
                "the results' own."
            )
    weights = given.sample_weight
    if weights is None:
        of_runs = [each.sample_weight for each in stored]
        weights = _agreed("sample_weight", of_runs, ", or np.ones(len(y)) for none")
    settled = {}
    for name in ("labels", "pos_label"):
        named = [value for each in stored if (value := getattr(each.options, name)) is not None]
        own = getattr(given.options, name)
        settled[name] = _agreed(name, named) if own is None else own
    return Conditions(folds, y_true, given.groups, weights, replace(stored[0].options, **settled))


def measure_rivals(
    name: str, metric: Metric, conditions: Conditions, models: Mapping[str, Any]
) -> Measurements:
    """`models` are outputs or the results of runs, by the name of the argument."""
    require_output(name, metric, [] if any(m is None for m in models.values()) else [metric.role])
    runs = {
        argument: run for argument, model in models.items() if (run := run_of(model, name, metric))
    }
    outputs = {
        argument: runs[argument].output if argument in runs else model
        for argument, model in models.items()
    }
    return measure_models(metric, _with_runs(conditions, runs) if runs else conditions, outputs)
