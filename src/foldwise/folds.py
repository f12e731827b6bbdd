"""The fold column, and the index arrays cut from it."""

import operator
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.model_selection import BaseCrossValidator

from ._algorithms.crosstab import Crosstab
from ._algorithms.indices import split_indices
from ._blocks import (
    ComputedRows,
    Partition,
    Table,
    as_kernel_array,
    index_of,
    is_dask,
    is_default,
    is_mapped,
    materialise,
    require_one_order,
)
from ._columns import (
    Codes,
    code_dtype,
    codes_in,
    count,
    encode,
    open_table,
    refuse_rows,
    tally,
    unwrap,
)
from ._columns.codes import unsigned
from ._columns.encoding import as_kernel_rows
from ._messages import counted, some
from ._typing import Array, Rows, Split

if TYPE_CHECKING:
    from .balance import Balance


def _in_range(keys: Rows, low: int, span: int) -> ComputedRows:
    """Guard the kernels against memory that its owner may have rewritten."""

    def read(block: slice) -> Array:
        values = keys[block]
        if len(values) and not low <= int(values.min()) <= int(values.max()) < low + span:
            raise ValueError(
                "The fold column has changed since its Folds was made. Make a new one."
            )
        return values

    return ComputedRows(len(keys), read, is_mapped(keys))


def straddling_groups(groups: Array) -> ValueError:
    """The error for groups that have rows on both sides of a split."""
    return ValueError(
        f"{counted(len(groups), 'group')} would straddle folds, and so leak from training into "
        f"testing: {some(groups, 5)}. Make the folds with a splitter that keeps groups whole, such "
        "as BalancedGroupKFold."
    )


def fold_rows(partition: Partition, k: int) -> Rows:
    """Read the "folds" column of a table that `Folds._table` opened."""
    column = partition.columns["folds"]
    if isinstance(column, ComputedRows):
        return column
    return _in_range(as_kernel_rows(unsigned(np.asarray(unwrap(column, "folds")))), 0, k)


class Folds(BaseCrossValidator):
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

    Examples
    --------
    >>> folds = Folds([1, 2, 1, 3])
    >>> folds.ids, folds.names
    (array([0, 1, 0, 2], dtype=uint8), array([1, 2, 3]))
    >>> folds[0]
    (array([1, 3]), array([0, 2]))
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    # What the folds were made from, by reference: the pandas index of the rows, and their groups.
    # A pickle keeps only whether there were groups.
    _index: Any = None
    _groups: Any = None
    _is_grouped = False

    def __init__(self, column: Any, *, index_dtype: DTypeLike = np.intp) -> None:
        if isinstance(column, Folds):
            self.__dict__.update(column.__dict__)
        else:
            self._read(open_table(folds=column))
            self._index = index_of(column)
        self.index_dtype = np.dtype(index_dtype)
        if self.index_dtype not in (np.int32, np.int64):
            raise ValueError(f"index_dtype must be np.int32 or np.intp, not {self.index_dtype}.")
        if self.n_rows > 1 << 8 * self.index_dtype.itemsize - 1:
            raise ValueError(f"{self.index_dtype} cannot index {self.n_rows:,} rows. Use np.intp.")

    def _read(self, table: Table) -> None:
        if table.n == 0:
            raise ValueError("folds is empty. It needs one fold number for each row.")
        whole = tally(table, "folds")
        names, dtype = whole.values, code_dtype(whole.size)
        if names.dtype.kind not in "biuf":
            raise ValueError(f"folds must hold whole numbers, but it holds {some(names, 3)}.")
        if (bad := (names < 0) | (names != np.floor(names.astype(float)))).any():
            remedy = (
                "Folds are numbered from 0 up. Where -1 means 'always train', score the other rows "
                "alone, by taking [folds >= 0] of every input, and fit with scikit-learn's "
                "cross_validate and cv=PredefinedSplit(folds)."
            )
            what = "negative or fractional value"
            table.map(
                lambda p: refuse_rows("folds", codes_in(p, whole), bad.__getitem__, what, remedy)
            )
        if isinstance(whole, Codes) and whole.mapped:
            keys = _in_range(
                whole.keys, whole.low, whole.size if whole.table is None else len(whole.table)
            )
            codes = Codes(keys, whole.counts, lambda: names, whole.low, whole.table)
            ids: Any = ComputedRows(table.n, codes.__getitem__, mapped=True)
        else:
            ranks = np.arange(whole.size, dtype=dtype)
            ids = table.write(
                "folds", lambda p, _, out: codes_in(p, whole).translate(ranks, out), dtype
            )
        self._set(ids, table.n, names, whole.counts, borrowed=isinstance(ids, ComputedRows))

    def _set(self, ids: Any, n: int, names: Array, sizes: Array | None, *, borrowed: bool) -> None:
        if isinstance(ids, np.ndarray):
            ids = ids.view()
            ids.flags.writeable = False
        self._ids, self._n_rows, self._names, self._borrowed = (
            ids,
            n,
            as_kernel_array(names),
            borrowed,
        )
        self._sizes = None if borrowed or sizes is None else as_kernel_array(sizes)

    @classmethod
    def _of(cls, ids: Any, n: int, names: Array, *, borrowed: bool = False) -> Self:
        """Wrap ids that a splitter wrote. They are `borrowed` if the user can still write there."""
        folds = cls.__new__(cls)
        folds._set(ids, n, names, None, borrowed=borrowed)
        folds.index_dtype = np.dtype(np.intp)
        return folds

    def _made_from(self, index: Any, groups: Any) -> Self:
        """A copy that knows the index and the groups of its rows, where those are not None."""
        folds = type(self).__new__(type(self))
        folds.__dict__.update(self.__dict__)
        if index is not None:
            folds._index = index
        if groups is not None:
            folds._groups, folds._is_grouped = groups, True
        return folds

    @property
    def ids(self) -> Any:
        """Each row's fold, from 0 up: a read-only array, or a lazy Dask collection."""
        if isinstance(self._ids, ComputedRows):
            return as_kernel_array(materialise(self._ids, code_dtype(len(self))))
        return self._ids.view() if isinstance(self._ids, np.ndarray) else self._ids

    @property
    def names(self) -> Array:
        """The value that each fold had in the column that it came from."""
        return self._names

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self._n_rows

    @property
    def n_splits(self) -> int:
        """The number of folds."""
        return len(self._names)

    @property
    def sizes(self) -> Array:
        """The number of rows in each fold."""
        if self._sizes is not None:
            return self._sizes
        k = len(self)
        sizes = as_kernel_array(
            self._table().reduce(lambda partition: count(fold_rows(partition, k), k), np.add)
        )
        self._sizes = None if self._borrowed else sizes
        return sizes

    def _table(self, **columns: Any) -> Table:
        """Open these columns beside the fold column, which `fold_rows` then reads."""
        self._require_aligned(columns)
        ids = self._ids
        if isinstance(ids, np.ndarray) and any(map(is_dask, columns.values())):
            if self._index is not None:
                ids = sys.modules["pandas"].Series(ids, self._index, copy=False)
        elif isinstance(ids, np.ndarray) and not self._borrowed:
            ids = ComputedRows(len(ids), ids.__getitem__)
        return open_table(folds=ids, **columns)

    def _require_aligned(self, columns: dict[str, Any]) -> None:
        indexes = {name: index_of(column) for name, column in columns.items()}
        require_one_order(indexes)
        # After reset_index, the same rows in the same order have new labels.
        for name, index in indexes.items():
            if not is_default(index):
                require_one_order(
                    {name: index, "the data that the folds were made from": self._index}
                )

    def _rows(self) -> Rows:
        if is_dask(self._ids):
            raise ValueError(
                "These folds are a Dask collection, and index arrays would gather it. Add "
                "folds.ids to your frame and filter on it, or use Folds(folds.ids.compute())."
            )
        if self._borrowed:
            return fold_rows(Partition(0, self._n_rows, {"folds": self._ids}), len(self))
        return self._ids

    def _cut(self, rows: Rows, fold: int) -> Split:
        train, test = split_indices(rows, fold, self.index_dtype)
        if not len(test) or not len(train):
            problem = "holds every row, which leaves none to train on" if len(test) else "is empty"
            raise ValueError(f"Fold {fold} of {len(self)} {problem}. Use more rows or other folds.")
        return train, test

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, fold: int) -> Split:
        if not -len(self) <= operator.index(fold) < len(self):
            raise IndexError(f"There is no fold {fold}: there are {len(self)}, counted from 0.")
        return self._cut(self._rows(), operator.index(fold) % len(self))

    def __iter__(self) -> Iterator[Split]:
        rows = self._rows()
        return (self._cut(rows, fold) for fold in range(len(self)))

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
        """
        self._check(X, y, groups)
        yield from self

    def _check(self, X: Any, y: Any, groups: Any) -> None:
        open_table(folds=self._rows(), X=X, y=y, groups=groups)
        self._require_aligned({"X": X, "y": y, "groups": groups})
        if is_dask(groups):
            raise ValueError("split() would gather groups from Dask. Check them with balance().")
        if groups is not None:
            self._require_whole(groups)

    def _require_whole(self, groups: Any) -> int:
        """Refuse groups that straddle the folds. Return how many groups there are."""
        codes = encode(groups, "groups")
        if codes.size > 1:
            spread = Crosstab.of(codes, self._rows(), (codes.size, len(self))).straddling()
            if len(spread):
                raise straddling_groups(codes.values[spread])
        return codes.size

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds. The arguments are ignored."""
        return len(self)

    def balance(self, y: Any = None, groups: Any = None) -> "Balance":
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
        from .balance import Balance

        return Balance(self, y, groups)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        self._rows()
        return np.array(self.ids, dtype, copy=copy)

    def __getstate__(self) -> dict[str, Any]:
        ids = self._ids if is_dask(self._ids) else np.asarray(self.ids)
        return {
            "ids": ids,
            "n": self._n_rows,
            "names": self._names,
            "index_dtype": self.index_dtype,
            "borrowed": self._borrowed,
            "grouped": self._is_grouped,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(state["ids"], state["n"], state["names"], None, borrowed=state["borrowed"])
        self.index_dtype = state["index_dtype"]
        self._is_grouped = state.get("grouped", False)

    def __repr__(self) -> str:
        return f"Folds({counted(len(self), 'fold')}, {counted(self._n_rows, 'row')})"
