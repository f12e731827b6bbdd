"""Gathering rows from any container into one of the same kind."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._blocks import run, slices
from .._typing import Array
from .containers import is_a


def _take_array(values: Array, rows: Array) -> Array:
    out = np.empty((len(rows), *values.shape[1:]), values.dtype)
    row_items = max(1, values[:1].size)

    def gather(block: slice) -> None:
        if values.flags.c_contiguous and values.flags.aligned:
            # The rows are ours and in range. Checking them would make NumPy buffer the output.
            values.take(rows[block], axis=0, out=out[block], mode="clip")
        else:
            out[block] = values[rows[block].astype(np.intp)]

    run(gather, slices(len(rows), most=max(1, (1 << 18) // row_items)))
    return out


def _is_plain_array(data: Any) -> bool:
    return type(data) in (np.ndarray, np.memmap) and not data.dtype.hasobject


def take(data: Any, rows: Array) -> Any:
    """The given rows, by position."""
    if data is None:
        return None
    if _is_plain_array(data):
        return _take_array(np.asarray(data), rows)
    if is_a(data, "polars", "DataFrame", "Series"):
        return data[rows]
    if is_a(data, "pyarrow", "Array", "ChunkedArray", "Table", "RecordBatch"):
        return data.take(rows)
    rows = rows.astype(np.intp, copy=False)
    if is_a(data, "pandas", "DataFrame", "Series"):
        return data.take(rows)
    if sparse.issparse(data):
        return data.tocsr()[rows]
    if not hasattr(data, "__getitem__"):
        return take(np.asarray(data), rows)
    return data[rows] if hasattr(data, "shape") else list(map(data.__getitem__, rows.tolist()))


def take_each(data: Any, parts: Sequence[Array]) -> list[Any]:
    data = data.tocsr() if sparse.issparse(data) else data
    # These gather on one thread, but release the GIL.
    by_part = (
        sparse.issparse(data)
        or is_a(data, "pandas", "DataFrame", "Series")
        or is_a(data, "pyarrow", "Array", "ChunkedArray", "Table")
    )
    return run(lambda rows: take(data, rows), parts, threaded=by_part and len(parts[0]) > 1 << 15)
