"""Loops over the influences of rows, for confidence intervals."""

from .._typing import Array
from .jit import kernel, u64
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


@kernel
def power_sums(values: Array, scale: float) -> tuple[float, float, float]:
    """The sums of the second, third and fourth powers of ``values / scale``."""
    second = third = fourth = 0.0
    for i in range(len(values)):
        value = values[i] / scale
        square = value * value
        second += square
        third += square * value
        fourth += square * square
    return second, third, fourth
