"""Sums by subset, for the metrics.

Class codes may be the user's own integers, taken on trust so as to read them only once. So these
kernels return False when they meet a code, or a probability, that is out of range.
"""

from typing import TypeAlias

import numpy as np

from .._typing import Array
from .counting import lane
from .intrinsics import (
    add_4,
    bits_float,
    count_bits,
    float_bits,
    greater,
    lesser,
    match_32,
    prefetch,
)
from .jit import f64, i64, inline, kernel, u64

# A block's subsets, its truth, and the model's predictions or scores.
Columns: TypeAlias = tuple[Array, Array, Array]

WORD_ROWS, _ROWS_AHEAD = 64, 1024
SQUARED, ABSOLUTE, RELATIVE, LARGEST = range(4)
# A cell of `sum_moments`. Each pair is for the truth and for the error. It fills a cache line.
MOMENT_CELL = np.dtype(
    [
        ("deviations", "f8", 2),
        ("squares", "f8", 2),
        ("pivot", "f8", 2),
        ("weight", "f8", (1,)),
        ("unused", "f8"),
    ]
)
MOMENT_SUMS = MOMENT_CELL.itemsize // 8
_PIVOT, _WEIGHT = 4, 6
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
    """Take logarithms in place, of chances kept `clip` away from 0 and 1."""
    for i in range(len(chances)):
        chances[i] = _log(lesser(greater(chances[i], clip), 1.0 - clip))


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


@kernel
def deviances(is_gamma: bool, truth: Array, predicted: Array, out: Array) -> bool:
    """Write each item's Poisson deviance, or its gamma deviance."""
    valid = True
    for i in range(len(truth)):
        true, mean = f64(truth[i]), f64(predicted[i])
        valid &= (mean > 0.0) & (mean < np.inf) & (true < np.inf)
        valid &= (true > 0.0) | ((true == 0.0) & (not is_gamma))
        ratio = true / mean
        log = _log(ratio)
        out[i] = 2.0 * ((ratio - 1.0) - log if is_gamma else true * log - (true - mean))
    return valid


@kernel
def count_confusion(
    columns: Columns, weights: Array | None, n_classes: int, lane_bits: int, sums: Array
) -> bool:
    """Add each row's weight to its cell of (subset, true class, predicted class)."""
    subsets, truth, predicted = columns
    size = u64(n_classes)
    for i in range(len(subsets)):
        true, prediction = u64(truth[i]), u64(predicted[i])
        if true >= size or prediction >= size:
            return False
        cell = (u64(subsets[i]) * size + true) * size + prediction
        sums[lane(cell, i, lane_bits)] += _weight(weights, i)
    return True


@inline
def _bits_of(array: Array, start: int, value: int) -> int:
    """A word with a bit for each row from `start` on, set where the row has this value."""
    return match_32(array, start, value) | (match_32(array, start + 32, value) << u64(32))


@kernel
def count_binary_confusion(columns: Columns, sums: Array) -> bool:
    """`count_confusion` for two classes and no weights, on a multiple of `WORD_ROWS` rows.

    Adding one to a cell waits for the row before. Counting bits does not, though it takes a turn
    for each subset.
    """
    subsets, truth, predicted = columns
    label_bits = u64(0)
    for row in range(0, len(subsets), WORD_ROWS):
        for i in range(WORD_ROWS):
            label_bits |= u64(truth[u64(row + i)]) | u64(predicted[u64(row + i)])
        true, prediction = _bits_of(truth, row, 1), _bits_of(predicted, row, 1)
        for subset in range(len(sums) // 4):
            # Memory would idle through this loop, so it fetches later rows.
            prefetch(truth, row + _ROWS_AHEAD + 8 * subset)
            prefetch(predicted, row + _ROWS_AHEAD + 8 * subset)
            members = _bits_of(subsets, row, subset)
            negatives, positives = members & ~true, members & true
            sums[u64(4 * subset)] += count_bits(negatives & ~prediction)
            sums[u64(4 * subset + 1)] += count_bits(negatives & prediction)
            sums[u64(4 * subset + 2)] += count_bits(positives & ~prediction)
            sums[u64(4 * subset + 3)] += count_bits(positives & prediction)
    return label_bits <= u64(1)


@inline
def _pick_binary_chances(
    truth: Array, positive: int, chances: Array, clip: float, out: Array
) -> bool:
    valid = True
    for i in range(len(truth)):
        chance, label = f64(chances[i]), u64(truth[i])
        valid &= (chance >= 0.0) & (chance <= 1.0) & (label <= u64(1))
        out[i] = lesser(
            greater(chance if label == u64(positive) else 1.0 - chance, clip), 1.0 - clip
        )
    return valid


@kernel
def pick_binary_chances(truth: Array, positive: int, chances: Array, out: Array) -> bool:
    """The chance that each row was given of its true class."""
    return _pick_binary_chances(truth, positive, chances, 0.0, out)


@kernel
def multiply_likelihoods(
    columns: Columns,
    positive: int,
    clip: float,
    lane_bits: int,
    products: Array,
    logs: Array,
    tile: Array,
) -> bool:
    """Multiply the chance of each row's true class into its subset's product.

    Only when a product nears underflow is its logarithm taken, and moved to `logs`.
    """
    subsets, truth, chances = columns
    for start in range(0, len(subsets), len(tile)):
        stop = lesser(start + len(tile), len(subsets))
        if not _pick_binary_chances(truth[start:stop], positive, chances[start:stop], clip, tile):
            return False
        keys = subsets[start:stop]
        for i in range(len(keys)):
            # Memory would idle through this loop, so it fetches the next tile's rows.
            prefetch(truth, stop + i)
            prefetch(chances, stop + i)
            cell = lane(keys[i], i, lane_bits)
            product = products[cell] * tile[i]
            if product < _NEAR_UNDERFLOW:
                logs[cell], product = logs[cell] + _log(product), 1.0
            products[cell] = product
    return True


@kernel
def pick_chances(truth: Array, chances: Array, out: Array) -> float:
    """Pick the true class's column. Return a row sum's largest gap from one, or NaN if invalid."""
    gap, valid = 0.0, True
    for i in range(len(truth)):
        total = 0.0
        for c in range(chances.shape[1]):
            chance = f64(chances[i, c])
            total, valid = total + chance, valid & (chance >= 0.0) & (chance <= 1.0)
        gap, out[i] = greater(gap, abs(total - 1.0)), chances[i, truth[i]]
    return gap if valid else np.nan


@kernel
def squared_distances(chances: Array, picked: Array) -> None:
    """Turn the chance of each row's true class into the row's squared distance from certainty."""
    for i in range(len(picked)):
        total = 0.0
        for c in range(chances.shape[1]):
            total += f64(chances[i, c]) * f64(chances[i, c])
        picked[i] = (total - picked[i] * picked[i]) + (1.0 - picked[i]) * (1.0 - picked[i])


@kernel
def among_top(truth: Array, scores: Array, k: int, out: Array) -> bool:
    """Whether the true class's column is among its `k` highest. Ties go to the later column."""
    finite = True
    for i in range(len(truth)):
        label, ahead = i64(truth[i]), 0
        score = scores[i, u64(label)]
        for c in range(scores.shape[1]):
            ahead += (scores[i, c] > score) | ((scores[i, c] == score) & (c > label))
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
    """Add up one kind of error by subset and output. Rows are flat: `width` items each, or one."""
    subsets, truth, predicted = columns
    n_outputs = 1 if width is None else width
    for i in range(len(subsets)):
        for j in range(n_outputs):
            true = f64(truth[u64(i * n_outputs + j)])
            error = true - f64(predicted[u64(i * n_outputs + j)])
            cell = lane(i64(subsets[i]) * n_outputs + j, i, lane_bits)
            if kind == SQUARED:
                sums[cell] += error * error * _weight(weights, i)
            elif kind == ABSOLUTE:
                sums[cell] += abs(error) * _weight(weights, i)
            elif kind == RELATIVE:
                sums[cell] += abs(error) / greater(abs(true), _EPSILON) * _weight(weights, i)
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

    `sums` is an array of `MOMENT_CELL`, as floats. Unless the pivots are `settled`, they are the
    first values in each cell that have weight.
    """
    subsets, truth, predicted = columns
    n_outputs = 1 if width is None else width
    for i in range(len(subsets)):
        weight = _weight(weights, i)
        for j in range(n_outputs):
            cell = lane(i64(subsets[i]) * n_outputs + j, i, lane_bits) * u64(MOMENT_SUMS)
            true_pivot, error_pivot = cell + u64(_PIVOT), cell + u64(_PIVOT + 1)
            true = f64(truth[u64(i * n_outputs + j)])
            error = true - f64(predicted[u64(i * n_outputs + j)])
            if float_bits(sums[cell + u64(_WEIGHT)]) == 0 and not settled:
                sums[true_pivot], sums[error_pivot] = true, error
            a, b = true - sums[true_pivot], error - sums[error_pivot]
            add_4(sums, cell, a * weight, b * weight, a * weight * a, b * weight * b)
            sums[cell + u64(_WEIGHT)] += weight


@kernel
def sum_bits(values: Array) -> int:
    """Add up the bits of the values, as float64, wrapping round."""
    total = u64(0)
    for i in range(len(values)):
        total += u64(float_bits(f64(values[i])))
    return total


@kernel
def rank_keys(
    columns: Columns,
    n_subsets: int,
    positive: int,
    n_classes: int,
    ranges: Array | None,
    out: Array,
) -> bool:
    """Key each row by its range of scores, then whether it is positive, then its subset."""
    subsets, truth, scores = columns
    valid = True
    for i in range(len(subsets)):
        valid &= (u64(truth[i]) < u64(n_classes)) & (abs(scores[i]) < np.inf)
        side = i64(u64(truth[i]) == u64(positive))
        out[i] = (side if ranges is None else 2 * i64(ranges[i]) + side) * n_subsets + i64(
            subsets[i]
        )
    return valid


@kernel
def count_slots(
    columns: Columns,
    slots: Array,
    weights: Array | None,
    classes: tuple[int, int],
    sums: Array,
    score_sums: Array,
) -> bool:
    """Add up weights by subset, slot and outcome, and weighted scores by slot.

    `classes` is the code of the positive one, and how many there are.
    """
    subsets, truth, scores = columns
    positive, n_classes = u64(classes[0]), u64(classes[1])
    valid = True
    for i in range(len(subsets)):
        label, slot, weight = u64(truth[i]), slots[i], f64(_weight(weights, i))
        valid &= (label < n_classes) & (abs(scores[i]) < np.inf)
        sums[u64(subsets[i]), slot, u64(label == positive)] += weight
        score_sums[slot] += weight * scores[i]
    return valid


@inline
def sweep_from(
    positives: Array, negatives: Array, false: float, true: float, per_positive: float
) -> tuple[float, float, float]:
    """`sweep`, which here gives the weight of all the negatives too."""
    pairs = precision = 0.0
    for j in range(len(positives) - 1, -1, -1):
        higher, tied = f64(negatives[u64(2 * j + 2)]), f64(negatives[u64(2 * j + 1)])
        here = positives[u64(j)]
        pairs += higher * (true * per_positive) + tied * ((true + 0.5 * here) * per_positive)
        false, true = false + (higher + tied), true + here
        precision += here * (true / (true + false)) if here > 0.0 else 0.0
    lowest = f64(negatives[0])
    return pairs + lowest * (true * per_positive), precision, false + lowest


@kernel
def sweep(
    positives: Array, negatives: Array, above: Array, per_positive: float
) -> tuple[float, float]:
    """Walk down the positives' distinct scores, with the negatives in the slots around them.

    `above` is the weight of the negatives and positives in higher ranges. Return the weight of the
    pairs in the right order, ties counting half, and the positives' summed precision. In a pair,
    the positive's weight counts times `per_positive`, since a product of two may be out of range.
    """
    return sweep_from(positives, negatives, above[0], above[1], per_positive)[:2]
