"""The result of out-of-fold fitting, put together from its folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._algorithms.buckets import Buckets
from .._algorithms.shuffling import row_dtype, row_numbers
from .._blocks import run
from .._display import Tabular
from .._fold_column import column_of
from .._typing import Array
from ..folds import Folds
from ..scoring._evaluate import warn_of_undefined
from ..scoring.results import Scores
from ._worker import DECISIONS, PROBABILITIES, Fitted, Plan, score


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
        training = {f"train_{name}": own for name, own in (self.train_scores or {}).items()}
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

    def _grid(self) -> tuple[list[Sequence[Any]], list[str]]:
        return self._all_scores()._grid()


def _in_row_order(pieces: Sequence[Any], rows: Buckets) -> Any:
    if isinstance(pieces[0], list):
        return [_in_row_order(own, rows) for own in zip(*pieces, strict=True)]
    if sparse.issparse(pieces[0]):
        return sparse.vstack(pieces, format="csr")[np.argsort(rows.gather(slice(None)))]
    n = int(rows.counts.sum())
    result = np.empty((n, *pieces[0].shape[1:]), np.result_type(*{piece.dtype for piece in pieces}))

    def place(fold: int) -> None:
        if len(pieces[fold]) != rows.counts[fold]:
            raise ValueError(
                f"Fold {fold} has {rows.counts[fold]} rows, but {len(pieces[fold])} predictions."
            )
        result[rows.gather(fold).astype(np.intp)] = pieces[fold]

    run(place, range(len(pieces)), threaded=n > 1 << 18)
    return result


def collect(
    fits: list[Fitted], plan: Plan, folds: Folds, y: Any, weights: Any, order: list[str]
) -> OutOfFold:
    """Put the folds' outputs back in row order, and score them. `order` names the scores."""
    n, names = folds.n_rows, folds.names
    rows = Buckets.sort(column_of(folds).rows(), len(folds), [(row_numbers(n), row_dtype(n))])
    outputs = {
        method: _in_row_order([fit.outputs.pop(method) for fit in fits], rows)
        for method in plan.methods
    }
    scored, definable = score(folds, y, outputs, weights, plan)
    values = dict(scored) | {
        name: np.concatenate([fit.by_scorers[name] for fit in fits]) for name in plan.scorers
    }
    scores = Scores(
        {name: values[name] for name in order}, scored.pooled._values, names, scored.classes
    )
    warn_of_undefined(scores, names, plan.options, definable)
    training = {
        name: np.concatenate([fit.train_scores[name] for fit in fits])
        for name in order
        if plan.score_training
    }
    warn_of_undefined({f"train_{name}": own for name, own in training.items()}, names, plan.options)
    return OutOfFold(
        predictions=outputs["predict"],
        probabilities=outputs.get(PROBABILITIES, outputs.get(DECISIONS)),
        classes=plan.classes[0] if len(plan.classes) == 1 else plan.classes or None,
        folds=folds,
        scores=scores,
        fit_times=np.array([fit.fit_time for fit in fits]),
        predict_times=np.array([fit.predict_time for fit in fits]),
        estimators=[fit.estimator for fit in fits] if plan.keep_estimator else None,
        train_scores=Scores(training, {}, names, scores.classes) if plan.score_training else None,
    )
