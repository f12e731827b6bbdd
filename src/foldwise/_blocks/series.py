"""New Dask series that their source frame will take as a column."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import dask
from numpy.typing import DTypeLike

from .._typing import Array
from .table import Partition

Written: TypeAlias = Callable[[Partition, Any], Array]


@dataclass
class _Total:
    """The rows and summaries up to a partition, and that partition's own share of them.

    pandas carries it through a cumulative sum as one opaque item.
    """

    rows: int
    summary: Any
    own_rows: int
    own_summary: Any
    number: int

    def __add__(self, other: "_Total") -> "_Total":
        last = max(self, other, key=lambda total: total.number)
        sums = (self.rows + other.rows, self.summary + other.summary)
        return _Total(*sums, last.own_rows, last.own_summary, last.number)


def _call(piece: Any, function: Callable[..., Any], *rest: Any, partition_info: Any = None) -> Any:
    return function(piece, partition_info["number"], *rest)


def _mapped(source: Any, function: Callable[..., Any], meta: Any, *rest: Any) -> Any:
    shared = dask.delayed(function, traverse=False)
    return source.map_partitions(
        _call, shared, *rest, meta=meta, enforce_metadata=False, align_dataframes=False
    )


def _series(values: Any, index: Any = None) -> Any:
    return sys.modules["pandas"].Series(values, index, name="fold")


def by_value(source: Any, name: str, written: Written, dtype: DTypeLike) -> Any:
    """For a column in which each row depends on its own value alone."""

    def write(piece: Any, _: int) -> Any:
        return _series(written(Partition(0, len(piece), {name: piece}), 0), piece.index)

    return _mapped(source, write, ("fold", dtype))


def by_position(
    source: Any,
    name: str,
    written: Written,
    dtype: DTypeLike,
    summarise: Callable[[Partition], Any],
) -> Any:
    """For a column in which each row depends on the rows before it.

    Dask's optimiser merges a frame's partitions differently for each query. So what precedes a
    partition cannot be worked out beforehand: it must be a cumulative sum in the same graph.
    """
    may_merge = source.optimize(fuse=False).npartitions != source.npartitions

    def total(piece: Any, number: int) -> Any:
        own = (len(piece), summarise(Partition(0, len(piece), {name: piece})))
        return _series([_Total(*own, *own, number)])

    def write(piece: Any, number: int, totals: Any) -> Any:
        upto = totals.iloc[0]
        # When partitions are picked by number, Dask may merge those of the sum and not these.
        if upto.number and (upto.own_rows != len(piece) or (may_merge and upto.number != number)):
            raise ValueError(
                "Dask cannot pick single partitions or the tail of these folds: it merges files "
                "as it reads them. Call persist() on the frame first, or write it out."
            )
        partition = Partition(upto.rows - upto.own_rows, len(piece), {name: piece})
        return _series(written(partition, upto.summary - upto.own_summary), piece.index)

    return _mapped(
        source, write, ("fold", dtype), _mapped(source, total, ("fold", object)).cumsum()
    )
