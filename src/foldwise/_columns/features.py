"""A matrix or a frame of features, which is read a block at a time and never copied whole."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .._blocks import Scratch, as_kernel_array
from .._frames import frame_columns, is_a, slice_rows
from .._typing import Array, Matrix
from .numbers import numeric


def as_matrix(values: Array) -> Matrix:
    """One column or several. They are copied only if they are not native floats in rising order."""
    values = values.reshape(len(values), -1)
    is_plain = values.dtype in (np.float32, np.float64) and values.flags.aligned
    if not is_plain or any(step < 0 or step % values.itemsize for step in values.strides):
        values = values.astype(np.float64, order="C")
    row_step, column_step = (step // values.itemsize for step in values.strides)
    n_rows, width = values.shape
    n_items = (n_rows - 1) * row_step + (width - 1) * column_step + 1
    items = as_kernel_array(as_strided(values, (n_items,), (values.itemsize,)))
    return Matrix(items, width, row_step, column_step)


def _is_one_array(column: Any) -> bool:
    if is_a(column, "polars", "Series"):
        return bool(column.n_chunks() == 1)
    if is_a(column, "pandas", "Series"):
        return isinstance(column.dtype, np.dtype)
    return bool(getattr(column, "num_chunks", 1) == 1)


def _without_copying(data: Any) -> Array | list[Any]:
    """One array if the values lie in one, and else the columns, in the form quickest to slice."""
    if is_a(data, "pandas", "DataFrame"):
        head, first = data.iloc[:1], data.iloc[:1, 0]
        if np.may_share_memory(head.to_numpy(), first.to_numpy()) and data.dtypes.nunique() == 1:
            return np.asarray(numeric(data.to_numpy(), "X"))
    if (columns := frame_columns(data)) is None:
        return numeric(data, "X")
    return [numeric(column, "X") if _is_one_array(column) else column for column in columns]


class Features:
    """Numeric columns. NaN is not looked for here, but a null raises when its block is read."""

    def __init__(self, data: Any) -> None:
        self._values = _without_copying(data)

    def read(self, block: slice, scratch: Scratch) -> Matrix:
        if isinstance(self._values, np.ndarray):
            return as_matrix(self._values[block])
        columns = [numeric(slice_rows(column, block), "X") for column in self._values]
        dtype = np.result_type(np.float32, *{column.dtype for column in columns})
        stacked = scratch.empty("features", (len(columns), len(columns[0])), dtype)
        np.concatenate(columns, out=stacked.ravel())
        return as_matrix(stacked.T)
