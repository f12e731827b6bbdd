"""Giving every part a holder of each column that has enough holders to go round.

With one column to a unit, a move fills each gap. With several, filling one gap may open another,
and the problem is NP-hard. So gaps that stay open gain weight until they win, as in Morris's
breakout method, for a fixed number of rounds, and the best round is kept.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._kernels import covering
from .._typing import Array

_MOST_ROUNDS = 400
_MOST_CELLS_SEARCHED = 1 << 22


class Cover(NamedTuple):
    """Each unit's part, and the units that must stay there for no gap to open again."""

    parts: Array
    pinned: Array
    is_complete: bool


def _cells(table: sparse.csr_array, parts: Array, k: int) -> Array:
    """The (column, part) of each entry of the table, as one number."""
    return table.indices.astype(np.int64) * k + np.repeat(parts, np.diff(table.indptr))


def _pinned(table: sparse.csr_array, sizes: Array, parts: Array, needed: Array) -> Array:
    """Mark the smallest holder of each needed cell."""
    units = np.repeat(np.arange(len(parts)), np.diff(table.indptr))
    order = np.argsort(sizes[units], kind="stable")
    cells, firsts = np.unique(_cells(table, parts, needed.shape[1])[order], return_index=True)
    pinned = np.zeros(len(parts), np.bool_)
    pinned[units[order[firsts[needed.ravel()[cells]]]]] = True
    return pinned


def cover(
    table: sparse.csr_array,
    sizes: Array,
    parts: Array,
    most_rows: Array,
    n_needy: int,
    variant: int,
) -> Cover | None:
    """Fill the gaps of the first `n_needy` parts, or return None if none can be filled.

    The units that a part needs for that may hold no more than its `most_rows`. Each `variant`
    searches in another order.
    """
    k = len(most_rows)
    held = np.bincount(_cells(table, parts, k), minlength=table.shape[1] * k).reshape(-1, k)
    needed = (held.sum(axis=1, keepdims=True) >= n_needy) & (np.arange(k) < n_needy)
    gaps = np.argwhere(needed & (held == 0))
    if not len(gaps):
        return None
    sizes, part_of = sizes.astype(np.float64), parts.astype(np.int64)
    by_size = np.argsort(sizes, kind="stable")
    by_column = table[by_size].tocsc()
    rows = (table.indptr.astype(np.int64), table.indices.astype(np.int64))
    holders = (by_column.indptr.astype(np.int64), by_size[by_column.indices])
    members, weights = np.bincount(part_of, minlength=k), needed.astype(np.int64)
    fewest, best, kept = len(gaps), None, _pinned(table, sizes, parts, needed)
    for attempt in range(
        min(max(_MOST_CELLS_SEARCHED // (held.size + len(parts)), 4), _MOST_ROUNDS)
    ):
        room = most_rows - np.bincount(part_of, sizes * (kept | (part_of != parts)), k)
        state = (part_of, members, held, room)
        covering.fill_gaps(
            np.ascontiguousarray(gaps),
            rows,
            holders,
            sizes,
            state,
            weights,
            attempt << 32 | variant << 48,
        )
        gaps = np.argwhere(needed & (held == 0))
        if len(gaps) < fewest:
            fewest, best = len(gaps), part_of.copy()
        if not len(gaps):
            break
    return None if best is None else Cover(best, _pinned(table, sizes, best, needed), not fewest)
