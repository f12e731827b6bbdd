"""Confidence intervals for a cross-validated metric, and for the difference between two models."""

from dataclasses import asdict, dataclass
from typing import Any

from .. import plots
from .._blocks import is_dask
from .._columns import Codes, encode, open_table
from .._display import Grid, Tabular
from .._fold_column import FoldColumn
from .._intervals.estimation import Inference, infer
from .._intervals.units import units_of
from .._metrics.metric import Metric
from .._metrics.table import METRICS
from .._statistics.data import open_data
from .._statistics.options import Options
from ._arguments import given_outputs, look_up_metric, read_folds, require_output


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


def metric_with_interval(name: Any, level: float) -> Metric:
    """Check the `metric` and `level` arguments."""
    metric = look_up_metric(name)
    if metric.influence is None:
        offered = [key for key, other in METRICS.items() if other.influence and not other.negated]
        raise ValueError(f"There is no interval for {name!r}. There is for: {', '.join(offered)}.")
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return metric


def _folds_in_memory(folds: Any, columns: dict[str, Any]) -> FoldColumn:
    """The `folds` argument, once the `columns` are known to match it and none is on Dask."""
    folds = read_folds(folds, columns)
    if not isinstance(folds, FoldColumn) or any(map(is_dask, [folds.ids, *columns.values()])):
        raise ValueError(
            "An interval cannot be distributed, and foldwise never gathers a Dask collection "
            "unasked. Use fold_scores, or compute() the input first."
        )
    open_table(folds=folds.ids, **columns)
    return folds


def _independent_groups(folds: FoldColumn, groups: Any) -> Codes | None:
    """The groups given, or else those that the folds were made to keep whole."""
    if groups is not None:
        return encode(groups, "groups")
    if not folds.is_grouped:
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


def _infer(
    name: str,
    metric: Metric,
    folds: FoldColumn,
    y_true: Any,
    outputs: dict[str, Any],
    groups: Any,
    level: float,
    options: Options,
) -> Inference:
    """`outputs` has the predictions or scores of one model or two, by the name of the argument."""
    data = [
        open_data(
            folds,
            {"y_true": y_true, metric.role: output},
            [metric.statistic],
            options,
            {metric.role: argument},
        )
        for argument, output in outputs.items()
    ]
    units = units_of(_independent_groups(folds, groups), folds.source_rows)
    return infer(name, metric, data, units, level)


def interval_of(
    folds: Any, columns: dict[str, Any], name: str, level: float, options: Options
) -> Interval:
    """`interval`, with its `columns` by the names of its arguments."""
    metric, get = metric_with_interval(name, level), columns.get
    require_output(name, metric, given_outputs(get("y_pred"), get("y_score")))
    folds, outputs = _folds_in_memory(folds, columns), {metric.role: columns[metric.role]}
    found = _infer(name, metric, folds, get("y_true"), outputs, get("groups"), level, options)
    return Interval(name, found.mean, found.se, found.low, found.high, level)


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
    columns = {"y_true": y_true, "y_pred": y_pred, "y_score": y_score, "groups": groups}
    return interval_of(folds, columns, metric, level, Options(labels, pos_label))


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

    Raises
    ------
    ValueError
        As for `interval`.

    Warns
    -----
    UndefinedMetricWarning
        As for `interval`.

    See Also
    --------
    interval : The same for one model.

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
    require_output(metric, chosen, [] if a is None or b is None else [chosen.role])
    outputs = {"a": a, "b": b}
    folds = _folds_in_memory(folds, {"y_true": y_true, **outputs, "groups": groups})
    found = _infer(
        metric, chosen, folds, y_true, outputs, groups, level, Options(labels, pos_label)
    )
    return Comparison(metric, found.mean, found.se, found.low, found.high, level, found.p_value)
