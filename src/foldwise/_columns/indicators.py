"""Multilabel indicator matrices, dense or sparse, as compressed rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._blocks import as_kernel_array, block_slices, run
from .._frames import is_a
from .._kernels import rows as kernels
from .._typing import Array
from .errors import refuse_rows
from .numbers import Numbers

_REMEDY = "An indicator matrix holds 0 and 1, with a column for each label."


class _Ones(NamedTuple):
    """The ones in a block of rows: how many each row has, and their columns, row by row."""

    counts: Array
    columns: Array


def indicator_matrix(data: Any, name: str) -> sparse.csr_array:
    """Check that a matrix holds only 0 and 1, and compress it."""
    if _is_sparse_frame(data):
        data = data.sparse.to_coo()
    if sparse.issparse(data):
        return _from_sparse(data, name)
    return _from_dense(Numbers(data, name))


def _compressed(row_starts: Array, columns: Array, width: int) -> sparse.csr_array:
    entries = np.ones(len(columns), np.uint8)
    return sparse.csr_array((entries, columns, row_starts), shape=(len(row_starts) - 1, width))


def block_of(matrix: sparse.csr_array, block: slice) -> sparse.csr_array:
    """``matrix[block]``, without a copy of the columns."""
    starts = matrix.indptr[block.start : block.stop + 1]
    return _compressed(starts - starts[0], matrix.indices[starts[0] : starts[-1]], matrix.shape[1])


def shared_ones(first: sparse.csr_array, second: sparse.csr_array) -> sparse.csr_array:
    """``first.multiply(second)``, several times faster."""
    starts, columns = np.zeros_like(first.indptr), np.empty(first.nnz + 1, first.indices.dtype)
    both = (
        (as_kernel_array(each.indptr), as_kernel_array(each.indices)) for each in (first, second)
    )
    kernels.shared_items(*both, np.full(first.shape[1], -1), (starts, columns))
    return _compressed(starts, columns[: starts[-1]], first.shape[1])


def _is_sparse_frame(data: Any) -> bool:
    """Whether `data` is a pandas frame whose columns all leave their zeros out."""
    if not is_a(data, "pandas", "DataFrame"):
        return False
    return all(getattr(dtype, "fill_value", 1) == 0 for dtype in data.dtypes)


def _is_not_indicator(values: Array) -> Array:
    return (values != 0) & (values != 1)


def _from_dense(matrix: Numbers) -> sparse.csr_array:
    name, width = matrix.name, matrix.width
    if width < 2:
        raise ValueError(f"{name} has one column. {_REMEDY} For one label, use StratifiedKFold.")

    def find_ones(block: slice) -> _Ones:
        values = np.ascontiguousarray(matrix.values[block]).ravel()
        cells = np.flatnonzero(values if values.dtype == bool else values != 0)
        if not (values[cells] == 1).all():
            matrix.refuse_non_finite()
            refuse_rows(name, matrix, _is_not_indicator, "bad row", _REMEDY)
        rows = cells // width
        counts = np.bincount(rows, minlength=block.stop - block.start)
        return _Ones(counts, (cells - rows * width).astype(np.int32))

    by_block = run(find_ones, block_slices(len(matrix), most=max(1, (1 << 20) // width)))
    columns = np.concatenate([ones.columns for ones in by_block])
    row_starts = np.concatenate([[0], *(ones.counts for ones in by_block)]).cumsum()
    # SciPy would widen the columns to match.
    return _compressed(
        row_starts.astype(np.int32) if len(columns) < 1 << 31 else row_starts, columns, width
    )


def _from_sparse(data: Any, name: str) -> sparse.csr_array:
    if data.ndim != 2:
        raise ValueError(f"{name} has one dimension. {_REMEDY}")
    matrix = sparse.csr_array(data, copy=True)
    matrix.check_format(full_check=True)
    matrix.sum_duplicates()
    if not matrix.data.all():
        matrix.eliminate_zeros()
    if not (matrix.data == 1).all():
        bad_entries = np.flatnonzero(matrix.data != 1)
        is_bad = np.zeros(matrix.shape[0], bool)
        is_bad[np.searchsorted(matrix.indptr, bad_entries, "right") - 1] = True
        refuse_rows(name, is_bad, what="bad row", remedy=_REMEDY)
    return matrix
