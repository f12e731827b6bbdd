"""The loops of `_algorithms.dealing`: the fold of each rank within a class.

A class is known by its start and its size, when all are laid end to end. Both kernels write, class
after class, the folds of ``counts[c]`` ranks from ``ranks[c]`` on.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .hashing import mix
from .intrinsics import greater, lesser
from .jit import f64, i64, inline, kernel, u32, u64

# Ranks are permuted this many at a time, so that the loops vectorise and stay in the fastest cache.
TILE = 512
# A rank's high half has at most this many bits, so that its product with a hash fits in 32.
_MOST_HIGH_BITS = 12
_HASH_BITS = 32 - _MOST_HIGH_BITS


class _Allotment(NamedTuple):
    """A class gives `each` rows to all `k` folds, and one more to `n_extra` from `first` on."""

    k: int
    each: int
    first: int
    n_extra: int


@inline
def _rows_before(fold: int, allotment: _Allotment) -> int:
    """Count a class's rows in the folds below `fold`."""
    extra_stop = allotment.first + allotment.n_extra
    extra_from_first = greater(lesser(fold, extra_stop) - allotment.first, 0)
    extra_wrapped_round = lesser(fold, greater(extra_stop - allotment.k, 0))
    return allotment.each * fold + extra_from_first + extra_wrapped_round


@kernel
def deal_in_order(
    starts: Array, sizes: Array, ranks: Array, counts: Array, k: int, out: Array
) -> bool:
    """Fill fold 0 first, then fold 1, and so on. Return whether only one fold was written."""
    filled = 0
    is_mixed = False
    for c in range(len(counts)):
        allotment = _Allotment(k, sizes[c] // k, starts[c] % k, sizes[c] % k)
        rank, stop = ranks[c], ranks[c] + counts[c]
        fold = -1
        while rank < stop:
            # The rank is usually in the next fold. Else, bisection finds a higher one.
            fold, above = fold + 1, k
            if _rows_before(fold + 1, allotment) <= rank:
                while above - fold > 1:
                    middle = (fold + above) >> 1
                    if _rows_before(middle, allotment) <= rank:
                        fold = middle
                    else:
                        above = middle
            fold_stop = _rows_before(fold + 1, allotment)
            n_rows = lesser(fold_stop, stop) - rank
            for i in range(n_rows):
                out[u64(filled + i)] = fold
            is_mixed |= i64(out[0]) != fold
            filled += n_rows
            rank += n_rows
    return not is_mixed


@inline
def _scramble(half: int, key: int) -> int:
    """A keyed 32-bit hash, whose leading bits are the best mixed."""
    word = u32(u32(half + key) * u32(0x9E3779B1))
    return u32(u32(word ^ (word >> u32(15))) * u32(0x85EBCA6B))


@inline
def _two_rounds(high: int, low: int, key: int, n_high: int, low_bits: int) -> tuple[int, int]:
    """A keyed bijection of ``range(n_high)`` x ``range(2**low_bits)``, in 32-bit lanes."""
    low_hash = _scramble(low, u32(key)) >> u32(_MOST_HIGH_BITS)
    high_step = u32(low_hash * u32(n_high)) >> u32(_HASH_BITS)
    high = u32(high + high_step)
    # Modulo n_high: where the difference is negative, it wraps round to a larger number.
    high = lesser(high, u32(high - u32(n_high)))
    high_hash = _scramble(high, u32(key >> u64(32)))
    low_step = u32(high_hash >> u32((32 - low_bits) & 31))
    return high, u32((low + low_step) & u32((1 << low_bits) - 1))


@inline
def _feistel_shape(size: int) -> tuple[int, int, int]:
    """The number of high halves, the bits of a low half, and the number of keys to go through.

    The halves cover ``range(size)`` so tightly that few ranks ever land outside it.
    """
    bits = 1
    while (1 << bits) < size:
        bits += 1
    low_bits = greater((bits + 1) // 2, bits - _MOST_HIGH_BITS)
    n_high = ((size - 1) >> low_bits) + 1
    # Small halves collide often, so small classes need more rounds to forget their order.
    n_keys = greater(3, 24 // greater(1, bits - low_bits))
    return n_high, low_bits, n_keys


@kernel
def deal_permuted(
    starts: Array,
    sizes: Array,
    ranks: Array,
    counts: Array,
    k: int,
    seed: int,
    tile: Array,
    out: Array,
) -> None:
    """Send ranks through a Feistel network keyed by seed and class. `tile` is 2 x TILE."""
    highs, lows = tile[0], tile[1]
    filled = 0
    for c in range(len(counts)):
        if counts[c] == 0:
            continue
        n_high, low_bits, n_keys = _feistel_shape(sizes[c])
        key = mix(u64(seed) ^ mix(u64(starts[c])))
        n_low = f64(1 << low_bits)
        size = f64(sizes[c])
        first_fold = f64(starts[c] % k)
        stop = ranks[c] + counts[c]
        for rank in range(ranks[c], stop, TILE):
            n = lesser(TILE, stop - rank)
            for i in range(n):
                highs[i] = (rank + i) >> low_bits
                lows[i] = (rank + i) & ((1 << low_bits) - 1)
            for r in range(n_keys):
                round_key = mix(key + u64(r))
                for i in range(n):
                    highs[i], lows[i] = _two_rounds(highs[i], lows[i], round_key, n_high, low_bits)

            folds = out[filled:]
            any_outside = False
            for i in range(n):
                position = f64(np.int32(highs[i])) * n_low + f64(np.int32(lows[i]))
                any_outside |= position >= size
                # The remainder by k, in floats because those vectorise. Exact below 2**50.
                quotient = np.floor((position + first_fold + 0.5) * (1.0 / k))
                folds[i] = np.int32(position + first_fold - quotient * k)

            # A rank that lands outside the class goes through again, until it lands inside.
            if any_outside:
                for i in range(n):
                    high, low = highs[i], lows[i]
                    while (i64(high) << low_bits) + i64(low) >= sizes[c]:
                        for r in range(n_keys):
                            high, low = _two_rounds(high, low, mix(key + u64(r)), n_high, low_bits)
                        folds[i] = (starts[c] + (i64(high) << low_bits) + i64(low)) % k
            filled += n
