"""The loops of `_algorithms.group_order`, which match scikit-learn to the last bit."""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .jit import f64, inline, kernel, u64

# About how many sums a term is part of.
SUMS_A_TERM = 16
# The defaults of np.isclose, by which scikit-learn calls two folds tied.
_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE = 1e-8, 1e-5


class PairwiseSum(NamedTuple):
    """The additions of ``np.sum`` as a tree, so that a few terms can change at little cost."""

    values: Array  # The terms, and then each sum after its operands. The last is the total.
    operands: Array  # For each sum, the places of the two values that it adds.
    parents: Array  # For each value but the total, the number of the sum that it goes into.


class GroupCounts(NamedTuple):
    """A CSR matrix of groups by classes."""

    starts: Array
    classes: Array
    counts: Array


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
def _add_all(pairwise: PairwiseSum) -> float:
    values, operands = pairwise.values, pairwise.operands
    for i in range(len(operands)):
        values[len(operands) + 1 + i] = values[operands[i, 0]] + values[operands[i, 1]]
    return values[2 * len(operands)]


@inline
def _add_again(pairwise: PairwiseSum, changed: Array) -> float:
    """The total, once the terms at these places have changed."""
    values, operands = pairwise.values, pairwise.operands
    if SUMS_A_TERM * len(changed) > len(operands):
        return _add_all(pairwise)
    for term in changed:
        place = term
        while place < 2 * len(operands):
            i = pairwise.parents[place]
            place = len(operands) + 1 + i
            values[place] = values[operands[i, 0]] + values[operands[i, 1]]
    return values[2 * len(operands)]


@kernel
def find_stds(
    groups: Array, means: Array, source: GroupCounts, pairwise: PairwiseSum, out: Array
) -> None:
    """``np.std`` of each of these rows of `source`. Those of one mean should come together."""
    terms, n_classes, mean = pairwise.values, len(pairwise.operands) + 1, -1.0
    for group in groups:
        if means[group] != mean:
            mean = means[group]
            for c in range(n_classes):
                terms[c] = mean * mean
            _add_all(pairwise)
        first, stop = source.starts[group], source.starts[group + 1]
        for j in range(first, stop):
            terms[source.classes[j]] = (source.counts[j] - mean) * (source.counts[j] - mean)
        out[group] = np.sqrt(_add_again(pairwise, source.classes[first:stop]) / n_classes)
        for j in range(first, stop):
            terms[source.classes[j]] = mean * mean
        _add_again(pairwise, source.classes[first:stop])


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
    terms = pairwise.values
    for j in range(k):
        terms[j] = trial_share if j == fold else shares[j]
    mean = _add_all(pairwise) / k
    for j in range(k):
        terms[j] = (terms[j] - mean) * (terms[j] - mean)
    return np.sqrt(_add_all(pairwise) / k)


@kernel
def place_stratified(
    groups: Array,
    source: GroupCounts,
    class_totals: Array,
    folds: FoldContents,
    pairwise: PairwiseSum,
    lone_class: int | None,
    out: Array,
) -> None:
    """Put each of these rows of `source` where the classes' shares of the folds then vary least.

    `pairwise` has a term for each class, which is kept from group to group, or for each fold if
    there is only one class. Then `lone_class` is 0, and otherwise None, which spares the compile
    of that rare case.
    """
    n_classes, k = folds.counts.shape
    for group in groups:
        first, stop = source.starts[group], source.starts[group + 1]
        classes, counts = source.classes[first:stop], source.counts[first:stop]
        best, best_score, best_size = 0, np.inf, np.inf
        for fold in range(k):
            if lone_class is not None:
                trial_share = (folds.counts[0, fold] + counts[0]) / class_totals[0]
                score = _pairwise_std_with(folds.shares[0], fold, trial_share, pairwise)
            else:
                for j in range(len(classes)):
                    c = u64(classes[j])
                    trial_share = (folds.counts[c, fold] + counts[j]) / class_totals[c]
                    pairwise.values[c] = _std_with(folds.shares[c], fold, trial_share)
                score = _add_again(pairwise, classes) / f64(n_classes)
            tolerance = _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * best_score
            is_tied = abs(score - best_score) <= tolerance
            if score < best_score or (is_tied and folds.sizes[fold] < best_size):
                best, best_score, best_size = fold, score, folds.sizes[fold]
        for j in range(len(classes)):
            c = u64(classes[j])
            folds.counts[c, best] += counts[j]
            folds.shares[c, best] = folds.counts[c, best] / class_totals[c]
            folds.sizes[best] += counts[j]
            pairwise.values[c] = _std_with(folds.shares[c], best, folds.shares[c, best])
        # Where every group has all the sums done afresh, the next would only repeat this.
        if len(pairwise.operands) >= SUMS_A_TERM:
            _add_again(pairwise, classes)
        out[group] = best
