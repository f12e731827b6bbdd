"""From a user's `random_state` to a random stream, or to a key."""

import numpy as np
from sklearn.utils import check_random_state

from .._typing import Seed


def random_state(seed: Seed) -> np.random.RandomState:
    """As `check_random_state`, but a `Generator` is wrapped, and shares its state."""
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    return check_random_state(seed)


def draw_key(rng: np.random.RandomState) -> int:
    """A random 63-bit key, for kernels that make their random choices by hashing."""
    return int(rng.randint(1 << 63, dtype=np.int64))
