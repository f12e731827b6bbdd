"""Paths that only larger inputs take, against NumPy, on both sides of each size that picks one."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import foldwise as fw
from foldwise._algorithms.buckets import concatenate
from foldwise._algorithms.indices import split_indices
from foldwise._algorithms.search import SlotFinder
from foldwise._algorithms.seeds import random_state
from foldwise._blocks import as_kernel_array
from foldwise._columns import encode
from foldwise._statistics.reading import FEW_ROWS

LAYOUTS = {
    "random": lambda rng, n: rng.integers(3, size=n),
    "rare": lambda rng, n: rng.random(n) < 0.002,
    "common": lambda rng, n: rng.random(n) > 0.002,
    "sorted": lambda rng, n: np.sort(rng.integers(3, size=n)),
    "none": lambda rng, n: np.zeros(n),
    "all": lambda rng, n: np.ones(n),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("rest", [True, False])
def test_indices_of_a_fold(layout, rest):
    rng = np.random.default_rng(0)
    for n in [*range(1, 100), 4097, 600_001]:
        ids = as_kernel_array(LAYOUTS[layout](rng, n), np.uint8)
        others, equal = split_indices(ids, 1, rest=rest)
        assert np.array_equal(equal, np.flatnonzero(ids == 1))
        assert np.array_equal(others, np.flatnonzero((ids != 1) & rest))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_anchors", [0, 1, 5, 40, 3000, 100_000])
@pytest.mark.parametrize("n_values", [1024, 1025, 30_000])
def test_slots(dtype, n_anchors, n_values):
    rng = np.random.default_rng(0)
    draws = [rng.normal(size=50_000), rng.lognormal(0, 9, 50_000), rng.integers(-9, 9, 50_000)]
    pool = np.concatenate([*draws, np.tile([0.0, -0.0], 5000)]).astype(dtype)
    anchors, values = rng.choice(pool, n_anchors), rng.choice(pool, n_values)
    distinct = np.unique(anchors)
    expected = distinct.searchsorted(values, "left") + distinct.searchsorted(values, "right")
    assert np.array_equal(SlotFinder(anchors).slots(values), expected)


@pytest.mark.parametrize("longest", [2, 80, 900])
def test_stretches_are_joined(longest):
    rng = np.random.default_rng(0)
    source = rng.random(10_000)
    starts, lengths = rng.integers(9000, size=50), rng.integers(longest, size=50)
    expected = [source[start : start + size] for start, size in zip(starts, lengths, strict=True)]
    assert np.array_equal(concatenate(source, starts, lengths), np.concatenate(expected))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int32, np.int64, float])
@pytest.mark.parametrize(
    ("n", "k"), [(FEW_ROWS, 3), (FEW_ROWS + 1, 24), (300_063, 25), (300_001, 2)]
)
def test_confusion_of_two_classes(dtype, n, k):
    rng = np.random.default_rng(0)
    ids, y, predicted = rng.integers(k, size=n), rng.random(n) < 0.1, rng.random(n) < 0.6
    scores = fw.fold_scores(
        ids, y.astype(dtype), predicted.astype(dtype), metrics="confusion_matrix"
    )
    expected = np.bincount(4 * ids + 2 * y + predicted).reshape(k, 2, 2)
    assert np.array_equal(scores["confusion_matrix"], expected)


@pytest.mark.parametrize("stray", [2, -1, 256, 1 << 40])
@pytest.mark.parametrize("row", [20_001, 300_001])
@pytest.mark.parametrize("side", [0, 1])
def test_one_stray_label_among_two_classes(stray, row, side):
    columns = np.random.default_rng(0).integers(2, size=(2, 300_003))
    columns[side, row] = stray
    scores = fw.fold_scores(None, *columns, metrics="f1_macro")
    assert scores.mean["f1_macro"] == pytest.approx(sk.f1_score(*columns, average="macro"))


@pytest.mark.parametrize("n", [FEW_ROWS, FEW_ROWS + 1])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_log_loss_with_certain_rows(n, n_classes):
    rng = np.random.default_rng(0)
    y, chances = rng.integers(n_classes, size=n), rng.dirichlet(np.ones(n_classes), n)
    chances[::5] = np.eye(n_classes)[0]
    for given in (chances, chances[:, 1]) if n_classes == 2 else (chances,):
        scores = fw.fold_scores(None, y, y_score=given, metrics="log_loss")
        assert scores.mean["log_loss"] == pytest.approx(sk.log_loss(y, given), rel=1e-12)


@pytest.mark.parametrize("longest", [7, 8, 9])
def test_strings_that_differ_only_in_trailing_zeros_or_one_byte(longest):
    words = ["", *(end * size for end in "\0\1\7\10a" for size in range(1, longest + 1))]
    words += ["a" * size + "\0" for size in range(1, longest)]
    rows = [words[i] for i in np.random.default_rng(0).integers(len(words), size=5000)]
    for column in (rows, pl.Series(rows)):
        codes = encode(column, "y")
        assert codes.values[codes[0:5000]].tolist() == rows


@pytest.mark.parametrize("seed", [0, 1, True, np.int8(7), np.uint64(2**32 - 1)])
def test_a_seed_gives_numpys_stream(seed):
    np.testing.assert_equal(random_state(seed).get_state(), np.random.RandomState(seed).get_state())


@pytest.mark.parametrize("seed", [-1, 2**32])
def test_a_seed_out_of_range(seed):
    with pytest.raises(ValueError, match="between 0 and"):
        random_state(seed)


@pytest.mark.parametrize("n", [512, 513, 700_000])
@pytest.mark.parametrize(
    "pool",
    [
        np.arange(-500, 500) * 1300,
        np.array([0, 2**63, 2**64 - 2, 2**64 - 1], np.uint64),
        np.array([-(2**63), -1, 2**53, 2**53 + 1]),
        np.array([0.0, -0.0, 0.1, -3e38], np.float32),
    ],
)
def test_values_that_lie_far_apart(pool, n):
    column = np.random.default_rng(0).choice(pool, n)
    values, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
    codes = encode(column, "groups")
    np.testing.assert_equal((codes.values, codes[:], codes.counts), (values, inverse, counts))
    assert codes.values.dtype == pool.dtype
