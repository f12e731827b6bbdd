"""Codes for fixed-width values: by counting where they lie close, by hashing where they do not.

A word is the 64 bits of an integer or a float, read as a ``uint64``.
"""

import threading

import numpy as np

from .._blocks import (
    ComputedRows,
    as_kernel_array,
    block_slices,
    is_mapped,
    map_reduce,
    materialise,
    run,
)
from .._kernels import hash_table
from .._typing import Array, Rows
from .codes import Codes, code_dtype, count, count_block

_WIDEST_COUNTED = 1 << 27
_WIDEST_KEPT_BY_BLOCK = 1 << 16
# A wide table of counts is mostly waste if few of its keys occur.
_WIDEST_UNSAMPLED, _SPARSEST_COUNTED = 1 << 20, 64
# NumPy has sorted and searched so few before a hash table is set up.
_FEW_WORDS = 512


def encode_integers(keys: Rows) -> Codes:
    """Encode integers by counting each from the least to the greatest, if that span is short."""
    bounds = _bounds(keys)
    low = bounds.start
    span = bounds.stop - low
    if span > min(2 * len(keys) + 4096, _WIDEST_COUNTED) or bounds.stop > 1 << 63:
        return encode_words(keys)
    if span > _WIDEST_UNSAMPLED and _SPARSEST_COUNTED * _estimate_n_distinct(keys) < span:
        return encode_words(keys)
    block_counts = None
    if span <= _WIDEST_KEPT_BY_BLOCK:
        blocks = block_slices(len(keys), span)
        block_counts = np.array(run(lambda block: count_block(keys[block], span, low), blocks))
        counts = block_counts.sum(axis=0)
    else:
        counts = count(keys, span, low)
    used = counts.nonzero()[0]
    code_of_key = None
    if len(used) < span:
        code_of_key = np.zeros(span, code_dtype(len(used)))
        code_of_key[used] = np.arange(len(used))
        counts = counts[used]
        if block_counts is not None:
            block_counts = block_counts.take(used, axis=1)
    dtype = keys[0:0].dtype
    return Codes(keys, counts, lambda: (used + low).astype(dtype), low, code_of_key, block_counts)


def _bounds(keys: Rows) -> range:
    """The shortest range that holds all the keys."""

    def of_block(block: slice) -> range:
        values = keys[block]
        return range(int(values.min()), int(values.max()) + 1)

    def merge(first: range, second: range) -> range:
        return range(min(first.start, second.start), max(first.stop, second.stop))

    return map_reduce(of_block, block_slices(len(keys)), merge)


class _WordSet:
    """A hash set that numbers words in the order that they arrive."""

    def __init__(self, expected: int) -> None:
        # Giving a small set plenty of room spares the processor from guessing at collisions.
        n_slots = max(2 * expected + 2, min(16 * expected, hash_table.FEW_SLOTS), 2048)
        self.slots = np.zeros((n_slots, 2), np.uint64)
        self.size = 0

    def add(self, words: Array) -> None:
        while len(words):
            n_read, self.size = hash_table.insert_words(words, self.size, self.slots)
            words = words[n_read:]
            if len(words):
                # The kernel stopped for lack of room.
                grown = _WordSet(4 * self.size)
                grown.add(self.words())
                self.slots = grown.slots

    def words(self) -> Array:
        out = np.empty(self.size, np.uint64)
        hash_table.list_words(self.slots, out)
        return as_kernel_array(out)


def _estimate_n_distinct(words: Rows) -> int:
    """Guess from a sample how many words are distinct."""
    blocks = block_slices(len(words))
    some_blocks = blocks[:: 1 + len(blocks) // 17]
    sample = np.concatenate([words[block][::64].copy() for block in some_blocks])
    sample.sort()
    n_repeats = int(np.count_nonzero(sample[1:] == sample[:-1]))
    if n_repeats >= len(sample) // 2:
        return len(sample) - n_repeats
    # Two of m draws from d values coincide about m * m / 2d times.
    return len(sample) ** 2 // (2 * n_repeats + 1)


def _collect_by_thread(words: Rows, expected: int) -> list[_WordSet]:
    """Add the words to a set for each thread, so that none waits for another."""
    sets: dict[int, _WordSet] = {}

    def collect(block: slice) -> None:
        thread = threading.get_ident()
        if thread not in sets:
            sets[thread] = _WordSet(min(expected + expected // 4, 1 << 24))
        sets[thread].add(words[block])

    run(collect, block_slices(len(words)))
    return list(sets.values())


def _distinct(words: Rows, dtype: np.dtype[np.generic]) -> Array:
    """The distinct words, as sorted values of `dtype`."""
    n = len(words)
    expected = _estimate_n_distinct(words)
    if expected > n // 4 and not is_mapped(words):
        # With so few repeats, a set would only be a slow way to copy the column.
        sorted_runs = run(lambda block: np.sort(words[block].view(dtype)), block_slices(n, n // 8))
    else:
        sets = _collect_by_thread(words, expected)
        sorted_runs = run(lambda word_set: np.sort(word_set.words().view(dtype)), sets)
    values = np.concatenate(sorted_runs)
    # The stable sort merges runs that are already sorted.
    values.sort(kind="stable")
    bits = values.view(np.uint64)
    return values[np.append(True, bits[1:] != bits[:-1])]


class NotFiniteError(Exception):
    """A float column holds NaN or an infinity. The caller knows its name, and finds the rows."""


def encode_words(column: Rows) -> Codes:
    """Encode integers or finite floats of any range."""
    n = len(column)
    mapped = is_mapped(column)
    dtype = column[0:0].dtype
    wide = np.dtype(f"{dtype.kind}8")

    def read_words(block: slice) -> Array:
        # Adding zero turns -0.0 into 0.0.
        values = np.add(column[block], 0.0, dtype=wide) if dtype.kind == "f" else column[block]
        return as_kernel_array(values, wide).view(np.uint64)

    is_short = n <= _FEW_WORDS
    if is_short:
        values = np.unique(read_words(slice(0, n)).view(wide))
    else:
        values = _distinct(ComputedRows(n, read_words, mapped), wide)
    # Sorting rewrites the bits of a NaN, so it could not even be looked up again.
    if not np.isfinite(values[[0, -1]]).all():
        raise NotFiniteError
    if is_short:
        few = as_kernel_array(values.searchsorted(column[0:n]), code_dtype(len(values)))
        return Codes(few, np.bincount(few), lambda: values.astype(dtype))
    # Added in sorted order, each word is numbered by its rank.
    ranks = _WordSet(len(values))
    run(
        lambda block: ranks.add(as_kernel_array(values[block]).view(np.uint64)),
        block_slices(len(values)),
        threaded=False,
    )

    def read_codes(block: slice) -> Array:
        words = read_words(block)
        out = np.empty(len(words), code_dtype(len(values)))
        hash_table.find_words(words, ranks.slots, out)
        return as_kernel_array(out)

    keys: Rows = ComputedRows(n, read_codes, mapped)
    if not mapped:
        keys = as_kernel_array(materialise(keys, code_dtype(len(values))))
    return Codes(keys, count(keys, len(values)), lambda: values.astype(dtype))
