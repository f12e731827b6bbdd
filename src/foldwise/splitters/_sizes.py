"""From the sizes that a user asks for to the number of rows in each part of a hold-out."""

import math
import numbers
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

# A share if it is a float, and a count if it is an integer.
Size: TypeAlias = float | int | None
# The number of rows, or of groups, in each part: training first, and test last.
PartSizes: TypeAlias = list[int]


def _is_share(size: Size) -> bool:
    return isinstance(size, float | np.floating)


def _check_size(name: str, size: Size, n: int, noun: str) -> None:
    is_count = isinstance(size, numbers.Integral) and not isinstance(size, bool)
    limit = n if is_count else 1
    if size is None or not (is_count or _is_share(size)) or not 0 < size < limit:
        raise ValueError(
            f"{name}={size!r} must be a share between 0 and 1, or a whole number above 0 and "
            f"below the number of {noun}s, {n}."
        )


def _as_count(size: float, n: int, rounding: Callable[[float], int]) -> int:
    """A count as it is, or a share of `n` rounded."""
    return rounding(size * n) if _is_share(size) else int(size)


def _as_intended_count(size: float, n: int, rounding: Callable[[float], int]) -> int:
    """As `_as_count`, but for float error: 0.07 of 100 is 7, not 7.000000000000001 rounded up."""
    if not _is_share(size):
        return int(size)
    product = size * n
    if abs(product - round(product)) <= 2 * np.finfo(type(size)).eps * product:
        return round(product)
    return rounding(product)


def _counts_of_both(n: int, train: float, test: float) -> PartSizes:
    """Round two sizes, without letting float error lose or gain a row when they make up `n`."""
    if _is_share(train) and _is_share(test) and train + test > 1:
        raise ValueError(f"train_size and test_size add up to {train + test}, which is over 1.")
    sizes = [_as_count(train, n, math.floor), _as_count(test, n, math.ceil)]
    if sum(sizes) == n:
        return sizes
    intended = [_as_intended_count(train, n, math.floor), _as_intended_count(test, n, math.ceil)]
    return intended if sum(intended) == n else sizes


def train_and_test(
    n: int, train: Size, test: Size, default_test: float, noun: str = "sample"
) -> PartSizes:
    """scikit-learn's sizes, but for those that float error makes lose or gain a row."""
    if train is None:
        test = default_test if test is None else test
        _check_size("test_size", test, n, noun)
        n_test = _as_count(test, n, math.ceil)
        sizes = [n - n_test, n_test]
    elif test is None:
        _check_size("train_size", train, n, noun)
        n_train = _as_count(train, n, math.floor)
        sizes = [n_train, n - n_train]
    else:
        _check_size("train_size", train, n, noun)
        _check_size("test_size", test, n, noun)
        sizes = _counts_of_both(n, train, test)
    if sum(sizes) > n:
        raise ValueError(
            f"train_size and test_size come to {sum(sizes)} {noun}s, but there are {n}."
        )
    if min(sizes) <= 0:
        raise ValueError(
            f"With {n} {noun}s, train_size={train} and test_size={test}, the train set will be "
            "empty. Change the sizes."
        )
    return sizes


def held_out_count(name: str, size: float, n: int, noun: str) -> int:
    """The size of one held-out part, rounded up, but never to all of `n`."""
    _check_size(name, size, n, noun)
    return min(_as_intended_count(size, n, math.ceil), n - 1)


def train_val_and_test(n: int, val: float, test: float) -> PartSizes:
    """Round both held-out parts up, and leave the rest for training."""
    _check_size("val_size", val, n, "sample")
    _check_size("test_size", test, n, "sample")
    n_val = _as_intended_count(val, n, math.ceil)
    n_test = _as_intended_count(test, n, math.ceil)
    if n_val + n_test >= n:
        raise ValueError(
            f"val_size and test_size come to {n_val + n_test} of {n} samples, so the train set "
            "will be empty. Both are shares of the whole."
        )
    return [n - n_val - n_test, n_val, n_test]
