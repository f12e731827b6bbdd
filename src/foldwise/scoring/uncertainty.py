"""Confidence intervals for a cross-validated metric, and for the difference between two models."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .._display import Grid, Tabular, as_text
from .._intervals.estimation import Inference
from .._messages import counted
from .._plots import intervals as plots
from .._statistics.options import Options
from .._statistics.segments import segment_columns
from ._arguments import given_outputs, require_output
from ._measuring import Conditions, measure_models, metric_with_interval, warn_of_no_interval
from ._runs import measure_rivals
from .segment_intervals import SegmentIntervals


@dataclass(frozen=True, repr=False)
class Interval(Tabular):
    """A metric's mean over the folds, with its uncertainty.

    Attributes
    ----------
    metric : str
    estimate, se : float
        The mean over the folds, and its standard error.
    low, high : float
        The bounds of the interval, or nan where the data are too few for one. They need not be
        equally far from the estimate.
    level : float
        Its confidence level.

    See Also
    --------
    interval : Makes one.
    """

    metric: str
    estimate: float
    se: float
    low: float
    high: float
    level: float

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the columns of a one-row pandas or polars frame."""
        return {name: [value] for name, value in asdict(self).items()}

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the interval, and return the matplotlib figure. See `Scores.plot`."""
        bounds = np.array([self.estimate, self.low, self.high])
        return plots.interval(self.metric, bounds, self.level, getattr(self, "p_value", None), ax)

    def _grid(self) -> Grid:
        fields = asdict(self) | {"level": f"{100 * self.level:g}%"}
        return Grid(list(fields), [list(fields.values())], notes=[])


@dataclass(frozen=True, repr=False)
class Comparison(Interval):
    """An `Interval` for model b's metric minus model a's.

    Attributes
    ----------
    p_value : float
        Two-sided, against no difference. It is below ``1 - level`` just when the interval
        leaves out zero.

    See Also
    --------
    compare : Makes one.
    """

    p_value: float


def _numbers(found: Inference) -> tuple[float, float, float, float]:
    return found.mean.item(), found.se.item(), found.low.item(), found.high.item()


def interval_of(
    conditions: Conditions, outputs: dict[str, Any], name: str, level: float, by: Any = None
) -> Any:
    """`interval`, with y_pred and y_score as `outputs`."""
    metric = metric_with_interval(name, level)
    require_output(name, metric, given_outputs(outputs.get("y_pred"), outputs.get("y_score")))
    used = {metric.role: outputs[metric.role]}
    measured = measure_models(metric, conditions, used, segment_columns(by), outputs)
    found, folds = measured.infer(level, metric.role), measured.models[metric.role].folds
    if (segments := folds.executor.data.grouping.segments) is None:
        warn_of_no_interval(name, found)
        return Interval(name, *_numbers(found), level)
    example = ", ".join(
        as_text(values[found.refusals.example]) for values in segments.values.values()
    )
    n_refused, n_segments = np.count_nonzero(found.refusals.is_refused), len(segments.sizes)
    where = f" in {n_refused:,} of {counted(n_segments, 'segment')}, such as {example}"
    warn_of_no_interval(name, found, where)
    sizes = folds.sizes.reshape(n_segments, -1).copy()
    return SegmentIntervals(name, segments.values, sizes, found, level)


def interval(
    folds: Any,
    y_true: Any,
    y_pred: Any = None,
    *,
    y_score: Any = None,
    metric: str,
    by: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    level: float = 0.95,
    labels: Any = None,
    pos_label: Any = None,
) -> Any:
    """Estimate a metric's mean over the folds, with a confidence interval.

    The interval covers the test error of these fitted models. It leaves out how the models would
    vary with other training data. Where events or groups are too few, it is nan, with a warning.

    Parameters
    ----------
    folds, y_true, y_pred, y_score
        As for `fold_scores`.
    metric : str
        ``roc_auc``, ``average_precision``, ``r2``, a metric of class counts, or a mean loss.
    by : array-like, frame, or list or dict of columns, optional
        As for `fold_scores`: give each segment an interval of its own.
    groups : array-like of shape (n_samples,), optional
        The independent units, such as customers, where rows are not independent. By default, the
        groups that `folds` was made from, if any.
    sample_weight : array-like of shape (n_samples,), optional
        How much each row matters. A heavy row is still one observation, so uneven weights widen
        the interval.
    level : float, default=0.95
        The confidence level.
    labels, pos_label
        As for `fold_scores`.

    Returns
    -------
    Interval
        With `by`, a `SegmentIntervals` instead.

    Raises
    ------
    ValueError
        If the metric has no interval, an input is on Dask, or `fold_scores` would refuse it.

    Warns
    -----
    UndefinedMetricWarning
        If the bounds are nan, with the reason.

    See Also
    --------
    compare : An interval for the difference between two models.

    References
    ----------
    .. [1] E. LeDell, M. Petersen and M. van der Laan, "Computationally efficient confidence
       intervals for cross-validated area under the ROC curve estimates", Electronic Journal of
       Statistics 9(1), 2015.

    Examples
    --------
    >>> y = np.arange(1000) % 2
    >>> interval(np.arange(1000) // 200, y, y ^ (np.arange(1000) % 10 == 0), metric="accuracy")
      metric  estimate      se     low    high  level
    accuracy    0.9000  0.0095  0.8797  0.9172    95%
    """
    conditions = Conditions(folds, y_true, groups, sample_weight, Options(labels, pos_label))
    return interval_of(conditions, {"y_pred": y_pred, "y_score": y_score}, metric, level, by)


def compare(
    folds: Any,
    y_true: Any,
    a: Any,
    b: Any,
    *,
    metric: str,
    groups: Any = None,
    sample_weight: Any = None,
    level: float = 0.95,
    labels: Any = None,
    pos_label: Any = None,
) -> Comparison:
    """Estimate model b's metric minus model a's, on the same folds, and test it against zero.

    Parameters
    ----------
    folds, y_true
        As for `fold_scores`. Beside an `OutOfFold`, None stands for its own.
    a, b : array-like or OutOfFold
        The two models' out-of-fold predictions, or their scores if the metric takes scores. An
        `OutOfFold` gives whichever the metric takes. It also brings its groups, weights, labels and
        positive class, unless those are passed.
    metric, groups, sample_weight, level, labels, pos_label
        As for `interval`.

    Returns
    -------
    Comparison

    Raises
    ------
    ValueError
        As for `interval`, or if an `OutOfFold` comes from other folds or another target.

    Warns
    -----
    UndefinedMetricWarning
        As for `interval`.

    See Also
    --------
    interval : The same for one model.
    leaderboard : The same for any number of them.

    Examples
    --------
    >>> rows = np.arange(1000)
    >>> y = rows % 2
    >>> a, b = y ^ (rows % 5 == 0), y ^ (rows % 10 == 0)
    >>> found = compare(rows // 200, y, a, b, metric="accuracy")
    >>> round(found.estimate, 3), found.p_value < 0.001
    (0.1, True)
    """
    chosen = metric_with_interval(metric, level)
    conditions = Conditions(folds, y_true, groups, sample_weight, Options(labels, pos_label))
    found = measure_rivals(metric, chosen, conditions, {"a": a, "b": b}).infer(level, "a", "b")
    warn_of_no_interval(metric, found)
    return Comparison(metric, *_numbers(found), level, found.p_value)
