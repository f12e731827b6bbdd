"""Metrics at each threshold, and choosing a threshold without scoring a fold on its own choice.

`cells` has a confusion matrix, the negative class first, for each fold and threshold.
"""

from typing import NamedTuple

import numpy as np

from .._blocks import block_slices
from .._statistics.class_counts import counts_of_matrices
from .._statistics.options import Options
from .._typing import Array
from .metric import Metric

# Means that differ by less than this share of the best are equal, but for rounding.
_TIED = 1e-12
# A formula takes several times the memory of its matrices, so it gets a few at a time.
_MOST_MATRICES = 1 << 14


def metric_by_threshold(metric: Metric, cells: Array, zero_division: object = "warn") -> Array:
    """By fold and threshold, a metric whose statistic is `ClassCounts`."""
    matrices, options = cells.reshape(-1, 2, 2), Options(pos_label=1, zero_division=zero_division)
    values = [
        metric.values(counts_of_matrices(matrices[block], np.arange(2)), options)
        for block in block_slices(len(matrices), most=_MOST_MATRICES)
    ]
    return np.concatenate(values).reshape(cells.shape[:2])


def cost_by_threshold(cells: Array, of_false_positive: float, of_false_negative: float) -> Array:
    """By fold and threshold, the mean cost of a row."""
    with np.errstate(invalid="ignore"):
        shares = cells / cells.sum(axis=(2, 3), keepdims=True)
    return of_false_positive * shares[:, :, 0, 1] + of_false_negative * shares[:, :, 1, 0]


def with_no_positives(cells: Array) -> Array:
    """Add a last threshold, which lies above every score."""
    beyond = np.zeros_like(cells[:, :1])
    beyond[..., 0] = cells[:, :1].sum(axis=3)
    return np.concatenate([cells, beyond], axis=1)


class Choice(NamedTuple):
    """The places of the best threshold for all folds, and for each fold by the others, or -1."""

    overall: int
    by_others: Array


def _first_best(sums: Array) -> Array:
    """In each row, the place of the greatest. A nan cannot be chosen."""
    best = np.fmax.reduce(sums, axis=1, keepdims=True)
    is_best = sums >= best - _TIED * abs(best)
    return np.where(is_best.any(axis=1), is_best.argmax(axis=1), -1)


def _sums_of_others(values: Array) -> Array:
    """For each fold, the sum over all the rest. Subtracting its own would leave a trace of it."""
    sums = np.zeros_like(values)
    sums[1:] += values[:-1].cumsum(axis=0)
    sums[:-1] += values[:0:-1].cumsum(axis=0)[::-1]
    return sums


def choose(gains: Array, are_apart: Array | None) -> Choice:
    """`gains` are by fold and threshold, and higher is better.

    `are_apart` marks the pairs of folds that share no row. None stands for all pairs.
    """
    # A fold that is undefined at every threshold has no say.
    has_say = ~np.isnan(np.fmax.reduce(gains, axis=1))
    gains = np.where(has_say[:, None], gains, 0)
    if are_apart is None:
        of_others, n_others = _sums_of_others(gains), has_say.sum() - has_say
    else:
        of_others = np.array([gains[others].sum(axis=0) for others in are_apart])
        n_others = (are_apart & has_say).sum(axis=1)
    overall = _first_best(gains.sum(axis=0, keepdims=True))[0] if has_say.any() else -1
    return Choice(int(overall), np.where(n_others > 0, _first_best(of_others), -1))
