"""The splitters that test each row once: ``assign``, and the checks of its `out`."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import KFold

from .._algorithms.seeds import random_state
from .._blocks import Table, index_of
from .._fold_column import FoldColumn
from .._typing import Array, Seed, Split
from ..folds import Folds
from ._base import RequestsGroups, Splitter
from ._checks import ignored_groups_error

# Each row's fold: a NumPy array, or a Dask collection of the kind that the user passed.
FoldIds: TypeAlias = Any


class FoldSplitter(Splitter):
    """A splitter that tests each row once, so that its splits are one fold column.

    A subclass implements `_write_fold_ids`, from which ``split`` and ``assign`` follow. If the
    data decides the number of folds, it overrides `_make_fold_column` instead.
    """

    n_splits: int
    shuffle: bool | str
    random_state: Seed

    def assign(
        self, X: Any = None, y: Any = None, groups: Any = None, *, out: Array | None = None
    ) -> Folds:
        """Give each row its fold, without making any index arrays.

        Parameters
        ----------
        X, y, groups : array-like, optional
            As for ``split``. Memory maps are read in blocks, and Dask input gives a lazy result.
        out : ndarray of shape (n_samples,), optional
            An integer array or memory map to write the folds into.

        Returns
        -------
        Folds

        Raises
        ------
        ValueError
            If an input is missing or invalid, or `groups` is given to a splitter that would ignore
            it. Also if `out` has the wrong shape, is too narrow or read-only, or overlaps an input.
        TypeError
            If `out` is not a NumPy array of integers.

        See Also
        --------
        split : The same folds, as arrays of row positions.
        """
        if groups is not None and "groups" not in self._reads:
            raise ignored_groups_error(self)
        table = self._open_inputs(X, y, groups)
        if out is not None:
            _check_out(out, table)
        # A splitter that reads no values keeps all the inputs: any may lend its Dask partitions.
        column = self._make_fold_column(table.only(*self._reads) if self._reads else table, out)
        return Folds(column.made_from(self._pandas_index(table), groups))

    def _write_fold_ids(self, table: Table, k: int, out: Array | None) -> FoldIds:
        """Return each row's fold, from 0 to ``k - 1``, written into `out` if that is given.

        The table may be on Dask. ``table.write`` serves either kind, and takes `out`.
        """
        raise NotImplementedError

    def _make_fold_column(self, table: Table, out: Array | None) -> FoldColumn:
        """Return each row's fold together with the folds' names, which here are their numbers."""
        k = int(self.n_splits)
        if k < 2:
            raise ValueError(f"n_splits must be 2 or more, not {k}.")
        if out is None:
            ids = self._write_fold_ids(table, k, None)
        else:
            check_out_holds(out, k)
            self._write_fold_ids(table, k, np.asarray(out))
            ids = out  # The user's own object, so that a memory map stays one.
        return FoldColumn(ids, table.n, np.arange(k), borrowed=out is not None)

    def _iter_splits(self, table: Table) -> Iterator[Split]:
        return iter(Folds(self._make_fold_column(table, None)))

    def _shuffle_rng(self) -> np.random.RandomState | None:
        """The random stream to shuffle with, or None if `shuffle` is off."""
        return random_state(self.random_state) if self.shuffle else None

    def _pandas_index(self, table: Table) -> Any:
        """The index of the first input that is read and has one, or None."""
        for name in self._reads:
            if (index := index_of(table.columns.get(name))) is not None:
                return index
        return None


class BaseKFold(FoldSplitter, RequestsGroups):
    """A K-fold splitter that scikit-learn lacks, with the constructor of its ``KFold``."""

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Seed = None
    ) -> None:
        # scikit-learn checks the arguments, so that the errors are the same for every K-fold.
        self.n_splits = KFold(n_splits, shuffle=shuffle, random_state=random_state).n_splits
        self.shuffle = shuffle
        self.random_state = random_state


def _check_out(out: Array, table: Table) -> None:
    """Refuse an `out` that the kernels cannot safely write to."""
    if not isinstance(out, np.ndarray) or out.dtype.kind not in "iu" or not out.dtype.isnative:
        raise TypeError("out must be a NumPy array or memory map of native integers.")
    if out.shape != (table.n,):
        raise ValueError(f"out must have shape ({table.n},), one entry a row, not {out.shape}.")
    if not (out.flags.writeable and out.flags.c_contiguous and out.flags.aligned):
        raise ValueError("out must be writable, contiguous and aligned. Map it with mode 'w+'.")
    for name, column in table.columns.items():
        if isinstance(column, np.ndarray) and np.may_share_memory(column, out):
            raise ValueError(f"out shares memory with {name}, which it would overwrite.")


def check_out_holds(out: Array | None, k: int) -> None:
    """Refuse an `out` whose dtype is too narrow for `k` folds."""
    if out is not None and np.iinfo(out.dtype).max < k - 1:
        raise ValueError(f"out has dtype {out.dtype}, which cannot hold {k} folds.")
