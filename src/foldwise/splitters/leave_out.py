"""Splits that the data spells out: by group, or by a given fold column."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import model_selection

from .._algorithms.indices import TEST, indices_by_code, split_indices
from .._blocks import Table, as_kernel_array
from .._columns import code_dtype, count_values, encode, open_table, refuse_rows, unwrap
from .._columns.value_counts import fractions_in
from .._fold_column import FoldColumn
from .._messages import list_some
from .._typing import Array, Split
from ._base import Splitter
from ._fold_splitter import FoldSplitter, check_out_holds
from .groups import write_by_group

# Up to here, a test_fold of plain integers is quicker to copy than to encode.
_MOST_COPIED = 1024
# Each split reads test_fold twice, so a longer one is worth narrowing first.
_MOST_LEFT_WIDE = 1 << 16


def _require_more_than(n_left_out: int, n_groups: int) -> None:
    if n_groups <= n_left_out:
        raise ValueError(
            f"Leaving out {n_left_out} of {n_groups} distinct groups leaves none to train on. "
            f"groups must hold at least {n_left_out + 1}."
        )


class LeaveOneGroupOut(FoldSplitter, model_selection.LeaveOneGroupOut):
    """Test each group in turn, as scikit-learn's ``LeaveOneGroupOut`` does.

    The folds from ``assign`` have the groups as their ``names``.

    Raises
    ------
    ValueError
        If there are fewer than two groups.

    See Also
    --------
    LeavePGroupsOut : Tests several groups at a time.
    GroupKFold : Puts many groups into a few folds.

    Examples
    --------
    >>> LeaveOneGroupOut().assign(groups=[2024, 2022, 2024]).names
    array([2022, 2024])
    """

    _required_inputs = ("groups",)

    def _make_fold_column(self, table: Table, out: Array | None) -> FoldColumn:
        groups = count_values(table, "groups")
        _require_more_than(1, groups.size)
        check_out_holds(out, groups.size)
        fold_of_group = np.arange(groups.size, dtype=code_dtype(groups.size))
        ids = write_by_group(table, groups, fold_of_group, out)
        return FoldColumn(ids, table.n, groups.values, borrowed=out is not None)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of distinct `groups`."""
        return count_values(self._open_inputs(None, None, groups), "groups").size


class LeavePGroupsOut(Splitter, model_selection.LeavePGroupsOut):
    """Test each combination of groups in turn, as scikit-learn's ``LeavePGroupsOut`` does.

    Parameters
    ----------
    n_groups : int
        The number of groups in each test set.

    Raises
    ------
    ValueError
        If `n_groups` is below 1, or leaves no group to train on.

    See Also
    --------
    LeaveOneGroupOut : Tests one group at a time, and has ``assign``.
    GroupShuffleSplit : Draws a few of the combinations at random.

    Examples
    --------
    >>> for train, test in LeavePGroupsOut(2).split(groups=["a", "b", "c", "c"]):
    ...     print(train, test)
    [2 3] [0 1]
    [1] [0 2 3]
    [0] [1 2 3]
    """

    _required_inputs = ("groups",)

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        groups = encode(table.columns["groups"], "groups").compact()
        if self.n_groups < 1:
            raise ValueError(f"n_groups must be 1 or more, not {self.n_groups}.")
        _require_more_than(self.n_groups, groups.size)
        for chosen in itertools.combinations(range(groups.size), self.n_groups):
            side_of_group = np.zeros(groups.size, np.uint8)
            side_of_group[list(chosen)] = TEST
            yield indices_by_code(groups, side_of_group)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of combinations of `groups`."""
        table = self._open_inputs(None, None, groups)
        return math.comb(count_values(table, "groups").size, self.n_groups)


class PredefinedSplit(FoldSplitter, model_selection.PredefinedSplit):
    """Split by a given fold column, as scikit-learn's ``PredefinedSplit`` does.

    Unlike scikit-learn's, it refuses data of another length.

    Parameters
    ----------
    test_fold : array-like of shape (n_samples,)
        Each row's fold, or -1 for a row that is always trained on. ``assign`` refuses -1.

    Raises
    ------
    ValueError
        If `test_fold` has a missing or fractional value, or differs in length from the data, or if
        ``assign`` finds -1 in it.

    See Also
    --------
    Folds : A fold column that serves as `cv`, and can be scored and checked.

    Examples
    --------
    >>> for train, test in PredefinedSplit([0, 1, -1, 1]).split():
    ...     print(train, test)
    [1 2 3] [0]
    [0 2] [1 3]
    """

    def __init__(self, test_fold: Any) -> None:
        column = unwrap(test_fold, "test_fold")
        if (
            isinstance(column, np.ndarray)
            and column.dtype.kind == "i"
            and len(column) <= _MOST_COPIED
        ):
            names = column.astype(int)
            self.test_fold = names
        else:
            codes = encode(test_fold, "test_fold")
            fractions = fractions_in(codes.values)
            if len(fractions):
                raise ValueError(
                    f"test_fold must hold whole numbers, not {list_some(fractions, 3)}."
                )
            names = codes.values.astype(int)
            self.test_fold = codes.translate(names)
        self.unique_folds = np.unique(names[names != -1])

    def _open_inputs(self, X: Any, y: Any, groups: Any) -> Table:
        return open_table(test_fold=self.test_fold, X=X, y=y, groups=groups).only("test_fold")

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        ids = as_kernel_array(self.test_fold)
        folds = self.unique_folds
        if len(ids) > _MOST_LEFT_WIDE:
            codes = encode(ids, "test_fold").compact()
            ids = codes[:]
            folds = np.searchsorted(codes.values, folds)
        return (split_indices(ids, fold) for fold in folds.tolist())

    def _make_fold_column(self, table: Table, out: Array | None) -> FoldColumn:
        remedy = "A fold column tests every row. Use split() to keep rows for training alone."
        refuse_rows("test_fold", self.test_fold, lambda fold: fold == -1, "-1 value", remedy)
        codes = encode(self.test_fold, "test_fold")
        check_out_holds(out, codes.size)
        ids = codes.translate(np.arange(codes.size, dtype=codes.dtype), out)
        return FoldColumn(ids, table.n, codes.values, borrowed=out is not None)
