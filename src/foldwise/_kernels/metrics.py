"""Fold-wise sums for the metrics.

Class codes may be the user's own integers, taken on trust so as to read them only once. So these
kernels return False when they meet a code, or a probability, that is out of range.
"""

import numpy as np

from .._typing import Array
from .counting import lane
from .jit import f64, i64, inline, kernel, u64

SQUARED, ABSOLUTE, RELATIVE, LARGEST = range(4)
_EPSILON = 2.0**-52
_NEAR_UNDERFLOW = 1e-280


@inline
def _weight(weights: Array | None, i: int) -> float:
    if weights is None:
        return 1
    return weights[i]


@kernel
def count_confusion(
    folds: Array,
    truth: Array,
    predicted: Array,
    weights: Array | None,
    n_classes: int,
    lane_bits: int,
    sums: Array,
) -> bool:
    size = u64(n_classes)
    for i in range(len(folds)):
        true, guess = u64(truth[i]), u64(predicted[i])
        if true >= size or guess >= size:
            return False
        sums[lane((u64(folds[i]) * size + true) * size + guess, i, lane_bits)] += _weight(
            weights, i
        )
    return True


@inline
def _own_chance(label: int, positive: int, chance: float) -> float:
    """`chance` for a positive row and its complement for the other, without a branch."""
    return abs(f64(np.int32(label) ^ np.int32(positive)) - chance)


@kernel
def own_binary_chances(truth: Array, positive: int, chances: Array, out: Array) -> bool:
    valid = True
    for i in range(len(truth)):
        chance = f64(chances[i])
        valid &= (chance >= 0.0) & (chance <= 1.0)
        out[i] = _own_chance(truth[i], positive, chance)
    return valid


@kernel
def multiply_likelihoods(
    folds: Array,
    truth: Array,
    positive: int,
    chances: Array,
    clip: float,
    lane_bits: int,
    products: Array,
    logs: Array,
) -> bool:
    """Multiply the chance of each row's own class into its fold, taking a logarithm only rarely."""
    for i in range(len(folds)):
        chance, label = f64(chances[i]), u64(truth[i])
        if label > u64(1) or not 0.0 <= chance <= 1.0:
            return False
        own = _own_chance(label, positive, chance)
        cell = lane(folds[i], i, lane_bits)
        product = products[cell] * min(max(own, clip), 1.0 - clip)
        if product < _NEAR_UNDERFLOW:
            logs[cell], product = logs[cell] + np.log(product), 1.0
        products[cell] = product
    return True


@kernel
def own_chances(truth: Array, chances: Array, out: Array) -> float:
    """Pick each row's own column. Return how far a row's sum strays from one, or NaN if any is bad."""
    stray, valid = 0.0, True
    for i in range(len(truth)):
        total = 0.0
        for c in range(chances.shape[1]):
            chance = f64(chances[i, c])
            total, valid = total + chance, valid & (chance >= 0.0) & (chance <= 1.0)
        stray, out[i] = max(stray, abs(total - 1.0)), chances[i, truth[i]]
    return stray if valid else np.nan


@kernel
def squared_distances(chances: Array, own: Array) -> None:
    """Turn the chance of each row's own class into the row's squared distance from certainty."""
    for i in range(len(own)):
        total = 0.0
        for c in range(chances.shape[1]):
            total += f64(chances[i, c]) * f64(chances[i, c])
        own[i] = (total - own[i] * own[i]) + (1.0 - own[i]) * (1.0 - own[i])


@kernel
def among_top(truth: Array, scores: Array, k: int, out: Array) -> bool:
    """Whether each row's own column is among its `k` highest. Ties go to the later column."""
    finite = True
    for i in range(len(truth)):
        label, ahead = i64(truth[i]), 0
        own = scores[i, u64(label)]
        for c in range(scores.shape[1]):
            ahead += (scores[i, c] > own) | ((scores[i, c] == own) & (c > label))
            finite &= abs(scores[i, c]) < np.inf
        out[i] = ahead < k
    return finite


@kernel
def sum_errors(
    kind: int,
    folds: Array,
    truth: Array,
    predicted: Array,
    weights: Array | None,
    width: int | None,
    lane_bits: int,
    sums: Array,
) -> None:
    """Add up one kind of error by fold and output. Rows are flat, `width` (or one) items each."""
    m = 1 if width is None else width
    for i in range(len(folds)):
        for j in range(m):
            true = f64(truth[u64(i * m + j)])
            error = true - f64(predicted[u64(i * m + j)])
            cell = lane(i64(folds[i]) * m + j, i, lane_bits)
            if kind == SQUARED:
                sums[cell] += error * error * _weight(weights, i)
            elif kind == ABSOLUTE:
                sums[cell] += abs(error) * _weight(weights, i)
            elif kind == RELATIVE:
                sums[cell] += abs(error) / max(abs(true), _EPSILON) * _weight(weights, i)
            else:
                size = abs(error) * (_weight(weights, i) > 0)
                if size > sums[cell] or size != size:
                    sums[cell] = size


@kernel
def absolute_differences(truth: Array, predicted: Array, out: Array) -> bool:
    finite = True
    for i in range(len(truth)):
        size = abs(f64(truth[i]) - f64(predicted[i]))
        out[i], finite = size, finite & (size < np.inf)
    return finite


@kernel
def shifted_ratios(truth: Array, predicted: Array, out: Array) -> bool:
    valid = True
    for i in range(len(truth)):
        above, below = 1.0 + f64(truth[i]), 1.0 + f64(predicted[i])
        valid &= (above > 0.0) & (above < np.inf) & (below > 0.0) & (below < np.inf)
        out[i] = above / below
    return valid


@kernel
def sum_moments(
    folds: Array,
    values: Array,
    minus: Array | None,
    weights: Array | None,
    width: int | None,
    settled: bool,
    sums: Array,
) -> None:
    """Add up weight, deviation and squared deviation from a pivot, which is ``sums[:, 3]``.

    Unless `settled`, a cell's pivot is its first value that has weight.
    """
    m = 1 if width is None else width
    for i in range(len(folds)):
        weight = _weight(weights, i)
        for j in range(m):
            at, cell = u64(i * m + j), u64(4 * (i64(folds[i]) * m + j))
            value = f64(values[at]) if minus is None else f64(values[at]) - f64(minus[at])
            if sums[cell] == 0.0 and not settled:
                sums[cell + u64(3)] = value
            deviation = value - sums[cell + u64(3)]
            sums[cell] += weight
            sums[cell + u64(1)] += deviation * weight
            sums[cell + u64(2)] += deviation * weight * deviation


@kernel
def rank_keys(
    folds: Array,
    k: int,
    truth: Array,
    positive: int,
    n_classes: int,
    scores: Array,
    ranges: Array | None,
    out: Array,
) -> bool:
    """Key each row by its range of scores, then whether it is positive, then its fold."""
    valid = True
    for i in range(len(folds)):
        valid &= (u64(truth[i]) < u64(n_classes)) & (abs(scores[i]) < np.inf)
        side = i64(u64(truth[i]) == u64(positive))
        out[i] = (side if ranges is None else 2 * i64(ranges[i]) + side) * k + i64(folds[i])
    return valid


@kernel
def sweep(positives: Array, negatives: Array, above: Array) -> tuple[float, float]:
    """Walk down the positives' distinct scores, with the negatives in the slots around them.

    `above` is the weight of the negatives and positives in higher ranges. Return the weight of the
    pairs in the right order, ties counting half, and the positives' summed precision.
    """
    false, true, pairs, precision = above[0], above[1], 0.0, 0.0
    for j in range(len(positives) - 1, -1, -1):
        gap, tied, own = (
            f64(negatives[u64(2 * j + 2)]),
            f64(negatives[u64(2 * j + 1)]),
            positives[u64(j)],
        )
        pairs += gap * true + tied * (true + 0.5 * own)
        false, true = false + (gap + tied), true + own
        precision += own * true / (true + false) if own > 0.0 else 0.0
    return pairs + f64(negatives[0]) * true, precision
