"""The folds that scikit-learn's `GroupKFold` and `StratifiedGroupKFold` give to groups.

Both sort the groups, and then put each in the fold that looks best at that moment. One rounding
can break a tie the other way and change every later choice, so sums follow NumPy's order exactly.

>>> largest_into_lightest(np.array([5, 3, 4, 1]), k=2).tolist()
[0, 1, 1, 0]
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._blocks import block_slices
from .._columns import code_dtype
from .._kernels import group_order as kernels
from .._typing import Array
from .shuffling import permutation

# NumPy adds up to this many items in one loop, and halves anything longer.
_LONGEST_LEAF = 128
# No array can be halved more often than its length has bits.
_MOST_HALVINGS = 64
# Bounds both the dense copy of the counts, and the kernel call that Ctrl-C waits for.
_BATCH_COST = 1 << 24


def largest_into_lightest(sizes: Array, k: int) -> Array:
    """The fold of each group, as in `GroupKFold`: from the largest down, into the lightest fold."""
    # On 16 bits or fewer, NumPy's stable sort is a radix sort.
    narrow_dtype = code_dtype(int(sizes.max()) + 1)
    order = np.argsort(sizes.astype(narrow_dtype), kind="stable")[::-1]
    heap = np.arange(k)
    placed = np.empty(len(sizes), code_dtype(k))
    for block in block_slices(len(sizes)):
        kernels.place_in_lightest(sizes[order[block]], k.bit_length(), heap, placed[block])
    folds = np.empty_like(placed)
    folds[order] = placed
    return folds


def stratify_groups(counts: sparse.csr_array, k: int, rng: np.random.RandomState | None) -> Array:
    """The fold of each row of class counts, as in `StratifiedGroupKFold`. A fold may be empty."""
    n_groups, n_classes = counts.shape
    # Small matrices are made dense once, large ones a batch at a time.
    all_dense = counts.toarray() if n_groups * n_classes <= _BATCH_COST else None

    def dense_counts(batch: Array) -> Array:
        dense = counts[batch].toarray() if all_dense is None else all_dense.take(batch, axis=0)
        return np.ascontiguousarray(dense, np.float64)

    # The groups whose class counts vary most go first.
    order = np.arange(n_groups) if rng is None else permutation(n_groups, rng)
    stds = np.concatenate([dense_counts(batch).std(axis=1) for batch in _batches(order, n_classes)])
    order = order[np.argsort(-stds, kind="stable")]

    class_totals = counts.sum(axis=0).astype(np.float64)
    contents = kernels.FoldContents(
        counts=np.zeros((n_classes, k)), shares=np.zeros((n_classes, k)), sizes=np.zeros(k)
    )
    pairwise = _pairwise_sum(n_classes if n_classes > 1 else k)
    lone_class = 0 if n_classes == 1 else None
    folds = np.empty(n_groups, code_dtype(k))
    for batch in _batches(order, n_classes * k * k):
        placed = np.empty(len(batch), folds.dtype)
        kernels.place_stratified(
            dense_counts(batch), class_totals, contents, pairwise, lone_class, placed
        )
        folds[batch] = placed
    return folds


def _batches(order: Array, cost_per_group: int) -> list[Array]:
    n_batches = len(order) * cost_per_group // _BATCH_COST
    return np.array_split(order, max(1, min(n_batches, len(order))))


class _Leaf(NamedTuple):
    """Terms that NumPy adds in one loop, and how many waiting sums it then adds to theirs."""

    start: int
    stop: int
    n_merges: int


def _leaves(start: int, stop: int, n_merges: int = 0) -> list[_Leaf]:
    """Unroll the recursion of NumPy's pairwise sum into steps that a kernel can loop over."""
    if stop - start <= _LONGEST_LEAF:
        return [_Leaf(start, stop, n_merges)]
    half = (stop - start) // 2
    middle = start + half - half % kernels.SUM_LANES
    return _leaves(start, middle) + _leaves(middle, stop, n_merges + 1)


def _pairwise_sum(n_terms: int) -> kernels.PairwiseSum:
    return kernels.PairwiseSum(
        terms=np.empty(n_terms),
        leaves=np.array(_leaves(0, n_terms)),
        lanes=np.empty(kernels.SUM_LANES),
        stack=np.empty(_MOST_HALVINGS),
    )
