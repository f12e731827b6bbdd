"""The results that come from a `Curves`: a chosen threshold, and a calibration."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._display import Grid, RowTable, abridged, as_list, as_text
from .._plots import curves as plots
from .._statistics.thresholds import Bins
from .._typing import Array


@dataclass(frozen=True, repr=False, eq=False)
class BestThreshold(RowTable):
    """The best threshold, and what to expect of it on new rows.

    Attributes
    ----------
    metric : str
        The name of the metric, or "cost".
    threshold : float
        The one whose mean over all the folds is best. Predict positive where ``score >=
        threshold``.
    score : float
        The mean of `scores`. The best point of the curve would flatter, as it was picked there.
    thresholds, scores : ndarray of shape (n_folds,)
        For each fold, the threshold that the other folds chose, and its own value at that.
    names : ndarray
        The name of each fold.

    See Also
    --------
    Curves.best : Makes one.
    """

    metric: str
    threshold: float
    score: float
    thresholds: Array
    scores: Array
    names: Array

    def to_dict(self) -> dict[str, Any]:
        """Return a row for each fold, with the threshold that the others chose and its score."""
        return {
            "fold": as_list(self.names),
            "threshold": self.thresholds.copy(),
            self.metric: self.scores.copy(),
        }

    def plot(self, *, ax: Any = None) -> Any:
        """Draw each fold's score at the threshold that the others chose. See `Scores.plot`."""
        return plots.choices(self.metric, self.thresholds, self.scores, self.threshold, ax)

    def _grid(self) -> Grid:
        note = "Each fold was scored at the threshold that the other folds chose."
        row = [self.metric, self.threshold, self.score]
        return Grid(["metric", "threshold", "score"], [row], [note] * bool(np.isfinite(self.score)))


class Calibration(RowTable):
    """How often rows are positive, against the probability that they were given.

    The rows of all folds are put in bins by their score. A bin with no rows is left out.

    Attributes
    ----------
    low, high : ndarray of shape (n_bins,)
        A bin has the scores above `low`, up to and with `high`. The first has `low` too.
    shares : ndarray of shape (n_bins,)
        Each bin's share of the rows, or of their weight.
    predicted, observed : ndarray of shape (n_bins,)
        The mean score in each bin, and the share of its rows that are positive.
    observed_by_fold : ndarray of shape (n_folds, n_bins)
        That share in each fold, or nan where the fold has no row in the bin.
    expected_error : float
        The mean gap between `predicted` and `observed`, weighted by `shares`. Chance alone keeps
        it above zero, by up to about ``0.4 * sqrt(n_bins / n_rows)``.

    See Also
    --------
    Curves : Has one, as `calibration`.
    """

    def __init__(self, bins: Bins) -> None:
        by_fold, positives = bins.weights.sum(axis=2), bins.weights[:, :, 1]
        totals = by_fold.sum(axis=0)
        self.low, self.high, self.shares = bins.low, bins.high, totals / totals.sum()
        self.predicted, self.observed = bins.scores / totals, positives.sum(axis=0) / totals
        self.observed_by_fold = positives / np.where(by_fold > 0, by_fold, np.nan)
        self.expected_error = float(self.shares @ abs(self.predicted - self.observed))

    def to_dict(self) -> dict[str, Any]:
        """Return a row for each bin, to make a frame from."""
        columns = {"low": self.low, "high": self.high, "share": self.shares}
        columns |= {"predicted": self.predicted, "observed": self.observed}
        return {title: values.copy() for title, values in columns.items()}

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the observed against the predicted, with the folds' spread. See `Scores.plot`."""
        observed = self.observed, self.observed_by_fold
        return plots.calibration(self.predicted, *observed, self.expected_error, ax)

    def _grid(self) -> Grid:
        columns = self.to_dict()
        rows = abridged(*columns.values())
        return Grid(list(columns), rows, [f"Expected error: {as_text(self.expected_error)}"])
