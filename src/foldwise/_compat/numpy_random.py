"""Direct access to the Mersenne Twister inside a ``RandomState``, for a kernel to advance.

NumPy's public calls do not serve. ``get_state`` and ``set_state`` take longer than a small shuffle,
and another thread could draw the same words between the two. ``randint`` is safe, and is the
fallback, but about doubles the time of a shuffle.
"""

import ctypes
import functools
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from .._typing import Array

# The generator's 624 words, and then its position among them.
_Layout = ctypes.c_uint32 * 625


class Twister(NamedTuple):
    """A view of a generator's memory. Use it only under the lock, and while the generator lives."""

    state: Array
    lock: AbstractContextManager[object]


def twister_of(rng: np.random.RandomState) -> Twister | None:
    """The live state of `rng`, or None if it is not an MT19937 that is laid out as we expect."""
    return _view(rng) if _layout_is_known() else None


def _view(rng: np.random.RandomState) -> Twister | None:
    generator = getattr(rng, "_bit_generator", None)
    if type(generator) is not np.random.MT19937:
        return None
    memory = _Layout.from_address(generator.ctypes.state_address)
    return Twister(np.ctypeslib.as_array(memory), generator.lock)


@functools.cache
def _layout_is_known() -> bool:
    """Check on a generator of our own that the view shows what ``get_state`` reports."""
    rng = np.random.RandomState(0)
    rng.random_sample(3)
    try:
        twister = _view(rng)
        reported = rng.get_state(legacy=False)["state"]
        expected = np.append(reported["key"], reported["pos"])
    except (AttributeError, KeyError, TypeError):
        return False
    return twister is not None and np.array_equal(twister.state, expected)
