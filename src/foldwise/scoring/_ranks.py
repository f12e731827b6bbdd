"""The state of the metrics that depend on the order of the scores.

Rows are bucketed by range of scores, side and fold. In each range, only the positives are sorted;
the negatives are counted into the slots between them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from .._algorithms.buckets import Buckets
from .._algorithms.quantiles import sample_values
from .._algorithms.search import SlotFinder
from .._blocks import ComputedRows, Partition, as_kernel_array, materialise, run
from .._columns import changed_error, code_dtype, count
from .._kernels import counting, metrics
from .._messages import list_some
from .._typing import Array, Rows
from ._classes import Classes, WrongGuessError, default_positive
from ._job import (
    Inputs,
    Job,
    Options,
    mass,
    score_layout,
    score_width,
    scored_classes,
    scored_positive,
)

_ROWS_A_RANGE = 1 << 21


@dataclass
class Ranking:
    """One class against the rest, by the scores in one column. `edges` cut the scores' range."""

    classes: Classes
    positive: int
    column: int
    k: int
    edges: SlotFinder | None = None

    @property
    def n_keys(self) -> int:
        return (self.edges.n_slots if self.edges else 1) * 2 * self.k

    def scores(self, inputs: Inputs) -> Rows:
        return inputs.numbers("y_score").column(self.column)

    def keys(self, inputs: Inputs) -> Rows:
        truth, scores = self.classes.read(inputs.partition, "y_true"), self.scores(inputs)

        def read(block: slice) -> Array:
            own = scores[block]
            ranges = self.edges.slots(own) if self.edges else None
            out = np.empty(len(own), code_dtype(self.n_keys))
            sides = (truth[block], self.positive, len(self.classes))
            if not metrics.rank_keys(inputs.folds[block], self.k, *sides, own, ranges, out):
                inputs.numbers("y_score").refuse_non_finite()
                raise WrongGuessError
            return as_kernel_array(out)

        return ComputedRows(inputs.n, read)


@dataclass
class Ranks:
    """By fold and class: the weight of each side, and two sums over the positives.

    `beaten` is the weight of the negatives that the average positive outranks.
    """

    negatives: Array
    positives: Array
    beaten: Array
    precision: Array
    options: Options
    pool: Callable[[], "Ranks"] | None = None

    def pooled(self) -> "Ranks":
        return self.pool() if self.pool else self


def slot_weights(finder: SlotFinder, rows: Buckets, keys: Any, weighted: bool) -> Array:
    """The weight that the rows with these keys have in each slot."""
    pieces = rows.pieces(keys)
    is_small = not weighted and sum(map(len, pieces)) < 1 << 32
    sums = np.zeros(finder.n_slots, np.uint32 if is_small else np.float64)
    weights = rows.pieces(keys, 1) if weighted else [None] * len(pieces)
    for scores, amounts in zip(pieces, weights, strict=True):
        counting.add_by_key(finder.slots(scores), 0, amounts, 0, sums)
    return sums


def _sweep_ranges(rows: Buckets | None, masses: Array, ties: bool, pooled: bool) -> Array:
    """Sum `beaten` and precision over the ranges in `rows`, and those of a tied score if asked.

    `masses` is the weight of the whole input by range, side and fold.
    """
    k = masses.shape[2]
    held = np.zeros(masses.shape) if rows is None else rows.counts.reshape(masses.shape)
    if pooled:
        masses, held = masses.sum(axis=2, keepdims=True), held.sum(axis=2, keepdims=True)
    above = np.concatenate([masses[:0:-1].cumsum(axis=0)[::-1], 0 * masses[:1]])
    # Powers of two scale without rounding, so that a perfect ranking scores exactly 1.
    mantissas, exponents = np.frexp(masses[:, 1].sum(axis=0))
    scales = np.ldexp(1.0, -exponents)

    def sweep(cell: list[int]) -> tuple[float, float]:
        score_range, fold = cell
        negative, positive = masses[score_range, :, fold]
        positives, negatives = np.array([positive]), np.array([0, negative, 0])
        if rows is not None and score_range % 2 == 0:
            first = 2 * k * score_range + fold
            low, high = (slice(key, key + (k if pooled else 1)) for key in (first, first + k))
            finder, weighted = SlotFinder(rows.gather(high)), len(rows.columns) > 1
            positives = (
                slot_weights(finder, rows, high, True)[1::2].copy() if weighted else finder.counts
            )
            negatives = slot_weights(finder, rows, low, weighted)
        return metrics.sweep(positives, negatives, above[score_range, :, fold].copy(), scales[fold])

    busy = held.sum(axis=1) > 0
    busy[1::2] = ties & (masses[1::2].sum(axis=1) > 0)
    cells = np.argwhere(busy)
    sums = np.reshape(
        run(sweep, cells.tolist(), threaded=int(held.sum()) > 10_000 * len(cells) + 50_000), (-1, 2)
    )
    pairs, precision = (np.bincount(cells[:, 1], own, masses.shape[2]) for own in sums.T)
    return np.array([pairs / np.where(mantissas > 0, mantissas, 1), precision])


def _with_edges(job: Job, ranking: Ranking, n_ranges: int) -> Ranking:
    scores = np.sort(sample_values(job.table, job.bind(ranking.scores), 256 * n_ranges))
    scores = scores[np.isfinite(scores)]
    edges = SlotFinder(
        scores[len(scores) * np.arange(1, n_ranges) // n_ranges] if len(scores) else scores
    )
    return Ranking(ranking.classes, ranking.positive, ranking.column, ranking.k, edges)


def _in_memory(
    job: Job, inputs: Inputs, ranking: Ranking
) -> tuple[Array, Array, Callable[[], Array]]:
    if inputs.n > 8 * _ROWS_A_RANGE:
        # Ranges keep the sorts in cache, and their scratch memory small.
        ranking = _with_edges(job, ranking, min(inputs.n // _ROWS_A_RANGE, max(8, 2048 // job.k)))
    columns = [(ranking.scores(inputs), inputs.numbers("y_score").dtype)]
    if inputs.weights is not None:
        columns.append((inputs.weights, np.dtype(np.float64)))
    rows = Buckets.sort(ranking.keys(inputs), ranking.n_keys, columns)
    masses = (rows.totals(1) if job.weighted else rows.counts.astype(np.float64)).reshape(
        -1, 2, job.k
    )
    return (
        masses,
        _sweep_ranges(rows, masses, True, False),
        partial(_sweep_ranges, rows, masses, True, True),
    )


def _on_cluster(job: Job, ranking: Ranking) -> tuple[Array, Array, Callable[[], Array]]:
    k, weighted = job.k, job.weighted
    ranking = _with_edges(job, ranking, max(8, min(job.table.n >> 19, (1 << 21) // k)))
    masses = job.reduce(
        lambda own: count(ranking.keys(own), ranking.n_keys, amounts=own.weights), np.add
    )
    masses = masses.astype(np.float64).reshape(-1, 2, k)
    narrow = job.once(score_layout)[1]
    dtypes = {
        "destination": code_dtype(len(masses)),
        "key": code_dtype(ranking.n_keys),
        "score": narrow,
    }

    def route(inputs: Inputs) -> dict[str, Array]:
        keys = materialise(ranking.keys(inputs), code_dtype(ranking.n_keys))
        columns = {
            "destination": keys // np.uint32(2 * k),
            "key": keys,
            "score": ranking.scores(inputs)[0 : inputs.n],
        }
        if inputs.weights is not None:
            columns["weight"] = inputs.weights[0 : inputs.n]
        # A range of one tied score is known from its weights, and could overfill a worker.
        travels = columns["destination"] % 2 == 0
        return {name: column[travels] for name, column in columns.items()}

    def sweep(rows: Buckets | None) -> Array:
        return np.hstack(
            [_sweep_ranges(rows, masses, rows is None, pooled) for pooled in (False, True)]
        )

    def receive(partition: Partition) -> tuple[Array, Array, Array]:
        names = ("score", "weight")[: 1 + weighted]
        columns = [(as_kernel_array(partition.columns[name]), np.float64) for name in names]
        rows = Buckets.sort(as_kernel_array(partition.columns["key"]), ranking.n_keys, columns)
        keys = np.flatnonzero(rows.counts)
        return sweep(rows), keys, (rows.totals(1) if weighted else rows.counts)[keys]

    exchange = job.table.exchange  # type: ignore[attr-defined]
    sums, arrived = sweep(None), np.zeros(masses.shape)
    for own, keys, amounts in exchange(
        job.bind(route), dtypes | ({"weight": np.float64} if weighted else {}), receive
    ):
        sums, arrived.ravel()[keys] = sums + own, amounts
    # Even a change in the last bits moves rows between ranges, and would lose their pairs.
    if not np.allclose(arrived[::2], masses[::2], rtol=1e-9, atol=0):
        raise changed_error(job.name("y_score"))
    return masses, sums[:, :k], lambda: sums[:, k:]


def _ranks(job: Job, rankings: list[Ranking]) -> Ranks:
    if job.weighted:
        job.once(mass)
    results = [
        _in_memory(job, job.local, own) if job.local else _on_cluster(job, own) for own in rankings
    ]
    negatives, positives = np.stack([masses.sum(axis=0) for masses, _, _ in results], axis=2)
    options = job.options

    @cache
    def pool() -> Ranks:
        beaten, precision = np.stack([pooled() for _, _, pooled in results], axis=2)
        return Ranks(
            negatives.sum(axis=0)[None], positives.sum(axis=0)[None], beaten, precision, options
        )

    beaten, precision = np.stack([sums for _, sums, _ in results], axis=2)
    return Ranks(negatives, positives, beaten, precision, options, pool)


def binary_ranking(job: Job) -> Ranking:
    classes, width = job.once(scored_classes), job.once(score_width)
    if width > 2:
        raise ValueError(
            f"roc_auc is for two classes, but this is multiclass: {list_some(classes.values)}. Use "
            "roc_auc_ovr or roc_auc_ovr_weighted."
        )
    # With a column for each class, the area is the same whichever is called positive.
    is_moot = width == 2 and job.options.pos_label is None and not default_positive(classes.values)
    positive = 1 if is_moot else job.once(scored_positive)
    return Ranking(classes, positive, positive if width == 2 else 0, job.k)


def binary_ranks(job: Job) -> Ranks:
    return _ranks(job, [binary_ranking(job)])


def class_ranks(job: Job) -> Ranks:
    """Each class against the rest, or the positive one alone if there are two."""
    if (width := job.once(score_width)) <= 2:
        return job.once(binary_ranks)
    return _ranks(
        job, [Ranking(job.once(scored_classes), code, code, job.k) for code in range(width)]
    )


def ranks_of_positives(job: Job) -> Ranks:
    if job.once(score_width) <= 2:
        job.once(scored_positive)
    return job.once(class_ranks)


def _areas(ranks: Ranks) -> Array:
    """The area of each class, or 0 where it has no rows. Weights may round it past 1."""
    return np.minimum(ranks.beaten / ranks.negatives, 1)


def roc_auc(ranks: Ranks) -> Array:
    return np.where(ranks.positives > 0, _areas(ranks), np.nan).mean(axis=1)


def roc_auc_weighted(ranks: Ranks) -> Array:
    return (_areas(ranks) * ranks.positives).sum(axis=1) / ranks.positives.sum(axis=1)


def average_precision(ranks: Ranks) -> Array:
    undefined = ranks.options.undefined(np.nan)
    values = np.where(
        ranks.positives > 0, np.minimum(ranks.precision / ranks.positives, 1), undefined
    ).mean(axis=1)
    return np.where(ranks.positives[:, 0] + ranks.negatives[:, 0] > 0, values, np.nan)
