"""The loops of `_algorithms.search`: finding floats among distinct sorted anchors.

A value's bits pick one of a grid of cells. Each cell has buckets in proportion to its anchors, so
that buckets hold few anchors whatever their distribution. `first_bucket` is indexed by cell, and
`first_anchor` by bucket. Anchors end in `PADDING` NaNs, which compare as nothing.

`locate` is often called on a few values, where Numba's slower dispatch of a named tuple would
show. So its arguments are separate, and the grid is a plain tuple.
"""

from typing import TypeAlias

from .._typing import Array
from .intrinsics import float_bits, greater, lesser, prefetch, slot_among_4
from .jit import f64, i64, inline, kernel, u64

# The lowest key, the highest, and the left and right shifts that turn a key into a position.
Grid: TypeAlias = tuple[int, int, int, int]

BUCKETS_PER_ANCHOR = 2
# `slot_among_4` reads this many anchors at once, and may start just past the last.
PADDING = 4
_PAST_ALL_FOUR = 8
_FRACTION_BITS = 24
_STRIDE = 16
_ALL_BUT_SIGN = 0x7FFFFFFFFFFFFFFF


@inline
def _key(value: float) -> int:
    """An integer that sorts as `value` does, halved so that differences cannot overflow."""
    bits = float_bits(f64(value) + 0.0)  # Adding zero turns -0.0 into 0.0.
    flip_if_negative = (bits >> 63) & _ALL_BUT_SIGN
    return (bits ^ flip_if_negative) >> 1


@inline
def _position(value: float, grid: Grid) -> int:
    """The value's cell, as a fixed-point number."""
    lowest, highest, left_shift, right_shift = grid
    offset = u64(lesser(greater(_key(value), lowest), highest) - lowest)
    return (offset << u64(left_shift & 63)) >> u64(right_shift & 63)


@inline
def _bucket(position: int, first_bucket: Array) -> int:
    """Interpolate among the buckets of the position's cell."""
    cell = position >> u64(_FRACTION_BITS)
    fraction = position & u64((1 << _FRACTION_BITS) - 1)
    first = u64(first_bucket[cell])
    n_buckets = u64(first_bucket[cell + u64(1)]) - first
    return first + ((fraction * n_buckets) >> u64(_FRACTION_BITS))


@inline
def _accumulate(counts: Array) -> None:
    total = 0
    for i in range(len(counts)):
        total += counts[i]
        counts[i] = total


@kernel
def build_index(
    anchors: Array, cell_bits: int, tile: Array, first_bucket: Array, first_anchor: Array
) -> Grid:
    """Lay a grid of ``2**cell_bits`` cells over the anchors, and fill the two zeroed arrays."""
    n = len(anchors) - PADDING
    # An outlying anchor, such as an exact zero, must not widen the cells of all the others.
    n_outliers = lesser(n >> 4, 2)
    lowest = _key(anchors[n_outliers])
    highest = _key(anchors[greater(n - 1 - n_outliers, 0)])
    # Shift until the range of keys reaches the top bit.
    left_shift = 0
    while left_shift < 63 and ((highest - lowest) << left_shift) >= 0:
        left_shift += 1
    grid = (lowest, highest, left_shift, 64 - cell_bits - _FRACTION_BITS)

    i = i64(0)
    while i < n:
        # The anchors are sorted, so where the ends of a stride share a cell, all of it does.
        stride = lesser(_STRIDE, n - i)
        cell = _position(anchors[u64(i)], grid) >> u64(_FRACTION_BITS)
        if _position(anchors[u64(i + stride - 1)], grid) >> u64(_FRACTION_BITS) != cell:
            stride = 1
        first_bucket[cell + u64(1)] += BUCKETS_PER_ANCHOR * stride
        i += stride
    _accumulate(first_bucket)

    for start in range(0, n, len(tile)):
        n_in_tile = lesser(len(tile), n - start)
        for i in range(n_in_tile):
            tile[i] = _bucket(_position(anchors[u64(start + i)], grid), first_bucket)
        for i in range(n_in_tile):
            first_anchor[tile[i] + u64(1)] += 1
    _accumulate(first_anchor)
    return grid


@inline
def _count_below(anchors: Array, below: int, value: float) -> int:
    """Count the anchors under `value` by exponential search, given that the one at `below` is."""
    first_nan = len(anchors) - PADDING
    step = 1
    while anchors[lesser(below + step, first_nan)] < value:
        below += step
        step *= 2
    while step > 1:
        step >>= 1
        below += step if anchors[u64(lesser(below + step, first_nan))] < value else 0
    return below + 1


@kernel
def locate(
    values: Array,
    anchors: Array,
    grid: Grid,
    first_bucket: Array,
    first_anchor: Array,
    tile: Array,
    slots: Array,
) -> None:
    """Write twice the number of anchors under each value, plus one if it equals the next."""
    for start in range(0, len(values), len(tile)):
        n = lesser(len(tile), len(values) - start)
        # The first loop vectorises. The others keep more cache misses in flight than one would.
        for i in range(n):
            tile[i] = _position(values[u64(start + i)], grid)
        for i in range(n):
            bucket = _bucket(tile[i], first_bucket)
            tile[i] = bucket
            prefetch(first_anchor, bucket)
        for i in range(n):
            tile[i] = first_anchor[tile[i]]
            prefetch(anchors, tile[i] + u64(1))
        for i in range(n):
            value, first = f64(values[u64(start + i)]), i64(tile[i])
            slot = slot_among_4(anchors, first, value)
            if slot == _PAST_ALL_FOUR:
                first = _count_below(anchors, first + 3, value)
                slot = i64(anchors[first] == value)
            slots[u64(start + i)] = 2 * first + slot


@kernel
def drop_repeats(values: Array, counts: Array) -> int:
    """Drop repeats from sorted values in place, and count them. Return how many values stay."""
    kept = 0
    run_start = 0
    for i in range(len(values)):
        value = values[i]
        ends_run = i + 1 == len(values) or values[u64(i + 1)] != value
        # Always writing, and advancing only at the end of a run, avoids a branch.
        values[u64(kept)] = value
        counts[u64(kept)] = i + 1 - run_start
        run_start = i + 1 if ends_run else run_start
        kept += ends_run
    return kept
