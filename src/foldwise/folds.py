"""A K-fold split as a column, and the index arrays cut from it."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.model_selection import BaseCrossValidator

from ._algorithms.indices import split_indices
from ._blocks import is_dask
from ._fold_column import FoldColumn, HoldsFoldColumn
from ._messages import counted
from ._typing import Array, Rows, Split
from .balance import Balance


class Folds(HoldsFoldColumn, BaseCrossValidator):
    """A K-fold split, held as one small integer per row.

    It works as ``cv=`` anywhere in scikit-learn. ``folds[i]`` is the training and test rows of the
    i-th fold, and ``len(folds)`` the number of folds. Splitters make one with ``assign``.

    Parameters
    ----------
    column : array-like of shape (n_samples,)
        Each row's fold, as whole numbers from zero up. They need not be consecutive. A column in
        memory is copied; a memory map or a Dask collection is read when it is needed.
    index_dtype : {np.intp, np.int32}, default=np.intp
        The type of the index arrays.

    Raises
    ------
    ValueError
        If the column is empty, or holds a missing, negative or fractional value.

    See Also
    --------
    fold_scores : Score predictions fold by fold.
    PredefinedSplit : Split by a column in which -1 means "always train".

    Examples
    --------
    >>> folds = Folds([1, 2, 1, 3])
    >>> folds.ids, folds.names
    (array([0, 1, 0, 2], dtype=uint8), array([1, 2, 3]))
    >>> folds[0]
    (array([1, 3]), array([0, 2]))
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, column: Any, *, index_dtype: DTypeLike = np.intp) -> None:
        if isinstance(column, Folds):
            column = column._column
        self._column = column if isinstance(column, FoldColumn) else FoldColumn.read(column)
        self.index_dtype = np.dtype(index_dtype)
        if self.index_dtype not in (np.int32, np.int64):
            raise ValueError(f"index_dtype must be np.int32 or np.intp, not {self.index_dtype}.")
        if self.n_rows > 1 << (8 * self.index_dtype.itemsize - 1):
            raise ValueError(f"{self.index_dtype} cannot index {self.n_rows:,} rows. Use np.intp.")

    @property
    def ids(self) -> Any:
        """Each row's fold, from 0 up: a read-only array, or a lazy Dask collection."""
        return self._column.whole_ids()

    @property
    def names(self) -> Array:
        """The value that each fold had in the column that it came from."""
        return self._column.names

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self._column.n_rows

    @property
    def n_splits(self) -> int:
        """The number of folds."""
        return self._column.n_folds

    @property
    def sizes(self) -> Array:
        """The number of rows in each fold."""
        return self._column.sizes()

    def _split_at(self, ids: Rows, fold: int) -> Split:
        train, test = split_indices(ids, fold, self.index_dtype)
        if not len(test) or not len(train):
            problem = "holds every row, which leaves none to train on" if len(test) else "is empty"
            raise ValueError(f"Fold {fold} of {len(self)} {problem}. Use more rows or other folds.")
        return train, test

    def __len__(self) -> int:
        return self._column.n_folds

    def __getitem__(self, fold: int) -> Split:
        if not -len(self) <= operator.index(fold) < len(self):
            raise IndexError(f"There is no fold {fold}: there are {len(self)}, counted from 0.")
        return self._split_at(self._column.rows(), operator.index(fold) % len(self))

    def __iter__(self) -> Iterator[Split]:
        ids = self._column.rows()
        return (self._split_at(ids, fold) for fold in range(len(self)))

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield the training and test rows of each fold.

        Parameters
        ----------
        X, y : array-like, optional
            Only checked to have as many rows as the folds.
        groups : array-like, optional
            Checked to lie in one fold each. A single constant group counts as none.

        Yields
        ------
        train, test : ndarray

        Raises
        ------
        ValueError
            If the data have another length or row order, a group straddles folds, or a fold is
            empty.
        """
        self._column.require_fit_for(X, y, groups)
        yield from self

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds. The arguments are ignored."""
        return len(self)

    def balance(self, y: Any = None, groups: Any = None) -> Balance:
        """Report how rows, classes and groups are spread over the folds.

        Parameters
        ----------
        y : array-like, optional
            Class labels, a continuous target (reported as quantiles), or an indicator matrix.
        groups : array-like, optional
            Each row's group.

        Returns
        -------
        Balance
        """
        return Balance(self, y, groups)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        self._column.rows()  # Refuses to gather a Dask collection.
        return np.array(self.ids, dtype, copy=copy)

    def __getstate__(self) -> dict[str, Any]:
        column = self._column
        return {
            "ids": column.ids if is_dask(column.ids) else np.asarray(self.ids),
            "n": column.n_rows,
            "names": column.names,
            "index_dtype": self.index_dtype,
            "borrowed": column.borrowed,
            "grouped": column.is_grouped,
            "source_rows": column.source_rows,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._column = FoldColumn(
            state["ids"],
            state["n"],
            state["names"],
            borrowed=state["borrowed"],
            is_grouped=state.get("grouped", False),
            source_rows=state.get("source_rows"),
        )
        self.index_dtype = state["index_dtype"]

    def __repr__(self) -> str:
        return f"Folds({counted(len(self), 'fold')}, {counted(self.n_rows, 'row')})"
