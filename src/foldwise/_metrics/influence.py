"""How much each row moves a metric. The error of an estimate is about the sum of these influences.

Intervals are over folds in memory, so here the subsets are always folds.

In large folds, a row's influence is on its own fold's value. In small ones it is on the *pooled*
value: that of all the rows together, with each fold given the same weight. A small fold's own value
is biased, and follows a group that fills the fold, which would then seem to have no influence.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._blocks import ComputedRows, as_kernel_array
from .._columns import look_up
from .._statistics.executor import Executor
from .._statistics.reading import Block
from .._statistics.totals import RowTotals
from .._typing import Array, Rows

OUTSIDE_LARGEST_CLASS = "rows outside the largest class"


@dataclass
class Events:
    """Rows that the metric rests on, such as the positives, of which there must be enough.

    Attributes
    ----------
    noun : str
        What to call them in a message.
    by_fold, weights : ndarray
        How many there are in each fold, and what each weighs there.
    marks : rows or None
        1.0 for each row that is one, and else 0.0. None stands for all rows.
    in_each_fold : bool
        Whether every fold must have one.
    depend_on_model : bool
        Whether the predictions say which rows they are, and not the truth alone.
    """

    noun: str
    by_fold: Array
    weights: Array
    marks: Rows | None = None
    in_each_fold: bool = False
    depend_on_model: bool = False


@dataclass
class Influence:
    """All that an interval needs of one model's metric.

    Attributes
    ----------
    pooled : float
        The pooled value.
    rows : callable
        Given True, each row's influence through its own fold's value; given False, on `pooled`.
    fall, rise : float
        How far one more row could move a metric whose rows are bounded, even if none was seen to.
    discrete : bool
        Whether the metric counts rows.
    values : ndarray or None
        The metric in each fold, if finding the influences gave it.
    """

    pooled: float
    rows: Callable[[bool], Rows]
    events: list[Events]
    fall: float = 0
    rise: float = 0
    discrete: bool = False
    values: Array | None = None


def equal_fold_weights(sizes: Array) -> Array:
    """The weight of a row in each fold, for the folds to weigh the same."""
    return 1 / (len(sizes) * sizes)


def all_rows(executor: Executor) -> Events:
    sizes = executor.result(RowTotals())
    return Events("rows", sizes, equal_fold_weights(sizes))


def marks_of(codes: Rows, is_wanted: Array) -> Rows:
    """`Events.marks` for the rows whose code is marked in `is_wanted`."""
    as_floats = is_wanted.astype(np.float64)
    return ComputedRows(len(codes), lambda block: look_up(codes[block], as_floats))


def on_mean_of_folds(executor: Executor, within_fold: Callable[[Block], Array]) -> Rows:
    """Influences on the mean over folds, from those that rows of weight one have within a fold."""
    data, weights = executor.whole, all_rows(executor).weights

    def read(rows: slice) -> Array:
        block = Block(data, rows)
        return as_kernel_array(within_fold(block) * look_up(block.subsets, weights))

    return ComputedRows(data.n_rows, read)


def for_each_fold(executor: Executor, values: Array) -> Array:
    """`values` has a row for each fold, or one that stands for them all."""
    return values.repeat(executor.facts.n_subsets // len(values), axis=0)
