"""Stratifying rows that each have any number of labels."""

import numpy as np
from scipy import sparse

from .._algorithms.balancing import balance_units, cover_rare_classes, fold_counts
from .._blocks import Table
from .._columns import Codes
from .._columns.indicators import indicator_matrix
from .._typing import Array
from ._checks import optional_groups, require_enough, warn_of_absent_classes
from ._fold_splitter import BaseKFold, FoldIds


def _sum_by_group(labels: sparse.csr_array, groups: Codes) -> sparse.csr_array:
    """Add up the rows of an indicator matrix, to one row for each group."""
    n = len(groups)
    # Column i has a single 1, in the row of the group of sample i.
    membership = sparse.csc_array((np.ones(n), groups[:].astype(np.intp), np.arange(n + 1)))
    counts = membership.tocsr() @ labels
    counts.sort_indices()
    return counts


class MultilabelStratifiedKFold(BaseKFold):
    """Give every fold its share of the rows and of each label.

    `y` is an indicator matrix, dense or sparse, and is never made dense. Any `groups` stay whole.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    shuffle : bool, default=False
        Start from a random placement.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the shuffle.

    Raises
    ------
    ValueError
        If `y` has one column or a value other than 0 and 1, or is on Dask, or if `n_splits` is
        below 2 or above the number of rows or of groups.

    Warns
    -----
    UserWarning
        If, with `groups`, some fold lacks a label that has `n_splits` rows or more.

    See Also
    --------
    StratifiedKFold : For one label a row.
    strata : Treats each combination of labels as a class.

    Examples
    --------
    >>> MultilabelStratifiedKFold(2).assign(y=[[1, 0], [1, 1], [0, 1], [0, 0]]).ids
    array([1, 0, 1, 0], dtype=uint8)
    """

    _required_inputs = ("y",)
    _optional_inputs = ("groups",)

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        table.require_in_memory(
            "MultilabelStratifiedKFold", "StratifiedKFold on one label, or HashKFold"
        )
        require_enough(k, table.n, "sample")
        labels = indicator_matrix(table.columns["y"], "y")
        groups = optional_groups(table, k)
        # The units that go whole into a fold are the groups, or else single rows.
        counts = labels if groups is None else _sum_by_group(labels, groups)
        sizes = np.ones(table.n) if groups is None else groups.counts
        shares = np.full(k, 1 / k)
        folds = balance_units(counts, sizes, shares, self._shuffle_rng())
        folds = cover_rare_classes(counts, sizes, shares, folds)
        if groups is not None:
            warn_of_absent_classes(None, fold_counts(counts, folds, k), least_rows=k)
            return groups.translate(folds, out)
        if out is None:
            return folds
        np.copyto(out, folds, casting="unsafe")
        return out
