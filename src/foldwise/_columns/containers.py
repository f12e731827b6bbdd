"""Unwrapping NumPy, list, pandas, polars and pyarrow columns, without importing their makers."""

import sys
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .._blocks import is_dask
from .._frames import frame_columns, is_a, without_views
from .._typing import Array
from .codes import Codes
from .errors import refuse_rows
from .text import FEW_STRINGS, TextColumn, bytes_of_arrow, bytes_of_fixed_width, bytes_of_polars
from .time_units import checked_times

_DLPACK_CPU = 1
# From here up, a float64 cannot hold every integer.
_LEAST_ROUNDED = np.float64(2**53)


@dataclass
class CategoryColumn:
    """A column that stores an integer key for each row, such as a categorical.

    `decode` takes the encoded keys, and gives the category of each key that is in use.
    """

    keys: Array
    decode: Callable[[Codes], Any]

    def __len__(self) -> int:
        return len(self.keys)


Column: TypeAlias = Array | TextColumn | CategoryColumn


def length(data: Any, name: str) -> int:
    """Count rows without reading them."""
    if type(data) is np.ndarray and data.ndim:
        return len(data)
    shape = getattr(data, "shape", None)
    # A sparse matrix in DOK format is a dictionary too, but has a shape.
    is_unordered = shape is None and isinstance(data, Mapping | Set)
    is_single_value = shape == () or isinstance(data, str | bytes)
    is_estimator = hasattr(type(data), "fit")
    if is_unordered or is_single_value or is_estimator:
        raise TypeError(f"{name} must hold one entry per row, but it is a {type(data).__name__}.")
    if shape is not None:
        return int(shape[0])
    if hasattr(data, "__len__"):
        return len(data)
    if hasattr(data, "__array__"):
        return length(np.asarray(data), name)
    raise TypeError(
        f"{name} must be an array, a list or a frame, but it is a {type(data).__name__}. "
        "Collect it into one of those first."
    )


def n_columns(data: Any) -> int:
    """Count columns, reading one row at most. One-dimensional data has one."""
    is_list = isinstance(data, list | tuple)
    shape: tuple[int, ...] = np.shape(data[:1]) if is_list else getattr(data, "shape", ())
    return int(shape[1]) if len(shape) > 1 else 1


def on_host(data: Any) -> Any:
    """A tensor or another library's array as NumPy's, from whichever device holds it."""
    if is_a(data, "torch", "Tensor"):
        return data.detach().cpu().numpy()
    if isinstance(data, np.ndarray) or not hasattr(type(data), "__dlpack_device__"):
        return data
    device_type = data.__dlpack_device__()[0]
    if device_type == _DLPACK_CPU:
        return np.from_dlpack(data)
    return np.from_dlpack(data, device="cpu")


def columns_of(data: Any, name: str) -> list[Any] | None:
    """The columns of a frame or a two-dimensional array, or None for anything else."""
    if isinstance(data, list | tuple):
        if not data or np.ndim(data[0]) == 0:
            return None
        data = as_array(data, name)
    if (columns := frame_columns(data)) is not None:
        return columns
    if getattr(data, "ndim", 1) != 2 or sparse.issparse(data):
        return None
    return list(as_array(data, name).T)


def _may_have_changed_items(values: Array) -> bool:
    """Whether NumPy, making `values` of a list, may have turned numbers to text or rounded them."""
    if values.dtype.kind == "f":
        return bool((np.abs(values) >= _LEAST_ROUNDED).any())
    return values.dtype.kind in "US"


def as_array(data: Any, name: str) -> Array:
    """Convert without losing a mask, rounding a large integer or turning a number into text."""
    if is_dask(data):
        raise ValueError(
            f"{name} is a Dask collection, which would be gathered. compute() it first."
        )
    if sparse.issparse(data):
        raise TypeError(f"{name} cannot be a sparse matrix here. Pass a dense column.")
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        refuse_rows(name, np.ma.getmaskarray(data), what="missing (masked) value")
    if not isinstance(data, list | tuple):
        return np.asarray(on_host(data))
    if data and not isinstance(data[0], str | bytes):
        values = np.asarray(data)
        if not _may_have_changed_items(values):
            return checked_times(data, values, name) if values.ndim == 1 else values
    return np.array(data, dtype=object)


def unwrap(data: Any, name: str) -> Column:
    """Reduce any single column to a `Column`. Nulls are refused here, and NaN by the caller."""
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.kind in "biuf":
        return data
    if not isinstance(data, np.ndarray):
        if (columns := frame_columns(data)) is not None:
            _require_one_column((len(data), len(columns)), name)
            return unwrap(columns[0], name)
        if is_a(data, "pandas", "Series", "Index") and not is_a(data, "pandas", "MultiIndex"):
            data = data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array
        if is_a(data, "pandas.api.extensions", "ExtensionArray"):
            return _from_pandas(data, name)
        if is_a(data, "polars", "Series"):
            return _from_polars(data, name)
        if is_a(data, "pyarrow", "Array", "ChunkedArray"):
            return _from_arrow(data, name)
    values = as_array(data, name)
    if values.ndim != 1:
        _require_one_column(values.shape, name)
        values = values[:, 0]
    if values.dtype.kind in "US":
        return TextColumn(values, bytes_of_fixed_width)
    return values.astype(object) if values.dtype.kind == "T" else values


def _require_one_column(shape: tuple[int, ...], name: str) -> None:
    if shape[1:] != (1,):
        raise ValueError(
            f"{name} must be one column, but its shape is {shape}. Use strata() to combine "
            "several columns into one, or MultilabelStratifiedKFold for an indicator matrix."
        )


def _from_pandas(array: Any, name: str) -> Column:
    """Unwrap a pandas extension array."""
    if is_a(array, "pandas.arrays", "ArrowExtensionArray"):
        return _from_arrow(array.__arrow_array__(), name)
    refuse_rows(name, np.asarray(array.isna()))
    if is_a(array, "pandas", "Categorical"):
        return CategoryColumn(array.codes, lambda used: array.categories.take(used.values))
    if is_a(array, "pandas.arrays", "DatetimeArray") and array.tz is not None:
        array = array.tz_convert(None)
    if is_a(array, "pandas.arrays", "PeriodArray", "IntervalArray"):
        keys, distinct = array.factorize()
        return CategoryColumn(keys, lambda used: np.asarray(distinct)[used.values])
    return unwrap(np.asarray(array, dtype=getattr(array.dtype, "numpy_dtype", None)), name)


def _from_polars(series: Any, name: str) -> Column:
    polars = sys.modules["polars"]
    if series.null_count():
        refuse_rows(name, series.is_null().to_numpy())
    if series.dtype == polars.String:
        return TextColumn(series, bytes_of_polars)
    if series.dtype in (polars.Categorical, polars.Enum):
        if len(series) <= FEW_STRINGS:
            return TextColumn(series.cast(polars.String), bytes_of_polars)
        keys = series.to_physical().to_numpy()
        return CategoryColumn(keys, lambda used: series.gather(used.first_rows).cast(polars.String))
    # NumPy has no such integers, and would round them to floats.
    too_wide = str(series.dtype) in ("Int128", "UInt128")
    return unwrap(series.to_list() if too_wide else series.to_numpy(), name)


def _from_arrow(array: Any, name: str) -> Column:
    arrow = sys.modules["pyarrow"]
    array = array.cast(without_views(array.type))
    # The kernels take 64-bit offsets.
    if array.type == arrow.string():
        array = array.cast(arrow.large_string())
    elif array.type == arrow.binary():
        array = array.cast(arrow.large_binary())
    is_dictionary = arrow.types.is_dictionary(array.type)
    if isinstance(array, arrow.ChunkedArray):
        if is_dictionary and any(chunk.dictionary.null_count for chunk in array.chunks):
            return _from_arrow(array.cast(array.type.value_type), name)
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    # A null among the categories counts as a null row only once it is decoded.
    if is_dictionary and array.dictionary.null_count:
        return _from_arrow(array.dictionary_decode(), name)
    if array.null_count:
        refuse_rows(name, array.is_null().to_numpy(zero_copy_only=False))
    if is_dictionary:
        return CategoryColumn(
            array.indices.to_numpy(), lambda used: array.dictionary.take(used.values)
        )
    if array.type in (arrow.large_string(), arrow.large_binary()):
        return TextColumn(array, bytes_of_arrow)
    if isinstance(array.type, arrow.BaseExtensionType):
        return unwrap(array.to_pylist(), name)
    return unwrap(array.to_numpy(zero_copy_only=False), name)
