"""Confidence intervals for a cross-validated metric, and for the difference between two models."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special
from sklearn.exceptions import UndefinedMetricWarning

from .. import plots
from .._algorithms.crosstab import Crosstab
from .._blocks import Lazy, clean, reduce, slices
from .._columns import Codes, count, encode, require_aligned
from .._display import Tabular
from .._messages import warn
from .._typing import Array, Rows
from ._evaluate import as_folds, require_inputs
from ._influence import Events, Influence
from ._job import Job, Options
from ._named_columns import open_job
from ._table import METRICS, Metric, look_up

# Below these, a nominal 95% interval covers markedly less.
_LEAST_EVENTS = 10
_LEAST_UNITS = 20


@dataclass(frozen=True, repr=False)
class Interval(Tabular):
    """A metric's mean over the folds, with its uncertainty.

    Attributes
    ----------
    metric : str
    estimate, se : float
        The mean over the folds, and its standard error.
    low, high : float
        The bounds of the interval, or nan where the data are too few for one.
    level : float
        Its confidence level.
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

    def plot(self) -> Any:
        """Draw the interval, and return the matplotlib figure. Needs the ``plot`` extra."""
        return plots.interval(
            self.metric,
            self.estimate,
            self.low,
            self.high,
            self.level,
            getattr(self, "p_value", None),
        )

    def _grid(self) -> tuple[list[Sequence[Any]], list[str]]:
        fields = asdict(self) | {"level": f"{100 * self.level:g}%"}
        return [list(fields), list(fields.values())], []


@dataclass(frozen=True, repr=False)
class Comparison(Interval):
    """An `Interval` for model b's metric minus model a's.

    Attributes
    ----------
    p_value : float
        Two-sided, against no difference.
    """

    p_value: float


def _metric(name: Any, level: float) -> Metric:
    metric = look_up(name)
    if metric.influence is None:
        offered = [key for key, row in METRICS.items() if row.influence and not row.negated]
        raise ValueError(f"There is no interval for {name!r}. There is for: {', '.join(offered)}.")
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return metric


def _measure(metric: Metric, job: Job) -> tuple[Array, Influence]:
    """The metric in each fold, and each row's influence on it before any change of sign."""
    if job.local is None or metric.influence is None:
        raise ValueError(
            "An interval cannot be distributed, and foldwise never gathers a Dask collection "
            "unasked. Use fold_scores, or compute() the input first."
        )
    if metric.state == METRICS["cohen_kappa"].state and job.options.labels is not None:
        raise ValueError("The interval for cohen_kappa is over all the classes. Leave labels out.")
    values = None if metric is METRICS["roc_auc"] else metric.finish(job.once(*metric.state))
    with np.errstate(divide="ignore", invalid="ignore"):
        influence = metric.influence(job, job.local)
    return influence.values if values is None else values, influence  # type: ignore[return-value]


def _lack_of_events(events: Events, groups: Codes | None) -> str | None:
    if events.in_each_fold and events.by_fold.min() < _LEAST_EVENTS:
        fewest = int(events.by_fold.min())
        return f"a fold has only {fewest} {events.noun}, and each needs {_LEAST_EVENTS}"
    if events.by_fold.sum() < _LEAST_UNITS:
        return (
            f"there are only {events.by_fold.sum():.0f} {events.noun}, and it needs {_LEAST_UNITS}"
        )
    if groups is not None and events.marks is not None:
        holding = np.count_nonzero(count(groups, groups.size, amounts=events.marks))
        if holding < _LEAST_UNITS:
            return f"only {holding} groups hold {events.noun}, and it needs {_LEAST_UNITS}"
    return None


def _spread(
    job: Job, rows: Rows, influences: list[Influence], paired: bool
) -> tuple[float, int] | str:
    """The standard error and its degrees of freedom, or why there are none."""
    n, k, noun, units, groups = job.table.n, job.k, "rows", job.folds.sizes, None
    n_units, freedom = n, n - k
    if job.local is not None and "groups" in job.table.columns:
        groups, noun = encode(job.table.columns["groups"], "groups"), "groups"
        by_fold = Crosstab.of(groups, job.local.folds, (groups.size, k))
        units = np.bincount(by_fold.coordinates()[1], minlength=k)
        # Groups that stay within folds lose a degree of freedom to each fold's own mean.
        n_units, freedom = groups.size, groups.size - (1 if len(by_fold.straddling()) else k)
    if freedom < _LEAST_UNITS or units.min() < 2:
        needed = f"two in each fold, and {_LEAST_UNITS} more than there are folds"
        return f"{n_units} {noun} in {k} folds are too few: it needs {needed}"
    for events in (events for influence in influences for events in influence.events):
        if reason := _lack_of_events(events, groups):
            return reason

    def powers(values: Array) -> Array:
        squares = np.square(values)
        return np.array([squares.sum(), np.square(squares, out=squares).sum()])

    second, fourth = reduce(lambda block: powers(rows[block]), slices(n, most=1 << 16), np.add)
    if second == 0 and paired:
        return 0.0, freedom
    # Were the variance spread evenly over m rows, this ratio would be m.
    if second < 1e-28 * influences[0].discrete or (
        influences[0].discrete and second**2 < (_LEAST_EVENTS - 0.5) * fourth
    ):
        return f"fewer than {_LEAST_EVENTS} rows " + (
            "tell the models apart" if paired else "are errors, or fewer are hits"
        )
    if groups is not None:
        second = np.square(count(groups, groups.size, amounts=rows)).sum()
    if not second > 0:
        return "every row scores the same, which shows no spread to estimate from"
    return float(np.sqrt(second * n_units / freedom) / k), freedom


def _summarise(
    name: str, level: float, job: Job, measures: list[tuple[Array, Influence]]
) -> tuple[float, ...]:
    """The estimate, standard error, half width and p-value of one measure, or of a difference."""
    (values, first), (later, last) = measures[0], measures[-1]
    paired = len(measures) == 2
    estimate = float((later - values).mean() if paired else values.mean())

    def read(block: slice) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return clean(last.rows[block] - first.rows[block] if paired else first.rows[block])

    spread = _spread(job, Lazy(job.table.n, read), [influence for _, influence in measures], paired)
    if np.isnan(estimate) and not isinstance(spread, str):
        spread = "it is undefined in some fold"
    if isinstance(spread, str):
        warn(
            f"The interval for {name} is nan, because {spread}. Use more data or fewer folds.",
            UndefinedMetricWarning,
        )
        return estimate, np.nan, np.nan, np.nan
    se, freedom = spread
    p_value = 2 * special.stdtr(freedom, -abs(estimate) / se) if se else estimate == 0
    return estimate, se, float(se * special.stdtrit(freedom, (1 + level) / 2)), float(p_value)


def interval(
    folds: Any,
    y_true: Any,
    y_pred: Any = None,
    *,
    y_score: Any = None,
    metric: str,
    groups: Any = None,
    level: float = 0.95,
    labels: Any = None,
    pos_label: Any = None,
) -> Interval:
    """Estimate a metric's mean over the folds, with a confidence interval.

    The interval covers the test error of these fitted models. It leaves out how the models would
    vary with other training data. Where events or groups are too few, it is nan, with a warning.

    Parameters
    ----------
    folds, y_true, y_pred, y_score
        As for `fold_scores`.
    metric : str
        ``roc_auc``, ``r2``, a metric of class counts, or a mean loss.
    groups : array-like of shape (n_samples,), optional
        The independent units, such as customers, where rows are not independent.
    level : float, default=0.95
        The confidence level.
    labels, pos_label
        As for `fold_scores`.

    Returns
    -------
    Interval

    Examples
    --------
    >>> y = np.arange(1000) % 2
    >>> interval(np.arange(1000) // 200, y, y ^ (np.arange(1000) % 10 == 0), metric="accuracy")
      metric  estimate      se     low    high  level
    accuracy    0.9000  0.0095  0.8813  0.9187    95%
    """
    row = _metric(metric, level)
    require_inputs({metric: row}, y_pred, y_score)
    columns = {"y_true": y_true, "y_pred": y_pred, "y_score": y_score, "groups": groups}
    job = open_job(as_folds(folds), columns, Options(labels, pos_label), [row])
    estimate, se, half, _ = job.attempt(
        lambda: _summarise(metric, level, job, [_measure(row, job)])
    )
    least, most = sorted(-bound if row.negated else bound for bound in row.bounds)
    low, high = np.clip([estimate - half, estimate + half], least, most).tolist()
    return Interval(metric, estimate, se, low, high, level)


def compare(
    folds: Any,
    y_true: Any,
    a: Any,
    b: Any,
    *,
    metric: str,
    groups: Any = None,
    level: float = 0.95,
    labels: Any = None,
    pos_label: Any = None,
) -> Comparison:
    """Estimate model b's metric minus model a's, on the same folds, and test it against zero.

    Parameters
    ----------
    folds, y_true
        As for `fold_scores`.
    a, b : array-like
        The two models' out-of-fold predictions, or their scores if the metric takes scores.
    metric, groups, level, labels, pos_label
        As for `interval`.

    Returns
    -------
    Comparison
    """
    row, folds, options = _metric(metric, level), as_folds(folds), Options(labels, pos_label)
    require_inputs({metric: row}, *[None if a is None or b is None else a] * 2)
    require_aligned(a=a, b=b)
    role = row.needs
    jobs = [
        open_job(
            folds, {"y_true": y_true, role: output, "groups": groups}, options, [row], {role: name}
        )
        for name, output in (("a", a), ("b", b))
    ]
    measures = [job.attempt(partial(_measure, row, job)) for job in jobs]
    estimate, se, half, p_value = _summarise(metric, level, jobs[0], measures)
    return Comparison(metric, estimate, se, estimate - half, estimate + half, level, p_value)
