"""shuffle="parallel": exact counts, and randomness that passes seeded tests."""

import itertools

import numpy as np
import pytest
from scipy import stats

import foldwise as fw
from foldwise._algorithms.dealing import Deal

from .helpers import MANY, labels

LEAST_P = 1e-4


def parallel(y, k, seed):
    return fw.StratifiedKFold(k, shuffle="parallel", random_state=seed).assign(y=y).ids.astype(int)


def independence(a, b):
    return stats.chi2_contingency(stats.contingency.crosstab(a, b).count).pvalue


@pytest.mark.filterwarnings("ignore:The least populated")
@pytest.mark.parametrize("seed", range(12))
def test_counts_are_those_of_the_sequential_shuffle(seed):
    rng = np.random.default_rng(seed)
    y, k = (
        labels(rng, [3000, MANY][seed % 2], rng.choice([1, 3, 30])),
        int(rng.choice([2, 7, 49, 100])),
    )
    for cv in (fw.KFold, fw.StratifiedKFold):
        cells = [
            cv(k, shuffle=how, random_state=0).assign(y=y).ids + k * y * (cv is not fw.KFold)
            for how in ("parallel", True)
        ]
        assert np.array_equal(*map(np.bincount, cells))


def test_every_small_size_is_a_permutation():
    for n in range(2, 600):
        assert sorted(fw.KFold(n, shuffle="parallel", random_state=n).assign(range(n)).ids) == list(
            range(n)
        )


@pytest.mark.parametrize("size", [2, 3, 4, 5, 6])
def test_tiny_classes_take_every_order_equally_often(size):
    orders = parallel(np.arange(60_000 * size) // size, size, 0).reshape(-1, size)
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == len(list(itertools.permutations(range(size))))
    assert stats.chisquare(counts).pvalue > LEAST_P
    assert independence(orders[:-1, 0], orders[1:, 0]) > LEAST_P


@pytest.mark.parametrize("size", [10, 35, 130, 1030])
def test_each_rank_and_pair_of_neighbours_is_uniform_over_seeds(size):
    ids = np.array([parallel(np.zeros(size, int), 5, seed) for seed in range(3000)])
    for rank in (0, 1, size // 2, size - 2):
        assert stats.chisquare(np.bincount(ids[:, rank])).pvalue > LEAST_P
        same = int((ids[:, rank] == ids[:, rank + 1]).sum())
        assert stats.binomtest(same, len(ids), (size / 5 - 1) / (size - 1)).pvalue > LEAST_P


@pytest.mark.parametrize("n", [65_537, 2**20, 3_000_001])
def test_large_classes(n):
    ids, other = (parallel(np.zeros(n, np.int8), 8, seed) for seed in (0, 1))
    assert independence(ids, other) > LEAST_P
    assert independence(ids, np.arange(n) * 50 // n) > LEAST_P
    assert independence(ids, np.arange(n) % 64) > LEAST_P
    for lag in (1, 2, 256, 512, 1024, 2048):
        assert independence(ids[:-lag], ids[lag:]) > LEAST_P
    twins = parallel(np.arange(n // 2 * 2) % 2, 8, 0).reshape(-1, 2)
    assert independence(*twins.T) > LEAST_P


@pytest.mark.parametrize("n", [2**31 + 5, 2**32 + 7, 10**11])
def test_ranks_past_32_bits(n):
    """Blocks are independent, so one can be dealt without the billions of rows before it."""
    out, k = np.empty(100_000, np.uint8), 7
    ends = np.cumsum([n // k + (fold < n % k) for fold in range(k)])
    for start in (ends[5] - 50_000, n - len(out)):
        Deal.of_rows(n, k).write_rows(start, out)
        assert np.array_equal(out, np.searchsorted(ends, start + np.arange(len(out)), "right"))
    Deal.of_rows(n, k, key=1).write_rows(n - len(out), out)
    assert stats.chisquare(np.bincount(out, minlength=k)).pvalue > LEAST_P
    assert independence(out[:-1], out[1:]) > LEAST_P
