"""Confidence intervals for a cross-validated metric, and for the difference between two models."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .. import plots
from .._columns import encode
from .._display import Tabular
from .._fold_column import column_of
from ..folds import Folds
from ._estimation import estimate_of
from ._evaluate import as_folds, require_inputs
from ._job import Options
from ._named_columns import open_job
from ._table import METRICS, Metric, look_up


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
        Two-sided, against no difference. It is below ``1 - level`` just when the interval
        leaves out zero.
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


def _independent_units(folds: Folds, groups: Any) -> Any:
    """The groups given, or else those that the folds were made to keep whole."""
    column = column_of(folds)
    if groups is not None or not column.is_grouped:
        return groups
    if column.groups is None:
        raise ValueError(
            "These folds keep groups whole, so their rows are not independent, but a pickled or "
            "copied Folds does not hold the groups. Pass groups, or if the rows are independent "
            "after all, pass folds.ids as the folds."
        )
    # A single constant group counts as none.
    codes = encode(column.groups, "groups")
    column.require_whole_groups(codes)
    return column.groups if codes.size > 1 else None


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
        The independent units, such as customers, where rows are not independent. By default, the
        groups that `folds` was made from, if any.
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
    accuracy    0.9000  0.0095  0.8797  0.9172    95%
    """
    row = _metric(metric, level)
    require_inputs({metric: row}, y_pred, y_score)
    columns = {"y_true": y_true, "y_pred": y_pred, "y_score": y_score}
    folds = as_folds(folds, **columns, groups=groups)
    columns["groups"] = _independent_units(folds, groups)
    job = open_job(folds, columns, Options(labels, pos_label), [row])
    found = estimate_of(metric, row, [job], level)
    return Interval(metric, found.mean, found.se, found.low, found.high, level)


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
    row, options = _metric(metric, level), Options(labels, pos_label)
    require_inputs({metric: row}, *[None if a is None or b is None else a] * 2)
    folds = as_folds(folds, y_true=y_true, a=a, b=b, groups=groups)
    shared = {"y_true": y_true, "groups": _independent_units(folds, groups)}
    jobs = [
        open_job(folds, shared | {row.needs: output}, options, [row], {row.needs: name})
        for name, output in (("a", a), ("b", b))
    ]
    found = estimate_of(metric, row, jobs, level)
    return Comparison(metric, found.mean, found.se, found.low, found.high, level, found.p_value)
