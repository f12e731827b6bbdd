"""Loops over the influences of rows, for confidence intervals."""

from .._typing import Array
from .jit import inline, kernel, u64
from .metrics import Columns


@kernel
def put_by_key(rows: Array, keys: Array, value_of_key: Array, out: Array) -> None:
    for i in range(len(rows)):
        out[u64(rows[i])] = value_of_key[u64(keys[i])]


@kernel
def centre_and_weigh(
    values: Array, keys: Array, centres: Array, weights: Array, out: Array
) -> None:
    """Take its key's centre from each value, and multiply by its key's weight."""
    for i in range(len(values)):
        key = u64(keys[i])
        out[i] = (values[i] - centres[key]) * weights[key]


@kernel
def add_slopes(
    columns: Columns, by_hit: Array, by_truth: Array, by_prediction: Array, out: Array
) -> None:
    """Add up the slopes, by fold and class, of the counts that each row is in."""
    folds, truth, predicted = columns
    for i in range(len(folds)):
        fold, true, prediction = u64(folds[i]), u64(truth[i]), u64(predicted[i])
        if_hit = by_hit[fold, true] * (true == prediction)
        out[i] = by_truth[fold, true] + by_prediction[fold, prediction] + if_hit


@inline
def _totals(negatives: Array, positives: Array) -> tuple[float, float]:
    false = true = 0.0
    for slot in range(len(negatives)):
        false, true = false + negatives[slot], true + positives[slot]
    return false, true


@kernel
def shares_beaten(starts: Array, negatives: Array, positives: Array, out: Array) -> None:
    """Turn the weight in each slot into the share of the other outcome that a row there beats.

    Slots are as in `bundles`. Write each subset's negatives, positives and ROC AUC to `out`.
    """
    for subset in range(len(starts) - 1):
        first, stop = 2 * starts[subset], 2 * starts[subset + 1]
        false, true = _totals(negatives[first:stop], positives[first:stop])
        false_below = true_below = wins = 0.0
        for slot in range(first, stop):
            false_here, true_here = negatives[slot], positives[slot]
            # Ties count half.
            positives[slot] = (false_below + false_here / 2) / false
            negatives[slot] = 1 - (true_below + true_here / 2) / true
            wins += true_here * positives[slot]
            false_below, true_below = false_below + false_here, true_below + true_here
        out[0, subset], out[1, subset], out[2, subset] = false, true, wins / true


@kernel
def precision_moves(
    starts: Array, negatives: Array, positives: Array, squares: tuple[Array, Array], out: Array
) -> None:
    """As `shares_beaten`, for how far a row there moves the summed precision, by unit of weight.

    `squares` are the slots' sums of squared weights, by outcome. A positive's *own share* is
    its part of the weight at or above its score. The last two rows of `out` get the mean of that
    times the negatives' part, and the mean of its square.
    """
    for subset in range(len(starts) - 1):
        first, stop = 2 * starts[subset], 2 * starts[subset + 1]
        false = true = of_squares = summed = raised = lowered = with_negatives = squared = 0.0
        for slot in range(stop - 1, first - 1, -1):
            true_here = positives[slot]
            false, true = false + negatives[slot], true + true_here
            of_squares += squares[0][slot] + squares[1][slot]
            # A row moves the positives at its score and below: all of them, less those above.
            positives[slot], negatives[slot] = -raised, lowered
            if true_here > 0.0:
                total = true + false
                precision, own = true / total, squares[1][slot] / true_here / total
                positives[slot] += precision
                summed += true_here * precision
                with_negatives += true_here * own * (1 - precision)
                squared += true_here * own * own
                # Among the first m rows, leaving one out does m / (m - 1) of what the slope says.
                share = true_here / total / (1 - min(of_squares / total / total, 0.5))
                raised, lowered = raised + share * (1 - precision), lowered + share * precision
        for slot in range(first, stop):
            positives[slot], negatives[slot] = positives[slot] + raised, negatives[slot] - lowered
        out[0, subset], out[1, subset], out[2, subset] = false, true, summed / true
        out[3, subset], out[4, subset] = with_negatives / true, squared / true


@inline
def _add_powers(values: Array, scale: float, sums: Array) -> None:
    second = third = fourth = 0.0
    for i in range(len(values)):
        value = values[i] / scale
        square = value * value
        second += square
        third += square * value
        fourth += square * square
    sums[0], sums[1], sums[2] = sums[0] + second, sums[1] + third, sums[2] + fourth


@kernel
def power_sums(values: Array, keys: Array | None, scales: Array, sums: Array) -> None:
    """By key, add up the second, third and fourth powers of the values over the key's scale."""
    if keys is None:
        _add_powers(values, scales[0], sums[0])
    else:
        for i in range(len(values)):
            _add_powers(values[i : i + 1], scales[keys[i]], sums[keys[i]])
