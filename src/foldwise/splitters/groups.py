"""K-fold that keeps groups whole."""

import numpy as np
from scipy import sparse
from sklearn import model_selection

from .._algorithms import balancing
from .._algorithms.crosstab import Crosstab
from .._algorithms.dealing import deal_shuffled_rows
from .._algorithms.group_order import largest_into_lightest, stratify_groups
from .._blocks import Partition, Table
from .._columns import ValueCounts, code_dtype, codes_in, count_values
from .._typing import Array
from ._checks import check_class_sizes, count_classes, require_enough, warn_of_absent_classes
from ._fold_splitter import BaseKFold, FoldIds, FoldSplitter


def _count_groups(table: Table, k: int) -> ValueCounts:
    groups = count_values(table, "groups")
    require_enough(k, groups.size, "group")
    return groups


def write_by_group(
    table: Table, groups: ValueCounts, fold_of_group: Array, out: Array | None
) -> FoldIds:
    """Give each row the fold of its group."""

    def write(partition: Partition, _: object, target: Array) -> None:
        codes_in(partition, groups).translate(fold_of_group, target)

    return table.write("groups", write, fold_of_group.dtype, out)


def _class_counts(table: Table, groups: ValueCounts, classes: ValueCounts) -> sparse.csr_array:
    """The number of rows of each class in each group, with a row for each group."""
    shape = (groups.size, classes.size)

    def summarise(partition: Partition) -> Crosstab:
        return Crosstab.of(codes_in(partition, groups), codes_in(partition, classes), shape)

    return table.reduce(summarise, Crosstab.merge).to_sparse()


class GroupKFold(FoldSplitter, model_selection.GroupKFold):
    """Keep groups whole in folds of similar size, as scikit-learn's ``GroupKFold`` does.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    shuffle : bool, default=False
        Deal the groups out at random, evening out their number rather than their rows.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the shuffle.

    Raises
    ------
    ValueError
        If `n_splits` is below 2 or above the number of groups.

    See Also
    --------
    BalancedGroupKFold : Evens out the folds further, and their classes too.
    HashKFold : Keeps a group in its fold as the data grows.
    LeaveOneGroupOut : Makes a fold of each group.

    Examples
    --------
    >>> GroupKFold(2).assign(groups=["a", "a", "b", "c"]).ids
    array([0, 0, 1, 1], dtype=uint8)
    """

    _required_inputs = ("groups",)

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        groups = _count_groups(table, k)
        rng = self._shuffle_rng()
        if rng is None:
            fold_of_group = largest_into_lightest(groups.counts, k)
        else:
            fold_of_group = np.empty(groups.size, code_dtype(k))
            deal_shuffled_rows(k, rng, fold_of_group)
        return write_by_group(table, groups, fold_of_group, out)


class StratifiedGroupKFold(FoldSplitter, model_selection.StratifiedGroupKFold):
    """Keep groups whole and balance the classes, as scikit-learn's class of this name does.

    Where scikit-learn would leave a fold empty, the group that helps most is moved into it.
    `BalancedGroupKFold` balances the classes better.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    shuffle : bool, default=False
        Shuffle the groups whose class counts vary equally.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the shuffle.

    Raises
    ------
    ValueError
        If `y` is continuous, or `n_splits` is below 2, above the number of groups, or above the
        size of every class.

    Warns
    -----
    UserWarning
        If some fold lacks a class.

    See Also
    --------
    BalancedGroupKFold : The same job, with more even classes.
    GroupKFold : Ignores the classes.

    Examples
    --------
    >>> StratifiedGroupKFold(2).assign(y=[0, 0, 1, 1, 1], groups=[1, 2, 3, 3, 4]).ids
    array([1, 0, 0, 0, 1], dtype=uint8)
    """

    _required_inputs = ("y", "groups")

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        require_enough(k, table.n, "sample")
        classes = count_classes(table)
        check_class_sizes(classes, k)
        groups = _count_groups(table, k)
        counts = _class_counts(table, groups, classes)
        fold_of_group = stratify_groups(counts, k, self._shuffle_rng())
        if not np.bincount(fold_of_group, minlength=k).all():
            fold_of_group = balancing.repair_folds(counts, fold_of_group, k, improve=False)
        counts_by_fold = balancing.fold_counts(counts, fold_of_group, k)
        warn_of_absent_classes(classes, counts_by_fold, least_rows=k)
        return write_by_group(table, groups, fold_of_group, out)


class BalancedGroupKFold(BaseKFold):
    """Keep groups whole, and make the folds as even as they can be, in rows and in each class.

    A greedy start is improved by moves and swaps. Unshuffled, the classes are never less even than
    under `StratifiedGroupKFold`. Without `y`, only the rows are balanced.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    shuffle : bool, default=False
        Start from a random placement, of the large groups too.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the shuffle.

    Raises
    ------
    ValueError
        If `y` is continuous, `n_splits` is below 2 or above the number of groups, or pandas inputs
        have the same index labels in different orders.

    Warns
    -----
    UserWarning
        If some fold lacks a class.

    See Also
    --------
    StratifiedGroupKFold : scikit-learn's folds for the same job.
    QuantileKFold : Takes groups with a continuous target.
    Folds.balance : Reports how even the folds are.

    Examples
    --------
    >>> groups = np.repeat(range(5), [3, 3, 2, 2, 2])
    >>> BalancedGroupKFold(2).assign(groups=groups).sizes
    array([6, 6])
    """

    _required_inputs = ("groups",)
    _optional_inputs = ("y",)

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        groups = _count_groups(table, k)
        classes = count_classes(table) if "y" in table.columns else None
        if classes is None:
            counts = balancing.no_classes(groups.size)
        else:
            counts = _class_counts(table, groups, classes)
        fold_of_group = balancing.balance_groups(counts, groups.counts, k, self._shuffle_rng())
        if classes is not None:
            warn_of_absent_classes(classes, balancing.fold_counts(counts, fold_of_group, k))
        return write_by_group(table, groups, fold_of_group, out)
