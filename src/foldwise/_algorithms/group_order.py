"""The folds that scikit-learn gives to groups."""

import numpy as np
from scipy import sparse

from .._blocks import block_slices
from .._columns import code_dtype
from .._kernels import group_order
from .._typing import Array
from .shuffling import permutation

# NumPy adds up to this many items in one loop, and halves anything longer.
_PAIRWISE_LEAF = 128


def largest_into_lightest(sizes: Array, k: int) -> Array:
    # On 16 bits or fewer, NumPy's stable sort is a radix sort.
    order = np.argsort(sizes.astype(code_dtype(int(sizes.max()) + 1)), kind="stable")[::-1]
    heap, placed = np.arange(k), np.empty(len(sizes), code_dtype(k))
    for block in block_slices(len(sizes)):
        group_order.place_in_lightest(sizes[order[block]], k.bit_length(), heap, placed[block])
    folds = np.empty_like(placed)
    folds[order] = placed
    return folds


def _pairwise_plan(start: int, stop: int) -> list[list[int]]:
    if stop - start <= _PAIRWISE_LEAF:
        return [[start, stop, 0]]
    middle = start + (stop - start) // 16 * 8
    steps = _pairwise_plan(start, middle) + _pairwise_plan(middle, stop)
    steps[-1][2] += 1
    return steps


def stratify_groups(table: sparse.csr_array, k: int, rng: np.random.RandomState | None) -> Array:
    """The fold of each row of class counts. A fold may be left empty."""
    n_groups, n_classes = table.shape
    # Small tables are made dense once, large ones a piece at a time.
    counts = table.toarray() if n_groups * n_classes <= 1 << 24 else table

    def pieces(rows: Array, cost: int) -> list[Array]:
        return np.array_split(rows, min(len(rows), len(rows) * cost >> 24) or 1)

    def dense(rows: Array) -> Array:
        piece = counts[rows].toarray() if counts is table else counts.take(rows, axis=0)
        return np.ascontiguousarray(piece, np.float64)

    order = np.arange(n_groups) if rng is None else permutation(n_groups, rng)
    spreads = np.concatenate([dense(rows).std(axis=1) for rows in pieces(order, n_classes)])
    order = order[np.argsort(-spreads, kind="stable")]

    totals = table.sum(axis=0).astype(np.float64)
    state = (np.zeros((n_classes, k)), np.zeros((n_classes, k)), np.zeros(k))
    plan = np.array(_pairwise_plan(0, n_classes if n_classes > 1 else k))
    work, folds = np.empty(n_classes + k + 72), np.empty(n_groups, code_dtype(k))
    for rows in pieces(order, n_classes * k * k):
        placed = np.empty(len(rows), folds.dtype)
        group_order.place_stratified(dense(rows), totals, state, plan, work, placed)
        folds[rows] = placed
    return folds
