"""The result of out-of-fold fitting."""

from dataclasses import dataclass
from typing import Any

from .._display import Grid, Tabular
from .._typing import Array
from ..folds import Folds
from ..scoring.results import Scores, score_grid


@dataclass(frozen=True, repr=False, eq=False)
class OutOfFold(Tabular):
    """What `out_of_fold` returns. It prints and plots as its scores, with the fit times.

    Attributes
    ----------
    predictions : ndarray
        Each row's prediction, by the model that did not train on it.
    probabilities : ndarray or None
        Likewise from ``predict_proba``, or failing that from ``decision_function``. There is a
        column for each class: a binary decision value d is given as (-d, d).
    classes : ndarray or None
        The class of each of those columns.
    folds : Folds
    scores : Scores
    fit_times, predict_times : ndarray
        Seconds, by fold.
    estimators : list or None
        The fitted clones, with ``return_estimator``.
    train_scores : Scores or None
        Each model's scores on its own training rows, with ``return_train_score``. Those rows
        overlap, so there are no pooled values.

    See Also
    --------
    out_of_fold : Makes one.
    """

    predictions: Any
    probabilities: Any
    classes: Any
    folds: Folds
    scores: Scores
    fit_times: Array
    predict_times: Array
    estimators: list[Any] | None
    train_scores: Scores | None

    def _all_scores(self) -> Scores:
        training = {f"train_{name}": values for name, values in (self.train_scores or {}).items()}
        return Scores(
            {**self.scores, **training, "fit_time": self.fit_times},
            {},
            self.folds.names,
            self.scores.classes,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return a row for each fold, with its scores and fit time, to make a frame from."""
        return self._all_scores().to_dict()

    def plot(self) -> Any:
        """Draw the scores by fold, and return the matplotlib figure. Needs the ``plot`` extra."""
        return self._all_scores().plot()

    def _grid(self) -> Grid:
        return score_grid(self._all_scores(), self.folds.names)
