"""Columns that are read a block at a time."""

import mmap
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._typing import Array, Rows
from .threads import run

# Below the least, a thread costs more than it saves. Above the most, Ctrl-C has to wait.
_LEAST_ROWS, USUAL_ROWS, _MOST_ROWS = 1 << 17, 1 << 20, 1 << 24
_USUAL_BLOCKS, _ROWS_A_CELL = 16, 32


def block_slices(n: int, n_cells: int = 0, *, most: int = USUAL_ROWS) -> list[slice]:
    """Cut `n` rows into even blocks of `most` rows or fewer, unless each must repay many cells.

    The cuts never depend on the number of cores, so sums do not either.
    """
    if n <= most and n <= _LEAST_ROWS:
        return [slice(0, n)]
    size = min(max(n // _USUAL_BLOCKS, _LEAST_ROWS), most)
    # Even so, two threads get a block each, if those still have more rows than cells.
    size = max(size, min(_ROWS_A_CELL * n_cells, max(n // 2 + 1, 2 * n_cells), _MOST_ROWS))
    if n <= size:
        return [slice(0, n)]
    n_blocks = -(-n // size)
    n_blocks += n_blocks % 2
    return [slice(n * i // n_blocks, n * (i + 1) // n_blocks) for i in range(n_blocks)]


def as_kernel_array(values: Array, dtype: DTypeLike | None = None) -> Array:
    """Give kernels the one layout that they know: native, contiguous, aligned and read-only."""
    values = np.ascontiguousarray(values, dtype or values.dtype.newbyteorder("="))
    values = values.view() if values.flags.aligned else values.copy()
    values.setflags(write=False)
    return values


class ComputedRows:
    """A column whose blocks are computed when they are read. `mapped` says it lies on disk."""

    def __init__(self, n: int, read: Callable[[slice], Array], mapped: bool = False) -> None:
        self._n, self._read, self.mapped = n, read, mapped

    def __len__(self) -> int:
        return self._n

    def __getitem__(self, block: slice) -> Array:
        return self._read(block)


def is_mapped(rows: Any) -> bool:
    """Say whether `rows` come from a memory map, which may be too large to copy."""
    while isinstance(rows, (np.ndarray, memoryview)):
        rows = rows.base if isinstance(rows, np.ndarray) else rows.obj
    return isinstance(rows, mmap.mmap) or getattr(rows, "mapped", False) is True


def materialise(rows: Rows, dtype: DTypeLike) -> Array:
    """Copy all the blocks of a column into one array."""
    result = np.empty(len(rows), dtype)
    run(
        lambda block: np.copyto(result[block], rows[block], casting="unsafe"),
        block_slices(len(rows)),
    )
    return result
