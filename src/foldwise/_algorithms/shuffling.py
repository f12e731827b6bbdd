"""``RandomState.shuffle``, several times faster, with the same result and the same final state.

It is the Fisher-Yates shuffle: from the last position down, swap each item with a random one at or
before it. The swaps' targets are drawn a batch ahead, so that their memory can be prefetched, and
so that one thread can draw while another swaps.

>>> ours = permutation(100_000, np.random.RandomState(0))
>>> np.array_equal(ours, np.random.RandomState(0).permutation(100_000))
True
"""

import itertools
import operator
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from .._blocks import ComputedRows, materialise, run
from .._compat.numpy_random import twister_of
from .._kernels import shuffling as kernels
from .._memory import require_room
from .._typing import Array

# Below this many items NumPy is quicker, if each call to it is counted as so many items more.
_FEW_ITEMS, _ITEMS_PER_CALL = 4096, 100
_SMALLEST_BATCH, _LARGEST_BATCH = 1 << 17, 1 << 20
# Up to this many swaps, a thread costs more than it saves.
_FEW_SWAPS = 1 << 16


def row_dtype(n: int) -> type[np.uint32 | np.int64]:
    """Four-byte row numbers, where they suffice, halve the cache misses of a shuffle."""
    return np.uint32 if _FEW_ITEMS <= n <= 1 << 32 else np.int64


def require_room_for_rows(n: int, dtype: DTypeLike) -> None:
    remedy = 'Use a fold column instead, from the assign of KFold(shuffle="parallel") or its kin.'
    require_room(np.dtype(dtype).itemsize, "The positions of {} rows", remedy, n)


def row_numbers(n: int) -> ComputedRows:
    """``np.arange(n)``, made a block at a time."""
    return ComputedRows(n, lambda block: np.arange(block.start, block.stop, dtype=row_dtype(n)))


def permutation(n: int, rng: np.random.RandomState) -> Array:
    """``rng.permutation(n)``, as `row_dtype`."""
    if n < _FEW_ITEMS:
        return rng.permutation(n)
    require_room_for_rows(n, row_dtype(n))
    rows = materialise(row_numbers(n), row_dtype(n))
    shuffle(rows, rng)
    return rows


def shuffle(items: Array, rng: np.random.RandomState, sizes: Array | None = None) -> None:
    """Shuffle `items` in place, or each of its consecutive segments of the given sizes in turn."""
    n_segments = 1 if sizes is None else len(sizes)
    is_small = len(items) + _ITEMS_PER_CALL * (n_segments - 1) < _FEW_ITEMS
    bounds = np.zeros(n_segments + 1, np.int64)
    bounds[1:] = len(items) if sizes is None else sizes.cumsum()
    # Past 32 bits, NumPy draws in another way.
    if is_small or (len(items) > 1 << 32 and np.diff(bounds).max() > 1 << 32):
        for start, stop in itertools.pairwise(bounds.tolist()):
            rng.shuffle(items[start:stop])
    else:
        _shuffle_in_batches(items, rng, bounds)


def _shuffle_in_batches(items: Array, rng: np.random.RandomState, bounds: Array) -> None:
    # A segment takes one swap fewer than it has items.
    n_undrawn = int(bounds[-1]) - int(np.count_nonzero(bounds[1:] != bounds[:-1]))
    batch_size = min(max(n_undrawn // 16, _SMALLEST_BATCH), _LARGEST_BATCH)
    draw_cursor = np.array(kernels.CURSOR_AT_START)
    swap_cursor = np.array(kernels.CURSOR_AT_START)
    write_words = _word_writer(rng)

    def draw_targets() -> Array:
        unfilled = drawn = np.empty(min(batch_size, n_undrawn), np.uint32)
        # Each swap takes a word at least, so the generator never runs ahead of NumPy's.
        while len(unfilled):
            write_words(unfilled)
            unfilled = unfilled[kernels.choose_targets(unfilled, bounds, draw_cursor) :]
        return drawn

    targets = np.empty(0, np.uint32)
    while n_undrawn or len(targets):
        swap_drawn = partial(kernels.swap, targets, bounds, swap_cursor, items)
        stages: list[Callable[[], Array]] = [swap_drawn, draw_targets]
        _, targets = run(operator.call, stages, threaded=min(len(targets), n_undrawn) > _FEW_SWAPS)
        n_undrawn -= len(targets)


def _word_writer(rng: np.random.RandomState) -> Callable[[Array], None]:
    """A function that fills an array with the generator's next 32-bit words."""
    twister = twister_of(rng)

    def write(words: Array) -> None:
        if twister is None:
            words[:] = rng.randint(1 << 32, size=len(words), dtype=np.uint32)
        else:
            with twister.lock:
                kernels.mersenne_words(twister.state, words)

    return write
