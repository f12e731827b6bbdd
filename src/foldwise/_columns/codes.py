"""Dense codes: the form that classes, groups, strata and folds all take."""

import itertools
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import DTypeLike

from .._blocks import ComputedRows, as_kernel_array, block_slices, is_mapped, map_reduce, run
from .._caching import cached
from .._kernels import counting
from .._typing import Array, Rows

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_AMOUNTS_AT_ONCE = 1 << 17


def code_dtype(n_codes: int) -> np.dtype[np.generic]:
    """The narrowest unsigned type for codes below `n_codes`."""
    if n_codes <= 1 << 8:
        return _UNSIGNED[1]
    if n_codes <= 1 << 16:
        return _UNSIGNED[2]
    return _UNSIGNED[4] if n_codes <= 1 << 32 else _UNSIGNED[8]


def unsigned(keys: Array) -> Array:
    """View integers as unsigned ones of the same width."""
    return keys.view(_UNSIGNED[keys.itemsize])


def lane_bits(n_cells: int, n_rows: int) -> int:
    """The base-2 logarithm of the number of lanes: copies of each cell, which rows take in turn.

    With four, a run of one key need not wait on one address. That pays while they all stay in the
    fastest cache.
    """
    return 2 if n_cells <= 1024 and n_rows > 4096 else 0


def add_lanes(sums: Array, bits: int) -> Array:
    """Add up the lanes of each cell. See `lane_bits`."""
    return sums.reshape(-1, 1 << bits).sum(axis=1) if bits else sums


def look_up(keys: Array, value_of_key: Array) -> Array:
    """``value_of_key[keys]``, several times faster for narrow keys. They must be in range."""
    out = np.empty(len(keys), value_of_key.dtype)
    counting.look_up(keys, 0, value_of_key, out)
    return as_kernel_array(out)


def count_in_batches(
    batches: Iterable[tuple[Array, Array | None]],
    span: int,
    dtype: DTypeLike,
    *,
    low: int = 0,
    bits: int = 0,
) -> Array:
    """As `count_block`, for keys and amounts that come a batch at a time. See `lane_bits`."""
    sums = np.zeros(span << bits, dtype)
    for keys, amounts in batches:
        counting.add_by_key(keys, low, amounts, bits, sums)
    return add_lanes(sums, bits)


def count_block(keys: Array, span: int, low: int = 0, amounts: Array | None = None) -> Array:
    """Count the rows of each key from `low` on, or add up their amounts."""
    if amounts is None and (span - 1) * keys.itemsize <= 16 and len(keys) > 4096:
        # Comparing 32 bytes at a time, once for each key, beats one scalar pass.
        counts = [counting.count_equal(keys, low + key) for key in range(1, span)]
        return np.array([len(keys) - sum(counts), *counts])
    dtype = np.int64 if amounts is None else np.float64
    return count_in_batches(
        [(keys, amounts)], span, dtype, low=low, bits=lane_bits(span, len(keys))
    )


def count(keys: Rows, span: int, low: int = 0, amounts: Rows | None = None) -> Array:
    """As `count_block`, over all the blocks of a column."""

    def summarise(block: slice) -> Array:
        if amounts is None:
            return count_block(keys[block], span, low)
        # Many keys make for long blocks, whose computed amounts must not be held all at once.
        cuts = [*range(block.start, block.stop, _AMOUNTS_AT_ONCE), block.stop]
        batches = ((keys[a:b], amounts[a:b]) for a, b in itertools.pairwise(cuts))
        bits = lane_bits(span, block.stop - block.start)
        return count_in_batches(batches, span, np.float64, low=low, bits=bits)

    return map_reduce(summarise, block_slices(len(keys), span), np.add)


def pairs(major: Rows, n_major: int, minor: Rows, n_minor: int) -> ComputedRows:
    """One key for each pair of codes, ordered by `major` first."""

    def read(block: slice) -> Array:
        major_codes = major[block]
        out = np.empty(len(major_codes), code_dtype(n_major * n_minor))
        counting.pair_up(major_codes, minor[block], n_minor, out)
        return as_kernel_array(out)

    return ComputedRows(len(major), read, is_mapped(major) or is_mapped(minor))


class Codes:
    """A column whose rows read as unsigned codes, numbered in the order of their sorted values.

    Each row has an integer in `keys`, often the user's own. Its code is ``code_of_key[key - low]``,
    so that codes need never be stored. Without `code_of_key`, it is ``key - low``. `counts` has
    the number of rows of each code.
    """

    def __init__(
        self,
        keys: Rows,
        counts: Array,
        values: Callable[[], Array],
        low: int = 0,
        code_of_key: Array | None = None,
        block_counts: Array | None = None,
    ) -> None:
        self.keys = keys
        self.counts = counts
        self._values = values
        self.low = low
        self.dtype = code_dtype(len(counts))
        if code_of_key is None and low != 0:
            code_of_key = np.arange(len(counts))
        if code_of_key is not None:
            code_of_key = code_of_key.astype(self.dtype, copy=False)
        self.code_of_key = code_of_key
        self._block_counts = block_counts

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, block: slice) -> Array:
        keys = self.keys[block]
        if self.code_of_key is None:
            return unsigned(keys)
        out = np.empty(len(keys), self.dtype)
        counting.look_up(keys, self.low, self.code_of_key, out)
        return as_kernel_array(out)

    @property
    def mapped(self) -> bool:
        """Whether the keys are read from a memory map."""
        return is_mapped(self.keys)

    @property
    def size(self) -> int:
        """The number of codes."""
        return len(self.counts)

    @cached
    def values(self) -> Array:
        """The value of each code, decoded only if asked for: ten million strings are slow."""
        return self._values()

    @cached
    def blocks(self) -> list[slice]:
        """The blocks that `block_counts` counts in."""
        n_keys = self.size if self.code_of_key is None else len(self.code_of_key)
        return block_slices(len(self), n_keys)

    @property
    def block_counts(self) -> Array:
        """The count of each code in each of `blocks`."""
        if self._block_counts is None:
            self._block_counts = np.array(
                run(lambda block: count_block(self[block], self.size), self.blocks)
            )
        return self._block_counts

    @cached
    def first_rows(self) -> Array:
        """Where each code first appears. Only blocks that bring a new code are read."""
        first_blocks = (self.block_counts > 0).argmax(axis=0)
        result = np.empty(self.size, np.int64)

        def search(index: int) -> None:
            block = self.blocks[index]
            is_new = first_blocks == index
            # The kernel looks for the codes that are marked -1.
            found = -is_new.astype(np.int64)
            counting.note_first_rows(self[block], block.start, np.count_nonzero(is_new), found)
            result[is_new] = found[is_new]

        run(search, np.flatnonzero(np.bincount(first_blocks)).tolist())
        return result

    def relabel(self, new: Array, size: int, values: Callable[[], Array]) -> "Codes":
        """Give code c the number ``new[c]``, out of `size`. Codes may merge, or go unused."""
        if size == self.size and (new == np.arange(size)).all():
            return Codes(
                self.keys, self.counts, values, self.low, self.code_of_key, self._block_counts
            )
        counts = np.zeros(size, np.int64)
        np.add.at(counts, new, self.counts)
        return Codes(self.keys, counts, values, self.low, self._by_key(new))

    def _by_key(self, by_code: Array) -> Array:
        """Turn an array with an item for each code into one with an item for each key."""
        return by_code if self.code_of_key is None else by_code[self.code_of_key]

    def translate(self, by_code: Array, out: Array | None = None) -> Array:
        """Write ``by_code[code]`` for every row."""
        result = np.empty(len(self), by_code.dtype) if out is None else out
        by_key = self._by_key(by_code).astype(result.dtype, copy=False)
        run(
            lambda block: counting.look_up(self.keys[block], self.low, by_key, result[block]),
            block_slices(len(self)),
        )
        return result

    def compact(self) -> "Codes":
        """Store the codes at their narrowest, for a caller that will read them many times."""
        keys = as_kernel_array(self.translate(np.arange(self.size, dtype=self.dtype)))
        return Codes(keys, self.counts, lambda: self.values)
