"""Balanced parts for grouped stratification, multilabel stratification and grouped hold-outs.

Throughout, `counts` is a sparse matrix of units by classes, `sizes` is each unit's number of rows,
and `shares` is the fraction of the rows and of every class that each part should get. `solver`
evens the parts out, and `covering` then brings rare classes to the parts that lack them.

Two halves, each with three rows of either class:

>>> counts = sparse.csr_array([[3, 0], [0, 3], [2, 1], [1, 2]])
>>> balance_units(counts, counts.sum(axis=1), np.array([0.5, 0.5]), None).tolist()
[1, 1, 0, 0]
"""

import numpy as np
from scipy import sparse

from .._typing import Array
from .covering import Cover, cover
from .group_order import stratify_groups
from .seeds import draw_key
from .solver import STEPS_PER_SWEEP, Solver

# A part has its size as long as it is within this share of it.
SIZE_SLACK = 1 / 3
# Changing this changes users' folds.
_MOST_COVER_ATTEMPTS = 32


def no_classes(n_units: int) -> sparse.csr_array:
    """The counts for balancing rows alone."""
    return sparse.csr_array((n_units, 0))


def fold_counts(counts: sparse.csr_array, folds: Array, k: int) -> Array:
    """The count of each class in each fold, given the fold of each unit."""
    n_classes = counts.shape[1]
    cells = np.repeat(folds.astype(np.intp), np.diff(counts.indptr)) * n_classes + counts.indices
    return np.bincount(cells, counts.data, k * n_classes).reshape(k, n_classes)


def balance_units(
    counts: sparse.csr_array, sizes: Array, shares: Array, rng: np.random.RandomState | None
) -> Array:
    """The part of each unit. No part is empty, so there must be as many units as parts."""
    solver = Solver(counts, sizes, shares, rng)
    solver.place(rng)
    solver.fill_empty()
    solver.improve(key=0 if rng is None else draw_key(rng))
    return solver.result()


def repair_folds(counts: sparse.csr_array, folds: Array, k: int, *, improve: bool) -> Array:
    """Fill any empty folds, and then improve, with only the classes in view."""
    solver = Solver(counts, np.zeros(len(folds)), np.full(k, 1 / k), None)
    solver.load(folds)
    solver.fill_empty()
    if improve:
        solver.improve(key=0)
    return solver.result()


def cover_rare_classes(
    counts: sparse.csr_array, sizes: Array, shares: Array, parts: Array, n_needy: int | None = None
) -> Array:
    """Bring each class to every part that lacks it needlessly. Else, `parts` stay as they are.

    The solver's cost counts a rare class like any other, so it may leave a small part without one.
    `parts` is the part of each unit. Only the first `n_needy` parts need every class.
    """
    covered = _cover_within_sizes(counts, sizes, shares, parts, n_needy or len(shares))
    return parts if covered is None else _rebalance(counts, sizes, shares, covered)


def balance_groups(
    counts: sparse.csr_array, sizes: Array, k: int, rng: np.random.RandomState | None
) -> Array:
    """Place groups into even folds. Unshuffled, classes are no less even than scikit-learn's."""
    shares = np.full(k, 1 / k)
    folds = balance_units(counts, sizes, shares, rng)
    if rng is not None:
        return cover_rare_classes(counts, sizes, shares, folds)
    has_classes = counts.shape[1] > 0
    if not has_classes or np.ptp(fold_counts(counts, folds, k), axis=0).max() <= 1:
        return folds

    sklearn_folds = stratify_groups(counts, k, None)
    sklearn_imbalance = _imbalance(counts, sklearn_folds, k)
    if _imbalance(counts, folds, k) > sklearn_imbalance:
        folds = repair_folds(counts, sklearn_folds, k, improve=True)

    # Bringing a rare class to every fold may unbalance the others, so several ways are tried:
    # from our folds and from scikit-learn's in turn, and with and without regard to fold sizes.
    n_attempts = min(max(STEPS_PER_SWEEP // (counts.nnz * k), 2), _MOST_COVER_ATTEMPTS)
    for attempt in range(n_attempts):
        start = sklearn_folds if attempt % 2 else folds
        covered = _cover_within_sizes(counts, sizes, shares, start, k, variant=attempt // 2)
        if covered is None:
            if attempt == 0:  # Our folds lack nothing that can be brought to them.
                break
            continue
        for sizes_to_balance in (sizes, np.zeros(len(sizes))):
            candidate = _rebalance(counts, sizes_to_balance, shares, covered)
            if _imbalance(counts, candidate, k) <= sklearn_imbalance:
                return candidate
    return folds


def _imbalance(counts: sparse.csr_array, folds: Array, k: int) -> float:
    """The sum of squared relative gaps between each fold's class counts and even ones."""
    by_fold = fold_counts(counts, folds, k)
    return float(np.square(by_fold * k / by_fold.sum(axis=0) - 1).sum())


def _cover_within_sizes(
    counts: sparse.csr_array,
    sizes: Array,
    shares: Array,
    part_of: Array,
    n_needy: int,
    variant: int = 0,
) -> Cover | None:
    """`cover`, where parts may outgrow their sizes only for a split that then lacks nothing."""
    target_sizes = shares * sizes.sum()
    covered = cover(counts, sizes, part_of, target_sizes * (1 + SIZE_SLACK), n_needy, variant)
    if covered is not None and not covered.is_complete:
        return cover(counts, sizes, part_of, np.ceil(target_sizes), n_needy, variant)
    return covered


def _rebalance(counts: sparse.csr_array, sizes: Array, shares: Array, covered: Cover) -> Array:
    """Even the parts out again, without moving the units that the cover depends on."""
    solver = Solver(counts, sizes, shares, None)
    solver.load(covered.part_of)
    solver.pin(covered.pinned)
    solver.improve(key=0)
    return solver.result()
