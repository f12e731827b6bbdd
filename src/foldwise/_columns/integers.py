"""Codes for fixed-width values: by counting where they lie close, by hashing where they do not."""

import threading

import numpy as np

from .._blocks import ComputedRows, as_kernel_array, block_slices, is_mapped, materialise, run
from .._kernels import hashing
from .._typing import Array, Rows
from .codes import Codes, code_dtype, count, count_block

_WIDEST_COUNTED = 1 << 27
_WIDEST_KEPT_BY_BLOCK = 1 << 16


def encode_integers(keys: Rows) -> Codes:
    def extremes(block: slice) -> tuple[int, int]:
        values = keys[block]
        return int(values.min()), int(values.max())

    lows, highs = zip(*run(extremes, block_slices(len(keys))), strict=True)
    low, high, dtype = min(lows), max(highs), keys[0:0].dtype
    span = high - low + 1
    if span > min(2 * len(keys) + 4096, _WIDEST_COUNTED) or high >= 1 << 63:
        return encode_words(keys)
    by_block = None
    if span <= _WIDEST_KEPT_BY_BLOCK:
        by_block = np.array(
            run(lambda b: count_block(keys[b], span, low), block_slices(len(keys), span))
        )
    counts = count(keys, span, low) if by_block is None else by_block.sum(axis=0)
    used, table = counts.nonzero()[0], None
    if len(used) < span:
        table = np.zeros(span, code_dtype(len(used)))
        table[used] = np.arange(len(used))
        counts, by_block = counts[used], None if by_block is None else by_block.take(used, axis=1)
    return Codes(keys, counts, lambda: (used + low).astype(dtype), low, table, by_block)


class _WordSet:
    """A hash table that numbers 64-bit words in the order that they arrive."""

    def __init__(self, expected: int) -> None:
        # A roomy small table spares the processor from guessing at collisions.
        self.table, self.size = np.zeros((max(2 * expected + 2, 2048), 2), np.uint64), 0

    def add(self, words: Array) -> None:
        while len(words):
            read, self.size = hashing.insert_words(words, self.size, self.table)
            words = words[read:]
            if len(words):
                grown = _WordSet(4 * self.size)
                grown.add(self.words())
                self.table = grown.table

    def words(self) -> Array:
        out = np.empty(self.size, np.uint64)
        hashing.list_words(self.table, out)
        return as_kernel_array(out)


def _distinct(words: Rows, dtype: np.dtype[np.generic]) -> Array:
    """The distinct words, as sorted values of `dtype`."""
    blocks = block_slices(len(words))
    sample = np.concatenate([words[b][::64].copy() for b in blocks[:: 1 + len(blocks) // 17]])
    sample.sort()
    # Two of m draws from d values coincide about m * m / 2d times.
    repeats = int(np.count_nonzero(sample[1:] == sample[:-1]))
    expected = len(sample) ** 2 // (2 * repeats + 1) if repeats < len(sample) // 2 else 0
    if expected > len(words) // 4 and not is_mapped(words):
        # With so few repeats, a table would only be a slow way to copy the column.
        found = run(
            lambda b: np.sort(words[b].view(dtype)), block_slices(len(words), len(words) // 8)
        )
    else:
        sets: dict[int, _WordSet] = {}

        def collect(block: slice) -> None:
            if threading.get_ident() not in sets:
                sets[threading.get_ident()] = _WordSet(min(expected + expected // 4, 1 << 24))
            sets[threading.get_ident()].add(words[block])

        run(collect, block_slices(len(words)))
        found = run(lambda own: np.sort(own.words().view(dtype)), list(sets.values()))
    # The stable sort merges runs that are already sorted.
    values = np.concatenate(found)
    values.sort(kind="stable")
    bits = values.view(np.uint64)
    return values[np.append(True, bits[1:] != bits[:-1])]


class NotFiniteError(Exception):
    """A float column holds NaN or an infinity. The caller knows its name, and finds the rows."""


def encode_words(column: Rows) -> Codes:
    """Encode integers or finite floats of any range."""
    n, mapped, dtype = len(column), is_mapped(column), column[0:0].dtype
    wide = np.dtype(f"{dtype.kind}8")

    def read_words(block: slice) -> Array:
        # Adding zero turns -0.0 into 0.0.
        values = np.add(column[block], 0.0, dtype=wide) if dtype.kind == "f" else column[block]
        return as_kernel_array(values, wide).view(np.uint64)

    values = _distinct(ComputedRows(n, read_words, mapped), wide)
    # Sorting rewrites the bits of a NaN, so it could not even be looked up again.
    if not np.isfinite(values[[0, -1]]).all():
        raise NotFiniteError
    ranks = _WordSet(len(values))
    run(
        lambda b: ranks.add(as_kernel_array(values[b]).view(np.uint64)),
        block_slices(len(values)),
        threaded=False,
    )

    def read_codes(block: slice) -> Array:
        words = read_words(block)
        out = np.empty(len(words), code_dtype(len(values)))
        hashing.find_words(words, ranks.table, out)
        return as_kernel_array(out)

    keys: Rows = ComputedRows(n, read_codes, mapped)
    if not mapped:
        keys = as_kernel_array(materialise(keys, code_dtype(len(values))))
    return Codes(keys, count(keys, len(values)), lambda: values.astype(dtype))
