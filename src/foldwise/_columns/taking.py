"""Taking rows from any container: from plain arrays with a kernel, and on threads."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._blocks import as_kernel_array, block_slices, run
from .._frames import take_rows, takes_rows_without_gil
from .._kernels import rows as kernels
from .._typing import Array

# Up to here, NumPy's indexing is done before the kernel has been set up.
_FEW_ROWS = 2048
_MOST_ROWS_A_BLOCK = 1 << 19
_MOST_BYTES_A_BLOCK = 1 << 23
_MOST_ROWS_UNTHREADED = 1 << 15


def is_plain_array(data: Any) -> bool:
    """Whether `data` is a NumPy array or memory map whose rows can be copied as bytes."""
    return type(data) in (np.ndarray, np.memmap) and not data.dtype.hasobject


def gather(values: Array, rows: Array, out: Array) -> None:
    """Fill `out` with rows of a plain array. `rows` must be in range: nothing checks them."""
    word_size = math.gcd(values.itemsize, 8)
    reads_as_words = values.flags.c_contiguous and values.ctypes.data % word_size == 0
    if reads_as_words and out.nbytes and len(rows) > _FEW_ROWS:
        words = as_kernel_array(values.reshape(-1).view(f"u{word_size}"))
        target = out.reshape(-1).view(words.dtype)
        words_a_row = len(target) // len(rows)
        # None selects a variant of the kernel that has no inner loop.
        kernels.gather(words, words_a_row if words_a_row > 1 else None, rows, target)
    elif values.ndim == 2 and values.flags.f_contiguous and len(rows) > 8 * _FEW_ROWS:
        by_column = np.empty(out.shape[::-1], out.dtype)
        for column, target in zip(values.T, by_column, strict=True):
            gather(column, rows, target)
        out[...] = by_column.T
    else:
        out[...] = values[rows.astype(np.intp)]


def blocks_of(values: Array, n: int) -> list[slice]:
    """Cut `n` rows like those of `values` into blocks of a few megabytes."""
    bytes_a_row = max(1, values[:1].nbytes)
    most_rows = min(_MOST_ROWS_A_BLOCK, _MOST_BYTES_A_BLOCK // bytes_a_row)
    return block_slices(n, most=max(1, most_rows))


def _take_plain_array(values: Array, rows: Array) -> Array:
    if len(rows) * values[:1].size <= _FEW_ROWS:
        return values[rows]
    out = np.empty((len(rows), *values.shape[1:]), values.dtype)
    run(lambda block: gather(values, rows[block], out[block]), blocks_of(values, len(rows)))
    return out


def take(data: Any, rows: Array) -> Any:
    """The given rows, by position, in a container of the same kind."""
    if data is None:
        return None
    if is_plain_array(data):
        return _take_plain_array(np.asarray(data), rows)
    if hasattr(data, "__getitem__") or sparse.issparse(data):
        return take_rows(data, rows)
    return take(np.asarray(data), rows)


def take_each(data: Any, parts: Sequence[Array]) -> list[Any]:
    """Take the rows of each part, side by side where that is faster."""
    if sparse.issparse(data):
        data = data.tocsr()  # Once, rather than for each part.
    threaded = len(parts[0]) > _MOST_ROWS_UNTHREADED and takes_rows_without_gil(data)
    return run(lambda rows: take(data, rows), parts, threaded=threaded)
