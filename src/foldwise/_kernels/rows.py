"""Turning a column of small integers into row indices, and moving rows by it."""

import numpy as np

from .._typing import Array
from .intrinsics import count_bits, match_8, match_32, prefetch, store_8
from .jit import i64, inline, kernel, u64

_AHEAD = 32
# For each byte, the positions of its set bits, packed one to a byte.
_SET_BITS = np.array(
    [
        int.from_bytes(bytes(bit for bit in range(8) if mask >> bit & 1), "little")
        for mask in range(256)
    ],
    dtype=np.uint64,
)


@inline
def _append(out: Array, filled: int, row: int, mask: int) -> int:
    """Append ``row + j`` for each set bit j, in one store where eight items still fit."""
    offsets, count = _SET_BITS[mask], count_bits(mask)
    if filled + 8 <= len(out):
        store_8(out, filled, row, offsets)
    else:
        for j in range(count):
            out[filled + j] = row + i64(offsets >> u64(8 * j) & u64(255))
    return filled + count


@inline
def _match(ids: Array, i: int, value: int) -> tuple[int, int]:
    """Which of the eight rows from `i` on have this id, and which of them exist."""
    if i + 8 <= len(ids):
        return match_8(ids, i, value), u64(255)
    mask = u64(0)
    for j in range(len(ids) - i):
        mask |= u64(i64(ids[i + j]) == value) << u64(j)
    return mask, u64((1 << (len(ids) - i)) - 1)


@kernel
def cut(ids: Array, value: int, start: int, equal: Array, others: Array | None) -> None:
    """Write the rows with id `value` to `equal` and the rest to `others`, both exactly sized."""
    if len(equal) == 0:
        if others is not None:
            for i in range(len(others)):
                others[i] = start + i
        return
    n_equal = n_others = i = 0
    while i < len(ids):
        has_room = n_equal + 32 <= len(equal) and i + 32 <= len(ids)
        if others is not None:
            has_room &= n_others + 32 <= len(others)
        if has_room:
            masks = match_32(ids, i, value)
            for j in range(4):
                mask = masks >> u64(8 * j) & u64(255)
                store_8(equal, n_equal, start + i, _SET_BITS[mask])
                if others is not None:
                    prefetch(others, n_others + 256)
                    store_8(others, n_others, start + i, _SET_BITS[mask ^ u64(255)])
                n_equal, n_others, i = (
                    n_equal + count_bits(mask),
                    n_others + 8 - count_bits(mask),
                    i + 8,
                )
            continue
        mask, valid = _match(ids, i, value)
        n_equal = _append(equal, n_equal, start + i, mask)
        if others is not None:
            n_others = _append(others, n_others, start + i, mask ^ valid)
        i += 8


@kernel
def scatter(keys: Array, values: Array, cursors: Array, tile: Array, out: Array) -> None:
    """Append each value to the stretch of `out` that its key's cursor points into."""
    for start in range(0, len(keys), len(tile)):
        own, moving = keys[start : start + len(tile)], values[start : start + len(tile)]
        # In one loop, each cursor would wait to learn where the store before it goes.
        for i in range(len(own)):
            key = own[i]
            position = cursors[key]
            cursors[key], tile[i] = position + 1, position
        for i in range(len(own)):
            prefetch(out, tile[i] + 16)
            out[u64(tile[i])] = moving[i]


@kernel
def draw(keys: Array, pool: Array, cursors: Array, out: Array) -> None:
    """Give each row the next item from its key's stretch of `pool`: the inverse of `scatter`."""
    # Two rows a step halve the chain of waits on a cursor.
    for i in range(0, len(keys) - 1, 2):
        a, b = keys[u64(i)], keys[u64(i + 1)]
        first, second = cursors[a], cursors[b] + (a == b)
        cursors[a] = first + 1
        cursors[b] = second + 1
        out[u64(i)], out[u64(i + 1)] = pool[u64(first)], pool[u64(second)]
    if len(keys) % 2:
        out[-1] = pool[cursors[keys[-1]]]


@kernel
def keep_between(values: Array, low: float, high: float, kept: int, out: Array) -> tuple[int, int]:
    """Append the values from `low` to `high` to the roomy `out`, and count those below."""
    below = 0
    for i in range(len(values)):
        value = values[i]
        out[u64(kept)] = value
        below += value < low
        kept += (value >= low) & (value <= high)
    return below, kept


@kernel
def put(rows: Array, values: Array, out: Array) -> None:
    for i in range(len(rows)):
        out[u64(rows[i])] = values[i]


@kernel
def gather(items: Array, width: int | None, rows: Array, out: Array) -> None:
    """Copy rows of `width` items, or of one, from a flat array."""
    m, last = 1 if width is None else width, len(rows) - 1
    for i in range(len(rows)):
        ahead = i64(rows[u64(min(i + _AHEAD, last))]) * m
        prefetch(items, ahead)
        if width is not None:
            prefetch(items, ahead + m - 1)
        source, target = u64(i64(rows[i]) * m), u64(i * m)
        for j in range(m):
            out[target + u64(j)] = items[source + u64(j)]


@kernel
def copy_stretches(source: Array, stops: Array, ends: Array, done: int, out: Array) -> None:
    """Continue a concatenation from item `done`, until `out` is full.

    Each stretch stops at one of `stops` in `source`, and at one of `ends` in the whole result.
    """
    filled = 0
    for j in range(len(ends)):
        left = ends[j] - done - filled
        stretch, target = source[stops[j] - left :], out[filled:]
        for i in range(min(left, len(target))):
            target[i] = stretch[i]
        filled += left
        if filled >= len(out):
            break
