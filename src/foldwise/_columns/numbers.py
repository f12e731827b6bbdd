"""Measurements: scores, targets and weights."""

from typing import Any

import numpy as np

from .._blocks import ComputedRows, as_kernel_array, block_slices, is_mapped, run
from .._frames import frame_columns, is_a
from .._typing import Array
from .containers import Keyed, as_array, unwrap
from .encoding import encode
from .errors import refuse_non_finite
from .objects import refuse_missing


def _numeric(data: Any, name: str) -> Array:
    if (columns := frame_columns(data)) is not None:
        # Each column is then copied as one run, as frames themselves do.
        return np.array([_numeric(column, name) for column in columns]).T
    nested = is_a(data, "polars", "Series") and data.dtype.is_nested()
    if nested or isinstance(data, list | tuple) or len(getattr(data, "shape", ())) > 1:
        column: Any = as_array(data, name)
    else:
        column = unwrap(data, name)
    if isinstance(column, Keyed):
        codes = encode(data, name)
        return _numeric(codes.values, name)[codes[:]]
    if isinstance(column, np.ndarray) and column.dtype == object:
        if len(column) and column.ndim == 1 and np.ndim(column[0]):
            return _numeric(column.tolist(), name)
        if not any(issubclass(kind, str | bytes) for kind in set(map(type, column.flat))):
            try:
                return column.astype(np.float64)
            except TypeError:
                pass
        refuse_missing(name, column)
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers. Convert it to floats first.")
    return column


class Numbers:
    """One or several numeric columns, whose blocks read as float32 or float64.

    NaN is not looked for here. Callers notice it in passing, and then call `refuse_non_finite`.
    """

    def __init__(self, data: Any, name: str) -> None:
        values = _numeric(data, name)
        if values.ndim not in (1, 2) or values.shape[1:] == (0,):
            raise ValueError(f"{name} must have one or two dimensions, not shape {values.shape}.")
        self.name, self.mapped = name, is_mapped(values)
        self.width = values.shape[1] if values.ndim == 2 else 1
        self.values = values.reshape(len(values)) if self.width == 1 else values
        is_float = values.dtype.kind == "f" and values.itemsize <= 8
        self.epsilon = float(np.finfo(values.dtype if is_float else np.float64).eps)
        self.dtype = np.dtype(np.float32 if is_float and values.itemsize <= 4 else np.float64)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, block: slice) -> Array:
        return as_kernel_array(self.values[block], self.dtype)

    def column(self, index: int) -> ComputedRows:
        values = self.values if self.width == 1 else self.values[:, index]
        return ComputedRows(
            len(self), lambda block: as_kernel_array(values[block], self.dtype), self.mapped
        )

    def single(self) -> "Numbers":
        if self.width != 1:
            raise ValueError(f"{self.name} must be one column, but it has {self.width}.")
        return self

    def refuse_non_finite(self) -> None:
        refuse_non_finite(self.name, self)

    def require_finite(self) -> None:
        """Spend a pass on the check, for a caller that would not notice otherwise."""
        blocks = block_slices(len(self)) if self.values.dtype.kind == "f" else []
        if not all(run(lambda block: np.isfinite(self[block]).all(), blocks)):
            self.refuse_non_finite()
