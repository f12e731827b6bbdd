"""Index arrays, cut from a column of small integers."""

import itertools

import numpy as np
from numpy.typing import DTypeLike

from .._blocks import clean, run, slices
from .._columns import Codes
from .._kernels import counting, rows
from .._typing import Array, Rows

TRAIN, TEST, UNUSED = 0, 1, 2


def cut(
    ids: Rows, value: int, dtype: DTypeLike = np.intp, *, rest: bool = True
) -> tuple[Array, Array]:
    """The rows whose id is not `value` (none, without `rest`), and those whose id is."""
    n = len(ids)
    blocks = slices(n, most=1 << 22)
    # Counting takes a few per cent of the time that writing does: too little to start a thread.
    counts = run(lambda b: counting.count_equal(ids[b], value), blocks, threaded=n > 1 << 22)
    ends = [0, *itertools.accumulate(counts)]
    others, equal = np.empty(n - ends[-1] if rest else 0, dtype), np.empty(ends[-1], dtype)

    def write(index: int) -> None:
        block, low, high = blocks[index], ends[index], ends[index + 1]
        own = others[block.start - low : block.stop - high] if rest else None
        rows.cut(ids[block], value, block.start, equal[low:high], own)

    # Neighbours share huge pages, so threads work from distant blocks and fault in their own.
    half = (len(blocks) + 1) // 2
    run(
        write, [index // 2 + index % 2 * half for index in range(len(blocks))], threaded=n > 1 << 18
    )
    return others, equal


def cut_by_code(codes: Codes, sides: Array) -> tuple[Array, Array]:
    """Training and test rows, where each code is `TRAIN`, `TEST` or `UNUSED`."""
    ids = clean(codes.translate(sides))
    if sides.max() < UNUSED:
        return cut(ids, TEST)
    return cut(ids, TRAIN, rest=False)[1], cut(ids, TEST, rest=False)[1]
