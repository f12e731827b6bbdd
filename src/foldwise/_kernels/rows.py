"""Turning a column of small integers into row indices, and moving rows by it."""

import numpy as np

from .._typing import Array
from .intrinsics import count_bits, lesser, match_32, prefetch, store_8
from .jit import i64, kernel, u64

# How far ahead to prefetch: in rows for reading, and in items of the output for writing.
_GATHER_AHEAD, _CUT_AHEAD, _SCATTER_AHEAD = 32, 256, 16
_BYTE, _ALL_32 = 0xFF, u64(0xFFFFFFFF)
# For each byte, the positions of its set bits, packed one to a byte.
_SET_BITS = np.array(
    [
        int.from_bytes(bytes(bit for bit in range(8) if mask >> bit & 1), "little")
        for mask in range(256)
    ],
    dtype=np.uint64,
)


@kernel
def cut(ids: Array, value: int, start: int, equal: Array, others: Array | None) -> None:
    """Write the rows with id `value` to `equal` and the rest to `others`, both exactly sized.

    Rows are numbered from `start`.
    """
    i = n_equal = n_others = i64(0)
    while i < len(ids):
        has_room = i + 32 <= len(ids)
        masks = match_32(ids, i, value) if has_room else u64(0)
        # A store writes eight items, however few are wanted. Away from the ends, that is harmless.
        has_room &= (masks == 0) | (n_equal + 32 <= len(equal))
        if others is not None:
            has_room &= (masks == _ALL_32) | (n_others + 32 <= len(others))
        if has_room:
            for j in range(4):
                mask = (masks >> u64(8 * j)) & u64(_BYTE)
                if masks != 0:
                    store_8(equal, n_equal, start + i, _SET_BITS[mask])
                if others is not None:  # noqa: SIM102 (Numba prunes only a bare test for None.)
                    if masks != _ALL_32:
                        prefetch(others, n_others + _CUT_AHEAD)
                        store_8(others, n_others, start + i, _SET_BITS[mask ^ u64(_BYTE)])
                n_equal += count_bits(mask)
                n_others += 8 - count_bits(mask)
                i += 8
            continue
        if i64(ids[u64(i)]) == value:
            equal[u64(n_equal)] = start + i
            n_equal += 1
        elif others is not None:
            others[u64(n_others)] = start + i
            n_others += 1
        i += 1


@kernel
def scatter(keys: Array, values: Array, cursors: Array, tile: Array, out: Array) -> None:
    """Write each value to `out` at its key's cursor, and advance that. `tile` is scratch."""
    for start in range(0, len(keys), len(tile)):
        n = lesser(len(tile), len(keys) - start)
        # In one loop, each cursor would wait to learn where the store before it goes.
        for i in range(n):
            key = keys[u64(start + i)]
            position = cursors[key]
            cursors[key] = position + 1
            tile[i] = position
        for i in range(n):
            prefetch(out, tile[i] + _SCATTER_AHEAD)
            out[u64(tile[i])] = values[u64(start + i)]


@kernel
def draw(keys: Array, pool: Array, cursors: Array, out: Array) -> None:
    """Give each row the item of `pool` at its key's cursor: the inverse of `scatter`."""
    # Two rows a step halve the chain of waits on a cursor.
    for i in range(0, len(keys) - 1, 2):
        first_key, second_key = keys[u64(i)], keys[u64(i + 1)]
        first = cursors[first_key]
        second = cursors[second_key] + (first_key == second_key)
        cursors[first_key] = first + 1
        cursors[second_key] = second + 1
        out[u64(i)], out[u64(i + 1)] = pool[u64(first)], pool[u64(second)]
    if len(keys) % 2:
        out[-1] = pool[cursors[keys[-1]]]


@kernel
def keep_between(values: Array, low: float, high: float, kept: int, out: Array) -> tuple[int, int]:
    """Append the values from `low` to `high` to the `kept` items that `out` already has.

    Return how many were below `low`, and the new `kept`. `out` needs room for all the values,
    since each is written before it is tested, to avoid a branch.
    """
    below = 0
    for i in range(len(values)):
        value = values[i]
        out[u64(kept)] = value
        below += value < low
        kept += (value >= low) & (value <= high)
    return below, kept


@kernel
def shared_items(
    first: tuple[Array, Array],
    second: tuple[Array, Array],
    seen_in: Array,
    out: tuple[Array, Array],
) -> None:
    """Write the items that each row has in both. Each is where its rows start, and their items.

    `seen_in` has a -1 for each possible item. The items of `out` need room for one more.
    """
    n_shared = 0
    for row in range(len(first[0]) - 1):
        for j in range(second[0][row], second[0][row + 1]):
            seen_in[u64(second[1][u64(j)])] = row
        for j in range(first[0][row], first[0][row + 1]):
            item = first[1][u64(j)]
            out[1][u64(n_shared)] = item
            n_shared += seen_in[u64(item)] == row
        out[0][row + 1] = n_shared


@kernel
def put(rows: Array, values: Array, out: Array) -> None:
    """``out[rows] = values``."""
    for i in range(len(rows)):
        out[u64(rows[i])] = values[i]


@kernel
def gather(items: Array, width: int | None, rows: Array, out: Array) -> None:
    """Copy rows of `width` items from a flat array. None compiles a quicker loop for one item."""
    n_items = 1 if width is None else width
    last = len(rows) - 1
    for i in range(len(rows)):
        ahead = i64(rows[u64(lesser(i + _GATHER_AHEAD, last))]) * n_items
        prefetch(items, ahead)
        if width is not None:
            prefetch(items, ahead + n_items - 1)
        source = u64(i64(rows[i]) * n_items)
        target = u64(i * n_items)
        for j in range(n_items):
            out[target + u64(j)] = items[source + u64(j)]


@kernel
def copy_stretches(source: Array, stops: Array, ends: Array, done: int, out: Array) -> None:
    """Continue a concatenation of slices of `source` from item `done`, until `out` is full.

    Slice j stops at ``stops[j]`` in `source`, and at ``ends[j]`` in the whole result.
    """
    filled = 0
    for j in range(len(ends)):
        n_left = ends[j] - done - filled
        first = stops[j] - n_left
        for i in range(lesser(n_left, len(out) - filled)):
            out[u64(filled + i)] = source[u64(first + i)]
        filled += n_left
        if filled >= len(out):
            break


@kernel
def mark_once(rows: Array, unmarked: int, mark: int, ids: Array) -> bool:
    """Add `mark` to the ids of these rows. Fail at one that is not below `unmarked` any longer."""
    for i in range(len(rows)):
        if ids[u64(rows[i])] >= unmarked:
            return False
        ids[u64(rows[i])] += mark
    return True
