"""Index arrays, cut from a column of small integers."""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from .._blocks import as_kernel_array, block_slices, run
from .._columns import Codes
from .._columns.taking import blocks_of, gather
from .._kernels import counting, rows
from .._typing import Array, Rows, Split

TRAIN, TEST, UNUSED = 0, 1, 2
_FEW_ROWS = 1 << 19


def _share_out(
    ids: Rows,
    value: int,
    blocks: list[slice],
    allocate: Callable[[int, int], Split],
    write: Callable[[slice, Array, Array], None],
) -> Split:
    """Count the rows without and with the id `value`, then write each block's part of both."""
    n = len(ids)
    # Counting takes a few per cent of the time that writing does: too little to start a thread.
    counts = run(lambda b: counting.count_equal(ids[b], value), blocks, threaded=n > 1 << 24)
    ends = [0, *itertools.accumulate(counts)]
    others, equal = allocate(n - ends[-1], ends[-1])

    def write_block(index: int) -> None:
        block, low, high = blocks[index], ends[index], ends[index + 1]
        write(block, others[block.start - low : block.stop - high], equal[low:high])

    # Neighbours share huge pages, so threads work from distant blocks and fault in their own.
    half = (len(blocks) + 1) // 2
    run(write_block, [i // 2 + i % 2 * half for i in range(len(blocks))], threaded=n > _FEW_ROWS)
    return others, equal


def split_indices(ids: Rows, value: int, dtype: DTypeLike = np.intp, *, rest: bool = True) -> Split:
    """The rows whose id is not `value` (none, without `rest`), and those whose id is."""
    if (n := len(ids)) <= _FEW_ROWS:
        own = ids[0:n]
        count = counting.count_equal(own, value)
        others, equal = np.empty(n - count if rest else 0, dtype), np.empty(count, dtype)
        rows.cut(own, value, 0, equal, others if rest else None)
        return others, equal
    return _share_out(
        ids,
        value,
        block_slices(len(ids), most=1 << 22),
        lambda others, equal: (np.empty(others if rest else 0, dtype), np.empty(equal, dtype)),
        lambda b, others, equal: rows.cut(ids[b], value, b.start, equal, others if rest else None),
    )


def split_values(ids: Rows, value: int, values: Array) -> Split:
    """A plain array's rows on each side of `split_indices`, without making the indices."""

    def allocate(*sizes: int) -> Split:
        others, equal = (np.empty((size, *values.shape[1:]), values.dtype) for size in sizes)
        return others, equal

    def write(block: slice, *sides: Array) -> None:
        if not all(map(len, sides)):
            max(sides, key=len)[...] = values[block]
            return
        for own, side in zip(split_indices(ids[block], value, np.int32), sides, strict=True):
            gather(values[block], own, side)

    return _share_out(ids, value, blocks_of(values, len(ids)), allocate, write)


def indices_by_code(codes: Codes, sides: Array) -> Split:
    """Training and test rows, where each code is `TRAIN`, `TEST` or `UNUSED`."""
    ids = as_kernel_array(codes.translate(sides))
    if sides.max() < UNUSED:
        return split_indices(ids, TEST)
    return split_indices(ids, TRAIN, rest=False)[1], split_indices(ids, TEST, rest=False)[1]
