"""Where the positives rank among the negatives: all that ROC AUC and average precision need.

Each row gets a key: its *range* of scores, its *side* (negative or positive) and its subset. Rows
of one range are brought together. There, only the positives are sorted, and the negatives are
counted into the slots between them. All that a range needs of the others is their weight.

Odd-numbered ranges are the edges themselves. Their rows are all tied, so their weight says
everything, and they are never moved: a common score cannot overfill a worker.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.buckets import Buckets
from .._algorithms.search import SlotFinder
from .._blocks import ComputedRows, as_kernel_array, run
from .._columns import changed_error, code_dtype
from .._kernels import counting, metrics
from .._messages import list_some
from .._typing import Array, Rows
from .classes import WrongGuessError, has_default_positive
from .executor import Executor
from .facts import Facts
from .reading import PartitionData
from .score_ranges import Sample, ScoreSample, add_checksums, checksum
from .statistic import CLASS_SCORES, Derived, Statistic

NEGATIVE, POSITIVE = 0, 1
_SCORES, _WEIGHTS = 0, 1
# Beyond a few of these, ranges keep the sorts in cache, and their scratch memory small.
_ROWS_A_RANGE = 1 << 21
_FEW_RANGES, _RANGES_A_DESTINATION = 8, 4
# Limits on ranges times subsets: a block scatters slowly to many keys, and each key is counted.
_MOST_QUICK_KEYS, _MOST_KEYS = 1 << 11, 1 << 21


class Ranking(NamedTuple):
    """The class `positive` against the rest, by one `column` of the scores."""

    positive: int
    column: int
    edges: SlotFinder | None = None

    @property
    def n_ranges(self) -> int:
        return self.edges.n_slots if self.edges else 1

    def scores(self, data: PartitionData) -> Rows:
        return data.numbers("y_score").column(self.column)

    def keys(self, data: PartitionData) -> Rows:
        """Each row's ``(range * 2 + side) * n_subsets + subset``."""
        classes, n_subsets = data.facts.scores.classes, data.facts.n_subsets
        truth, column = data.unchecked_codes(classes, "y_true"), self.scores(data)

        def read(block: slice) -> Array:
            scores = column[block]
            ranges = self.edges.slots(scores) if self.edges else None
            keys = np.empty(len(scores), code_dtype(self.n_ranges * 2 * n_subsets))
            columns = (data.subsets[block], truth[block], scores)
            if not metrics.rank_keys(columns, n_subsets, self.positive, len(classes), ranges, keys):
                data.numbers("y_score").refuse_non_finite()
                raise WrongGuessError
            return as_kernel_array(keys)

        return ComputedRows(data.n_rows, read)


def binary_ranking(facts: Facts) -> Ranking:
    scores = facts.scores
    if scores.width > 2:
        raise ValueError(
            "roc_auc is for two classes, but this is multiclass: "
            f"{list_some(scores.classes.values)}. Use roc_auc_ovr or roc_auc_ovr_weighted."
        )
    if scores.width == 1:
        return Ranking(scores.positive, column=0)
    # With a column for each class, the area is the same whichever is called positive.
    is_named = scores.pos_label is not None or has_default_positive(scores.classes.values)
    positive = scores.positive if is_named else 1
    return Ranking(positive, column=positive)


class _Sent(NamedTuple):
    """The weight of the rows by range, side and subset, and on Dask their scores' checksum."""

    weights: Array
    checksum: int

    def merge(self, later: "_Sent") -> "_Sent":
        return _Sent(self.weights + later.weights, add_checksums(self.checksum, later.checksum))


def _send(ranking: Ranking, data: PartitionData) -> tuple[Buckets, _Sent]:
    scores, n_subsets = ranking.scores(data), data.facts.n_subsets
    columns = [(scores, data.numbers("y_score").dtype)]
    if data.weights is not None:
        columns.append((data.weights, np.dtype(np.float64)))
    rows = Buckets.sort(ranking.keys(data), ranking.n_ranges * 2 * n_subsets, columns)
    weights = rows.counts.astype(np.float64) if data.weights is None else rows.totals(_WEIGHTS)
    if ranking.edges:
        rows = rows.without(np.repeat(np.arange(ranking.n_ranges) % 2 == 1, 2 * n_subsets))
    total = checksum(scores) if data.facts.distributed else 0
    return rows, _Sent(weights.reshape(-1, 2, n_subsets), total)


def _slot_weights(finder: SlotFinder, rows: Buckets, keys: slice) -> Array:
    """The weight that the rows with these keys have in each slot."""
    pieces, weighted = rows.pieces(keys, _SCORES), len(rows.columns) > _WEIGHTS
    is_small = not weighted and sum(map(len, pieces)) < 1 << 32
    sums = np.zeros(finder.n_slots, np.uint32 if is_small else np.float64)
    weights = rows.pieces(keys, _WEIGHTS) if weighted else [None] * len(pieces)
    for scores, amounts in zip(pieces, weights, strict=True):
        counting.add_by_key(finder.slots(scores), 0, amounts, 0, sums)
    return sums


def _sweep(rows: Buckets, first_range: int, weights: Array, *, collapse: bool) -> Array:
    """What the ranges in `rows` add to `Ranks.beaten` and `Ranks.precision`, as two rows.

    `weights` is that of the whole input, by range, side and subset.
    """
    n_subsets = weights.shape[2]
    if collapse:
        weights = weights.sum(axis=2, keepdims=True)
    above = np.zeros(weights.shape)
    above[:-1] = weights[:0:-1].cumsum(axis=0)[::-1]
    # Powers of two scale without rounding, so that a perfect ranking scores exactly 1.
    mantissas, exponents = np.frexp(weights[:, POSITIVE].sum(axis=0))
    scales = np.ldexp(1.0, -exponents)

    def keys_of(score_range: int, side: int, subset: int) -> slice:
        first = (2 * (score_range - first_range) + side) * n_subsets + subset
        return slice(first, first + (n_subsets if collapse else 1))

    def sweep_cell(cell: list[int]) -> tuple[float, float]:
        score_range, subset = cell
        if score_range % 2:
            negative, positive = weights[score_range, :, subset]
            positives, negatives = np.array([positive]), np.array([0, negative, 0])
        else:
            positive_keys = keys_of(score_range, POSITIVE, subset)
            finder = SlotFinder(rows.gather(positive_keys, _SCORES))
            positives = finder.counts
            if len(rows.columns) > _WEIGHTS:
                positives = _slot_weights(finder, rows, positive_keys)[1::2].copy()
            negatives = _slot_weights(finder, rows, keys_of(score_range, NEGATIVE, subset))
        higher = above[score_range, :, subset].copy()
        return metrics.sweep(positives, negatives, higher, scales[subset])

    n_ranges = len(rows.counts) // (2 * n_subsets)
    cells = np.argwhere(weights[first_range : first_range + n_ranges].any(axis=1))
    cells[:, 0] += first_range
    is_large = int(rows.counts.sum()) > 10_000 * len(cells) + 50_000
    by_cell = np.reshape(run(sweep_cell, cells.tolist(), threaded=is_large), (-1, 2))
    pairs, precision = (np.bincount(cells[:, 1], sums, len(scales)) for sums in by_cell.T)
    return np.array([pairs / np.where(mantissas > 0, mantissas, 1), precision])


class _Swept(NamedTuple):
    """The result of `_sweep` by subset, and a way to get that of all the subsets together."""

    by_subset: Array
    collapsed: Callable[[], Array]


def _receive(keeps_rows: bool, rows: Buckets, first_key: int, sent: _Sent) -> _Swept:
    sweep = partial(_sweep, rows, first_key // sent.weights[0].size, sent.weights)
    # Few callers want the collapsed sums, so they wait, unless the rows will be gone by then.
    collapsed = partial(sweep, collapse=True) if keeps_rows else sweep(collapse=True).copy
    return _Swept(sweep(collapse=False), collapsed)


def _is_long(facts: Facts) -> bool:
    return facts.n_rows > _FEW_RANGES * _ROWS_A_RANGE


def _n_quick_ranges(facts: Facts, n_destinations: int) -> int:
    """As many ranges as keep the sorts in cache, or fewer if their keys would be too many."""
    wanted = max(facts.n_rows // _ROWS_A_RANGE, _RANGES_A_DESTINATION * n_destinations)
    return min(wanted, max(_FEW_RANGES, _MOST_QUICK_KEYS // facts.n_subsets))


class _Ranked(NamedTuple):
    """One class's weight by side and subset, and the sums of each destination."""

    weights: Array
    destinations: list[_Swept]


def _rank(executor: Executor, ranking: Ranking, sample: Sample | None) -> _Ranked:
    facts, table, n_destinations = executor.facts, executor.table, 1
    if sample is not None:
        n_destinations = table.n_destinations(sample.itemsize + 8 * facts.weighted)
        n_destinations = min(n_destinations, max(_FEW_RANGES, _MOST_KEYS // facts.n_subsets))
        n_ranges = max(_n_quick_ranges(facts, n_destinations), n_destinations)
        ranking = ranking._replace(edges=sample.edges(ranking.column, n_ranges))
    # Each destination starts at a range between two edges.
    n_gaps = (ranking.n_ranges + 1) // 2
    firsts = {2 * (n_gaps * i // n_destinations) for i in range(n_destinations)}
    bounds = [2 * facts.n_subsets * first for first in (*sorted(firsts), ranking.n_ranges)]
    sent, destinations = table.exchange(
        executor.bind(partial(_send, ranking)),
        _Sent.merge,
        partial(_receive, not table.distributed),
        bounds,
    )
    # A worker that dies makes Dask compute a partition again. Scores that differ then, even in
    # their last bits, would reach two ranges or none, so scores that vary are refused.
    if (
        sample is not None
        and table.distributed
        and sent.checksum != sample.checksums[ranking.column]
    ):
        raise changed_error(facts.names["y_score"])
    return _Ranked(sent.weights.sum(axis=0), destinations)


@dataclass
class Ranks:
    """By subset and class: the weight of each side, and two sums over the positives.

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


def _as_ranks(classes: list[_Ranked]) -> Ranks:
    negatives, positives = np.stack([ranked.weights for ranked in classes], axis=2)

    def total(sums_of: Callable[[_Swept], Array]) -> Array:
        return np.stack([sum(map(sums_of, ranked.destinations)) for ranked in classes], axis=2)

    @cache
    def collapsed() -> Ranks:
        beaten, precision = total(lambda swept: swept.collapsed())
        return Ranks(negatives.sum(axis=0)[None], positives.sum(axis=0)[None], beaten, precision)

    beaten, precision = total(lambda swept: swept.by_subset)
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
        self._rankings(facts)
        return (ScoreSample(),) if facts.distributed or _is_long(facts) else ()

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Ranks:
        sample = ingredients[0] if ingredients else None
        rankings = self._rankings(executor.facts)
        return _as_ranks([_rank(executor, ranking, sample) for ranking in rankings])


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


def positive_of_two(facts: Facts) -> int | None:
    """The positive class, which a call on two classes must leave in no doubt."""
    return facts.scores.positive if facts.scores.width <= 2 else None
