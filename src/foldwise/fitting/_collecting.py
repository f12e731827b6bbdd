"""Putting the results of a run's folds together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._algorithms.buckets import Buckets
from .._algorithms.shuffling import row_dtype, row_numbers
from .._blocks import run
from .._fold_column import column_of
from ..folds import Folds
from ..scoring._evaluate import warn_of_undefined
from ..scoring.results import Scores
from ._outputs import DECISIONS, PROBABILITIES
from ._scoring import score_outputs
from ._spec import FitSpec
from ._worker import FoldResult
from .results import OutOfFold


def _in_row_order(pieces: Sequence[Any], rows: Buckets) -> Any:
    """Join each fold's piece of an output. `rows` has the row numbers of each fold."""
    if isinstance(pieces[0], list):
        return [_in_row_order(of_output, rows) for of_output in zip(*pieces, strict=True)]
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


def _training_scores(spec: FitSpec, fits: list[FoldResult], tested: Scores) -> Scores:
    values = {name: np.concatenate([fit.train_scores[name] for fit in fits]) for name in tested}
    titled = {f"train_{name}": by_fold for name, by_fold in values.items()}
    warn_of_undefined(titled, tested.names, spec.options)
    return Scores(values, {}, tested.names, tested.classes)


def collect(spec: FitSpec, fits: list[FoldResult], folds: Folds, y: Any, weights: Any) -> OutOfFold:
    """Put the folds' outputs back in row order, and score them."""
    column, n = column_of(folds), folds.n_rows
    rows = Buckets.sort(column.rows(), len(folds), [(row_numbers(n), row_dtype(n))])
    # Each fold's piece is let go as soon as it has been copied.
    outputs = {
        method: _in_row_order([fit.outputs.pop(method) for fit in fits], rows)
        for method in spec.methods
    }
    evaluation = score_outputs(spec, column, y, outputs, weights)
    for name in spec.scorers:
        evaluation.values[name] = np.concatenate([fit.by_scorers[name] for fit in fits])
    scores = evaluation.as_scores(list(spec.requested), spec.options)
    return OutOfFold(
        predictions=outputs["predict"],
        probabilities=outputs.get(PROBABILITIES, outputs.get(DECISIONS)),
        classes=spec.classes[0] if len(spec.classes) == 1 else spec.classes or None,
        folds=folds,
        scores=scores,
        fit_times=np.array([fit.fit_time for fit in fits]),
        predict_times=np.array([fit.predict_time for fit in fits]),
        estimators=[fit.estimator for fit in fits] if spec.keep_estimator else None,
        train_scores=_training_scores(spec, fits, scores) if spec.score_training else None,
    )
