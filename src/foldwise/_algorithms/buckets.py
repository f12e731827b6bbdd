"""Sorting rows by a small key."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._blocks import block_slices, run
from .._columns import count_block
from .._kernels import rows
from .._typing import Array, Rows


class Buckets:
    """Our own copy of some columns, with the rows of each block sorted by key.

    Sorting within blocks reads the input once, and needs no counts beforehand.
    """

    def __init__(self, keys: Rows, n_keys: int, columns: Sequence[tuple[Rows, DTypeLike]]) -> None:
        self.columns = [np.empty(len(keys), dtype) for _, dtype in columns]
        blocks = block_slices(len(keys), n_keys)

        def sort(block: slice) -> Array:
            own = keys[block]
            counts, tile = count_block(own, n_keys), np.empty(256, np.int64)
            for (source, _), target in zip(columns, self.columns, strict=True):
                rows.scatter(own, source[block], counts.cumsum() - counts, tile, target[block])
            return counts

        by_block = np.array(run(sort, blocks))
        self._lengths = np.ascontiguousarray(by_block.T)
        self._starts = np.ascontiguousarray(
            (by_block.cumsum().reshape(by_block.shape) - by_block).T
        )
        self.counts = by_block.sum(axis=0)

    def totals(self, column: int) -> Array:
        """The sum of a column under each key."""
        held = self._lengths.T > 0
        sums = np.zeros(held.shape)
        sums[held] = np.add.reduceat(self.columns[column], self._starts.T[held])
        return sums.sum(axis=0)

    def gather(self, keys: Any, column: int = 0) -> Array:
        """A new array of the rows with these keys: key by key, and in their first order."""
        starts, lengths = self._starts[keys].ravel(), self._lengths[keys].ravel()
        return concatenate(self.columns[column], starts, lengths)

    def pieces(self, keys: Any, column: int = 0) -> list[Array]:
        """The same rows, to read only: as views, where the stretches are long enough to pay."""
        starts, lengths = self._starts[keys].ravel(), self._lengths[keys].ravel()
        if lengths.sum() < 8192 * len(lengths):
            return [self.gather(keys, column)]
        spans = zip(starts.tolist(), lengths.tolist(), strict=True)
        return [self.columns[column][start : start + n] for start, n in spans]


def concatenate(source: Array, starts: Array, lengths: Array) -> Array:
    stops, ends = starts + lengths, lengths.cumsum()
    out = np.empty(ends[-1], source.dtype)

    def copy(block: slice) -> None:
        first = ends.searchsorted(block.start, "right")
        rows.copy_stretches(source, stops[first:], ends[first:], block.start, out[block])

    run(copy, block_slices(len(out), most=1 << 22), threaded=len(out) > 1 << 20)
    return out
