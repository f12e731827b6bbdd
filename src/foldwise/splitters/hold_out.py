"""Splitting arrays once, into training and held-out rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._algorithms import holdout, seeds
from .._columns import (
    combine,
    encode,
    encode_columns,
    open_table,
    require_aligned,
    require_class_labels,
)
from .._columns.taking import take_each
from .._messages import counted
from .._typing import Array, Seed
from ._checks import USE_QUANTILES, warn_of_classes_left_out, warn_of_missed_sizes
from ._sizes import PartSizes, Size, train_and_test, train_val_and_test
from .strata import check_strata, hold_out_strata

_DEFAULT_TEST_SHARE = 0.25


def train_test_split(
    *arrays: Any,
    test_size: Size = None,
    train_size: Size = None,
    random_state: Seed = None,
    shuffle: bool = True,
    stratify: Any = None,
    groups: Any = None,
) -> list[Any]:
    """Split arrays into training and test rows: without `groups`, the same as scikit-learn's.

    Parameters
    ----------
    *arrays : array-like
        Arrays, lists, sparse matrices, or pandas, polars or pyarrow data, all of one length.
    test_size, train_size : float or int, optional
        A share or a number of rows. One defaults to the rest; with neither, a quarter is tested.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draw.
    shuffle : bool, default=True
        If False, the first rows are for training and the next for testing.
    stratify : array-like, optional
        One column or several, whose classes both sides get in proportion.
    groups : array-like, optional
        Keep each group on one side. Sizes still count rows, and are met as nearly as whole groups
        allow, with a warning if that is far off.

    Returns
    -------
    list
        The training and the test rows of each array in turn, in the container that it came in.

    Raises
    ------
    ValueError
        If the arrays differ in length or are on Dask, the sizes cannot be met, or `stratify` or
        `groups` comes with ``shuffle=False``. Also if there are fewer groups than sets or, without
        `groups`, a class of `stratify` has one row or a set is too small to hold every class.

    Warns
    -----
    UserWarning
        If a set lacks a class, or whole groups leave it far from its size.

    See Also
    --------
    train_val_test_split : Also holds out a validation set.
    ShuffleSplit, StratifiedShuffleSplit : Draw the row positions of many such splits.

    Examples
    --------
    >>> train_test_split([10, 11, 12, 13], random_state=0)
    [[13, 11, 10], [12]]
    """
    if not isinstance(shuffle, bool | np.bool_):
        raise ValueError(f"shuffle must be True or False, not {shuffle!r}.")
    if not shuffle and (stratify is not None or groups is not None):
        raise ValueError("stratify and groups choose rows at random, so they need shuffle=True.")
    rng = seeds.random_state(random_state) if shuffle else None
    return _split_arrays(
        arrays,
        lambda n: train_and_test(n, train_size, test_size, _DEFAULT_TEST_SHARE),
        stratify,
        groups,
        rng,
    )


def train_val_test_split(
    *arrays: Any,
    val_size: float,
    test_size: float,
    stratify: Any = None,
    groups: Any = None,
    random_state: Seed = None,
) -> list[Any]:
    """Split arrays at random into training, validation and test rows.

    Parameters
    ----------
    *arrays : array-like
        As for `train_test_split`.
    val_size, test_size : float or int
        Shares of the whole, rounded up, or numbers of rows. The rest is for training.
    stratify, groups, random_state
        As for `train_test_split`.

    Returns
    -------
    list
        The training, validation and test rows of each array in turn.

    Raises
    ------
    ValueError
        If the sizes leave no rows for training, or pandas inputs have the same index labels in
        different orders. Otherwise as for `train_test_split`.

    Warns
    -----
    UserWarning
        If a set lacks a class, or whole groups leave it far from its size.

    See Also
    --------
    train_test_split : Splits in two.

    Examples
    --------
    >>> [len(part) for part in train_val_test_split(range(10), val_size=0.2, test_size=0.1)]
    [7, 2, 1]
    """
    rng = seeds.random_state(random_state)
    return _split_arrays(
        arrays, lambda n: train_val_and_test(n, val_size, test_size), stratify, groups, rng
    )


def _split_arrays(
    arrays: Sequence[Any],
    sizes_for: Callable[[int], PartSizes],
    stratify: Any,
    groups: Any,
    rng: np.random.RandomState | None,
) -> list[Any]:
    """Choose the rows of each part, and take them from each array. No `rng` means no shuffle."""
    if not arrays:
        raise ValueError("There is nothing to split. Pass at least one array.")
    named = {f"array {position}": array for position, array in enumerate(arrays)}
    table = open_table(**named, stratify=stratify, groups=groups)
    table.require_in_memory(
        "A hold-out split", "a fold of a K-fold splitter's assign() as the test set"
    )
    sizes = sizes_for(table.n)
    # A call that scikit-learn accepts must pair rows by position alone, as it does there.
    is_scikit_learn_call = groups is None and len(sizes) == 2
    if not is_scikit_learn_call:
        require_aligned(**table.columns)
    if rng is None:
        parts: list[Array] = np.split(np.arange(sum(sizes)), sizes[:1])
    elif groups is not None:
        parts = _parts_of_whole_groups(groups, stratify, sizes, rng)
    elif stratify is not None:
        classes = hold_out_strata(stratify, "stratify")
        check_strata(classes, sizes, "stratify")
        parts, class_counts = next(holdout.stratified_parts(classes, sizes, rng))
        warn_of_classes_left_out(classes, class_counts)
    else:
        parts = holdout.random_parts(table.n, sizes, rng)
    return [part for array in arrays for part in take_each(array, parts)]


def _parts_of_whole_groups(
    groups: Any, stratify: Any, sizes: Sequence[int], rng: np.random.RandomState
) -> list[Array]:
    """The rows of each part, with every group in one part alone."""
    group_codes = encode(groups, "groups")
    if group_codes.size < len(sizes):
        raise ValueError(
            f"{counted(group_codes.size, 'group')} cannot fill {len(sizes)} sets and stay whole."
        )
    classes = None
    if stratify is not None:
        columns = encode_columns(stratify, "stratify")
        for column in columns:
            require_class_labels(column, "stratify", USE_QUANTILES)
        classes = combine(columns)
    parts, class_counts = holdout.grouped_parts(group_codes, classes, sizes, rng)
    warn_of_missed_sizes(sizes, [len(part) for part in parts], len(group_codes))
    if classes is not None:
        warn_of_classes_left_out(classes, class_counts)
    return parts
