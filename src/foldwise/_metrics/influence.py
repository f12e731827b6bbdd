"""How much each row moves a metric. The error of an estimate is about the sum of these influences.

Each segment has an estimate of its own: the mean over the folds that hold its rows. A call without
`by` has one segment. All of them are worked out at once, so most values here are arrays by segment.

In large folds, a row's influence is on its own fold's value. In small ones it is on the *pooled*
value: that of all the rows together, with each fold given the same weight. A small fold's own value
is biased, and follows a group that fills the fold, which would then seem to have no influence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._blocks import ComputedRows, as_kernel_array
from .._caching import cached
from .._columns import count, look_up, pairs
from .._statistics.executor import Executor
from .._statistics.reading import Block
from .._statistics.statistic import by_segment, segment_sums
from .._statistics.totals import RowTotals, weight_totals
from .._typing import Array, Rows

OUTSIDE_LARGEST_CLASS = "rows outside the largest class"
_MOST_VALUES = 1 << 16


def effective_number(sums: Array, squares: Array) -> Array:
    """Kish's: how many equal weights would give as sure a mean as those with these totals."""
    return np.where(sums > 0, sums * (sums / squares), 0)


def product(first: Rows | None, second: Rows | None) -> Rows | None:
    """Of two columns, row by row. None stands for ones."""
    if first is None or second is None:
        return second if first is None else first
    return ComputedRows(
        len(first),
        lambda rows: as_kernel_array(np.multiply(first[rows], second[rows], dtype=float)),
    )


@dataclass
class Events:
    """Rows that the metric rests on, such as the positives, of which there must be enough.

    Attributes
    ----------
    noun : str
        What to call them in a message.
    sums, squares : ndarray
        By subset, the total of their weights, and of the squares of those.
    scales : ndarray
        By subset, what a row of weight one counts for in the estimate.
    total : ndarray
        By segment, their effective number.
    amounts : rows or None
        The weight of each row that is one, and else 0.0. None stands for 1.0 in every row.
    in_each_fold : bool
        Whether every fold must have one.
    depend_on_model : bool
        Whether the predictions say which rows they are, and not the truth alone.
    """

    noun: str
    sums: Array
    squares: Array
    scales: Array
    total: Array
    amounts: Rows | None
    in_each_fold: bool = False
    depend_on_model: bool = False

    @property
    def by_fold(self) -> Array:
        """By subset, their effective number."""
        return effective_number(self.sums, self.squares)


@dataclass
class Influence:
    """All that an interval needs of one model's metric.

    Attributes
    ----------
    pooled : ndarray
        The pooled value.
    rows : callable
        Gives each row's influence. It is through the row's own fold's value in the segments that
        are marked in the argument, and elsewhere on `pooled`.
    fall, rise : float or ndarray
        How far one more row could move a metric whose rows are bounded, even if none was seen to.
    discrete : bool
        Whether the metric counts rows.
    values : ndarray or None
        The metric in each subset, if finding the influences gave it.
    bias : float or ndarray
        What the size of the folds adds to the metric, if `pooled` has that too.
    """

    pooled: Array
    rows: Callable[[Array], Rows]
    events: list[Events]
    fall: Any = 0
    rise: Any = 0
    discrete: bool = False
    values: Array | None = None
    bias: Any = 0


class SegmentFolds:
    """The subsets of one model's rows in memory, as the folds of each segment.

    `sizes` and `totals` are by subset, in rows and in weight. `n_held` is by segment: the folds
    that hold some of its rows. `segments` has each row's, or is None if there is only one.
    """

    def __init__(self, executor: Executor) -> None:
        self.executor, self.data, self.facts = executor, executor.whole, executor.facts
        self.sizes, self.totals = executor.compute([RowTotals(), weight_totals(self.facts)])
        self.n_segments, self.is_held = self.facts.n_segments, self.sizes > 0
        self.n_held = self.total(self.is_held.astype(np.int64))
        by = executor.data.grouping.segments
        self.segments = by.read(self.data.partition) if by and self.n_segments > 1 else None

    def total(self, by_subset: Array) -> Array:
        return segment_sums(by_subset, self.n_segments)

    def mean(self, by_subset: Array) -> Array:
        """Over the folds of each segment."""
        return (self.total(np.where(self.is_held, by_subset.T, 0).T).T / self.n_held).T

    def least(self, by_subset: Array) -> Array:
        """Among the folds of each segment."""
        return by_segment(np.where(self.is_held, by_subset, np.inf), self.n_segments).min(axis=1)

    def for_each_fold(self, of_segments: Array) -> Array:
        return of_segments.repeat(self.facts.n_folds, axis=0)

    def either(self, by_fold: Array, of_folds: Array, pooled: Array) -> Array:
        """By subset: its own value in the segments marked `by_fold`, and else the pooled one."""
        if by_fold.all():
            return of_folds
        is_own = self.for_each_fold(by_fold).reshape(-1, *[1] * (pooled.ndim - 1))
        return np.where(is_own, of_folds, self.for_each_fold(pooled))

    def equal_scales(self, sums: Array) -> Array:
        """What to multiply weights by, for each fold's `sums` to count the same, and all as one."""
        return np.where(sums > 0, 1 / (self.for_each_fold(self.n_held) * sums), 0)

    def events(self, noun: str, marks: Rows | None, sums: Array | None = None) -> Events:
        """`marks` is 1.0 for each row that is one, and else 0.0. Their `sums` may be known."""
        subsets, weights, k = self.data.subsets, self.data.weights, self.facts.n_subsets
        amounts = product(weights, marks)
        sums = count(subsets, k, amounts=amounts) if sums is None else sums
        squares, total = sums, self.total(sums)
        if weights is not None:
            squares = count(subsets, k, amounts=product(amounts, weights))
            total = np.minimum(
                effective_number(total, self.total(squares)),
                self.total(effective_number(sums, squares)),
            )
        return Events(noun, sums, squares, self.row_scales, total, amounts)

    @cached
    def row_scales(self) -> Array:
        return self.equal_scales(self.totals)

    @cached
    def all_rows(self) -> Events:
        return self.events("rows", None, self.totals)

    @cached
    def evenness(self) -> Array:
        """By segment, the effective number of rows over that of those with weight: 1 if equal."""
        if (weights := self.data.weights) is None:
            return np.ones(self.n_segments)
        has_weight = ComputedRows(
            len(weights), lambda rows: as_kernel_array(weights[rows] > 0, float)
        )
        n_rows = self.total(count(self.data.subsets, self.facts.n_subsets, amounts=has_weight))
        return self.total(self.all_rows.by_fold) / n_rows

    @cached
    def heaviness(self) -> Array:
        """By segment, the weight of the rows that the variance comes from, over the usual one."""
        if (weights := self.data.weights) is None:
            return np.ones(self.n_segments)
        cubes = product(product(weights, weights), weights)
        third = self.total(count(self.data.subsets, self.facts.n_subsets, amounts=cubes))
        first, second = self.total(self.all_rows.sums), self.total(self.all_rows.squares)
        return np.fmax(third / second * (first / second), 1)

    def _with_segments(self, codes: Rows, n_codes: int) -> Rows:
        if self.segments is None:
            return codes
        return pairs(self.segments, self.n_segments, codes, n_codes)

    def class_sizes(self, codes: Rows, n_classes: int) -> Array:
        """By segment and class, the effective number of rows."""
        cells, n_cells = self._with_segments(codes, n_classes), self.n_segments * n_classes
        sizes = count(cells, n_cells, amounts=(weights := self.data.weights))
        if weights is not None:
            sizes = effective_number(
                sizes, count(cells, n_cells, amounts=product(weights, weights))
            )
        return sizes.reshape(self.n_segments, n_classes)

    def marks_of(self, codes: Rows, is_wanted: Array) -> Rows:
        """For `events`: the rows whose segment and class are marked."""
        cells, marks = (
            self._with_segments(codes, is_wanted.shape[1]),
            is_wanted.astype(float).ravel(),
        )
        return ComputedRows(len(codes), lambda block: look_up(cells[block], marks))

    def on_mean_of_folds(self, within_fold: Callable[[Block], Array], width: int = 1) -> Rows:
        """Influences on the mean over folds, from those of rows of weight one within a fold.

        `within_fold` works on `width` values a row, so wide rows come to it a few at a time.
        """
        data, scales, step = self.data, self.row_scales, max(_MOST_VALUES // width, 1)

        def of_block(rows: slice) -> Array:
            block = Block(data, rows)
            with np.errstate(divide="ignore", invalid="ignore"):
                moves = within_fold(block) * look_up(block.subsets, scales)
                return moves if block.weights is None else moves * block.weights

        def read(rows: slice) -> Array:
            if width == 1:
                return as_kernel_array(of_block(rows))
            edges = [*range(rows.start, rows.stop, step), rows.stop]
            return as_kernel_array(np.concatenate([*map(of_block, map(slice, edges, edges[1:]))]))

        return ComputedRows(data.n_rows, read)


def outside_largest(class_sizes: Array) -> Array:
    """By segment and class, all but the largest."""
    return np.arange(class_sizes.shape[1]) != class_sizes.argmax(axis=1, keepdims=True)
