"""Turning a column of small integers into row indices, and moving rows by it."""

import numpy as np

from .._typing import Array
from .intrinsics import count_bits, match_8, store_8
from .jit import i64, inline, kernel, u64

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
    return filled + count  # type: ignore[no-any-return]


@kernel
def cut(ids: Array, value: int, start: int, equal: Array, others: Array | None) -> None:
    """Write the rows whose id is `value` to `equal` and the rest to `others`, both exactly sized."""
    n_equal = n_others = 0
    for i in range(0, len(ids), 8):
        mask, valid = u64(0), u64(255)
        if i + 8 <= len(ids):
            mask = match_8(ids, i, value)
        else:
            valid = u64((1 << (len(ids) - i)) - 1)
            for j in range(len(ids) - i):
                mask |= u64(i64(ids[i + j]) == value) << u64(j)
        n_equal = _append(equal, n_equal, start + i, mask)
        if others is not None:
            n_others = _append(others, n_others, start + i, mask ^ valid)


@kernel
def scatter(keys: Array, values: Array, cursors: Array, out: Array) -> None:
    """Append each value to the stretch of `out` that its key's cursor points into."""
    for i in range(len(keys)):
        position = cursors[keys[i]]
        cursors[keys[i]] = position + 1
        out[u64(position)] = values[i]


@kernel
def draw(keys: Array, pool: Array, cursors: Array, out: Array) -> None:
    """Give each row the next item from its key's stretch of `pool`: the inverse of `scatter`."""
    for i in range(len(keys)):
        position = cursors[keys[i]]
        cursors[keys[i]] = position + 1
        out[i] = pool[u64(position)]


@kernel
def put(rows: Array, values: Array, out: Array) -> None:
    for i in range(len(rows)):
        out[u64(rows[i])] = values[i]


@kernel
def copy_stretches(source: Array, starts: Array, lengths: Array, out: Array) -> None:
    """Concatenate stretches of `source`."""
    filled = 0
    for j in range(len(starts)):
        stretch, target = source[starts[j] :], out[filled:]
        for i in range(lengths[j]):
            target[i] = stretch[i]
        filled += lengths[j]
