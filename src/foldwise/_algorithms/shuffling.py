"""``RandomState.shuffle``, several times faster, with the same result and the same final state."""

import ctypes
import itertools
import operator
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._blocks import ComputedRows, materialise, run
from .._kernels import shuffling
from .._typing import Array, Seed

_FEW_ITEMS = 12_000


def random_state(seed: Seed) -> np.random.RandomState:
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    return check_random_state(seed)


def draw_key(rng: np.random.RandomState) -> int:
    return int(rng.randint(1 << 63, dtype=np.int64))


def _words(rng: np.random.RandomState, count: int) -> Array:
    generator = rng._bit_generator
    if type(generator) is not np.random.MT19937:
        return rng.randint(1 << 32, size=count, dtype=np.uint32)
    layout = ctypes.c_uint32 * (shuffling.MT_WORDS + 1)
    state = np.ctypeslib.as_array(layout.from_address(generator.ctypes.state_address))
    words = np.empty(count, np.uint32)
    with generator.lock:
        shuffling.mersenne_words(state, words)
    return words


def shuffle(items: Array, rng: np.random.RandomState, sizes: Array | None = None) -> None:
    """Shuffle `items` in place, or each of its consecutive stretches of the given sizes in turn."""
    bounds = np.array([0, len(items)]) if sizes is None else np.append(0, sizes.cumsum())
    # NumPy is quicker to start, and past 32 bits it draws in another way.
    if len(items) + 100 * len(bounds) < _FEW_ITEMS or np.diff(bounds).max() > 1 << 32:
        for start, stop in itertools.pairwise(bounds.tolist()):
            rng.shuffle(items[start:stop])
        return
    undrawn = int(bounds[-1]) - int(np.count_nonzero(np.diff(bounds)))
    batch = min(max(undrawn // 16, 1 << 17), 1 << 20)
    drawing, swapping = np.array([-1, 0]), np.array([-1, 0])

    def draw() -> Array:
        # Each swap takes a word at least, so the generator never runs ahead of NumPy's.
        words = _words(rng, min(batch, undrawn))
        return words[: shuffling.choose_targets(words, bounds, drawing)]

    targets = np.empty(0, np.uint32)
    while undrawn or len(targets):
        stages: list[Any] = [partial(shuffling.swap, targets, bounds, swapping, items), draw]
        targets = run(operator.call, stages, threaded=min(len(targets), undrawn) > 1 << 16)[1]
        undrawn -= len(targets)


def row_dtype(n: int) -> type[np.integer[Any]]:
    """Four-byte row numbers, where they suffice, halve the cache misses of a shuffle."""
    return np.uint32 if _FEW_ITEMS <= n <= 1 << 32 else np.int64


def row_numbers(n: int) -> ComputedRows:
    return ComputedRows(n, lambda block: np.arange(block.start, block.stop, dtype=row_dtype(n)))


def permutation(n: int, rng: np.random.RandomState) -> Array:
    if n < _FEW_ITEMS:
        return rng.permutation(n)
    rows = materialise(row_numbers(n), row_dtype(n))
    shuffle(rows, rng)
    return rows
