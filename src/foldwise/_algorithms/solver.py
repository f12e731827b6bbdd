"""Local search that puts units, whole, into parts that should each get a share of every column.

A unit is a group or a single row. It has a count in each column (a class or a label), and its
number of rows serves as one column more. The cost is the squared relative gap between what the
parts hold and their targets. Units are placed greedily, largest first, then moved and swapped while
that lowers the cost. For example, units of 3, 3, 2, 2 and 2 rows are first placed in two halves as
{3, 2, 2} and {3, 2}, and one swap then gives {2, 2, 2} and {3, 3}.

The budgets count steps, so the result does not depend on the machine. Changing any of them changes
users' folds.
"""

import numpy as np
from scipy import sparse

from .._columns import code_dtype
from .._kernels import balancing as kernels
from .._memory import require_room
from .._typing import Array

# A sweep offers each unit one move or swap. A step reads one entry of the sparse matrix.
STEPS_PER_SWEEP = 1 << 19
_STEPS_IN_ALL = 1 << 22
_MOST_SWEEPS = 40
# Ctrl-C waits for a kernel.
_STEPS_PER_CALL = 1 << 24


def require_room_to_balance(n_classes: int, k: int) -> None:
    remedy = "Lower n_splits, or merge rare classes."
    require_room(16, "Balancing {} classes or labels over {} folds", remedy, n_classes, k)


class Solver:
    """Units sorted from the hardest to place to the easiest, and the parts that they are in.

    Arguments and results number the units as the rows of `counts` do. An `rng` blurs the sorting.
    """

    def __init__(
        self,
        counts: sparse.csr_array,
        sizes: Array,
        shares: Array,
        rng: np.random.RandomState | None,
    ) -> None:
        self._n_units, self._n_parts = len(sizes), len(shares)
        require_room_to_balance(counts.shape[1], self._n_parts)
        source = kernels.UnitCounts(
            starts=counts.indptr.astype(np.int64),
            columns=counts.indices.astype(np.uint32),
            counts=counts.data.astype(np.float64),
            sizes=sizes.astype(np.float64),
        )
        column_totals = np.bincount(counts.indices, source.counts, counts.shape[1])
        self._totals = np.append(column_totals, sizes.sum())
        scales = 1 / np.maximum(self._totals, 1)

        difficulty = norms = np.empty(self._n_units)
        kernels.find_norms(source, scales, norms)
        if rng is not None:
            # Not rng.uniform, whose rounding depends on how NumPy was compiled.
            difficulty = norms * (0.25 + 0.75 * rng.random_sample(self._n_units))
        self._order = _descending_order(difficulty)

        self._n_entries = len(source.columns) + self._n_units
        self._units = kernels.Units(
            starts=np.zeros(self._n_units + 1, np.int64),
            columns=np.empty(self._n_entries, np.uint32),
            amounts=np.empty(self._n_entries),
            norms=norms[self._order],
        )
        kernels.scale_units(source, scales, self._order, self._units)

        self._parts = kernels.Parts(
            shares=shares,
            excess=np.full((len(scales), self._n_parts), -1.0),
            n_members=np.zeros(self._n_parts, np.int64),
            part_of=np.zeros(self._n_units, np.uint32),
        )
        self._pinned = np.zeros(self._n_units, np.bool_)
        self._slopes = np.zeros(self._n_parts)

    def place(self, rng: np.random.RandomState | None) -> None:
        """Give each unit a first part: greedily, or with an `rng` at random while there is room."""
        if rng is None:
            drawn_parts = np.full(self._n_units, -1)
        else:
            bounds = self._parts.shares.cumsum()[:-1]
            drawn_parts = np.searchsorted(bounds, rng.random_sample(self._n_units), "right")
        for batch in self._batches(self._n_parts):
            kernels.place(self._units, self._parts, batch.start, drawn_parts[batch], self._slopes)

    def load(self, part_of: Array) -> None:
        """Start from these parts, instead of calling `place`."""
        self._parts.part_of[:] = part_of[self._order]
        kernels.load(self._units, self._parts)

    def pin(self, pinned: Array) -> None:
        """Keep `improve` from moving the units of this mask."""
        self._pinned[:] = pinned[self._order]

    def fill_empty(self) -> None:
        """Move one unit into each part that has none."""
        for part in np.flatnonzero(self._parts.n_members == 0):
            kernels.fill_empty(self._units, self._parts, part)

    def improve(self, key: int) -> None:
        """Move and swap units until nothing helps or the budget is spent. `key` picks partners."""
        n_partners = min(max(STEPS_PER_SWEEP // self._n_entries, 2), self._n_units)
        steps_per_entry = n_partners + self._n_parts
        n_sweeps = min(max(_STEPS_IN_ALL // (self._n_entries * steps_per_entry), 2), _MOST_SWEEPS)
        batches = self._batches(steps_per_entry)
        dense_amounts = np.zeros(len(self._totals))
        for sweep in range(n_sweeps):
            if self._is_perfect():
                break
            # The kernel adds each unit's number to the key, so the sweep goes in the bits above.
            sweep_key = key ^ (sweep << 40)
            fall = 0.0
            for batch in batches:
                fall += kernels.improve(
                    self._units,
                    self._parts,
                    self._pinned,
                    batch.start,
                    batch.stop,
                    n_partners,
                    sweep_key,
                    self._slopes,
                    dense_amounts,
                )
            tried_every_swap = n_partners == self._n_units
            if fall == 0 and tried_every_swap:
                break

    def result(self) -> Array:
        """The part of each unit."""
        part_of = np.empty(self._n_units, code_dtype(self._n_parts))
        part_of[self._order] = self._parts.part_of
        return part_of

    def _batches(self, steps_per_entry: int) -> list[slice]:
        """Cut the units into slices of about `_STEPS_PER_CALL` steps."""
        n = self._n_units
        length = max(1, n * _STEPS_PER_CALL // (self._n_entries * steps_per_entry))
        return [slice(first, min(first + length, n)) for first in range(0, n, length)]

    def _is_perfect(self) -> bool:
        """Whether every count is its target, rounded up or down."""
        present = self._totals > 0
        gaps = self._parts.excess[present] * self._parts.shares * self._totals[present, None]
        return bool(np.abs(gaps).max() < 1 - 1e-6)


def _descending_order(values: Array) -> Array:
    """A stable order of positive floats by their leading bits, from the largest down.

    Such floats sort as their bits do. Putting each one's index in its last bits lets a plain sort
    do the work of a slower argsort.
    """
    index_mask = np.uint64((1 << len(values).bit_length()) - 1)
    words = ~values.view(np.uint64)
    words &= ~index_mask
    words |= np.arange(len(values), dtype=np.uint64)
    words.sort()
    return (words & index_mask).view(np.int64)
