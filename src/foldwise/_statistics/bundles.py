"""Ranks and medians of very many subsets, which must not take a Python call each.

Consecutive segments are packed into *bundles* of some thousands of rows. The rows are sorted by
bundle, and a few kernel calls then deal with all of a bundle's subsets, within the cache. A large
segment has a bundle for each fold. On Dask, all of a segment's rows go to one task.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._algorithms.buckets import Buckets
from .._blocks import ComputedRows, as_kernel_array, run
from .._columns import code_dtype, look_up, pairs
from .._typing import Array, Rows
from .executor import Executor
from .facts import Facts
from .reading import PartitionData
from .statistic import Finished

# Up to either of these, a call for each subset costs little.
_FEW_SEGMENTS, _FEW_SUBSETS = 32, 256
_LEAST_ROWS, _MOST_BUNDLES = 1 << 16, 512
# A subset of this many rows is quicker on its own.
_LARGE_SUBSET = 1 << 12
_BYTES_A_ROW = 20


def has_many_segments(facts: Facts) -> bool:
    return facts.n_segments > _FEW_SEGMENTS and facts.n_subsets > _FEW_SUBSETS


class BundledColumns(NamedTuple):
    """Columns to sort, each with its dtype. `outcomes` of 0 and 1 keep two kinds of rows apart."""

    columns: Sequence[tuple[Rows, DTypeLike]]
    outcomes: Rows | None = None


class Bundle(NamedTuple):
    """The rows of `n_subsets` subsets from `first` on, of which each run of `n_merged` is one."""

    rows: Buckets
    keys: slice
    first: int
    n_subsets: int
    n_merged: int

    def column(self, index: int, outcome: int = 0) -> Array:
        keys = slice(self.keys.start + outcome, self.keys.stop, self.keys.step)
        return as_kernel_array(self.rows.gather(keys, index))

    def subsets(self, outcome: int = 0) -> Array:
        """Each row's subset, from 0 to ``n_subsets - 1``."""
        subsets = self.column(-1, outcome) - np.uint32(self.first)
        return as_kernel_array(
            subsets // np.uint32(self.n_merged) if self.n_merged > 1 else subsets
        )


class Bundling(NamedTuple):
    """`firsts` has each bundle's first subset, and then the number of subsets."""

    firsts: Array
    n_folds: int
    n_outcomes: int

    @classmethod
    def of(cls, segment_sizes: Array, n_folds: int, n_outcomes: int) -> "Bundling":
        ends = segment_sizes.cumsum()
        size = max(int(ends[-1]) // _MOST_BUNDLES, _LEAST_ROWS)
        is_large = segment_sizes >= max(_LARGE_SUBSET * n_folds, size // 8)
        large = np.flatnonzero(is_large)[:, None] * n_folds + np.arange(n_folds + 1)
        filled = ends.searchsorted(np.arange(size, ends[-1], size)) * n_folds
        firsts = np.unique(np.concatenate([[0, len(ends) * n_folds], filled, large.ravel()]))
        return cls(firsts, n_folds, n_outcomes)

    @property
    def wholes(self) -> Array:
        """The places in `firsts` at which one segment ends and another begins."""
        return np.flatnonzero(self.firsts % self.n_folds == 0)

    def sort(self, subsets: Rows, bundled: BundledColumns) -> Buckets:
        """Sort by bundle and outcome. The subsets become the last column."""
        n_bundles = len(self.firsts) - 1
        of_subset = np.arange(n_bundles, dtype=code_dtype(n_bundles)).repeat(np.diff(self.firsts))
        keys: Rows = ComputedRows(len(subsets), lambda block: look_up(subsets[block], of_subset))
        if bundled.outcomes is not None:
            keys = pairs(keys, n_bundles, bundled.outcomes, self.n_outcomes)
        columns = [*bundled.columns, (subsets, np.uint32)]
        return Buckets.sort(keys, n_bundles * self.n_outcomes, columns)

    def map(
        self, work: Callable[[Bundle], Array], rows: Buckets, first_key: int = 0, n_merged: int = 1
    ) -> Array:
        """Join what `work` gives for the bundles in `rows`, along its last axis, of subsets."""
        step = self.n_outcomes
        start, stop = first_key // step, (first_key + len(rows.counts)) // step
        bounds = np.arange(len(self.firsts)) if n_merged == 1 else self.wholes
        bounds = bounds[(bounds >= start) & (bounds <= stop)]
        keys, firsts = ((bounds - start) * step).tolist(), self.firsts[bounds].tolist()

        def of_bundle(i: int) -> Array:
            n_subsets = (firsts[i + 1] - firsts[i]) // n_merged
            return work(
                Bundle(rows, slice(keys[i], keys[i + 1], step), firsts[i], n_subsets, n_merged)
            )

        # The first shows the shape. The others are copied in on their own threads, while in cache.
        of_first, ends = of_bundle(0), [(first - firsts[0]) // n_merged for first in firsts]
        joined = np.empty((*of_first.shape[:-1], ends[-1]))

        def place(i: int) -> None:
            joined[..., ends[i] : ends[i + 1]] = of_bundle(i) if i else of_first

        run(place, range(len(keys) - 1), threaded=len(rows.columns[0]) > _LEAST_ROWS)
        return joined


def _send(
    bundling: Bundling, read: Callable[[PartitionData], BundledColumns], data: PartitionData
) -> tuple[Buckets, None]:
    return bundling.sort(data.subsets, read(data)), None


def _receive(
    bundling: Bundling,
    work: Callable[[Bundle], Array],
    distributed: bool,
    rows: Buckets,
    first_key: int,
    _: None,
) -> Finished:
    compute = partial(bundling.map, work, rows, first_key)
    return Finished.of(compute, bundling.n_folds, can_wait=not distributed)


def in_bundles(
    executor: Executor,
    read: Callable[[PartitionData], BundledColumns],
    work: Callable[[Bundle], Array],
    n_outcomes: int = 1,
) -> Finished:
    """What `work` gives for every subset, and for every segment, along the last axis."""
    facts, table, segments = executor.facts, executor.table, executor.data.grouping.segments
    assert segments is not None
    bundling = Bundling.of(segments.sizes, facts.n_folds, n_outcomes)
    wholes = bundling.wholes
    places = np.linspace(0, len(wholes) - 1, table.n_destinations(_BYTES_A_ROW) + 1).astype(int)
    _, received = table.exchange(
        executor.bind(partial(_send, bundling, read)),
        lambda *_: None,
        partial(_receive, bundling, work, facts.distributed),
        (np.unique(wholes[places]) * n_outcomes).tolist(),
    )
    if len(received) == 1:
        return received[0]
    return Finished.joined(received, partial(np.concatenate, axis=-1))
