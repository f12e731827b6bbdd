"""The fold column as the rest of the package sees it. `Folds` is its public face."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._algorithms.crosstab import Crosstab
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
    ValueCounts,
    code_dtype,
    codes_in,
    count,
    count_values,
    encode,
    open_table,
    refuse_rows,
    unwrap,
    value_survey,
)
from ._columns.codes import unsigned
from ._columns.encoding import as_kernel_rows
from ._messages import counted, list_some
from ._typing import Array, Rows


def _checked_rows(keys: Rows, low: int, span: int) -> ComputedRows:
    """Guard the kernels against memory that its owner may have rewritten."""

    def read(block: slice) -> Array:
        values = keys[block]
        if len(values) and not low <= int(values.min()) <= int(values.max()) < low + span:
            raise ValueError(
                "The fold column has changed since its Folds was made. Make a new one."
            )
        return values

    return ComputedRows(len(keys), read, is_mapped(keys))


def fold_rows(partition: Partition, n_folds: int) -> Rows:
    """Read the "folds" column of a table that holds a `FoldColumn`."""
    column = partition.columns["folds"]
    if isinstance(column, ComputedRows):
        return column
    return _checked_rows(as_kernel_rows(unsigned(np.asarray(unwrap(column, "folds")))), 0, n_folds)


def straddling_error(groups: Array) -> ValueError:
    """The error for groups that have rows on both sides of a split."""
    return ValueError(
        f"{counted(len(groups), 'group')} would straddle folds, and so leak from training into "
        f"testing: {list_some(groups, 5)}. Make the folds with a splitter that keeps groups whole, "
        "such as BalancedGroupKFold."
    )


def count_folds(table: Table) -> ValueCounts:
    """The distinct values of a user's "folds" column, which must be whole numbers from zero up."""
    if table.n == 0:
        raise ValueError("folds is empty. It needs one fold number for each row.")
    folds = count_values(table, "folds")
    names = folds.values
    if names.dtype.kind not in "biuf":
        raise ValueError(f"folds must hold whole numbers, but it holds {list_some(names, 3)}.")
    if (is_bad := (names < 0) | (names != np.floor(names.astype(float)))).any():
        remedy = (
            "Folds are numbered from 0 up. Where -1 means 'always train', score the other rows "
            "alone, by taking [folds >= 0] of every input, and fit with cv=PredefinedSplit(folds)."
        )
        problem = "negative or fractional value"
        table.map(
            lambda partition: refuse_rows(
                "folds", codes_in(partition, folds), is_bad.__getitem__, problem, remedy
            )
        )
    return folds


class FoldColumn:
    """Each row's fold as a number from zero up, and what the folds were made from.

    Attributes
    ----------
    ids : ndarray, ComputedRows or Dask collection
    names : ndarray
        What users call each fold.
    borrowed : bool
        Whether the ids lie in memory that the user can still write to. They are then checked at
        every read, and nothing about them is remembered.
    index, groups
        The pandas index and the groups of the rows, or None. They are held by reference.
    is_grouped : bool
        Whether there were groups. A pickle keeps this, but not the groups.
    source_rows : ndarray or None
        If the column's rows are predictions that are not one for each row of the data, the row
        behind each. A row may lie behind several.
    """

    def __init__(
        self,
        ids: Any,
        n_rows: int,
        names: Array,
        *,
        borrowed: bool = False,
        sizes: Array | None = None,
        is_grouped: bool = False,
        source_rows: Array | None = None,
    ) -> None:
        if isinstance(ids, np.ndarray):
            ids = ids.view()
            ids.flags.writeable = False
        self.ids, self.n_rows, self.names = ids, n_rows, as_kernel_array(names)
        self.n_folds, self.borrowed, self.is_grouped = len(names), borrowed, is_grouped
        self.source_rows = None if source_rows is None else as_kernel_array(source_rows)
        self.index: Any = None
        self.groups: Any = None
        self._sizes = None if borrowed or sizes is None else as_kernel_array(sizes)

    @classmethod
    def read(cls, data: Any) -> "FoldColumn":
        """Number the folds of a user's column. One in memory is copied."""
        table = open_table({"folds": value_survey("folds")}, folds=data)
        folds = count_folds(table)
        if isinstance(folds, Codes) and folds.mapped:
            span = folds.size if folds.code_of_key is None else len(folds.code_of_key)
            keys = _checked_rows(folds.keys, folds.low, span)
            codes = Codes(keys, folds.counts, lambda: folds.values, folds.low, folds.code_of_key)
            ids: Any = ComputedRows(table.n, codes.__getitem__, mapped=True)
        else:
            numbers = np.arange(folds.size, dtype=code_dtype(folds.size))
            ids = table.write(
                "folds",
                lambda partition, _, out: codes_in(partition, folds).translate(numbers, out),
                numbers.dtype,
            )
        borrowed = isinstance(ids, ComputedRows)
        column = cls(ids, table.n, folds.values, borrowed=borrowed, sizes=folds.counts)
        column.index = index_of(data)
        return column

    def made_from(self, index: Any, groups: Any) -> "FoldColumn":
        """A copy that knows the index and the groups of its rows, where those are not None."""
        column = FoldColumn.__new__(FoldColumn)
        vars(column).update(vars(self))
        if index is not None:
            column.index = index
        if groups is not None:
            column.groups, column.is_grouped = groups, True
        return column

    def has_repeats(self) -> bool:
        """Whether some row of the data lies behind more than one prediction."""
        return self.source_rows is not None and bool(np.bincount(self.source_rows).max() > 1)

    def whole_ids(self) -> Any:
        """The ids as one read-only array, or as a Dask collection."""
        if isinstance(self.ids, ComputedRows):
            return as_kernel_array(materialise(self.ids, code_dtype(self.n_folds)))
        return self.ids.view() if isinstance(self.ids, np.ndarray) else self.ids

    def rows(self) -> Rows:
        """The ids, for a caller that needs them in this process."""
        if is_dask(self.ids):
            raise ValueError(
                "These folds are a Dask collection, and index arrays would gather it. Add "
                "folds.ids to your frame and filter on it, or use Folds(folds.ids.compute())."
            )
        if self.borrowed:
            return fold_rows(Partition(0, self.n_rows, {"folds": self.ids}), self.n_folds)
        return self.ids

    def sizes(self) -> Array:
        """The number of rows in each fold."""
        if self._sizes is not None:
            return self._sizes
        k = self.n_folds
        sizes = self.open_table().reduce(
            lambda partition: count(fold_rows(partition, k), k), np.add
        )
        sizes = as_kernel_array(sizes)
        self._sizes = None if self.borrowed else sizes
        return sizes

    def as_table_column(self, *, beside_dask: bool) -> Any:
        """The ids as the "folds" column of a table, for `fold_rows` to read."""
        if not isinstance(self.ids, np.ndarray):
            return self.ids
        if beside_dask:
            # Dask's partitions can only be checked against the index once they are read.
            if self.index is None:
                return self.ids
            return sys.modules["pandas"].Series(self.ids, self.index, copy=False)
        return self.ids if self.borrowed else ComputedRows(self.n_rows, self.ids.__getitem__)

    def open_table(self, **columns: Any) -> Table:
        self.require_aligned(columns)
        ids = self.as_table_column(beside_dask=any(map(is_dask, columns.values())))
        return open_table(folds=ids, **columns)

    def require_aligned(self, columns: Mapping[str, Any]) -> None:
        """Refuse pandas indexes that order the rows otherwise than each other, or than ours."""
        indexes = {
            name: i for name, column in columns.items() if (i := index_of(column)) is not None
        }
        if len(indexes) > 1:
            require_one_order(indexes)
        if self.index is None:
            return
        for name, index in indexes.items():
            # After reset_index, the same rows in the same order have new labels.
            if not is_default(index):
                require_one_order(
                    {name: index, "the data that the folds were made from": self.index}
                )

    def require_fit_for(self, X: Any, y: Any, groups: Any) -> None:
        """Refuse data that these folds cannot split: of another length or order, or leaking."""
        open_table(folds=self.rows(), X=X, y=y, groups=groups)
        self.require_aligned({"X": X, "y": y, "groups": groups})
        if self.has_repeats():
            raise ValueError(
                "These are the folds of predictions, in which a row of the data appears more than "
                "once, so it would be on both sides. Use GroupKFold, with groups=result.rows."
            )
        if is_dask(groups):
            raise ValueError("split() would gather groups from Dask. Check them with balance().")
        if groups is not None:
            self.require_whole_groups(encode(groups, "groups"))

    def require_whole_groups(self, groups: Codes) -> None:
        """Refuse groups that straddle the folds. A single constant group counts as none."""
        if groups.size > 1:
            straddling = Crosstab.of(groups, self.rows(), (groups.size, self.n_folds)).straddling()
            if len(straddling):
                raise straddling_error(groups.values[straddling])


class HoldsFoldColumn:
    """The base of `Folds`. With `column_of`, it keeps the column out of the public interface."""

    _column: FoldColumn


def column_of(folds: HoldsFoldColumn) -> FoldColumn:
    return folds._column
