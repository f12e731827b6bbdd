"""Measurements: scores, targets and weights."""

import contextlib
import functools
from typing import Any

import numpy as np

from .._blocks import ComputedRows, as_kernel_array, block_slices, is_mapped, run
from .._frames import frame_columns, is_a
from .._typing import Array
from .containers import CategoryColumn, as_array, unwrap
from .encoding import encode
from .errors import refuse_non_finite
from .objects import refuse_missing


def numeric(data: Any, name: str) -> Array:
    """Any container as an array of booleans, integers or floats, copied only if it must be."""
    if type(data) is np.ndarray and data.dtype.kind in "biuf" and data.ndim:
        return data
    if (columns := frame_columns(data)) is not None:
        # Each column is then copied as one run, as frames themselves do.
        return np.array([numeric(column, name) for column in columns]).T
    may_have_columns = (
        isinstance(data, list | tuple)
        or len(getattr(data, "shape", ())) > 1
        or (is_a(data, "polars", "Series") and data.dtype.is_nested())
    )
    column = as_array(data, name) if may_have_columns else unwrap(data, name)
    if isinstance(column, CategoryColumn):
        codes = encode(data, name)
        return numeric(codes.values, name)[codes[:]]
    if isinstance(column, np.ndarray):
        if column.dtype.kind in "biuf":
            return column
        if column.dtype == object:
            return _objects_as_numbers(column, name)
    raise _not_numbers_error(name)


def _objects_as_numbers(objects: Array, name: str) -> Array:
    is_array_of_rows = len(objects) and objects.ndim == 1 and np.ndim(objects[0])
    if is_array_of_rows:
        return numeric(objects.tolist(), name)
    # NumPy would parse text such as "1.5".
    holds_text = any(issubclass(kind, str | bytes) for kind in set(map(type, objects.flat)))
    if not holds_text:
        with contextlib.suppress(TypeError):
            return objects.astype(np.float64)
    refuse_missing(name, objects)
    raise _not_numbers_error(name)


def _not_numbers_error(name: str) -> ValueError:
    return ValueError(f"{name} must hold real numbers. Convert it to floats first.")


@functools.cache
def _precision(given: np.dtype[np.generic]) -> tuple[np.dtype[np.generic], float]:
    """The float type to read blocks as, and the epsilon of the values, which may be coarser."""
    is_float = given.kind == "f" and given.itemsize <= 8
    dtype = np.dtype(np.float32 if is_float and given.itemsize <= 4 else np.float64)
    return dtype, float(np.finfo(given.name if is_float else np.float64).eps)


class Numbers:
    """One or several numeric columns, whose blocks read as float32 or float64.

    NaN is not looked for here. Callers notice it in passing, and then call `refuse_non_finite`.
    """

    def __init__(self, data: Any, name: str) -> None:
        values = numeric(data, name)
        if values.ndim not in (1, 2) or values.shape[1:] == (0,):
            raise ValueError(f"{name} must have one or two dimensions, not shape {values.shape}.")
        self.name = name
        self.mapped = is_mapped(values)
        self.width = values.shape[1] if values.ndim == 2 else 1
        self.values = values[:, 0] if values.shape[1:] == (1,) else values
        self.dtype, self.epsilon = _precision(values.dtype)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, block: slice) -> Array:
        return as_kernel_array(self.values[block], self.dtype)

    def column(self, index: int) -> ComputedRows:
        """One of the columns, read by block."""
        values = self.values if self.width == 1 else self.values[:, index]
        return ComputedRows(
            len(self), lambda block: as_kernel_array(values[block], self.dtype), self.mapped
        )

    def single(self) -> "Numbers":
        """Return these numbers, having checked that they are one column."""
        if self.width != 1:
            raise ValueError(f"{self.name} must be one column, but it has {self.width}.")
        return self

    def refuse_non_finite(self) -> None:
        """Raise an error that names the rows, if any holds NaN or an infinity."""
        refuse_non_finite(self.name, self)

    def require_finite(self) -> None:
        """Spend a pass on the check, for a caller that would not notice otherwise."""
        if self.values.dtype.kind != "f":
            return
        if not all(run(lambda block: np.isfinite(self[block]).all(), block_slices(len(self)))):
            self.refuse_non_finite()
