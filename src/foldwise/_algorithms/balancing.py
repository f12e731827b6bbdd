"""One solver for grouped stratification, multilabel stratification and grouped hold-outs.

Units carry counts, and go whole into parts that should each get a given share of every column, and
of the rows. Its budgets count steps, so the result does not depend on the machine. Changing any of
them changes users' folds.
"""

import numpy as np
from scipy import sparse

from .._columns import code_dtype
from .._kernels import balancing
from .._typing import Array
from .covering import Cover, cover
from .group_order import stratify_groups
from .shuffling import draw_key

_STEPS = 1 << 22
_STEPS_A_SWEEP = 1 << 19
_MOST_SWEEPS = 40
_MOST_VARIANTS = 32
# A part has its size as long as it is within this share of it.
SIZE_SLACK = 1 / 3


class _Solver:
    """Units sorted from the hardest to place to the easiest, and the parts that they are in."""

    def __init__(
        self,
        table: sparse.csr_array,
        sizes: Array,
        shares: Array,
        rng: np.random.RandomState | None,
    ) -> None:
        n, self.shares = len(sizes), shares
        starts, columns = table.indptr.astype(np.int64), table.indices.astype(np.uint32)
        matrix = (starts, columns, table.data.astype(np.float64), sizes.astype(np.float64))
        self.totals = np.append(np.bincount(table.indices, matrix[2], table.shape[1]), sizes.sum())
        entries = len(columns) + n
        self.units = (
            np.zeros(n + 1, np.int64),
            np.empty(entries, np.uint32),
            np.empty(entries),
            np.empty(n),
        )
        scales = 1 / np.maximum(self.totals, 1)
        balancing.reorder(matrix, scales, np.arange(n), self.units)
        # Not rng.uniform, whose rounding depends on how NumPy was compiled.
        weights = self.units[3] * (1 if rng is None else 0.25 + 0.75 * rng.random_sample(n))
        self.order = _descending(weights)
        balancing.reorder(matrix, scales, self.order, self.units)
        self.excess = np.full((len(scales), len(shares)), -1.0)
        self.part_of, self.members = np.zeros(n, np.uint32), np.zeros(len(shares), np.int64)
        self.parts = (shares, self.excess, self.members, self.part_of)
        self.work = np.zeros(len(shares) + len(scales))
        self.pinned = np.zeros(n, np.bool_)

    def _stretches(self, cost: int) -> list[tuple[int, int]]:
        """Cut the units so that no kernel call outlasts a Ctrl-C."""
        n = len(self.order)
        step = max(1, (n << 24) // (len(self.units[1]) * cost))
        return [(first, min(first + step, n)) for first in range(0, n, step)]

    def place(self, rng: np.random.RandomState | None) -> None:
        n, k = len(self.order), len(self.shares)
        wishes = np.full(n, -1)
        if rng is not None:
            wishes = np.searchsorted(self.shares.cumsum()[:-1], rng.random_sample(n), "right")
        for first, stop in self._stretches(k):
            balancing.place(self.units, first, wishes[first:stop], self.parts, self.work[:k])

    def load(self, parts: Array) -> None:
        self.part_of[:] = parts[self.order]
        balancing.load(self.units, self.parts)

    def fill_empty(self) -> None:
        for part in np.flatnonzero(self.members == 0):
            balancing.fill(self.units, part, self.parts, self.work[: len(self.shares)])

    def is_perfect(self) -> bool:
        """Whether every count is its target, rounded up or down."""
        present = self.totals > 0
        gaps = self.excess[present] * self.shares * self.totals[present, None]
        return bool(np.abs(gaps).max() < 1 - 1e-6)

    def improve(self, key: int) -> None:
        entries, k = len(self.units[1]), len(self.shares)
        n_partners = min(max(_STEPS_A_SWEEP // entries, 2), len(self.order))
        n_sweeps = min(max(_STEPS // (entries * (n_partners + k)), 2), _MOST_SWEEPS)
        for sweep in range(n_sweeps):
            if self.is_perfect():
                break
            fall = sum(
                balancing.improve(
                    self.units,
                    *span,
                    n_partners,
                    key ^ sweep << 40,
                    self.parts,
                    self.work,
                    self.pinned,
                )
                for span in self._stretches(n_partners + k)
            )
            if fall == 0 and n_partners == len(self.order):
                break

    def result(self) -> Array:
        parts = np.empty(len(self.order), code_dtype(len(self.shares)))
        parts[self.order] = self.part_of
        return parts


def _descending(weights: Array) -> Array:
    """A stable order by the leading bits of positive floats, as one fast sort of unique words."""
    bits = np.uint64(len(weights).bit_length())
    words = ~weights.view(np.uint64) >> bits << bits | np.arange(len(weights), dtype=np.uint64)
    words.sort()
    return (words & (np.uint64(1) << bits) - np.uint64(1)).view(np.int64)


def no_classes(n_units: int) -> sparse.csr_array:
    """The table for balancing rows alone."""
    return sparse.csr_array((n_units, 0))


def balance_units(
    table: sparse.csr_array, sizes: Array, shares: Array, rng: np.random.RandomState | None
) -> Array:
    """The part of each unit. No part is empty, so there must be as many units as parts."""
    solver = _Solver(table, sizes, shares, rng)
    solver.place(rng)
    solver.fill_empty()
    solver.improve(0 if rng is None else draw_key(rng))
    return solver.result()


def _cover(
    table: sparse.csr_array,
    sizes: Array,
    shares: Array,
    parts: Array,
    n_needy: int,
    variant: int = 0,
) -> Cover | None:
    targets = shares * sizes.sum()
    covered = cover(table, sizes, parts, targets * (1 + SIZE_SLACK), n_needy, variant)
    if covered is not None and not covered.is_complete:
        # Sizes give way only to a split that lacks nothing.
        return cover(table, sizes, parts, np.ceil(targets), n_needy, variant)
    return covered


def _improve_around(table: sparse.csr_array, sizes: Array, shares: Array, covered: Cover) -> Array:
    solver = _Solver(table, sizes, shares, None)
    solver.load(covered.parts)
    solver.pinned[:] = covered.pinned[solver.order]
    solver.improve(0)
    return solver.result()


def spread_rare_classes(
    table: sparse.csr_array, sizes: Array, shares: Array, parts: Array, n_needy: int | None = None
) -> Array:
    """Bring each column to every part that lacks it needlessly. Else, `parts` stay as they are.

    The solver's cost counts a rare class like any other, so it may leave a small part without one.
    Only the first `n_needy` parts need every column.
    """
    covered = _cover(table, sizes, shares, parts, n_needy or len(shares))
    return parts if covered is None else _improve_around(table, sizes, shares, covered)


def repair_folds(table: sparse.csr_array, folds: Array, k: int, *, improve: bool) -> Array:
    """Fill any empty folds, and then improve, with only the classes in view."""
    solver = _Solver(table, np.zeros(len(folds)), np.full(k, 1 / k), None)
    solver.load(folds)
    solver.fill_empty()
    if improve:
        solver.improve(0)
    return solver.result()


def fold_counts(table: sparse.csr_array, folds: Array, k: int) -> Array:
    """The count of each class in each fold."""
    cells = np.repeat(folds.astype(np.intp), np.diff(table.indptr)) * table.shape[1] + table.indices
    return np.bincount(cells, table.data, k * table.shape[1]).reshape(k, table.shape[1])


def balance_groups(
    table: sparse.csr_array, sizes: Array, k: int, rng: np.random.RandomState | None
) -> Array:
    """Place groups into even folds. Unshuffled, classes are no less even than scikit-learn's."""
    shares = np.full(k, 1 / k)
    folds = balance_units(table, sizes, shares, rng)
    if rng is not None:
        return spread_rare_classes(table, sizes, shares, folds)
    if table.shape[1] == 0:
        return folds

    def imbalance(folds: Array) -> float:
        counts = fold_counts(table, folds, k)
        return float(np.square(counts * k / counts.sum(axis=0) - 1).sum())

    if np.ptp(fold_counts(table, folds, k), axis=0).max() <= 1:
        return folds
    rival = stratify_groups(table, k, None)
    most = imbalance(rival)
    if imbalance(folds) > most:
        folds = repair_folds(table, rival, k, improve=True)
    # Spreading a rare class may unbalance the others, so several ways of doing it are tried.
    for variant in range(min(max(_STEPS_A_SWEEP // (table.nnz * k), 2), _MOST_VARIANTS)):
        covered = _cover(table, sizes, shares, rival if variant % 2 else folds, k, variant // 2)
        if covered is None:
            if variant == 0:
                break
            continue
        for weighed in (sizes, np.zeros(len(sizes))):
            spread = _improve_around(table, weighed, shares, covered)
            if imbalance(spread) <= most:
                return spread
    return folds
