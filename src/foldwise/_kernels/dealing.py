"""The fold of each rank within a class.

Lay the classes end to end, and count positions off 0, 1, ..., k - 1, 0, 1, ... That settles how
many rows of each class each fold gets. A class is thus known by its `start` and its `size`.
Both kernels write, class after class, the folds of ``counts[c]`` ranks from ``ranks[c]`` on.
"""

import numpy as np

from .._typing import Array
from .hashing import mix
from .jit import f64, i64, inline, kernel, u32, u64

TILE = 512


@inline
def _rows_before(fold: int, share: int, first: int, extra: int, k: int) -> int:
    """Count a class's rows in lower folds: `share` each, and one more in `extra` from `first`."""
    wrapped = first + extra - k if first + extra > k else 0
    upto = fold if fold < first + extra else first + extra
    return (
        share * fold + (upto - first if upto > first else 0) + (fold if fold < wrapped else wrapped)
    )


@kernel
def deal_in_order(
    starts: Array, sizes: Array, ranks: Array, counts: Array, k: int, out: Array
) -> bool:
    """Fill fold 0 first, then fold 1, and so on. Return whether only one fold was written."""
    filled, mixed = 0, False
    for c in range(len(counts)):
        rank, stop = ranks[c], ranks[c] + counts[c]
        share, first, extra = sizes[c] // k, starts[c] % k, sizes[c] % k
        fold = -1
        while rank < stop:
            fold, above = fold + 1, k
            if _rows_before(fold + 1, share, first, extra, k) <= rank:
                while above - fold > 1:
                    middle = (fold + above) >> 1
                    if _rows_before(middle, share, first, extra, k) <= rank:
                        fold = middle
                    else:
                        above = middle
            end = _rows_before(fold + 1, share, first, extra, k)
            run = (end if end < stop else stop) - rank
            for i in range(run):
                out[u64(filled + i)] = fold
            mixed |= i64(out[0]) != fold
            filled, rank = filled + run, rank + run
    return not mixed


@inline
def _scramble(half: int, key: int) -> int:
    word = u32(u32(half + key) * u32(0x9E3779B1))
    return u32(u32(word ^ (word >> u32(15))) * u32(0x85EBCA6B))


@inline
def _two_rounds(high: int, low: int, key: int, n_high: int, low_bits: int) -> tuple[int, int]:
    """A keyed bijection of ``range(n_high)`` x ``range(2**low_bits)``, in 32-bit lanes."""
    high = u32(high + (u32((_scramble(low, u32(key)) >> u32(12)) * u32(n_high)) >> u32(20)))
    high = min(high, u32(high - u32(n_high)))
    step = u32(_scramble(high, u32(key >> u64(32))) >> u32((32 - low_bits) & 31))
    return high, u32((low + step) & u32((1 << low_bits) - 1))


@inline
def _feistel_shape(size: int) -> tuple[int, int, int]:
    """Cover ``range(size)`` with a grid so tight that few ranks ever land outside."""
    bits = 1
    while (1 << bits) < size:
        bits += 1
    low_bits = max((bits + 1) // 2, bits - 12)
    # Small halves collide often, so small classes need more rounds to forget their order.
    n_keys = max(3, 24 // max(1, bits - low_bits))
    return ((size - 1) >> low_bits) + 1, low_bits, n_keys


@kernel
def deal_permuted(
    starts: Array,
    sizes: Array,
    ranks: Array,
    counts: Array,
    k: int,
    seed: int,
    scratch: Array,
    out: Array,
) -> None:
    """Send ranks through a Feistel network keyed by seed and class. `scratch` is 2 x TILE."""
    highs, lows = scratch[0], scratch[1]
    filled = 0
    for c in range(len(counts)):
        if counts[c] == 0:
            continue
        n_high, low_bits, n_keys = _feistel_shape(sizes[c])
        key = mix(u64(seed) ^ mix(u64(starts[c])))
        width, size, first = f64(1 << low_bits), f64(sizes[c]), f64(starts[c] % k)
        for rank in range(ranks[c], ranks[c] + counts[c], TILE):
            n = min(TILE, ranks[c] + counts[c] - rank)
            for i in range(n):
                highs[i], lows[i] = (rank + i) >> low_bits, (rank + i) & ((1 << low_bits) - 1)
            for r in range(n_keys):
                round_key = mix(key + u64(r))
                for i in range(n):
                    highs[i], lows[i] = _two_rounds(highs[i], lows[i], round_key, n_high, low_bits)
            outside, target = False, out[filled:]
            for i in range(n):
                position = f64(np.int32(highs[i])) * width + f64(np.int32(lows[i]))
                outside |= position >= size
                # The remainder by k, in floats because those vectorise. Exact below 2**50.
                turns = np.floor((position + first + 0.5) * (1.0 / k))
                target[i] = np.int32(position + first - turns * k)
            for i in range(n if outside else 0):
                high, low = highs[i], lows[i]
                while (i64(high) << low_bits) + i64(low) >= sizes[c]:
                    for r in range(n_keys):
                        high, low = _two_rounds(high, low, mix(key + u64(r)), n_high, low_bits)
                    target[i] = (starts[c] + (i64(high) << low_bits) + i64(low)) % k
            filled += n
