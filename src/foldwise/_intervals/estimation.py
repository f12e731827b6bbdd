"""From the data of one model, or of two, to the numbers of an interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .._blocks import ComputedRows, as_kernel_array
from .._messages import warn
from .._metrics.influence import Events, Influence, all_rows
from .._metrics.metric import Metric
from .._statistics.data import ScoringData
from .._statistics.executor import Executor, execute
from .._typing import Array, Rows
from .bounds import Estimate
from .sampling_error import NoIntervalError, SamplingError, require_events, sampling_error
from .units import Units


@dataclass(frozen=True)
class Inference:
    """The mean over folds and its uncertainty. Only a difference has a `p_value`."""

    mean: float
    se: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan

    def negated(self) -> "Inference":
        # Subtracting from zero never gives -0.0.
        return replace(self, mean=0 - self.mean, low=0 - self.high, high=0 - self.low)


class _Model(NamedTuple):
    """One model's metric in each fold, and each row's influence on it."""

    executor: Executor
    values: Array
    influence: Influence


def _measure(metric: Metric, executor: Executor) -> _Model:
    assert metric.influence is not None
    influence = metric.influence(executor)
    values = influence.values
    if values is None:
        values = metric.values(executor.result(metric.statistic), executor.facts.options)
    return _Model(executor, values, influence)


def _distinct_events(models: Sequence[_Model]) -> list[Events]:
    """All rows, and then the events of each model, but for those that the two share."""
    found = [all_rows(models[0].executor)]
    for events in (events for model in models for events in model.influence.events):
        if events.depend_on_model or all(events.noun != other.noun for other in found):
            found.append(events)
    return found


def _error(models: Sequence[_Model], mean: float, units: Units) -> SamplingError:
    """The sampling error of one model's metric, or of the second's less the first's."""
    all_events = _distinct_events(models)
    require_events(all_events, units.repeats)
    if not math.isfinite(mean):
        raise NoIntervalError("it is undefined in some fold, which fold_scores will name")

    def rows(by_fold: bool) -> Rows:
        first, *others = (model.influence.rows(by_fold) for model in models)
        if not others:
            return first
        return ComputedRows(len(first), lambda rows: as_kernel_array(others[0][rows] - first[rows]))

    scale = max(abs(model.influence.pooled) for model in models) or 1
    return sampling_error(rows, scale, all_events, models[0].executor.whole.subsets, units)


def _is_one_model(role: str, a: _Model, b: _Model) -> bool:
    """Two models may well predict the same classes, but not the same scores or values."""
    if a.executor.data.column(role) is b.executor.data.column(role):
        return True
    if a.influence.discrete:
        return False
    first, second = (model.executor.whole.numbers(role).values for model in (a, b))
    return np.array_equal(first, second)


def _infer(
    metric: Metric, models: Sequence[_Model], mean: float, units: Units, level: float
) -> Inference:
    error, is_difference = _error(models, mean, units), len(models) == 2
    if is_difference and not error.se and _is_one_model(metric.role, *models):
        return Inference(mean=0.0, se=0.0, low=0.0, high=0.0, p_value=1.0)
    first, last = models[0].influence, models[-1].influence
    fall, rise = (
        units.repeats * max(first.fall, last.fall),
        units.repeats * max(first.rise, last.rise),
    )
    if not (error.se or fall or rise):
        raise NoIntervalError("every row scores the same, which shows no spread to estimate from")
    pooled = last.pooled - first.pooled * is_difference
    # The pooled value has 1 / k of the bias of the mean, so the gap between them is the rest.
    k = max(len(models[0].values) / units.repeats, 2)
    bias = (mean - pooled) * k / (k - 1)
    bias = min(max(bias, -error.most_bias), error.most_bias)
    estimate = Estimate(mean, bias, error, fall, rise, first.discrete, metric.limits, is_difference)
    low, high = estimate.bounds(level)
    se = max(error.se, error.se_of_mean)
    p_value = estimate.p_value() if is_difference else np.nan
    return Inference(mean, float(se), float(low), float(high), p_value)


def infer(
    name: str, metric: Metric, data: Sequence[ScoringData], units: Units, level: float
) -> Inference:
    """Estimate the metric on one model's `data`, or that on the second less that on the first."""
    if metric.negated:
        return infer(name, replace(metric, negated=False), data, units, level).negated()
    # Undefined folds give nan on the way, and then a reason.
    with np.errstate(divide="ignore", invalid="ignore"):
        models = [execute(of_model, partial(_measure, metric)) for of_model in data]
        values = models[0].values if len(models) == 1 else models[1].values - models[0].values
        mean = float(values.mean())
        try:
            return _infer(metric, models, mean, units, level)
        except NoIntervalError as reason:
            warn(f"The interval for {name} is nan, because {reason}.", UndefinedMetricWarning)
            return Inference(mean)
