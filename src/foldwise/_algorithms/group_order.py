"""The folds that scikit-learn's `GroupKFold` and `StratifiedGroupKFold` give to groups.

Both sort the groups, and then put each in the fold that looks best at that moment. One rounding
can break a tie the other way and change every later choice, so sums follow NumPy's order exactly.

>>> largest_into_lightest(np.array([5, 3, 4, 1]), k=2).tolist()
[0, 1, 1, 0]
"""

from functools import reduce

import numpy as np
from scipy import sparse

from .._blocks import block_slices
from .._columns import code_dtype
from .._kernels import group_order as kernels
from .._typing import Array
from .shuffling import permutation
from .solver import require_room_to_balance

# NumPy adds up to this many items in one loop, with so many running totals, and halves any more.
_LONGEST_LEAF, _SUM_LANES = 128, 8
# Bounds the kernel call that Ctrl-C waits for.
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
    require_room_to_balance(n_classes, k)
    source = kernels.GroupCounts(
        counts.indptr.astype(np.int64), counts.indices.astype(np.int64), counts.data.astype(float)
    )
    steps_a_group = min(kernels.SUMS_A_TERM * counts.nnz // n_groups, n_classes)
    means, stds = np.add.reduceat(source.counts, source.starts[:-1]) / n_classes, np.empty(n_groups)
    pairwise = _pairwise_sum(n_classes)
    for batch in _batches(np.argsort(means), steps_a_group):
        kernels.find_stds(batch, means, source, pairwise, stds)

    # The groups whose class counts vary most go first.
    order = np.arange(n_groups) if rng is None else permutation(n_groups, rng).astype(np.int64)
    order = order[np.argsort(-stds[order], kind="stable")]

    class_totals = np.bincount(source.classes, source.counts, n_classes)
    contents = kernels.FoldContents(
        counts=np.zeros((n_classes, k)), shares=np.zeros((n_classes, k)), sizes=np.zeros(k)
    )
    pairwise = pairwise if n_classes > 1 else _pairwise_sum(k)
    pairwise.values[:] = 0
    lone_class = 0 if n_classes == 1 else None
    folds = np.empty(n_groups, code_dtype(k))
    for batch in _batches(order, steps_a_group * k * k):
        kernels.place_stratified(batch, source, class_totals, contents, pairwise, lone_class, folds)
    return folds


def _batches(order: Array, cost_per_group: int) -> list[Array]:
    n_batches = len(order) * cost_per_group // _BATCH_COST
    return np.array_split(order, max(1, min(n_batches, len(order))))


def _pairwise_sum(n_terms: int) -> kernels.PairwiseSum:
    """Go through NumPy's pairwise sum, noting the places of the values that each step adds."""
    steps: list[tuple[int, int]] = []

    def add(left: int, right: int) -> int:
        steps.append((left, right))
        return n_terms + len(steps) - 1

    def add_up(terms: range) -> int:
        if len(terms) > _LONGEST_LEAF:
            half = len(terms) // 2 // _SUM_LANES * _SUM_LANES
            return add(add_up(terms[:half]), add_up(terms[half:]))
        tail = len(terms) - len(terms) % _SUM_LANES
        lanes = [reduce(add, terms[lane:tail:_SUM_LANES]) for lane in range(min(tail, _SUM_LANES))]
        while len(lanes) > 1:
            lanes = list(map(add, lanes[::2], lanes[1::2]))
        return reduce(add, [*lanes, *terms[tail:]])

    add_up(range(n_terms))
    operands, parents = (
        np.array(steps, np.uint64).reshape(-1, 2),
        np.zeros(2 * len(steps), np.int64),
    )
    parents[operands] = np.arange(len(steps))[:, None]
    return kernels.PairwiseSum(np.zeros(2 * n_terms - 1), operands, parents)
