"""Finding floats among distinct sorted anchors in nearly constant time.

A value's bits pick a cell. Each cell has buckets in proportion to its anchors, so that buckets hold
few anchors whatever their distribution. Anchors end in `PADDING` NaNs, which compare as nothing.
"""

from typing import TypeAlias

from .._typing import Array
from .intrinsics import float_bits, prefetch, slot_among_4
from .jit import f64, i64, inline, kernel, u64

# The lowest key, the highest, and the left and right shifts that turn a key into a position.
Grid: TypeAlias = tuple[int, int, int, int]

BUCKETS_PER_ANCHOR = 2
PADDING = 4
_FRACTION_BITS = 24


@inline
def _key(value: float) -> int:
    """An integer that sorts as `value` does, halved so that differences cannot overflow."""
    bits = float_bits(f64(value) + 0.0)
    return (bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) >> 1


@inline
def _position(value: float, grid: Grid) -> int:
    """The value's cell, as a fixed-point number."""
    low, high, left, right = grid
    return u64(min(max(_key(value), low), high) - low) << u64(left & 63) >> u64(right & 63)


@inline
def _bucket(position: int, cells: Array) -> int:
    cell, fraction = position >> u64(_FRACTION_BITS), position & u64((1 << _FRACTION_BITS) - 1)
    first = u64(cells[cell])
    return first + (fraction * (u64(cells[cell + u64(1)]) - first) >> u64(_FRACTION_BITS))


@kernel
def build_index(index: tuple[Array, ...], cell_bits: int) -> Grid:
    """Fill the zeroed tables with the first bucket of each cell and first anchor of each bucket."""
    anchors, cells, buckets = index
    n = len(anchors) - PADDING
    # A stray anchor, such as an exact zero, must not stretch the cells of all the others.
    strays = min(n >> 4, 2)
    low, high, left = _key(anchors[strays]), _key(anchors[max(n - 1 - strays, 0)]), 0
    while left < 63 and (high - low) << left >= 0:
        left += 1
    grid = (low, high, left, 64 - cell_bits - _FRACTION_BITS)
    for i in range(n):
        cells[(_position(anchors[i], grid) >> u64(_FRACTION_BITS)) + u64(1)] += BUCKETS_PER_ANCHOR
    for cell in range(1, len(cells)):
        cells[cell] += cells[cell - 1]
    for i in range(n):
        buckets[_bucket(_position(anchors[i], grid), cells) + u64(1)] += 1
    total = 0
    for bucket in range(len(buckets)):
        total += buckets[bucket]
        buckets[bucket] = total
    return grid


@inline
def _gallop(anchors: Array, below: int, value: float) -> int:
    """Count the anchors under `value`, given that the one at `below` is."""
    step, last = 1, len(anchors) - PADDING
    while anchors[min(below + step, last)] < value:
        below, step = below + step, 2 * step
    while step > 1:
        step >>= 1
        below += step if anchors[u64(min(below + step, last))] < value else 0
    return below + 1


@kernel
def locate(values: Array, index: tuple[Array, ...], grid: Grid, tile: Array, slots: Array) -> None:
    """Write twice the number of anchors under each value, plus one if it equals the next."""
    anchors, cells, buckets = index
    for start in range(0, len(values), len(tile)):
        own, out = values[start : start + len(tile)], slots[start : start + len(tile)]
        # The first loop vectorises. The others keep more cache misses in flight than one would.
        for i in range(len(own)):
            tile[i] = _position(own[i], grid)
        for i in range(len(own)):
            bucket = _bucket(tile[i], cells)
            tile[i] = bucket
            prefetch(buckets, bucket)
        for i in range(len(own)):
            first = buckets[tile[i]]
            out[i] = first
            prefetch(anchors, first + 1)
        for i in range(len(own)):
            value, first = f64(own[i]), i64(out[i])
            slot = slot_among_4(anchors, first, value)
            if slot == 8:
                first = _gallop(anchors, first + 3, value)
                slot = i64(anchors[first] == value)
            out[i] = 2 * first + slot


@kernel
def squeeze(values: Array, counts: Array) -> int:
    """Drop repeats from sorted values in place, and count them. Return how many values stay."""
    kept = first = 0
    for i in range(len(values)):
        value = values[i]
        last = i + 1 == len(values) or values[u64(i + 1)] != value
        values[u64(kept)], counts[u64(kept)] = value, i + 1 - first
        first = i + 1 if last else first
        kept += last
    return kept
