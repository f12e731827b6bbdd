"""The result of out-of-fold fitting."""

import contextlib
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._display import Grid, Tabular
from .._fold_column import column_of
from .._metrics.metric import Metric
from .._plots import scores as plots
from .._statistics.options import Options
from .._typing import Array
from ..folds import Folds
from ..scoring._measuring import Conditions, metric_with_interval
from ..scoring._runs import Run, run_of
from ..scoring.results import Scores, chosen, score_grid
from ..scoring.uncertainty import Interval, interval_of
from ._out_of_fold.ensemble import joint_predictions, mean_probabilities
from ._out_of_fold.spec import called_method
from ._outputs import DECISIONS


@dataclass(frozen=True)
class Truth:
    """What an `OutOfFold` was scored on, with a row for each prediction. Users' pickles hold it.

    `outputs` are by method, and `options` by the names of the fields of `Options`. `named` has
    the metric behind each of the scores that was asked for by name.
    """

    y: Any
    groups: Any
    outputs: dict[str, Any]
    options: dict[str, Any]
    weights: Any
    named: dict[str, str]
    n_data_rows: int


@dataclass(frozen=True, repr=False, eq=False)
class OutOfFold(Tabular):
    """What `out_of_fold` returns. It prints as its scores, with the fit times.

    Attributes
    ----------
    predictions : ndarray or None
        The prediction of each tested row, by a model that did not train on it. If `cv` tests every
        row once, they are in the order of the rows. Otherwise they are grouped by split.
    probabilities : ndarray or None
        Likewise from ``predict_proba``, or failing that from ``decision_function``. There is a
        column for each class: a binary decision value d is given as (-d, d).
    classes : ndarray or None
        The class of each of those columns.
    folds : Folds
        The split behind each prediction. Time windows are named by their dates.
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
    _truth: Truth | None = None

    @property
    def rows(self) -> Array:
        """The row of X behind each prediction, so that ``y[rows]`` is what they are scored on."""
        rows = column_of(self.folds).source_rows
        return np.arange(self.folds.n_rows) if rows is None else rows

    @property
    def decisions(self) -> Any:
        """The output of ``decision_function``, if it was called, in the form of `probabilities`."""
        return self._truth and self._truth.outputs.get(DECISIONS)

    def interval(self, metric: str, *, level: float = 0.95) -> Interval:
        """Estimate a metric's mean over the splits, with a confidence interval.

        It allows for the groups, the weights, and for rows that were tested more than once.

        Parameters
        ----------
        metric, level
            As for `foldwise.interval`. The metric need not be among the `scores`. Ranks are of
            the `decisions` if there are any, and otherwise of the `probabilities`.

        Returns
        -------
        Interval

        Raises
        ------
        ValueError
            If the metric has no interval or needs a method that was not called.
        """
        wanted = metric_with_interval(metric, level)
        output, conditions, _ = self._run(metric, wanted)
        return interval_of(conditions, {wanted.role: output}, metric, level)

    def _run(self, name: str, metric: Metric) -> Run:
        if (truth := self._truth) is None:
            raise ValueError(
                "This result was stored by a release that did not keep y. Call "
                "foldwise.interval(result.folds, y, ...), or the like, with its predictions."
            )
        output = truth.outputs[called_method(name, metric, list(truth.outputs), self._classes)]
        folds = column_of(self.folds).made_from(None, truth.groups)
        conditions = Conditions(folds, truth.y, None, truth.weights, Options(**truth.options))
        return Run(output, conditions, truth.n_data_rows)

    def predict(self, X: Any) -> Any:
        """Predict new rows with the models of all the splits together.

        For regressors, this is their mean. For classifiers, it is the class of the greatest mean
        probability. They vote instead if they have no probabilities, a threshold of their own, or
        several outputs, and a tie goes to the least class.

        Parameters
        ----------
        X : array-like
            New rows. Those that the models were fitted on would score too well.

        Returns
        -------
        ndarray

        Raises
        ------
        ValueError
            Without ``return_estimator=True``, or for clusterers and precomputed kernels.
        """
        return joint_predictions(self._models, X, self._classes)

    def predict_proba(self, X: Any) -> Any:
        """Give the mean of the models' probabilities for new rows.

        Parameters
        ----------
        X : array-like

        Returns
        -------
        ndarray or list of ndarray
            A column for each of `classes`, in an array for each output if there are several.

        Raises
        ------
        ValueError
            As for `predict`, or if the models have no ``predict_proba``.
        """
        return mean_probabilities(self._models, X, self._classes)

    @property
    def _models(self) -> list[Any]:
        if self.estimators is None:
            raise ValueError(
                "The models were not kept. Call out_of_fold with return_estimator=True."
            )
        return self.estimators

    @property
    def _classes(self) -> list[Array]:
        """Those of each output of a classifier."""
        return [self.classes] if isinstance(self.classes, np.ndarray) else self.classes or []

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

    def plot(self, metric: str | None = None, *, ax: Any = None) -> Any:
        """Draw the scores by fold, with any 95% intervals that they have. See `Scores.plot`."""
        values = {name: self.scores[name] for name in chosen(metric, self.scores)}
        named, bounds = self._truth.named if self._truth else {}, {}
        for name in values.keys() & named.keys():
            # Some metrics have no interval, and some data are too few for one, or on Dask.
            with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
                found = self.interval(named[name])
                bounds[name] = (found.low, found.high)
        extras = plots.Extras(bounds, self.train_scores or {})
        drawn = values or {"fit_time": self.fit_times}
        return plots.by_fold(drawn, self.folds.names, self.scores.classes, extras, ax)

    def _grid(self) -> Grid:
        return score_grid(self._all_scores(), self.folds.names)


run_of.register(OutOfFold, OutOfFold._run)
