"""The influence of each row on ROC AUC and on average precision.

For ROC AUC it is the share of the other class that the row ranks rightly against, as in LeDell,
Petersen and van der Laan (2015). For average precision, a positive brings its own precision, and
every row moves that of each positive that it does not rank below.

Rows are ranked within their folds, since the scores of two folds' models need not be comparable.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._algorithms.shuffling import row_dtype, row_numbers
from .._blocks import ComputedRows, as_kernel_array
from .._columns import pairs
from .._kernels import influence as kernels
from .._statistics.bundle_ranks import Located, locate
from .._statistics.bundles import Bundle, BundledColumns, Bundling
from .._statistics.ranking import NEGATIVE, POSITIVE, Ranking, binary_ranking
from .._typing import Array, Rows
from .influence import Events, Influence, SegmentFolds

# Among a bundle's columns, it comes just before the subsets.
_ROW_NUMBERS = -2


class _Ranked(NamedTuple):
    """By subset: the weight of each outcome, the metric, and any `extras`. And a value by row."""

    totals: Array
    values: Array
    extras: Array
    by_row: Array


def _area_by_slot(located: Located) -> Array:
    by_subset = np.empty((3, len(located.starts) - 1))
    kernels.shares_beaten(located.starts, *located.totals, by_subset)
    return by_subset


def _precision_by_slot(located: Located) -> Array:
    by_subset = np.empty((5, len(located.starts) - 1))
    squares = (located.squares(NEGATIVE), located.squares(POSITIVE))
    kernels.precision_moves(located.starts, *located.totals, squares, by_subset)
    return by_subset


def _ranked(folds: SegmentFolds, ranking: Ranking, by_slot: Callable[[Located], Array]) -> _Ranked:
    """`by_slot` overwrites each slot's totals with the value of a row there, for either outcome."""
    data, n = folds.data, folds.facts.n_rows
    columns = [*ranking.columns(data), (row_numbers(n), row_dtype(n))]
    bundling, by_row = Bundling.of(folds.sizes, n_folds=1, n_outcomes=2), np.empty(n)

    def of_bundle(bundle: Bundle) -> Array:
        located = locate(bundle, folds.facts.weighted)
        by_subset = by_slot(located)
        for outcome in (NEGATIVE, POSITIVE):
            rows = bundle.column(_ROW_NUMBERS, outcome)
            kernels.put_by_key(rows, located.slots[outcome], located.totals[outcome], by_row)
        return by_subset

    rows = bundling.sort(data.subsets, BundledColumns(columns, ranking.outcomes(data)))
    by_subset = bundling.map(of_bundle, rows)
    return _Ranked(by_subset[:2], by_subset[2], by_subset[3:], by_row)


def _events(folds: SegmentFolds, ranking: Ranking, totals: Array) -> list[Events]:
    """The positives, and then the negatives."""
    outcomes = ranking.outcomes(folds.data)

    def events(noun: str, outcome: int) -> Events:
        is_wanted = np.tile(np.arange(2) == outcome, (folds.n_segments, 1))
        found = folds.events(noun, folds.marks_of(outcomes, is_wanted), totals[outcome])
        return replace(found, scales=folds.equal_scales(found.sums))

    return [events("positives", POSITIVE), events("negatives", NEGATIVE)]


def _centred(
    folds: SegmentFolds, ranking: Ranking, by_row: Rows, centres: Array, scales: Array
) -> Rows:
    """Centre, scale and weigh each row's value. Centres and scales are by outcome and subset."""
    data = folds.data
    keys = pairs(ranking.outcomes(data), 2, data.subsets, folds.facts.n_subsets)
    centres, scales = centres.ravel(), scales.ravel()

    def read(block: slice) -> Array:
        out = np.empty(block.stop - block.start)
        kernels.centre_and_weigh(by_row[block], keys[block], centres, scales, out)
        return as_kernel_array(out if data.weights is None else out * data.weights[block])

    return ComputedRows(data.n_rows, read)


def of_roc_auc(folds: SegmentFolds) -> Influence:
    ranking = binary_ranking(folds.facts)
    totals, values, _, wins = _ranked(folds, ranking, _area_by_slot)
    pooled, events = folds.mean(values), _events(folds, ranking, totals)

    def rows(by_fold: Array) -> Rows:
        centres = np.tile(folds.either(by_fold, values, pooled), 2)
        return _centred(folds, ranking, wins, centres, np.array([e.scales for e in events[::-1]]))

    # A row that the model knows nothing of beats half of the other class.
    reach = 0.5 * np.max([folds.mean(1 / each.by_fold) for each in events], axis=0) / folds.n_held
    return Influence(pooled, rows, events, pooled * reach, (1 - pooled) * reach, values=values)


def of_average_precision(folds: SegmentFolds) -> Influence:
    facts = folds.facts
    if facts.scores.width > 2:
        raise ValueError(
            "The interval for average_precision is for two classes. For one class c against the "
            "rest, pass y_true == c and its column of scores."
        )
    ranking = Ranking(facts.scores.positive, facts.scores.positive_column)
    totals, values, (with_negatives, squared), moves = _ranked(folds, ranking, _precision_by_slot)
    pooled, events = folds.mean(values), _events(folds, ranking, totals)

    def rows(by_fold: Array) -> Rows:
        centres = np.array([np.zeros_like(values), folds.either(by_fold, values, pooled)])
        return _centred(folds, ranking, moves, centres, np.tile(events[0].scales, 2))

    # Each positive counts itself as a hit, which raises its precision by its own share of what
    # would have been missed there. Its own row stands for one that is missed at the usual rate.
    bias = folds.mean(with_negatives) + folds.mean(squared) * (1 - pooled)
    # One more positive may come last, with no precision, or first.
    reach = folds.mean(1 / events[0].by_fold) / folds.n_held
    fall, rise = pooled * reach, (1 - pooled) * reach
    return Influence(pooled, rows, events, fall, rise, values=values, bias=bias)
