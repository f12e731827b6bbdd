"""Repeated random hold-outs."""

import itertools
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from sklearn import model_selection

from .._algorithms.holdout import random_parts, stratified_parts
from .._algorithms.indices import TEST, TRAIN, UNUSED, indices_by_code
from .._algorithms.seeds import random_state
from .._algorithms.shuffling import require_room_for_rows
from .._blocks import Table, materialise
from .._columns import encode
from .._typing import Array, Seed, Split
from ._base import Splitter
from ._checks import warn_of_classes_left_out
from ._sizes import PartSizes, Size, train_and_test
from .strata import check_strata, hold_out_strata


class _HoldOuts(Splitter):
    """A splitter that draws each hold-out afresh. scikit-learn's class sets the attributes."""

    _default_test_share: ClassVar[float] = 0.1
    n_splits: int
    train_size: Size
    test_size: Size
    random_state: Seed

    def _part_sizes(self, n: int, noun: str = "sample") -> PartSizes:
        """How many of `n` rows, or groups, are for training and for testing."""
        sizes = train_and_test(n, self.train_size, self.test_size, self._default_test_share, noun)
        require_room_for_rows(sum(sizes), np.intp)
        return sizes


def _as_indices(rows: Array) -> Array:
    """Widen row numbers, which are drawn in a narrow dtype, to the one that ``split`` yields."""
    return rows if rows.dtype == np.intp else materialise(rows, np.intp)


def _as_split(parts: list[Array]) -> Split:
    train, test = parts
    return _as_indices(train), _as_indices(test)


class ShuffleSplit(_HoldOuts, model_selection.ShuffleSplit):
    """Draw random test sets, as scikit-learn's ``ShuffleSplit`` does.

    Parameters
    ----------
    n_splits : int, default=10
        The number of draws.
    test_size, train_size : float or int, optional
        A share or a number of rows. One defaults to the rest; with neither, a tenth is tested.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draws.

    Raises
    ------
    ValueError
        If a size is out of range, or the two come to more rows than there are.

    See Also
    --------
    StratifiedShuffleSplit : Keeps each class in proportion.
    GroupShuffleSplit : Keeps groups whole.
    train_test_split : Draws once, and returns the data itself.

    Examples
    --------
    >>> for train, test in ShuffleSplit(2, test_size=2, random_state=0).split(range(5)):
    ...     print(train, test)
    [1 3 4] [2 0]
    [1 4 3] [0 2]
    """

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        sizes = self._part_sizes(table.n)
        rng = random_state(self.random_state)
        for _ in range(self.n_splits):
            yield _as_split(random_parts(table.n, sizes, rng))


class StratifiedShuffleSplit(_HoldOuts, model_selection.StratifiedShuffleSplit):
    """Draw test sets with each class in proportion, as scikit-learn's class of this name does.

    A `y` of several columns stratifies on their combinations.

    Parameters
    ----------
    n_splits : int, default=10
        The number of draws.
    test_size, train_size : float or int, optional
        A share or a number of rows. One defaults to the rest; with neither, a tenth is tested.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draws.

    Raises
    ------
    ValueError
        If the sizes cannot be met, a class has one row, or a set is too small to hold every class.

    Warns
    -----
    UserWarning
        If a set lacks a class. Only the first such draw warns.

    See Also
    --------
    ShuffleSplit : Ignores the classes.
    StratifiedKFold : Tests every row once.

    Examples
    --------
    >>> y = np.array(["a"] * 6 + ["b"] * 3)
    >>> cv = StratifiedShuffleSplit(2, test_size=3, random_state=0)
    >>> [sorted(y[test].tolist()) for _, test in cv.split(y=y)]
    [['a', 'a', 'b'], ['a', 'a', 'b']]
    """

    _required_inputs = ("y",)

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        sizes = self._part_sizes(table.n)
        classes = hold_out_strata(table.columns["y"], "y")
        check_strata(classes, sizes, "y")
        draws = stratified_parts(classes, sizes, random_state(self.random_state))
        warned = False
        for draw in itertools.islice(draws, max(self.n_splits, 0)):
            if not warned:
                warned = warn_of_classes_left_out(classes, draw.class_counts)
            yield _as_split(draw.parts)


class GroupShuffleSplit(_HoldOuts, model_selection.GroupShuffleSplit):
    """Draw random sets of whole groups, as scikit-learn's ``GroupShuffleSplit`` does.

    Sizes count groups. For sizes in rows, pass `groups` to `train_test_split`.

    Parameters
    ----------
    n_splits : int, default=5
        The number of draws.
    test_size, train_size : float or int, optional
        A share or a number of groups. One defaults to the rest; with neither, a fifth is tested.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draws.

    Raises
    ------
    ValueError
        If a size is out of range, or the two come to more groups than there are.

    See Also
    --------
    GroupKFold : Tests every group once.
    train_test_split : Keeps groups whole, with sizes in rows.

    Examples
    --------
    >>> cv = GroupShuffleSplit(1, test_size=1, random_state=0)
    >>> for train, test in cv.split(groups=["a", "a", "b", "c", "c"]):
    ...     print(train, test)
    [0 1 2] [3 4]
    """

    _required_inputs = ("groups",)
    _default_test_share = 0.2

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        groups = encode(table.columns["groups"], "groups").compact()
        sizes = self._part_sizes(groups.size, "group")
        rng = random_state(self.random_state)
        for _ in range(self.n_splits):
            train, test = random_parts(groups.size, sizes, rng)
            side_of_group = np.full(groups.size, UNUSED, np.uint8)
            side_of_group[train] = TRAIN
            side_of_group[test] = TEST
            yield indices_by_code(groups, side_of_group)
