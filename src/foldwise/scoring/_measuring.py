"""From the arguments of `interval`, `compare` or `leaderboard` to each model's influences."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sklearn.exceptions import UndefinedMetricWarning

from .._blocks import is_dask
from .._columns import Codes, encode, open_table
from .._fold_column import FoldColumn
from .._intervals.estimation import Inference, Measured, infer, measure
from .._intervals.units import Units, units_of
from .._messages import warn
from .._metrics.metric import Metric
from .._metrics.table import METRICS
from .._statistics.data import has_several_columns, open_data
from .._statistics.options import Options
from .._statistics.segments import SegmentColumn
from ._arguments import look_up_metric, read_folds


class Conditions(NamedTuple):
    """What models are scored under: the arguments of these names."""

    folds: Any
    y_true: Any
    groups: Any
    sample_weight: Any
    options: Options


class Measurements(NamedTuple):
    """`models` are by the name of the argument that each came as."""

    metric: Metric
    models: dict[str, Measured]
    units: Units

    def infer(self, level: float, *arguments: str) -> Inference:
        """For one model, or for the second less the first."""
        return infer(self.metric, [self.models[name] for name in arguments], self.units, level)


def metric_with_interval(name: Any, level: float) -> Metric:
    """Check the `metric` and `level` arguments."""
    metric = look_up_metric(name)
    if metric.influence is None:
        offered = [key for key, other in METRICS.items() if other.influence and not other.negated]
        raise ValueError(f"There is no interval for {name!r}. There is for: {', '.join(offered)}.")
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return metric


def refuse_multilabel(metric: Metric, y_true: Any) -> None:
    if metric.statistic.reads.classes and has_several_columns(y_true):
        raise ValueError(
            "y_true has several columns, and there is no interval for multilabel targets. Pass one "
            "label's column at a time, or use fold_scores."
        )


def warn_of_no_interval(name: str, found: Inference, where: str = "") -> None:
    if reason := found.refusals.reason:
        warn(f"The interval for {name} is nan{where}, because {reason}.", UndefinedMetricWarning)


def folds_in_memory(folds: Any, columns: Mapping[str, Any]) -> FoldColumn | None:
    """The `folds` argument, once the `columns` are known to match it and none is on Dask."""
    folds = read_folds(folds, columns)
    ids = folds.ids if isinstance(folds, FoldColumn) else folds
    if any(map(is_dask, [ids, *columns.values()])):
        raise ValueError(
            "An interval cannot be distributed, and foldwise never gathers a Dask collection "
            "unasked. Use fold_scores, or compute() the input first."
        )
    if any(column is not None for column in [ids, *columns.values()]):
        open_table(folds=ids, **columns)
    return folds


def _independent_groups(folds: FoldColumn | None, groups: Any) -> Codes | None:
    """The groups given, or else those that the folds were made to keep whole."""
    if groups is not None:
        return encode(groups, "groups")
    if folds is None or not folds.is_grouped:
        return None
    if folds.groups is None:
        raise ValueError(
            "These folds keep groups whole, so their rows are not independent, but a pickled or "
            "copied Folds does not hold the groups. Pass groups, or if the rows are independent "
            "after all, pass folds.ids as the folds."
        )
    codes = encode(folds.groups, "groups")
    # Where splits were laid end to end, a group may well have been tested in several.
    if folds.source_rows is None:
        folds.require_whole_groups(codes)
    # A single constant group counts as none.
    return codes if codes.size > 1 else None


def measure_models(
    metric: Metric,
    conditions: Conditions,
    outputs: Mapping[str, Any],
    by: Sequence[SegmentColumn] = (),
    unused: Mapping[str, Any] | None = None,
) -> Measurements:
    """`outputs` has each model's predictions or scores, by the name of its argument.

    The `unused` arguments are only checked to have the same rows.
    """
    folds, y_true, groups, weights, options = conditions
    refuse_multilabel(metric, y_true)
    shared = {"y_true": y_true, "sample_weight": weights}
    others = {**(unused or {}), "groups": groups, **{each.name: each.container for each in by}}
    folds = folds_in_memory(folds, shared | dict(outputs) | others)
    models = {}
    for argument, output in outputs.items():
        columns, named = shared | {metric.role: output}, {metric.role: argument}
        data = open_data(folds, columns, [metric.statistic], options, named, by)
        models[argument] = measure(metric, data)
    segments = next(iter(models.values())).folds.segments
    source_rows = None if folds is None else folds.source_rows
    units = units_of(_independent_groups(folds, groups), source_rows, segments)
    return Measurements(metric, models, units)
