"""Counting each fold's hits and errors at many thresholds."""

import numbers
from typing import Any

import numpy as np
from scipy import sparse

from .._columns import Numbers, refuse_rows
from .._fold_column import FoldColumn
from .._memory import require_room
from .._statistics.data import open_data
from .._statistics.executor import execute
from .._statistics.options import Options
from .._statistics.thresholds import AtThresholds
from .._typing import Array
from ._arguments import read_folds
from .curve_results import Curves


def _count_or_values(given: Any, name: str, least: int) -> int | Array:
    if isinstance(given, numbers.Integral):
        if int(given) < least:
            raise ValueError(
                f"A whole number of {name} must be {least} or more, not {given!r}. To give the "
                "values themselves, pass a list."
            )
        return int(given)
    values = Numbers([given] if isinstance(given, numbers.Real) else given, name).single()
    if not len(values):
        raise ValueError(f"{name} is empty. Pass some values, or how many you want.")
    refuse_rows(name, values, np.isnan, "missing (NaN) value", "Leave them out.")
    return values.values.astype(np.float64)


def _are_apart(folds: Any) -> Array | None:
    """Marks the pairs of folds that tested none of the same rows, unless all pairs did not."""
    if not isinstance(folds, FoldColumn) or not folds.has_repeats():
        return None
    k, remedy = folds.n_folds, "Use fewer, or folds that test each row once."
    require_room(9, "Finding which of {0} splits overlap", remedy, k, k)
    tested = sparse.csr_array((np.ones(folds.n_rows), (folds.whole_ids(), folds.source_rows)))
    return (tested @ tested.T).toarray() == 0


def curves(
    folds: Any,
    y_true: Any,
    y_score: Any,
    *,
    thresholds: Any = 1000,
    bins: Any = 10,
    sample_weight: Any = None,
    pos_label: Any = None,
) -> Curves:
    """Count each fold's hits and errors, exactly, at thresholds that all the folds share.

    Parameters
    ----------
    folds, y_true
        As for `fold_scores`, with two classes.
    y_score : array-like of shape (n_samples,) or (n_samples, 2)
        Probabilities or decision values: of the positive class, or of both sorted classes.
    thresholds : int or array-like, default=1000
        Your own, or how many quantiles of the scores to take, from the least to the greatest.
        Beyond 262,144 rows, the quantiles are those of an evenly spread sample.
    bins : int or array-like, default=10
        For the calibration: the edges of the bins, or how many to make with equal shares of rows.
    sample_weight, pos_label
        As for `fold_scores`.

    Returns
    -------
    Curves

    Raises
    ------
    ValueError
        If there are more than two classes, or `fold_scores` would refuse the input.

    See Also
    --------
    fold_scores : ROC AUC and average precision, over every distinct score.

    Examples
    --------
    >>> y, scores = [0, 1, 1, 0, 0, 1], [0.2, 0.4, 0.9, 0.1, 0.6, 0.7]
    >>> found = curves([0, 0, 0, 1, 1, 1], y, scores, thresholds=[0.3, 0.65])
    >>> found["recall"]
    array([[1. , 0.5],
           [1. , 1. ]])
    """
    if y_score is None:
        raise ValueError("curves needs y_score, the probabilities or decision values.")
    statistic = AtThresholds(
        _count_or_values(thresholds, "thresholds", 2), _count_or_values(bins, "bins", 1)
    )
    columns = {"y_true": y_true, "y_score": y_score, "sample_weight": sample_weight}
    folds = read_folds(folds, columns)
    data = open_data(folds, columns, [statistic], Options(pos_label=pos_label))
    counts = execute(data, lambda executor: executor.result(statistic))
    are_given = not isinstance(statistic.thresholds, int)
    return Curves(counts, data.grouping.fold_names, _are_apart(folds), are_given=are_given)
