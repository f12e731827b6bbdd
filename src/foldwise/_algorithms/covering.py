"""Giving every part a holder of each column that has enough holders to go round.

A holder of a column is a unit with a count in it. A gap is a column and a part that needs a holder
of it but has none. Here both holders of column 1 are in part 0, so the smaller one moves:

>>> counts = sparse.csr_array([[5, 1], [0, 1], [6, 0]])
>>> sizes, part_of, most_rows = np.array([6, 1, 6]), np.array([0, 0, 1]), np.array([8.0, 8.0])
>>> cover(counts, sizes, part_of, most_rows, n_needy=2, variant=0).part_of.tolist()
[0, 1, 1]

With one column to a unit, a move fills each gap. With several, filling one gap may open another,
and the problem is NP-hard. So gaps that stay open gain weight until they win, as in Morris's
breakout method (1993), for a fixed number of rounds, and the best round is kept.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._kernels import covering as kernels
from .._typing import Array

# Changing these changes users' folds.
_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 400
_MOST_CELLS_SEARCHED = 1 << 22


class Cover(NamedTuple):
    """Each unit's part, and the units that must stay there for no gap to open again."""

    part_of: Array
    pinned: Array
    is_complete: bool


def cover(
    counts: sparse.csr_array,
    sizes: Array,
    part_of: Array,
    most_rows: Array,
    n_needy: int,
    variant: int,
) -> Cover | None:
    """Fill the gaps of the first `n_needy` parts, or return None if none can be filled.

    The units that a part needs for that may hold no more than its `most_rows`. Each `variant`
    searches in another order.
    """
    k = len(most_rows)
    current, n_holders = part_of.astype(np.int64), np.zeros((counts.shape[1], k), np.int64)
    kernels.count_holders(
        counts.indptr.astype(np.int64), counts.indices.astype(np.uint32), current, n_holders
    )
    goes_round = n_holders.sum(axis=1, keepdims=True) >= n_needy
    needed = goes_round & (np.arange(k) < n_needy)
    gaps = np.argwhere(needed & (n_holders == 0))
    if not len(gaps):
        return None

    sizes = sizes.astype(np.float64)
    holdings = tuple(_holdings(counts, sizes))
    pinned_at_start = _pinned(counts, sizes, part_of, needed)
    n_members = np.bincount(current, minlength=k)
    room = np.empty(k)
    placement = tuple(kernels.Placement(current, n_members, n_holders, room))
    weights = needed.astype(np.int64)

    affordable_rounds = _MOST_CELLS_SEARCHED // (n_holders.size + len(part_of))
    best, fewest_gaps = None, len(gaps)
    for round_number in range(min(max(affordable_rounds, _FEWEST_ROUNDS), _MOST_ROUNDS)):
        # Other units take up no room, since the solver is free to move them out afterwards.
        must_stay = pinned_at_start | (current != part_of)
        room[:] = most_rows - np.bincount(current, sizes * must_stay, k)
        # The kernel adds each gap's number to the key, so these go in the bits above.
        key = (variant << 48) | (round_number << 32)
        kernels.fill_gaps(np.ascontiguousarray(gaps), holdings, placement, weights, key)
        gaps = np.argwhere(needed & (n_holders == 0))
        if len(gaps) < fewest_gaps:
            best, fewest_gaps = current.copy(), len(gaps)
        if not len(gaps):
            break
    if best is None:
        return None
    return Cover(best, _pinned(counts, sizes, best, needed), is_complete=fewest_gaps == 0)


def _holdings(counts: sparse.csr_array, sizes: Array) -> kernels.Holdings:
    by_size = np.argsort(sizes, kind="stable")
    by_column = counts[by_size].tocsc()
    return kernels.Holdings(
        unit_starts=counts.indptr.astype(np.int64),
        columns=counts.indices.astype(np.int64),
        column_starts=by_column.indptr.astype(np.int64),
        holders=by_size[by_column.indices],
        sizes=sizes,
    )


def _pinned(counts: sparse.csr_array, sizes: Array, part_of: Array, needed: Array) -> Array:
    """Mark the smallest holder of each needed (column, part)."""
    unit_of_entry = np.repeat(np.arange(len(part_of)), np.diff(counts.indptr))
    by_size = np.argsort(sizes[unit_of_entry], kind="stable")
    # The (column, part) of each entry, as one number.
    cell_of_entry = counts.indices.astype(np.int64) * needed.shape[1] + part_of[unit_of_entry]
    cells, firsts = np.unique(cell_of_entry[by_size], return_index=True)
    smallest_entries = by_size[firsts[needed.ravel()[cells]]]
    pinned = np.zeros(len(part_of), np.bool_)
    pinned[unit_of_entry[smallest_entries]] = True
    return pinned
