"""Which rows are scored together."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._blocks import ComputedRows, Partition, as_kernel_array
from .._columns import ValueCounts, codes_in, pairs
from .._fold_column import FoldColumn, fold_rows
from .._memory import require_room
from .._typing import Array, Rows
from .segments import Segments

FEWER_SUBSETS = "Use fewer folds, or None for one score a segment, or make the segments coarser."
# Kernels number them in 32 bits.
_MOST_SUBSETS = (1 << 32) - 1


def one_subset(partition: Partition) -> Rows:
    """A zero for each row."""
    return ComputedRows(
        partition.n, lambda block: as_kernel_array(np.zeros(block.stop - block.start, np.uint8))
    )


class Grouping(NamedTuple):
    """Puts each row in one *subset*, such as its fold. A statistic has an entry for each subset.

    `read` gives a partition's subsets, as positions in `fold_names`, from the table's `columns`.
    `sizes` gives the number of rows in each subset, if that needs no pass over the table.
    With `segments`, each segment has a run of subsets, one for each label.
    """

    fold_names: Array
    columns: tuple[str, ...]
    read: Callable[[Partition], Rows]
    sizes: Callable[[], Array] | None
    segments: Segments | None = None

    @property
    def n_segments(self) -> int:
        return 1 if self.segments is None else len(self.segments.sizes)

    def within(self, segments: Segments) -> "Grouping":
        """Divide each segment as this grouping divides all the rows."""
        read_segments, read_folds = segments.read, self.read
        n_segments, n_folds = len(segments.sizes), len(self.fold_names)
        require_room(24, "Scores of {} segments by {} folds", FEWER_SUBSETS, n_segments, n_folds)
        if n_segments * n_folds > _MOST_SUBSETS:
            raise ValueError(f"Segments times folds must be below 2**32. {FEWER_SUBSETS}")

        def read(partition: Partition) -> Rows:
            return pairs(read_segments(partition), n_segments, read_folds(partition), n_folds)

        sizes = segments.sizes.copy if n_folds == 1 else None
        return Grouping(self.fold_names, self.columns + segments.columns, read, sizes, segments)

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
        return cls(np.zeros(1, np.int64), (), one_subset, lambda: np.array([n_rows]))
