"""From a user's `random_state` to a random stream, or to a key."""

import numbers
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from sklearn.utils import check_random_state

from .._typing import Array, Seed


class _Blank(ISeedSequence):
    """The state of a generator that is about to be seeded."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        return np.zeros(n_words, dtype)


def random_state(seed: Seed) -> np.random.RandomState:
    """As `check_random_state`, but a `Generator` is wrapped, and shares its state."""
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    if isinstance(seed, numbers.Integral):
        # RandomState(seed) first mixes a state from entropy, which takes longer than a small split.
        rng = np.random.RandomState(np.random.MT19937(_Blank()))
        rng.seed(seed)
        return rng
    return check_random_state(seed)


def draw_key(rng: np.random.RandomState) -> int:
    """A random 63-bit key, for kernels that make their random choices by hashing."""
    return int(rng.randint(1 << 63, dtype=np.int64))
