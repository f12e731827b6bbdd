"""The loops of `_algorithms.group_order`, which match scikit-learn to the last bit."""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .jit import f64, inline, kernel, u64

# Within a leaf of its pairwise sum, NumPy keeps this many running totals.
SUM_LANES = 8
# The defaults of np.isclose, by which scikit-learn calls two folds tied.
_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE = 1e-8, 1e-5


class PairwiseSum(NamedTuple):
    """What it takes to add up `terms` in the order of ``np.sum``, and so with its rounding."""

    terms: Array
    leaves: Array  # A row for each leaf: its start, its stop, and the merges that follow it.
    lanes: Array  # Scratch: the running totals of a leaf.
    stack: Array  # Scratch: the sums that wait to be merged.


class FoldContents(NamedTuple):
    """What the folds hold so far."""

    counts: Array  # By class and fold.
    shares: Array  # The counts, as fractions of their class.
    sizes: Array  # The number of rows in each fold.


@kernel
def place_in_lightest(sizes: Array, fold_bits: int, heap: Array, out: Array) -> None:
    """Put each group in the first of the lightest folds.

    An entry of the min-heap is a fold's size, and below it `fold_bits` bits with its number.
    """
    for i in range(len(sizes)):
        out[i] = heap[0] & ((1 << fold_bits) - 1)
        entry = heap[0] + (sizes[i] << fold_bits)
        node = 0
        while 2 * node + 1 < len(heap):
            child = 2 * node + 1
            # Take the smaller child by adding, since a branch would be mispredicted.
            child += child + 1 < len(heap) and heap[u64(child + 1)] < heap[u64(child)]
            if entry < heap[u64(child)]:
                break
            heap[u64(node)] = heap[u64(child)]
            node = child
        heap[u64(node)] = entry


@inline
def _add_leaf(terms: Array, start: int, stop: int, lanes: Array) -> float:
    total = 0.0
    tail = start
    if stop - start >= SUM_LANES:
        tail = stop - (stop - start) % SUM_LANES
        for lane in range(SUM_LANES):
            lanes[lane] = terms[start + lane]
            for i in range(start + lane + SUM_LANES, tail, SUM_LANES):
                lanes[lane] += terms[u64(i)]
        lower = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])
        upper = (lanes[4] + lanes[5]) + (lanes[6] + lanes[7])
        total = lower + upper
    for i in range(tail, stop):
        total += terms[u64(i)]
    return total


@inline
def _add_terms(pairwise: PairwiseSum) -> float:
    """``np.sum(pairwise.terms)``."""
    leaves, stack = pairwise.leaves, pairwise.stack
    depth = 0
    for leaf in range(len(leaves)):
        start, stop, n_merges = leaves[leaf, 0], leaves[leaf, 1], leaves[leaf, 2]
        total = _add_leaf(pairwise.terms, start, stop, pairwise.lanes)
        for _ in range(n_merges):
            depth -= 1
            total = stack[depth] + total
        stack[depth] = total
        depth += 1
    return stack[0]


@inline
def _std_with(shares: Array, fold: int, trial_share: float) -> float:
    """``np.std`` of one class's shares, had `fold` the trial share. NumPy adds them in order."""
    k = len(shares)
    total = 0.0
    for j in range(k):
        total += trial_share if j == fold else shares[j]
    mean = total / k
    squares = 0.0
    for j in range(k):
        deviation = (trial_share if j == fold else shares[j]) - mean
        squares += deviation * deviation
    return np.sqrt(squares / k)


@inline
def _pairwise_std_with(
    shares: Array, fold: int, trial_share: float, pairwise: PairwiseSum
) -> float:
    """The same for a lone class, whose shares are contiguous, so that NumPy adds them pairwise."""
    k = len(shares)
    terms = pairwise.terms
    for j in range(k):
        terms[j] = trial_share if j == fold else shares[j]
    mean = _add_terms(pairwise) / k
    for j in range(k):
        terms[j] = (terms[j] - mean) * (terms[j] - mean)
    return np.sqrt(_add_terms(pairwise) / k)


@kernel
def place_stratified(
    counts: Array,
    class_totals: Array,
    folds: FoldContents,
    pairwise: PairwiseSum,
    lone_class: int | None,
    out: Array,
) -> None:
    """Put each group (a row of `counts`) where the classes' shares of the folds then vary least.

    `pairwise` has a term for each class, or for each fold if there is only one class. Then
    `lone_class` is 0, and otherwise None, which spares the compile of that rare case.
    """
    n_classes, k = folds.counts.shape
    for group in range(len(counts)):
        best, best_score, best_size = 0, np.inf, np.inf
        for fold in range(k):
            if lone_class is not None:
                trial_share = (folds.counts[0, fold] + counts[group, 0]) / class_totals[0]
                score = _pairwise_std_with(folds.shares[0], fold, trial_share, pairwise)
            else:
                for c in range(n_classes):
                    trial_share = (folds.counts[c, fold] + counts[group, c]) / class_totals[c]
                    pairwise.terms[c] = _std_with(folds.shares[c], fold, trial_share)
                score = _add_terms(pairwise) / f64(n_classes)
            tolerance = _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * best_score
            is_tied = abs(score - best_score) <= tolerance
            if score < best_score or (is_tied and folds.sizes[fold] < best_size):
                best, best_score, best_size = fold, score, folds.sizes[fold]
        for c in range(n_classes):
            folds.counts[c, best] += counts[group, c]
            folds.shares[c, best] = folds.counts[c, best] / class_totals[c]
            folds.sizes[best] += counts[group, c]
        out[group] = best
