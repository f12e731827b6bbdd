"""From the jobs of one model, or of two, to the numbers of an interval."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .._blocks import ComputedRows, as_kernel_array
from .._columns import encode
from .._fold_column import column_of
from .._messages import warn
from .._typing import Array, Rows
from ._bounds import Estimate
from ._influence import Influence, all_rows
from ._job import Job
from ._sampling_error import NoIntervalError, SamplingError, require_events, sampling_error
from ._table import METRICS, Metric


@dataclass(frozen=True)
class Inference:
    mean: float
    se: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan

    def negated(self) -> "Inference":
        return replace(self, mean=0 - self.mean, low=0 - self.high, high=0 - self.low)


def _measure(metric: Metric, job: Job) -> tuple[Array, Influence]:
    """The metric in each fold, and each row's influence on it."""
    if job.local is None or metric.influence is None:
        raise ValueError(
            "An interval cannot be distributed, and foldwise never gathers a Dask collection "
            "unasked. Use fold_scores, or compute() the input first."
        )
    if metric.state == METRICS["cohen_kappa"].state and job.options.labels is not None:
        raise ValueError("The interval for cohen_kappa is over all the classes. Leave labels out.")
    influence = metric.influence(job, job.local)
    values = (
        metric.finish(job.once(*metric.state)) if influence.values is None else influence.values
    )
    return values, influence


def _error(job: Job, influences: list[Influence], mean: float) -> SamplingError:
    """The sampling error of one model's metric, or of the second's less the first's."""
    events = [all_rows(job), *(events for own in influences for events in own.events)]
    require_events(events)
    if not np.isfinite(mean):
        raise NoIntervalError("it is undefined in some fold, which fold_scores will name")

    def rows(by_fold: bool) -> Rows:
        first, *others = (influence.rows(by_fold) for influence in influences)
        return ComputedRows(
            len(first), lambda b: as_kernel_array(others[0][b] - first[b] if others else first[b])
        )

    groups = job.table.columns.get("groups")
    return sampling_error(
        rows,
        max(abs(own.pooled) for own in influences) or 1,
        events,
        column_of(job.folds).rows(),
        None if groups is None else encode(groups, "groups"),
    )


def _is_one_model(metric: Metric, jobs: list[Job], discrete: bool) -> bool:
    """Two models may well predict the same classes, but not the same scores or values."""
    a, b = (job.table.columns[job.name(metric.needs)] for job in jobs)
    if a is b or discrete:
        return a is b
    a, b = (job.local.numbers(metric.needs).values for job in jobs if job.local)
    return np.array_equal(a, b)


def _infer(
    metric: Metric, jobs: list[Job], mean: float, influences: list[Influence], level: float
) -> Inference:
    error, is_difference = _error(jobs[0], influences, mean), len(jobs) == 2
    fall, rise = max(own.fall for own in influences), max(own.rise for own in influences)
    if not error.se and is_difference and _is_one_model(metric, jobs, influences[0].discrete):
        return Inference(0.0, 0.0, 0.0, 0.0, 1.0)
    if not (error.se or fall or rise):
        raise NoIntervalError("every row scores the same, which shows no spread to estimate from")
    pooled = influences[-1].pooled - influences[0].pooled * is_difference
    # The pooled value has 1 / k of the bias of the mean, so the gap between them is the rest.
    bias = (mean - pooled) * jobs[0].k / max(jobs[0].k - 1, 1)
    estimate = Estimate(
        mean,
        float(np.clip(bias, -error.most_bias, error.most_bias)),
        error,
        fall,
        rise,
        influences[0].discrete,
        metric.bounds,
        is_difference,
    )
    low, high = map(float, estimate.bounds(level))
    return Inference(
        mean,
        float(max(error.se, error.se_of_mean)),
        low,
        high,
        estimate.p_value() if is_difference else np.nan,
    )


def estimate_of(name: str, metric: Metric, jobs: list[Job], level: float) -> Inference:
    """Estimate the metric of one job, or that of the second less that of the first."""
    if metric.negated:
        return estimate_of(name, replace(metric, negated=False), jobs, level).negated()
    # Undefined folds give nan on the way, and then a reason.
    with np.errstate(divide="ignore", invalid="ignore"):
        values, influences = zip(
            *(job.attempt(partial(_measure, metric, job)) for job in jobs), strict=True
        )
        mean = float((values[1] - values[0] if len(jobs) == 2 else values[0]).mean())
        try:
            return _infer(metric, jobs, mean, list(influences), level)
        except NoIntervalError as reason:
            warn(f"The interval for {name} is nan, because {reason}.", UndefinedMetricWarning)
            return Inference(mean)
