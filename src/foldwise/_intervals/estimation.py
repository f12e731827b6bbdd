"""From the data of one model, or of two, to the numbers of an interval for each segment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._blocks import ComputedRows, as_kernel_array
from .._metrics.influence import Events, Influence, SegmentFolds
from .._metrics.metric import Metric
from .._statistics.data import ScoringData
from .._statistics.executor import Executor, execute
from .._typing import Array, Rows
from .bounds import Estimate
from .refusals import NoIntervalError, Refusals
from .sampling_error import SamplingError, require_events, sampling_error
from .units import Units


@dataclass(frozen=True)
class Inference:
    """By segment, the mean over folds and its uncertainty, which is nan where `refusals` say.

    Only a difference has a `p_value`. It is of the first segment.
    """

    mean: Array
    se: Array
    low: Array
    high: Array
    refusals: Refusals
    p_value: float = np.nan

    def negated(self) -> "Inference":
        # Subtracting from zero never gives -0.0.
        return replace(self, mean=0 - self.mean, low=0 - self.high, high=0 - self.low)


class Measured(NamedTuple):
    """One model's metric in each subset, with its sign not turned, and the rows' influences."""

    folds: SegmentFolds
    values: Array
    influence: Influence


def _measure(metric: Metric, executor: Executor) -> Measured:
    assert metric.influence is not None
    folds = SegmentFolds(executor)
    influence = metric.influence(folds)
    values = influence.values
    if values is None:
        values = metric.values(executor.result(metric.statistic), executor.facts.options)
    return Measured(folds, values, influence)


def measure(metric: Metric, data: ScoringData) -> Measured:
    # Undefined folds give nan on the way, and then a reason.
    with np.errstate(divide="ignore", invalid="ignore"):
        return execute(data, partial(_measure, replace(metric, negated=False)))


def _distinct_events(models: Sequence[Measured]) -> list[Events]:
    """All rows, and then the events of each model, but for those that the two share."""
    found = [models[0].folds.all_rows]
    for events in (events for model in models for events in model.influence.events):
        if events.depend_on_model or all(events.noun != other.noun for other in found):
            found.append(events)
    return found


def _error(
    models: Sequence[Measured], mean: Array, units: Units, refusals: Refusals
) -> SamplingError:
    """The sampling error of one model's metric, or of the second's less the first's."""
    all_events, folds = _distinct_events(models), models[0].folds
    for events in all_events:
        require_events(events, folds, units, refusals)
    refusals.add(
        ~np.isfinite(mean), lambda _: "it is undefined in some fold, which fold_scores will show"
    )

    def rows(by_fold: Array) -> Rows:
        first, *others = (model.influence.rows(by_fold) for model in models)
        if not others:
            return first
        return ComputedRows(len(first), lambda rows: as_kernel_array(others[0][rows] - first[rows]))

    scale = np.abs([model.influence.pooled for model in models]).max(axis=0)
    return sampling_error(rows, np.where(scale > 0, scale, 1), all_events, folds, units, refusals)


def _is_one_model(role: str, a: Measured, b: Measured) -> bool:
    """Two models may well predict the same classes, but not the same scores or values."""
    if a.folds.executor.data.column(role) is b.folds.executor.data.column(role):
        return True
    if a.influence.discrete:
        return False
    first, second = (model.folds.data.numbers(role).values for model in (a, b))
    return np.array_equal(first, second)


def _infer(
    metric: Metric,
    models: Sequence[Measured],
    mean: Array,
    units: Units,
    level: float,
    refusals: Refusals,
) -> Inference:
    error, is_difference = _error(models, mean, units, refusals), len(models) == 2
    if is_difference and not error.se.any() and _is_one_model(metric.role, *models):
        zero = np.zeros_like(mean)
        return Inference(zero, zero, zero, zero, refusals, p_value=1.0)
    first, last = models[0].influence, models[-1].influence
    # A row that was not seen may be a heavy one, and tested in every repeat.
    n_counted = units.repeats * models[0].folds.heaviness
    fall = n_counted * np.maximum(first.fall, last.fall)
    rise = n_counted * np.maximum(first.rise, last.rise)
    refusals.add(
        (error.se == 0) & (fall == 0) & (rise == 0),
        lambda _: "every row scores the same, which shows no spread to estimate from",
    )
    pooled = last.pooled - first.pooled * is_difference
    # The pooled value has 1 / k of the bias of the mean, so the gap between them is the rest.
    k = np.maximum(models[0].folds.n_held / units.repeats, 2)
    bias = (mean - pooled) * k / (k - 1) + (last.bias - first.bias * is_difference)
    bias = np.clip(bias, -error.most_bias, error.most_bias)
    estimate = Estimate(mean, bias, error, fall, rise, first.discrete, metric.limits, is_difference)
    se = np.maximum(error.se, error.se_of_mean)
    se, low, high = np.where(refusals.is_refused, np.nan, [se, *estimate.bounds(level)])
    return Inference(mean, se, low, high, refusals, estimate.p_value() if is_difference else np.nan)


def infer(metric: Metric, models: Sequence[Measured], units: Units, level: float) -> Inference:
    """Estimate the metric of one model, or that of the second less that of the first."""
    folds = models[0].folds
    refusals = Refusals(folds.n_segments)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = models[0].values if len(models) == 1 else models[1].values - models[0].values
        mean = folds.mean(values)
        try:
            found = _infer(metric, models, mean, units, level, refusals)
        except NoIntervalError:
            se, low, high = np.full((3, len(mean)), np.nan)
            found = Inference(mean, se, low, high, refusals)
    return found.negated() if metric.negated else found
