"""scikit-learn's two greedy rules for placing groups, to the last bit."""

import numpy as np

from .._typing import Array
from .jit import f64, inline, kernel, u64


@kernel
def place_in_lightest(sizes: Array, fold_bits: int, heap: Array, out: Array) -> None:
    """Put each group in the first of the lightest folds.

    A heap entry is a fold's size, and below it `fold_bits` bits with its number.
    """
    for i in range(len(sizes)):
        out[i] = heap[0] & ((1 << fold_bits) - 1)
        entry, at = heap[0] + (sizes[i] << fold_bits), 0
        while 2 * at + 1 < len(heap):
            child = 2 * at + 1
            child += child + 1 < len(heap) and heap[u64(child + 1)] < heap[u64(child)]
            if entry < heap[u64(child)]:
                break
            heap[u64(at)], at = heap[u64(child)], child
        heap[u64(at)] = entry


@inline
def _numpy_sum(a: Array, plan: Array, stack: Array) -> float:
    """Add in the order of ``np.sum``. A step of `plan` is a leaf's ends, then its merges."""
    depth = 0
    for step in range(len(plan)):
        start, stop = plan[step, 0], plan[step, 1]
        total, rest = 0.0, start
        if stop - start >= 8:
            rest = stop - (stop - start) % 8
            r = stack[len(stack) - 8 :]
            for j in range(8):
                r[j] = a[start + j]
                for i in range(start + j + 8, rest, 8):
                    r[j] += a[u64(i)]
            total = ((r[0] + r[1]) + (r[2] + r[3])) + ((r[4] + r[5]) + (r[6] + r[7]))
        for i in range(rest, stop):
            total += a[u64(i)]
        for _ in range(plan[step, 2]):
            depth -= 1
            total = stack[depth] + total
        stack[depth], depth = total, depth + 1
    return stack[0]


@inline
def _spread(shares: Array, fold: int, trial: float) -> float:
    """``np.std`` down a column of `shares`, had `fold` the share `trial`."""
    k, total, squares = len(shares), 0.0, 0.0
    for j in range(k):
        total += trial if j == fold else shares[j]
    mean = total / k
    for j in range(k):
        deviation = (trial if j == fold else shares[j]) - mean
        squares += deviation * deviation
    return np.sqrt(squares / k)


@inline
def _lone_spread(shares: Array, fold: int, trial: float, plan: Array, work: Array) -> float:
    """The same for a table of one class, which NumPy adds as it would a row."""
    k = len(shares)
    row, stack = work[:k], work[k:]
    for j in range(k):
        row[j] = trial if j == fold else shares[j]
    mean = _numpy_sum(row, plan, stack) / k
    for j in range(k):
        row[j] = (row[j] - mean) * (row[j] - mean)
    return np.sqrt(_numpy_sum(row, plan, stack) / k)


@kernel
def place_stratified(
    groups: Array, totals: Array, folds: tuple[Array, ...], plan: Array, work: Array, out: Array
) -> None:
    """Put each row of class counts where the classes' shares of the folds then vary least.

    `folds` is their counts and shares (both class by fold) and their sizes.
    """
    counts, shares, sizes = folds
    n_classes, k = counts.shape
    spreads, stack = work[:n_classes], work[n_classes:]
    for g in range(len(groups)):
        best, least, smallest = 0, np.inf, np.inf
        for fold in range(k):
            if n_classes == 1:
                trial = (counts[0, fold] + groups[g, 0]) / totals[0]
                score = _lone_spread(shares[0], fold, trial, plan, work)
            else:
                for c in range(n_classes):
                    trial = (counts[c, fold] + groups[g, c]) / totals[c]
                    spreads[c] = _spread(shares[c], fold, trial)
                score = _numpy_sum(spreads, plan, stack) / f64(n_classes)
            is_close = abs(score - least) <= 1e-8 + 1e-5 * least
            if score < least or (is_close and sizes[fold] < smallest):
                best, least, smallest = fold, score, sizes[fold]
        for c in range(n_classes):
            counts[c, best] += groups[g, c]
            shares[c, best] = counts[c, best] / totals[c]
            sizes[best] += groups[g, c]
        out[g] = best
