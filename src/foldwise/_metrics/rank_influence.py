"""The influence of each row on ROC AUC: the share of the other class that it ranks rightly against.

This is the method of LeDell, Petersen and van der Laan (2015). Rows are ranked within their folds,
since the scores of two folds' models need not be comparable.
"""

from typing import NamedTuple

import numpy as np

from .._algorithms.buckets import Buckets
from .._algorithms.search import SlotFinder
from .._algorithms.shuffling import row_dtype, row_numbers
from .._blocks import ComputedRows, as_kernel_array, run
from .._columns import count_in_batches
from .._kernels import influence as kernels
from .._statistics.executor import Executor
from .._statistics.ranking import NEGATIVE, POSITIVE, binary_ranking
from .._typing import Array, Rows
from .influence import Events, Influence, equal_fold_weights, marks_of

_SCORES, _ROW_NUMBERS = 0, 1


class _Located(NamedTuple):
    """One outcome's rows: their slots, stretch by stretch, and by slot their count and share."""

    slots: list[Array]
    counts: Array
    share_below: Array


def _locate(rows: Buckets, key: int, finder: SlotFinder) -> _Located:
    slots = [finder.slots(scores) for scores in rows.views(key, _SCORES)]
    counts = count_in_batches(((stretch, None) for stretch in slots), finder.n_slots, np.int64)
    # Ties count half.
    return _Located(slots, counts, (counts.cumsum() - counts / 2) / rows.counts[key])


def _write_wins(
    rows: Buckets, key: int, slots: list[Array], wins_of_slot: Array, wins: Array
) -> None:
    for numbers, stretch in zip(rows.views(key, _ROW_NUMBERS), slots, strict=True):
        kernels.put_by_key(numbers, stretch, wins_of_slot, wins)


def _rank_fold(rows: Buckets, negative_key: int, positive_key: int, wins: Array) -> float:
    """Write each of a fold's rows' share of rightly ranked pairs to `wins`. Return its AUC."""
    n_negatives, n_positives = rows.counts[negative_key], rows.counts[positive_key]
    if not n_negatives or not n_positives:
        return np.nan
    finder = SlotFinder(rows.gather(positive_key, _SCORES))
    negatives, positives = (_locate(rows, key, finder) for key in (negative_key, positive_key))
    _write_wins(rows, negative_key, negatives.slots, 1 - positives.share_below, wins)
    _write_wins(rows, positive_key, positives.slots, negatives.share_below, wins)
    return float((negatives.share_below * positives.counts).sum() / n_positives)


def of_roc_auc(executor: Executor) -> Influence:
    data, facts = executor.whole, executor.facts
    ranking, k, n = binary_ranking(facts), facts.n_subsets, facts.n_rows
    # A row's key is its fold, plus k if it is positive.
    keys, scores = ranking.keys(data), (ranking.scores(data), data.numbers("y_score").dtype)
    by_key, wins = Buckets.sort(keys, 2 * k, [scores, (row_numbers(n), row_dtype(n))]), np.zeros(n)
    values = np.array(
        run(
            lambda fold: _rank_fold(by_key, fold, k + fold, wins), range(k), threaded=n > 50_000 * k
        )
    )
    pooled, sizes = float(values.mean()), by_key.counts.reshape(2, k)
    weights = np.array([equal_fold_weights(outcome) for outcome in sizes])
    truth = data.codes(facts.scores.classes, "y_true")

    def events(noun: str, outcome: int) -> Events:
        marks = marks_of(truth, (np.arange(2) == ranking.positive) == (outcome == POSITIVE))
        return Events(noun, sizes[outcome], weights[outcome], marks)

    def rows(by_fold: bool) -> Rows:
        centres = np.tile(values if by_fold else np.full(k, pooled), 2)

        def read(block: slice) -> Array:
            out = np.empty(block.stop - block.start)
            kernels.centre_and_weigh(wins[block], keys[block], centres, weights.ravel(), out)
            return as_kernel_array(out)

        return ComputedRows(n, read)

    # A row that the model knows nothing of beats half of the other class.
    reach = 0.5 * weights.mean(axis=1).max()
    return Influence(
        pooled,
        rows,
        [events("positives", POSITIVE), events("negatives", NEGATIVE)],
        fall=pooled * reach,
        rise=(1 - pooled) * reach,
        values=values,
    )
