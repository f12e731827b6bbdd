"""Index arrays, cut from a column of small integers.

Each block counts its matches first, and so knows where in the result to write.

>>> split_indices(np.array([0, 1, 0, 2, 1], np.uint8), 1)
(array([0, 2, 3]), array([1, 4]))
"""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from .._blocks import as_kernel_array, block_slices, run
from .._columns import Codes
from .._columns.taking import blocks_of, gather
from .._kernels import counting
from .._kernels import rows as row_kernels
from .._typing import Array, Rows, Split
from .shuffling import require_room_for_rows

TRAIN, TEST, UNUSED = 0, 1, 2
# Up to these numbers of rows, a thread costs more than it saves. Counting takes a few per cent of
# the time that writing does.
_FEW_TO_WRITE, _FEW_TO_COUNT = 1 << 19, 1 << 24
# Up to this many values, NumPy has selected the rows before the blocks are planned. Up to this many
# rows, it has indexed both sides.
_FEW_TO_SELECT, _FEW_TO_INDEX = 4096, 1024
# Writing indices is so quick that blocks can be longer than usual.
_LONGEST_BLOCK = 1 << 22


def split_indices(ids: Rows, value: int, dtype: DTypeLike = np.intp, *, rest: bool = True) -> Split:
    """The rows whose id is not `value` (none, without `rest`), and those whose id is."""
    n = len(ids)
    if n <= _FEW_TO_WRITE:
        all_ids = ids[0:n]
        n_equal = counting.count_equal(all_ids, value)
        others = np.empty(n - n_equal if rest else 0, dtype)
        equal = np.empty(n_equal, dtype)
        row_kernels.cut(all_ids, value, 0, equal, others if rest else None)
        return others, equal

    def allocate(n_others: int, n_equal: int) -> Split:
        require_room_for_rows(n if rest else n_equal, dtype)
        return np.empty(n_others if rest else 0, dtype), np.empty(n_equal, dtype)

    def write(block: slice, others: Array, equal: Array) -> None:
        row_kernels.cut(ids[block], value, block.start, equal, others if rest else None)

    return _split_by_block(ids, value, block_slices(n, most=_LONGEST_BLOCK), allocate, write)


def values_of_side(ids: Rows, value: int, values: Array, *, rest: bool) -> Array:
    """A plain array's rows whose id is `value`, or the `rest`, without making all their indices."""
    side = 0 if rest else 1
    if values.size <= _FEW_TO_SELECT:
        is_equal = ids[0 : len(ids)] == value
        return values[~is_equal if rest else is_equal]

    def allocate(n_others: int, n_equal: int) -> Split:
        lengths = (n_others, 0) if rest else (0, n_equal)
        others, equal = (np.empty((n, *values.shape[1:]), values.dtype) for n in lengths)
        return others, equal

    def write(block: slice, *sides: Array) -> None:
        if len(out := sides[side]) == block.stop - block.start:
            out[...] = values[block]
        elif len(out):
            gather(values[block], split_indices(ids[block], value, np.int32, rest=rest)[side], out)

    return _split_by_block(ids, value, blocks_of(values, len(ids)), allocate, write)[side]


def indices_by_code(codes: Codes, sides: Array) -> Split:
    """Training and test rows, where `sides` makes each code `TRAIN`, `TEST` or `UNUSED`."""
    if len(codes) <= _FEW_TO_INDEX:
        few_ids = sides[codes[:]]
        return (few_ids == TRAIN).nonzero()[0], (few_ids == TEST).nonzero()[0]
    ids = as_kernel_array(codes.translate(sides))
    if sides.max() < UNUSED:
        return split_indices(ids, TEST)
    _, train = split_indices(ids, TRAIN, rest=False)
    _, test = split_indices(ids, TEST, rest=False)
    return train, test


def _split_by_block(
    ids: Rows,
    value: int,
    blocks: list[slice],
    allocate: Callable[[int, int], Split],
    write: Callable[[slice, Array, Array], None],
) -> Split:
    """Count the rows without and with the id `value`, then have each block write its share."""
    n = len(ids)
    counts = run(
        lambda block: counting.count_equal(ids[block], value), blocks, threaded=n > _FEW_TO_COUNT
    )
    equal_before = [0, *itertools.accumulate(counts)]
    n_equal = equal_before[-1]
    others, equal = allocate(n - n_equal, n_equal)

    def write_block(index: int) -> None:
        block = blocks[index]
        start, stop = equal_before[index], equal_before[index + 1]
        write(block, others[block.start - start : block.stop - stop], equal[start:stop])

    # Neighbouring blocks share huge pages, and threads would queue to fault them in. So take blocks
    # from the two halves in turn.
    half = (len(blocks) + 1) // 2
    order = [half + i // 2 if i % 2 else i // 2 for i in range(len(blocks))]
    run(write_block, order, threaded=n > _FEW_TO_WRITE)
    return others, equal
