"""Which rows are scored together."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._blocks import ComputedRows, Partition, as_kernel_array
from .._columns import ValueCounts, codes_in
from .._fold_column import FoldColumn, fold_rows
from .._typing import Array, Rows


def _zeros(partition: Partition) -> Rows:
    return ComputedRows(
        partition.n, lambda block: as_kernel_array(np.zeros(block.stop - block.start, np.uint8))
    )


class Grouping(NamedTuple):
    """Puts each row in one *subset*, such as its fold. A statistic has an entry for each subset.

    `read` gives a partition's subsets, as positions in `labels`, from the table's `columns`.
    `sizes` gives the number of rows in each subset, if that needs no pass over the table.
    """

    labels: Array
    columns: tuple[str, ...]
    read: Callable[[Partition], Rows]
    sizes: Callable[[], Array] | None

    @classmethod
    def by_folds(cls, folds: FoldColumn) -> "Grouping":
        is_ours = isinstance(folds.ids, np.ndarray) and not folds.borrowed
        read = partial(fold_rows, n_folds=folds.n_folds)
        return cls(folds.names, ("folds",), read, folds.sizes if is_ours else None)

    @classmethod
    def by_values(cls, name: str, distinct: ValueCounts) -> "Grouping":
        """A subset for each distinct value of the column `name`."""
        read = partial(codes_in, distinct=distinct)
        return cls(distinct.values, (name,), read, lambda: distinct.counts)

    @classmethod
    def by_codes(cls, name: str, sizes: Array) -> "Grouping":
        """The column `name` is ours, and holds each row's subset as a kernel array."""
        return cls(
            np.arange(len(sizes)), (name,), lambda partition: partition.columns[name], lambda: sizes
        )

    @classmethod
    def single(cls, n_rows: int) -> "Grouping":
        """All the rows together."""
        return cls(np.zeros(1, np.int64), (), _zeros, lambda: np.array([n_rows]))
