"""Sorting rows by a small key, as a counting sort does, within each block of rows.

With keys ``1 0 1 | 0 1`` in two blocks, the values ``a b c | d e`` are stored as ``b a c | d e``.
Key 1 is then two *stretches* of that array, ``a c`` and ``e``. Sorting within blocks reads the
input once, and needs no counts beforehand.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from .._blocks import block_slices, run
from .._columns import count_block
from .._kernels import rows
from .._typing import Array, Rows
from .shuffling import row_dtype, row_numbers

# A shorter stretch is not worth a kernel call of its own.
_LONG_STRETCH = 8192
# Up to here, NumPy's indexing is done before the kernel has been set up.
_FEW_ITEMS = 2048


class Buckets:
    """Our own copy of some columns, sorted by key. It can travel as a `Parcel`.

    `lengths` has the number of rows of each block under each key, and `counts` their totals.
    """

    def __init__(self, columns: list[Array], lengths: Array, starts: Array | None = None) -> None:
        if starts is None:
            starts = lengths.cumsum().reshape(lengths.shape) - lengths
        self.columns, self.counts = columns, lengths.sum(axis=0)
        self._lengths, self._starts = lengths, starts

    @classmethod
    def sort(cls, keys: Rows, n_keys: int, columns: Sequence[tuple[Rows, DTypeLike]]) -> Self:
        """Copy each column as its dtype."""
        targets = [np.empty(len(keys), dtype) for _, dtype in columns]

        def sort_block(block: slice) -> Array:
            block_keys = keys[block]
            counts, tile = count_block(block_keys, n_keys), np.empty(256, np.int64)
            for (source, _), target in zip(columns, targets, strict=True):
                cursors = counts.cumsum() - counts
                rows.scatter(block_keys, source[block], cursors, tile, target[block])
            return counts

        return cls(targets, np.array(run(sort_block, block_slices(len(keys), n_keys))))

    @classmethod
    def of_row_numbers(cls, keys: Rows, n_keys: int) -> Self:
        """Which rows have each key."""
        return cls.sort(keys, n_keys, [(row_numbers(len(keys)), row_dtype(len(keys)))])

    def __sizeof__(self) -> int:
        # Dask's workers go by this to spill to disk.
        return sum(array.nbytes for array in (*self.columns, self._lengths, self._starts))

    def _stretches(self, keys: int | slice) -> tuple[Array, Array]:
        """The starts and lengths under these keys: key by key, and within a key block by block."""
        return self._starts[:, keys].T.flatten(), self._lengths[:, keys].T.flatten()

    def totals(self, column: int) -> Array:
        """The sum of a column under each key. No rows may have been left out by `without`."""
        has_rows = self._lengths > 0
        sums = np.zeros(has_rows.shape)
        sums[has_rows] = np.add.reduceat(self.columns[column], self._starts[has_rows])
        return sums.sum(axis=0)

    def gather(self, keys: int | slice, column: int = 0) -> Array:
        """A new array of the rows with these keys: key by key, and in their first order."""
        return concatenate(self.columns[column], *self._stretches(keys))

    def views(self, keys: int | slice, column: int = 0) -> list[Array]:
        """The same rows, to read only: as views, where the stretches are long enough to pay."""
        starts, lengths = self._stretches(keys)
        if lengths.sum() < _LONG_STRETCH * len(lengths):
            return [concatenate(self.columns[column], starts, lengths)]
        spans = zip(starts.tolist(), lengths.tolist(), strict=True)
        return [self.columns[column][start : start + length] for start, length in spans]

    def without(self, is_left_out: Array) -> Self:
        """The same buckets, with no rows under the keys that are marked."""
        return type(self)(self.columns, self._lengths * ~is_left_out, self._starts)

    def split(self, bounds: Sequence[int]) -> list[Self]:
        return [
            type(self)(
                [self.gather(keys, column) for column in range(len(self.columns))],
                self.counts[None, keys].copy(),
            )
            for keys in map(slice, bounds, bounds[1:])
        ]

    def join(self, *others: Self) -> Self:
        if not others:
            return self
        joined = [self, *others]
        offsets = np.cumsum([0, *(len(buckets.columns[0]) for buckets in joined)])
        return type(self)(
            [np.concatenate(arrays) for arrays in zip(*(b.columns for b in joined), strict=True)],
            np.concatenate([buckets._lengths for buckets in joined]),
            np.concatenate(
                [b._starts + offset for b, offset in zip(joined, offsets, strict=False)]
            ),
        )


def concatenate(source: Array, starts: Array, lengths: Array) -> Array:
    """Copy the stretches of `source` that have these starts and lengths into one array."""
    stops, ends = starts + lengths, lengths.cumsum()
    if ends[-1] <= _FEW_ITEMS:
        return source[(stops - ends).repeat(lengths) + np.arange(ends[-1])]
    out = np.empty(ends[-1], source.dtype)

    def copy(block: slice) -> None:
        first = ends.searchsorted(block.start, "right")
        rows.copy_stretches(source, stops[first:], ends[first:], block.start, out[block])

    run(copy, block_slices(len(out), most=1 << 22), threaded=len(out) > 1 << 20)
    return out
