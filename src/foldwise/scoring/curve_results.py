"""The result of `curves`: binary metrics at every threshold, and the choice of one."""

import numbers
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .._display import Grid, RowTable, as_list
from .._messages import counted, warn
from .._metrics.by_threshold import (
    choose,
    cost_by_threshold,
    metric_by_threshold,
    with_no_positives,
)
from .._metrics.metric import Metric
from .._metrics.names import named_metric
from .._plots import curves as plots
from .._statistics.class_counts import ClassCounts
from .._statistics.thresholds import ThresholdCounts
from .._typing import Array
from .thresholds import BestThreshold, Calibration

_COUNTS = ("true_negatives", "false_positives", "false_negatives", "true_positives")
_RATES = ("precision", "recall", "specificity")
_THRESHOLDS_PRINTED = 11


def _metric_of_counts(name: Any) -> Metric:
    metric = named_metric(name) if isinstance(name, str) else None
    if metric is None or not isinstance(metric.statistic, ClassCounts):
        raise ValueError(
            f"{name!r} does not name a score of predicted classes, so it has no value at a "
            "threshold. Use one such as f1, precision or accuracy. For any other, see fold_scores."
        )
    return metric


def _costs(*costs: Any) -> tuple[float, ...]:
    are_valid = all(isinstance(cost, numbers.Real) and 0 <= float(cost) < np.inf for cost in costs)
    if not are_valid or not any(costs):
        raise ValueError(
            "Pass a metric, or else both false_positive_cost and false_negative_cost: numbers of "
            "zero or more, and not both zero."
        )
    return tuple(map(float, costs))


class Curves(RowTable):
    """Counts at each threshold: ``curves["f1"]`` has the shape (folds, thresholds).

    A row is predicted positive where ``score >= threshold``. Any metric of predicted classes can
    be looked up, and is nan where it is 0/0, as precision is above a fold's highest score.
    ``curves["confusion_matrix"]`` has the counts themselves, with the negative class first.

    Attributes
    ----------
    thresholds : ndarray
        Distinct, and in rising order.
    names : ndarray
        The name of each fold.
    calibration : Calibration
        Asking for it raises ``ValueError`` unless the scores lie between 0 and 1.

    See Also
    --------
    curves : Makes one.
    """

    def __init__(
        self, counts: ThresholdCounts, names: Array, are_apart: Array | None, *, are_given: bool
    ) -> None:
        self._are_given = are_given
        self.thresholds, self.names, self._are_apart = counts.thresholds, names, are_apart
        self._cells, self._exponent = counts.cells, counts.exponent
        self._calibration = counts.bins and Calibration(counts.bins)

    def __getitem__(self, metric: str) -> Array:
        if metric == "confusion_matrix":
            return np.ldexp(self._cells, self._exponent) if self._exponent else self._cells.copy()
        return metric_by_threshold(_metric_of_counts(metric), self._cells)

    @property
    def calibration(self) -> Calibration:  # noqa: D102
        if self._calibration is None:
            raise ValueError(
                "Calibration is for probabilities, but y_score has values outside 0 to 1. Pass "
                "those of predict_proba, not decision values."
            )
        return self._calibration

    def best(
        self,
        metric: str | None = None,
        *,
        false_positive_cost: float | None = None,
        false_negative_cost: float | None = None,
    ) -> BestThreshold:
        """Choose the threshold with the best mean over the folds, and score that choice honestly.

        Of equally good thresholds, the lowest is chosen. In choosing, 0/0 counts as 0. Unless the
        thresholds are your own, infinity is tried too, which predicts no row positive.

        Parameters
        ----------
        metric : str, optional
            A metric of predicted classes.
        false_positive_cost, false_negative_cost : float, optional
            In place of a metric, what each kind of error costs. The score is then the mean cost
            of a row, and lower is better.

        Returns
        -------
        BestThreshold

        Raises
        ------
        ValueError
            Unless there is either a metric or both costs.

        Warns
        -----
        UndefinedMetricWarning
            If the score is nan, as for a hold-out, which has no other folds to choose for it.
        """
        thresholds, cells = self.thresholds, self._cells
        if not self._are_given:
            thresholds, cells = np.append(thresholds, np.inf), with_no_positives(cells)
        if metric is None:
            values = cost_by_threshold(cells, *_costs(false_positive_cost, false_negative_cost))
            gains = -values
        elif false_positive_cost is None and false_negative_cost is None:
            chosen = _metric_of_counts(metric)
            values = metric_by_threshold(chosen, cells)
            gains = metric_by_threshold(chosen, cells, zero_division=0)
            gains = -gains if chosen.lower_is_better else gains
        else:
            raise ValueError("Pass a metric or the costs of the two errors, not both.")
        overall, by_others = choose(gains, self._are_apart)
        # The last place, -1, is for no choice.
        thresholds = np.append(thresholds, np.nan)
        scores = np.where(by_others < 0, np.nan, values[np.arange(len(values)), by_others])
        name = metric or "cost"
        _warn_of_no_score(name, by_others, scores)
        overall_threshold, score = float(thresholds[overall]), float(scores.mean())
        return BestThreshold(
            name, overall_threshold, score, thresholds[by_others], scores, self.names
        )

    def to_dict(self) -> dict[str, Any]:
        """Return a row for each fold and threshold, with the counts and three rates."""
        n_folds, n_thresholds = self._cells.shape[:2]
        columns = {
            "fold": as_list(self.names.repeat(n_thresholds)),
            "threshold": np.tile(self.thresholds, n_folds),
        }
        columns |= dict(zip(_COUNTS, self["confusion_matrix"].reshape(-1, 4).T, strict=True))
        return columns | {name: self[name].ravel() for name in _RATES}

    def plot(self, kind: str = "roc", *, ax: Any = None) -> Any:
        """Draw a curve, with the spread of the folds. Needs the ``plot`` extra.

        Parameters
        ----------
        kind : str, default="roc"
            "roc", "precision_recall", "calibration", or a metric to draw against the threshold.
        ax : matplotlib.axes.Axes, optional
            Where to draw.

        Returns
        -------
        matplotlib.figure.Figure
        """
        if kind == "calibration":
            return self.calibration.plot(ax=ax)
        if kind == "roc":
            return plots.roc(1 - self["specificity"], self["recall"], ax)
        if kind == "precision_recall":
            by_outcome = self._cells[:, 0].sum(axis=(0, 2))
            prevalence = by_outcome[1] / by_outcome.sum()
            return plots.precision_recall(self["recall"], self["precision"], prevalence, ax)
        try:
            values = metric_by_threshold(_metric_of_counts(kind), self._cells)
        except ValueError as error:
            raise ValueError(
                f"kind must be 'roc', 'precision_recall', 'calibration' or a metric. {error}"
            ) from None
        return plots.by_threshold(kind, self.thresholds, values, ax)

    def _grid(self) -> Grid:
        n_thresholds, names = len(self.thresholds), [*_RATES, "f1"]
        shown = np.unique(np.linspace(0, n_thresholds - 1, _THRESHOLDS_PRINTED).round().astype(int))
        pooled = self._cells[:, shown].sum(axis=0, keepdims=True)
        columns = [metric_by_threshold(named_metric(name), pooled)[0] for name in names]
        note = f"{len(shown)} of {counted(n_thresholds, 'threshold')}"
        if len(self.names) > 1:
            note += f", over the rows of all {len(self.names):,} folds"
        rows = np.column_stack([self.thresholds[shown], *columns]).tolist()
        return Grid(["threshold", *names], rows, [note + "."])


def _warn_of_no_score(name: str, by_others: Array, scores: Array) -> None:
    if (by_others < 0).any():
        reason = (
            "some test set has no others to choose a threshold for it, or only ones that overlap "
            "it. Divide the rows into folds that do not, as StratifiedKFold(5).assign(y=y) does"
        )
    elif n_undefined := int(np.count_nonzero(np.isnan(scores))):
        reason = (
            f"it is undefined in {counted(n_undefined, 'fold')} at the threshold that the others "
            "chose. Use stratified or fewer folds"
        )
    else:
        return
    warn(f"The honest score for {name} is nan, because {reason}.", UndefinedMetricWarning)
