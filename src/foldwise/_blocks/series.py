"""New Dask series that their source frame will take as a column."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import dask
from numpy.typing import DTypeLike

from .._typing import Array
from .table import Partition

# Counts that add up over partitions, or 0 where there is nothing to count.
Summary: TypeAlias = Array | int
# Gives a partition's new column, from the partition and the summary of all the rows before it.
Written: TypeAlias = Callable[[Partition, Summary], Array]


@dataclass
class _RunningTotal:
    """The rows and summary of a run of partitions, and the last partition's share of them.

    pandas carries it through a cumulative sum as one opaque item, which a tuple would not be.
    """

    rows: int
    summary: Summary
    last_rows: int
    last_summary: Summary
    last_number: int

    def __add__(self, other: "_RunningTotal") -> "_RunningTotal":
        later = max(self, other, key=lambda total: total.last_number)
        rows, summary = self.rows + other.rows, self.summary + other.summary
        return _RunningTotal(rows, summary, later.last_rows, later.last_summary, later.last_number)


def _call_with_number(
    piece: Any, function: Callable[..., Any], *others: Any, partition_info: Any = None
) -> Any:
    # Dask passes `partition_info` to any function that has an argument of that name.
    return function(piece, partition_info["number"], *others)


def _map_partitions(
    source: Any, function: Callable[..., Any], dtype: DTypeLike, *others: Any
) -> Any:
    """The series of ``function(piece, its number, *pieces of others)`` over all partitions."""
    # As a node of its own, the function travels once with all that it holds.
    shared = dask.delayed(function, traverse=False)
    return source.map_partitions(
        _call_with_number,
        shared,
        *others,
        meta=("fold", dtype),
        enforce_metadata=False,
        align_dataframes=False,
    )


def _pandas_series(values: object, index: Any = None) -> Any:
    return sys.modules["pandas"].Series(values, index, name="fold")


def by_value(source: Any, name: str, written: Written, dtype: DTypeLike) -> Any:
    """A column in which each row depends on its own value alone."""

    def write(piece: Any, _: int) -> Any:
        return _pandas_series(written(Partition(0, len(piece), {name: piece}), 0), piece.index)

    return _map_partitions(source, write, dtype)


def by_position(
    source: Any,
    name: str,
    written: Written,
    dtype: DTypeLike,
    summarise: Callable[[Partition], Summary],
) -> Any:
    """A column in which each row depends on the rows before it.

    Dask's optimiser merges a frame's partitions differently for each query. So what precedes a
    partition cannot be worked out beforehand: it must be a cumulative sum in the same graph.
    """
    may_merge = source.optimize(fuse=False).npartitions != source.npartitions

    def total_of_one(piece: Any, number: int) -> Any:
        rows = len(piece)
        summary = summarise(Partition(0, rows, {name: piece}))
        return _pandas_series([_RunningTotal(rows, summary, rows, summary, number)])

    def write(piece: Any, number: int, totals: Any) -> Any:
        total: _RunningTotal = totals.iloc[0]
        # When partitions are picked by number, Dask may merge those of the sum and not these.
        mismatched = total.last_rows != len(piece) or (may_merge and total.last_number != number)
        if total.last_number > 0 and mismatched:
            raise ValueError(
                "Dask cannot pick single partitions or the tail of these folds: it merges files "
                "as it reads them. Call persist() on the frame first, or write it out."
            )
        partition = Partition(total.rows - total.last_rows, len(piece), {name: piece})
        return _pandas_series(written(partition, total.summary - total.last_summary), piece.index)

    running_totals = _map_partitions(source, total_of_one, object).cumsum()
    return _map_partitions(source, write, dtype, running_totals)
