"""Where the positives rank among the negatives: the statistic of ROC AUC and average precision.

One driver serves memory and Dask, through `Table.exchange`. Each partition sorts its rows by the
keys of a `Ranking`, and sends them. Each *destination*, of which memory has one, receives all the
rows of some ranges of scores, and sweeps them. Rows of a tied range are never moved, since their
weight says everything, so a common score cannot overfill a worker. Very many segments are
ranked in bundles instead.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.buckets import Buckets
from .._columns import changed_error
from .._typing import Array
from .bundle_ranks import rank_bundle
from .bundles import BundledColumns, has_many_segments, in_bundles
from .executor import Executor
from .facts import Facts
from .ranking import Ranking, binary_ranking
from .reading import PartitionData
from .score_ranges import ScoreSample, add_checksums, checksum
from .statistic import CLASS_SCORES, LABEL_SCORES, Derived, Finished, Statistic, segment_sums
from .sweeping import WEIGHTS, sweep

# Beyond a few of these, ranges keep the sorts in cache, and their scratch memory small.
_ROWS_A_RANGE = 1 << 21
_FEW_RANGES, _RANGES_A_DESTINATION = 8, 4
# Limits on ranges times subsets: a block scatters slowly to many keys, and each key is counted.
_MOST_QUICK_KEYS, _MOST_KEYS = 1 << 11, 1 << 21
# The four numbers of `Ranks`, which are held twice as they are joined.
BYTES_A_RANK = 64


@dataclass
class Ranks:
    """By subset and class: the weight of the negatives and positives, and two sums over the latter.

    `beaten` is the weight of the negatives that the average positive outranks, ties counting
    half. `precision` is the precision at each positive's score, summed by weight.
    """

    negatives: Array
    positives: Array
    beaten: Array
    precision: Array
    collapsed: Callable[[], "Ranks"] | None = None

    def collapse(self, n_segments: int) -> "Ranks":
        return self.collapsed() if self.collapsed else self


class _Sent(NamedTuple):
    """The `totals` that `sweep` takes, and on Dask the checksum of the scores."""

    totals: Array
    checksum: int

    def merge(self, later: "_Sent") -> "_Sent":
        return _Sent(self.totals + later.totals, add_checksums(self.checksum, later.checksum))


def _send(ranking: Ranking, data: PartitionData) -> tuple[Buckets, _Sent]:
    columns, keys_a_range = ranking.columns(data), 2 * data.facts.n_subsets
    buckets = Buckets.sort(ranking.keys(data), ranking.n_ranges * keys_a_range, columns)
    totals = buckets.totals(WEIGHTS) if len(columns) > WEIGHTS else buckets.counts.astype(float)
    if ranking.edges:
        is_tied = np.arange(ranking.n_ranges) % 2 == 1
        buckets = buckets.without(is_tied.repeat(keys_a_range))
    of_scores = checksum(ranking.scores(data)) if data.facts.distributed else 0
    return buckets, _Sent(totals.reshape(ranking.n_ranges, 2, -1), of_scores)


def _receive(
    distributed: bool, n_folds: int, buckets: Buckets, first_key: int, sent: _Sent
) -> Finished:
    """One destination's share of the sums that `sweep` gives."""
    _, n_outcomes, n_subsets = sent.totals.shape
    sweep_these = partial(sweep, buckets, first_key // (n_outcomes * n_subsets), sent.totals)
    return Finished.of(sweep_these, n_folds, can_wait=not distributed)


def _is_long(facts: Facts) -> bool:
    return facts.n_rows > _FEW_RANGES * _ROWS_A_RANGE


def _n_quick_ranges(facts: Facts, n_destinations: int) -> int:
    """As many ranges as keep the sorts in cache, or fewer if their keys would be too many."""
    wanted = max(facts.n_rows // _ROWS_A_RANGE, _RANGES_A_DESTINATION * n_destinations)
    return min(wanted, max(_FEW_RANGES, _MOST_QUICK_KEYS // facts.n_subsets))


def _destination_bounds(n_ranges: int, n_destinations: int, n_subsets: int) -> list[int]:
    """The first key of each destination, and then the number of keys."""
    # Only the ranges with even numbers have rows to move, so those are shared out.
    n_untied = (n_ranges + 1) // 2
    first_ranges = {2 * (n_untied * i // n_destinations) for i in range(n_destinations)}
    return [2 * n_subsets * first for first in (*sorted(first_ranges), n_ranges)]


def _rank_in_ranges(executor: Executor, ranking: Ranking) -> Finished:
    facts, n_destinations = executor.facts, 1
    sample = executor.result(ScoreSample()) if rank_ingredients(facts) else None
    if sample is not None:
        bytes_a_row = sample.itemsize + 8 * ranking.is_weighted(facts)
        n_destinations = executor.table.n_destinations(bytes_a_row)
        n_destinations = min(n_destinations, max(_FEW_RANGES, _MOST_KEYS // facts.n_subsets))
        n_ranges = max(_n_quick_ranges(facts, n_destinations), n_destinations)
        ranking = ranking._replace(edges=sample.edges(ranking.column, n_ranges))
    sent, destinations = executor.table.exchange(
        executor.bind(partial(_send, ranking)),
        _Sent.merge,
        partial(_receive, facts.distributed, facts.n_folds),
        _destination_bounds(ranking.n_ranges, n_destinations, facts.n_subsets),
    )
    # A worker that dies makes Dask compute a partition again. Scores that differ then, even in
    # their last bits, would reach two ranges or none, so scores that vary are refused.
    if sample and facts.distributed and sent.checksum != sample.checksums[ranking.column]:
        raise changed_error(facts.names["y_score"])
    totals = sent.totals.sum(axis=0)
    of_outcomes = Finished(totals.copy, segment_sums(totals.T, facts.n_segments).T.copy)
    return Finished.joined(
        [of_outcomes, Finished.joined(destinations, np.add.reduce)], np.concatenate
    )


def _rank_in_bundles(executor: Executor, ranking: Ranking) -> Finished:
    def read(data: PartitionData) -> BundledColumns:
        return BundledColumns(ranking.columns(data), ranking.outcomes(data))

    work = partial(rank_bundle, ranking.is_weighted(executor.facts))
    return in_bundles(executor, read, work, n_outcomes=2)


def rank_ingredients(facts: Facts) -> Sequence[Statistic[Any]]:
    """What `rank` will ask for, and so can share the call's first pass."""
    is_in_ranges = (facts.distributed or _is_long(facts)) and not has_many_segments(facts)
    return (ScoreSample(),) if is_in_ranges else ()


def _side_by_side(by_ranking: list[Array]) -> Array:
    return by_ranking[0][:, :, None] if len(by_ranking) == 1 else np.stack(by_ranking, axis=2)


def rank(executor: Executor, rankings: Iterable[Ranking]) -> Finished:
    """The four arrays of `Ranks`, with a column for each of the `rankings`."""
    rank_one = _rank_in_bundles if has_many_segments(executor.facts) else _rank_in_ranges
    return Finished.joined([rank_one(executor, ranking) for ranking in rankings], _side_by_side)


@dataclass(frozen=True)
class ClassRanks(Derived[Ranks]):
    """Each class against the rest, or the positive one alone if there are two."""

    reads = CLASS_SCORES

    def _rankings(self, facts: Facts) -> list[Ranking]:
        if facts.scores.width <= 2:
            return [binary_ranking(facts)]
        return [Ranking(code, column=code) for code in range(facts.scores.width)]

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        # Listing them raises now if the positive class is in doubt.
        facts.require_room(BYTES_A_RANK, len(self._rankings(facts)))
        return rank_ingredients(facts)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Ranks:
        ranked = rank(executor, self._rankings(executor.facts))
        negatives, positives, beaten, precision = ranked.by_subset()
        return Ranks(
            negatives, positives, beaten, precision, cache(lambda: Ranks(*ranked.pooled()))
        )


@dataclass(frozen=True)
class LabelRanks(ClassRanks):
    """For each label of a multilabel target, the rows that have it against those that do not."""

    reads = LABEL_SCORES

    def _rankings(self, facts: Facts) -> list[Ranking]:
        return [Ranking(1, column, is_of_label=True) for column in facts.label_columns.tolist()]


@dataclass(frozen=True)
class CheckedRanks(Derived[Ranks]):
    """`ClassRanks`, for a metric that takes only the calls for which `check` does not raise."""

    check: Callable[[Facts], object]
    reads = CLASS_SCORES

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        self.check(facts)
        return (ClassRanks(),)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Ranks:
        return ingredients[0]
