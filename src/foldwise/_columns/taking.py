"""Gathering rows from any container into one of the same kind."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._blocks import as_kernel_array, block_slices, run
from .._kernels import rows as kernels
from .._typing import Array
from .containers import is_a, without_views

_FEW_ROWS = 2048


def gather(values: Array, rows: Array, out: Array) -> None:
    """Fill `out` with rows of a plain array. The rows are ours, and so in range."""
    size = math.gcd(values.itemsize, 8)
    is_plain = values.flags.c_contiguous and values.ctypes.data % size == 0
    if is_plain and out.nbytes and len(rows) > _FEW_ROWS:
        items, target = (own.reshape(-1).view(f"u{size}") for own in (values, out))
        width = len(target) // len(rows)
        kernels.gather(as_kernel_array(items), width if width > 1 else None, rows, target)
    elif values.ndim == 2 and values.flags.f_contiguous and len(rows) > 8 * _FEW_ROWS:
        by_column = np.empty(out.shape[::-1], out.dtype)
        for column, target in zip(values.T, by_column, strict=True):
            gather(column, rows, target)
        out[...] = by_column.T
    else:
        out[...] = values[rows.astype(np.intp)]


def blocks_of(values: Array, n: int) -> list[slice]:
    """Cut `n` rows like those of `values` into blocks of a few megabytes."""
    return block_slices(n, most=max(1, min(1 << 19, (1 << 23) // max(1, values[:1].nbytes))))


def _take_array(values: Array, rows: Array) -> Array:
    if len(rows) * values[:1].size <= _FEW_ROWS:
        return values[rows]
    out = np.empty((len(rows), *values.shape[1:]), values.dtype)
    run(lambda block: gather(values, rows[block], out[block]), blocks_of(values, len(rows)))
    return out


def is_plain_array(data: Any) -> bool:
    return type(data) in (np.ndarray, np.memmap) and not data.dtype.hasobject


def _take_arrow(data: Any, rows: Array) -> Any:
    if hasattr(data, "schema"):
        fields = [field.with_type(without_views(field.type)) for field in data.schema]
        own, plain = data.schema, sys.modules["pyarrow"].schema(fields, data.schema.metadata)
    else:
        own, plain = data.type, without_views(data.type)
    return data.take(rows) if own == plain else data.cast(plain).take(rows).cast(own)


def _take_by_indexing(data: Any, rows: Array) -> Any:
    """For a container that we know nothing of, and so check."""
    if hasattr(data, "__array_namespace__") and not isinstance(data, np.ndarray):
        library = data.__array_namespace__()
        return library.take(data, library.asarray(rows, device=data.device), axis=0)
    if getattr(data[rows[:1]], "shape", ())[:1] != rows[:1].shape:
        raise TypeError(
            f"Indexing a {type(data).__name__} does not give its rows. Convert it to an array or "
            "a frame, or split np.arange(len(data)) and select those rows from it yourself."
        )
    return data[rows]


def take(data: Any, rows: Array) -> Any:
    """The given rows, by position."""
    if data is None:
        return None
    if is_plain_array(data):
        return _take_array(np.asarray(data), rows)
    if is_a(data, "polars", "DataFrame", "Series"):
        return data[rows]
    if is_a(data, "pyarrow", "Array", "ChunkedArray", "Table", "RecordBatch"):
        return _take_arrow(data, rows)
    rows = rows.astype(np.intp, copy=False)
    if is_a(data, "pandas", "DataFrame", "Series"):
        return data.take(rows)
    if sparse.issparse(data):
        return data.tocsr()[rows]
    if not hasattr(data, "__getitem__"):
        return take(np.asarray(data), rows)
    if isinstance(data, list | tuple):
        return np.fromiter(data, object, len(data))[rows].tolist()
    if hasattr(data, "shape"):
        return _take_by_indexing(data, rows)
    return list(map(data.__getitem__, rows.tolist()))


def take_each(data: Any, parts: Sequence[Array]) -> list[Any]:
    data = data.tocsr() if sparse.issparse(data) else data
    # These gather on one thread, but release the GIL.
    by_part = (
        sparse.issparse(data)
        or is_a(data, "pandas", "DataFrame", "Series")
        or is_a(data, "pyarrow", "Array", "ChunkedArray", "Table")
    )
    return run(lambda rows: take(data, rows), parts, threaded=by_part and len(parts[0]) > 1 << 15)
