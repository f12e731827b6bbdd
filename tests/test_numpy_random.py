"""Shuffles advance NumPy's generator in place where they can, and fall back where they cannot."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from foldwise._algorithms import shuffling
from foldwise._compat import numpy_random

N = 50_000


class OtherTwister(np.random.MT19937):
    pass


@pytest.fixture
def fresh_probe():
    numpy_random._layout_is_known.cache_clear()
    yield
    numpy_random._layout_is_known.cache_clear()


def assert_shuffles_as_numpy(bits):
    ours, theirs = (np.random.RandomState(bits(1)) for _ in range(2))
    # This leaves a second Gaussian cached, which the shuffle must not lose.
    assert ours.standard_normal() == theirs.standard_normal()
    assert np.array_equal(shuffling.permutation(N, ours), theirs.permutation(N))
    assert np.array_equal(ours.standard_normal(5), theirs.standard_normal(5))


def test_the_installed_numpy_takes_the_fast_path():
    assert numpy_random.twister_of(np.random.RandomState(0)) is not None


@pytest.mark.parametrize("bits", [np.random.MT19937, OtherTwister, np.random.PCG64])
def test_only_the_plain_twister_is_read_directly(bits):
    twister = numpy_random.twister_of(np.random.RandomState(bits(1)))
    assert (twister is not None) == (bits is np.random.MT19937)
    assert_shuffles_as_numpy(bits)


def test_a_generator_without_the_private_name_is_not_read():
    assert numpy_random.twister_of(object()) is None


def renamed_attribute(rng):
    raise AttributeError("state_address")


def position_first(rng, view=numpy_random._view):
    twister = view(rng)
    return twister._replace(state=np.roll(twister.state, 1))


@pytest.mark.usefixtures("fresh_probe")
@pytest.mark.parametrize(
    ("name", "changed"),
    [("_view", renamed_attribute), ("_view", position_first), ("_Layout", ctypes.c_uint16 * 625)],
)
def test_a_changed_numpy_falls_back_to_the_same_shuffle(name, changed, monkeypatch):
    monkeypatch.setattr(numpy_random, name, changed)
    assert numpy_random.twister_of(np.random.RandomState(0)) is None
    assert_shuffles_as_numpy(np.random.MT19937)


def test_threads_that_share_a_generator_get_each_word_once():
    shared, n_draws = np.random.RandomState(0), 64

    def draw(index):
        if index % 2:
            return shared.randint(1 << 32, size=N, dtype=np.uint32)
        words = np.empty(N, np.uint32)
        shuffling._word_writer(shared)(words)
        return words

    with ThreadPoolExecutor(4) as pool:
        words = np.concatenate(list(pool.map(draw, range(n_draws))))
    expected = np.random.RandomState(0).randint(1 << 32, size=n_draws * N, dtype=np.uint32)
    assert np.array_equal(np.sort(words), np.sort(expected))
