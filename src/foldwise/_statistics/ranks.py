"""Where the positives rank among the negatives: the statistic of ROC AUC and average precision.

One driver serves memory and Dask, through `Table.exchange`. Each partition sorts its rows by the
keys of a `Ranking`, and sends them. Each *destination*, of which memory has one, receives all the
rows of some ranges of scores, and sweeps them. Rows of a tied range are never moved, since their
weight says everything, so a common score cannot overfill a worker.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.buckets import Buckets
from .._columns import changed_error
from .._typing import Array
from .executor import Executor
from .facts import Facts
from .ranking import Ranking, binary_ranking
from .reading import PartitionData
from .score_ranges import Sample, ScoreSample, add_checksums, checksum
from .statistic import CLASS_SCORES, Derived, Statistic
from .sweeping import WEIGHTS, RankSums, sweep

# Beyond a few of these, ranges keep the sorts in cache, and their scratch memory small.
_ROWS_A_RANGE = 1 << 21
_FEW_RANGES, _RANGES_A_DESTINATION = 8, 4
# Limits on ranges times subsets: a block scatters slowly to many keys, and each key is counted.
_MOST_QUICK_KEYS, _MOST_KEYS = 1 << 11, 1 << 21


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

    def collapse(self) -> "Ranks":
        return self.collapsed() if self.collapsed else self


class _Sent(NamedTuple):
    """The `totals` that `sweep` takes, and on Dask the checksum of the scores."""

    totals: Array
    checksum: int

    def merge(self, later: "_Sent") -> "_Sent":
        return _Sent(self.totals + later.totals, add_checksums(self.checksum, later.checksum))


class _Received(NamedTuple):
    """One destination's sums by subset, and a way to get those of all the subsets together."""

    by_subset: RankSums
    collapsed: Callable[[], RankSums]


class _OneClass(NamedTuple):
    """The weight of a class's negatives and positives by subset, and each destination's sums."""

    totals: Array
    destinations: list[_Received]


def _send(ranking: Ranking, data: PartitionData) -> tuple[Buckets, _Sent]:
    scores, keys_a_range = ranking.scores(data), 2 * data.facts.n_subsets
    columns = [(scores, data.numbers("y_score").dtype)]
    if data.weights is not None:
        columns.append((data.weights, np.dtype(np.float64)))
    buckets = Buckets.sort(ranking.keys(data), ranking.n_ranges * keys_a_range, columns)
    totals = buckets.counts.astype(np.float64) if data.weights is None else buckets.totals(WEIGHTS)
    if ranking.edges:
        is_tied = np.arange(ranking.n_ranges) % 2 == 1
        buckets = buckets.without(is_tied.repeat(keys_a_range))
    sent = _Sent(
        totals.reshape(ranking.n_ranges, 2, -1), checksum(scores) if data.facts.distributed else 0
    )
    return buckets, sent


def _receive(distributed: bool, buckets: Buckets, first_key: int, sent: _Sent) -> _Received:
    _, n_outcomes, n_subsets = sent.totals.shape
    sweep_these = partial(sweep, buckets, first_key // (n_outcomes * n_subsets), sent.totals)
    by_subset = sweep_these(collapse=False)
    if not distributed:
        # Few callers want the collapsed sums, so they wait to be asked for.
        return _Received(by_subset, partial(sweep_these, collapse=True))
    # On Dask, the rows would be gone by then.
    collapsed = sweep_these(collapse=True)
    return _Received(by_subset, partial(RankSums, *collapsed))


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


def _rank_one_class(executor: Executor, ranking: Ranking, sample: Sample | None) -> _OneClass:
    facts, n_destinations = executor.facts, 1
    if sample is not None:
        n_destinations = executor.table.n_destinations(sample.itemsize + 8 * facts.weighted)
        n_destinations = min(n_destinations, max(_FEW_RANGES, _MOST_KEYS // facts.n_subsets))
        n_ranges = max(_n_quick_ranges(facts, n_destinations), n_destinations)
        ranking = ranking._replace(edges=sample.edges(ranking.column, n_ranges))
    sent, destinations = executor.table.exchange(
        executor.bind(partial(_send, ranking)),
        _Sent.merge,
        partial(_receive, facts.distributed),
        _destination_bounds(ranking.n_ranges, n_destinations, facts.n_subsets),
    )
    # A worker that dies makes Dask compute a partition again. Scores that differ then, even in
    # their last bits, would reach two ranges or none, so scores that vary are refused.
    if sample and facts.distributed and sent.checksum != sample.checksums[ranking.column]:
        raise changed_error(facts.names["y_score"])
    return _OneClass(sent.totals.sum(axis=0), destinations)


def _join_classes(classes: list[_OneClass]) -> Ranks:
    negatives, positives = np.stack([one.totals for one in classes], axis=2)

    def added_up(sums_of: Callable[[_Received], RankSums]) -> Array:
        by_class = [np.add.reduce(list(map(sums_of, one.destinations))) for one in classes]
        return np.stack(by_class, axis=2)

    @cache
    def collapsed() -> Ranks:
        beaten, precision = added_up(lambda received: received.collapsed())
        return Ranks(negatives.sum(axis=0)[None], positives.sum(axis=0)[None], beaten, precision)

    beaten, precision = added_up(lambda received: received.by_subset)
    return Ranks(negatives, positives, beaten, precision, collapsed)


@dataclass(frozen=True)
class ClassRanks(Derived[Ranks]):
    """Each class against the rest, or the positive one alone if there are two."""

    reads = CLASS_SCORES

    @staticmethod
    def _rankings(facts: Facts) -> list[Ranking]:
        if facts.scores.width <= 2:
            return [binary_ranking(facts)]
        return [Ranking(code, column=code) for code in range(facts.scores.width)]

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        self._rankings(facts)  # Raises now if the positive class is in doubt.
        return (ScoreSample(),) if facts.distributed or _is_long(facts) else ()

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Ranks:
        sample = ingredients[0] if ingredients else None
        rankings = self._rankings(executor.facts)
        return _join_classes([_rank_one_class(executor, ranking, sample) for ranking in rankings])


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
