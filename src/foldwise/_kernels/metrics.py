"""Fold-wise sums for the metrics.

Class codes may be the user's own integers, taken on trust so as to read them only once. So these
kernels return False when they meet a code, or a probability, that is out of range.
"""

from typing import TypeAlias

import numpy as np

from .._typing import Array
from .counting import lane
from .intrinsics import add_4, bits_float, float_bits, prefetch
from .jit import f64, i64, inline, kernel, u64

Columns: TypeAlias = tuple[Array, Array, Array]

SQUARED, ABSOLUTE, RELATIVE, LARGEST = range(4)
_EPSILON = 2.0**-52
_NEAR_UNDERFLOW = 1e-280
_ONE, _ROOT_OF_HALF = np.array([1.0, 0.5**0.5]).view(np.int64).tolist()
_LOG_2 = float(np.log(2))


@inline
def _weight(weights: Array | None, i: int) -> float:
    if weights is None:
        return 1
    return weights[i]


@inline
def _log(x: float) -> float:
    """The logarithm of a positive, normal float, to about an ulp, in steps that vectorise."""
    shifted = float_bits(x) + (_ONE - _ROOT_OF_HALF)
    mantissa = bits_float((shifted & ((1 << 52) - 1)) + _ROOT_OF_HALF)
    # log m = 2 atanh s, and s is at most 0.172 for m between the roots of a half and of two.
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    z2 = z * z
    low = (1 / 3 + z * (1 / 5)) + z2 * (1 / 7 + z * (1 / 9))
    high = (1 / 11 + z * (1 / 13)) + z2 * ((1 / 15 + z * (1 / 17)) + z2 * (1 / 19))
    exponent = f64(np.int32(np.int32(u64(shifted) >> u64(52)) - 1023))
    return exponent * _LOG_2 + 2.0 * (s + s * z * (low + z2 * z2 * high))


@kernel
def clipped_logs(clip: float, chances: Array) -> None:
    for i in range(len(chances)):
        chances[i] = _log(min(max(chances[i], clip), 1.0 - clip))


@kernel
def logs_of_one_plus(values: Array, out: Array) -> bool:
    valid = True
    for i in range(len(values)):
        value = f64(values[i])
        total = 1.0 + value
        valid &= (total > 0.0) & (total < np.inf)
        # The second term restores what rounding the sum lost.
        out[i] = _log(total) + (value - (total - 1.0)) / total
    return valid


@inline
def _count_confusion(
    columns: Columns, weights: Array | None, n_classes: int, lane_bits: int, sums: Array
) -> bool:
    (folds, truth, predicted), size = columns, u64(n_classes)
    for i in range(len(folds)):
        true, guess = u64(truth[i]), u64(predicted[i])
        if true >= size or guess >= size:
            return False
        sums[lane((u64(folds[i]) * size + true) * size + guess, i, lane_bits)] += _weight(
            weights, i
        )
    return True


@kernel
def count_confusion(
    columns: Columns, weights: Array | None, n_classes: int, lane_bits: int, sums: Array
) -> bool:
    """`columns` are the folds, the truth and the predictions."""
    if n_classes == 2 and lane_bits == 2:
        # Constants turn the commonest case's multiplications into addressing modes.
        return _count_confusion(columns, weights, 2, 2, sums)
    return _count_confusion(columns, weights, n_classes, lane_bits, sums)


@inline
def _own_binary_chances(
    truth: Array, positive: int, chances: Array, clip: float, out: Array
) -> bool:
    valid = True
    for i in range(len(truth)):
        chance, label = f64(chances[i]), u64(truth[i])
        valid &= (chance >= 0.0) & (chance <= 1.0) & (label <= u64(1))
        out[i] = min(max(chance if label == u64(positive) else 1.0 - chance, clip), 1.0 - clip)
    return valid


@kernel
def own_binary_chances(truth: Array, positive: int, chances: Array, out: Array) -> bool:
    """The chance that each row was given of its own class."""
    return _own_binary_chances(truth, positive, chances, 0.0, out)


@kernel
def multiply_likelihoods(
    columns: Columns, positive: int, clip: float, lane_bits: int, work: Columns
) -> bool:
    """Multiply the chance of each row's own class into its fold, taking a logarithm only rarely."""
    (folds, truth, chances), (products, logs, tile) = columns, work
    for start in range(0, len(folds), len(tile)):
        stop = min(start + len(tile), len(folds))
        if not _own_binary_chances(truth[start:stop], positive, chances[start:stop], clip, tile):
            return False
        own = folds[start:stop]
        for i in range(len(own)):
            # Memory would idle through this loop, so it fetches the next tile's rows.
            prefetch(truth, stop + i)
            prefetch(chances, stop + i)
            cell = lane(own[i], i, lane_bits)
            product = products[cell] * tile[i]
            if product < _NEAR_UNDERFLOW:
                logs[cell], product = logs[cell] + _log(product), 1.0
            products[cell] = product
    return True


@kernel
def own_chances(truth: Array, chances: Array, out: Array) -> float:
    """Pick each row's own column. Return how far the sums stray from one, or NaN for bad input."""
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
    columns: Columns,
    weights: Array | None,
    width: int | None,
    lane_bits: int,
    sums: Array,
) -> None:
    """Add up one kind of error by fold and output. Rows are flat, `width` (or one) items each."""
    (folds, truth, predicted), m = columns, 1 if width is None else width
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
def sum_moments(
    columns: Columns,
    weights: Array | None,
    width: int | None,
    settled: bool,
    lane_bits: int,
    sums: Array,
) -> None:
    """Add up deviations from a pivot, and their squares, for the truth and for the error.

    A cell's eight sums are those two pairs, the pair of pivots, the weight, and padding. Unless
    `settled`, the pivots are the cell's first values that have weight.
    """
    (folds, truth, predicted), m = columns, 1 if width is None else width
    for i in range(len(folds)):
        weight = _weight(weights, i)
        for j in range(m):
            at = lane(i64(folds[i]) * m + j, i, lane_bits) * u64(8)
            true = f64(truth[u64(i * m + j)])
            pair = (true, true - f64(predicted[u64(i * m + j)]))
            if float_bits(sums[at + u64(6)]) == 0 and not settled:
                sums[at + u64(4)], sums[at + u64(5)] = pair
            a, b = pair[0] - sums[at + u64(4)], pair[1] - sums[at + u64(5)]
            add_4(sums, at, a * weight, b * weight, a * weight * a, b * weight * b)
            sums[at + u64(6)] += weight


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
def sweep(
    positives: Array, negatives: Array, above: Array, per_positive: float
) -> tuple[float, float]:
    """Walk down the positives' distinct scores, with the negatives in the slots around them.

    `above` is the weight of the negatives and positives in higher ranges. Return the weight of the
    pairs in the right order, ties counting half, and the positives' summed precision. In a pair,
    the positive's weight counts times `per_positive`, since a product of two may be out of range.
    """
    false, true, pairs, precision = above[0], above[1], 0.0, 0.0
    for j in range(len(positives) - 1, -1, -1):
        gap, tied, own = (
            f64(negatives[u64(2 * j + 2)]),
            f64(negatives[u64(2 * j + 1)]),
            positives[u64(j)],
        )
        pairs += gap * (true * per_positive) + tied * ((true + 0.5 * own) * per_positive)
        false, true = false + (gap + tied), true + own
        precision += own * (true / (true + false)) if own > 0.0 else 0.0
    return pairs + f64(negatives[0]) * (true * per_positive), precision
