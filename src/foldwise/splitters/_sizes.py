"""From requested sizes to numbers of rows."""

import math
import numbers
from typing import Any, TypeAlias

import numpy as np

Size: TypeAlias = float | int | None


def _is_share(size: Any) -> bool:
    return isinstance(size, float | np.floating)


def _check(name: str, size: Size, n: int, noun: str) -> None:
    is_count = isinstance(size, numbers.Integral) and not isinstance(size, bool)
    if size is None or not (0 < size < n if is_count else _is_share(size) and 0 < size < 1):
        raise ValueError(
            f"{name}={size!r} must be a share between 0 and 1, or a whole number above 0 and "
            f"below the number of {noun}s, {n}."
        )


def _rows(size: Any, n: int, up: bool, forgiving: bool = False) -> int:
    """Round a share of `n`. If `forgiving`, ignore float error in a product that is whole."""
    if not _is_share(size):
        return int(size)
    exact = size * n
    if forgiving and abs(exact - round(exact)) <= 2 * np.finfo(type(size)).eps * exact:
        return round(exact)
    return math.ceil(exact) if up else math.floor(exact)


def train_and_test(
    n: int, train: Size, test: Size, default: float, noun: str = "sample"
) -> tuple[int, int]:
    """scikit-learn's sizes, but for those that float error makes lose or gain a row."""
    test = default if train is None and test is None else test
    for name, size in (("train_size", train), ("test_size", test)):
        if size is not None:
            _check(name, size, n, noun)
    if train is None:
        sizes = (n - _rows(test, n, up=True), _rows(test, n, up=True))
    elif test is None:
        sizes = (_rows(train, n, up=False), n - _rows(train, n, up=False))
    else:
        if _is_share(train) and _is_share(test) and train + test > 1:
            raise ValueError(f"train_size and test_size add up to {train + test}, which is over 1.")
        sizes = (_rows(train, n, up=False), _rows(test, n, up=True))
        meant = (_rows(train, n, up=False, forgiving=True), _rows(test, n, up=True, forgiving=True))
        sizes = meant if sum(sizes) != n and sum(meant) == n else sizes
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


def train_val_and_test(n: int, val: Size, test: Size) -> tuple[int, int, int]:
    _check("val_size", val, n, "sample")
    _check("test_size", test, n, "sample")
    n_val, n_test = (_rows(size, n, up=True, forgiving=True) for size in (val, test))
    if n_val + n_test >= n:
        raise ValueError(
            f"val_size and test_size come to {n_val + n_test} of {n} samples, so the train set "
            "will be empty. Both are shares of the whole."
        )
    return n - n_val - n_test, n_val, n_test
