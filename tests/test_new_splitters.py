"""The splitters that scikit-learn lacks."""

import datetime
import itertools

import numpy as np
import pandas as pd
import pytest
import xxhash
from iterstrat.ml_stratifiers import MultilabelStratifiedKFold as IterativeKFold
from scipy import sparse
from sklearn import model_selection

import foldwise as fw
from foldwise._algorithms import quantiles

from .columns import CONTAINERS
from .helpers import MANY, assert_same_splits, ids_of, imbalance, one_hot, skewed_groups

pytestmark = pytest.mark.filterwarnings("ignore:Up to", "ignore:The least populated")


def indicators(rng, n, n_labels):
    activity = rng.gamma(3, 1 / 3, (n, 1))
    return (rng.random((n, n_labels)) < activity * np.geomspace(0.3, 0.002, n_labels)).astype(int)


@pytest.mark.parametrize("seed", range(40))
def test_rows_are_tested_once_and_groups_stay_whole(seed):
    rng = np.random.default_rng(seed)
    k = int(rng.integers(2, 9))
    y, groups = skewed_groups(
        rng, k + int(rng.choice([0, 1, 5, 50])), 3, mean_size=rng.choice([1, 20])
    )
    n, options = len(y), {"shuffle": True, "random_state": seed} if seed % 2 else {}
    for cv, target, own in [
        (fw.BalancedGroupKFold, y, groups),
        (fw.BalancedGroupKFold, None, groups),
        *itertools.product([fw.QuantileKFold], [y, rng.normal(size=n), 0 * y], [groups, None]),
        *itertools.product(
            [fw.MultilabelStratifiedKFold],
            [indicators(rng, n, 4), np.zeros((n, 2))],
            [groups, None],
        ),
    ]:
        ids = ids_of(cv(k, **options).split(y, target, own), n)
        assert set(ids) == set(range(k))
        assert own is None or len(set(zip(own, ids, strict=True))) == len(set(own))
        with pytest.raises(ValueError, match="so a fold would be empty"):
            cv(n + 1).assign(y, target, own)


def test_balanced_groups_beat_the_stratified_ones():
    ratios = []
    for seed in range(120):
        rng = np.random.default_rng(seed)
        y, groups = skewed_groups(
            rng, rng.integers(40, 200) if seed < 60 else rng.integers(6, 30), rng.integers(2, 6)
        )
        ours, theirs = (
            imbalance(cv(5).assign(y=y, groups=groups).ids, one_hot(y), 5)
            for cv in (fw.BalancedGroupKFold, fw.StratifiedGroupKFold)
        )
        ratios.append(ours / theirs)
    assert max(ratios) <= 1 + 1e-12
    assert np.median(ratios[:60]) <= 0.5


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_balanced_groups_find_the_even_split_that_greed_misses(seed):
    groups = np.repeat(np.arange(10), [3, 3, 2, 2, 2] * 2)
    folds = fw.BalancedGroupKFold(2, shuffle=seed is not None, random_state=seed).assign(
        y=groups // 5, groups=groups
    )
    assert folds.balance(groups // 5).counts.tolist() == [[6, 6], [6, 6]]


def test_seeds_move_the_large_groups_too():
    y, groups = skewed_groups(np.random.default_rng(0), 150, 2)
    rows = [np.argmax(groups == group) for group in np.argsort(-np.bincount(groups))[:5]]
    splits = [
        fw.BalancedGroupKFold(5, shuffle=True, random_state=seed).assign(y=y, groups=groups).ids
        for seed in range(40)
    ]
    together = np.mean([ids[rows, None] == ids[rows] for ids in splits], axis=0)[
        np.triu_indices(5, 1)
    ]
    assert 0.05 < together.mean() < 0.3
    assert together.max() < 0.5
    assert max(imbalance(ids, one_hot(y), 5) for ids in splits) < 0.01


@pytest.mark.parametrize(("n", "n_labels", "k"), [(200, 5, 3), (3000, 20, 5), (20_000, 50, 10)])
@pytest.mark.parametrize("options", [{}, {"shuffle": True, "random_state": 0}])
def test_multilabel_is_as_even_as_iterative_stratification(n, n_labels, k, options):
    y = indicators(np.random.default_rng(n), n, n_labels)
    folds = fw.MultilabelStratifiedKFold(k, **options).assign(y=y)
    theirs = ids_of(IterativeKFold(k, shuffle=True, random_state=0).split(y, y), n)
    assert imbalance(folds.ids, y, k) <= imbalance(theirs, y, k) + 1e-12
    assert np.ptp(folds.sizes) <= 2


def test_multilabel_in_any_container():
    y, cv = indicators(np.random.default_rng(0), 300, 6), fw.MultilabelStratifiedKFold()
    with_zeros = sparse.csr_array(np.ones_like(y))
    with_zeros.data = y.ravel().copy()
    frame = pd.DataFrame(y)
    for same in (
        y > 0,
        y.tolist(),
        frame,
        frame.astype(pd.SparseDtype(int, 0)),
        sparse.coo_matrix(y),
        sparse.csc_array(y * 1.0),
        with_zeros,
    ):
        assert np.array_equal(cv.assign(y=same).ids, cv.assign(y=y).ids)
    assert with_zeros.nnz == y.size
    huge = sparse.csr_array(
        (np.ones(10**5), (np.arange(10**5), np.arange(10**5) // 5)), (10**5, 10**6)
    )
    assert (np.sort(cv.assign(y=huge).ids.reshape(-1, 5)) == np.arange(5)).all()
    y[7, 2] = 2
    for bad in (y, sparse.csr_array(y)):
        with pytest.raises(ValueError, match="1 bad row, the first at row 7"):
            cv.assign(y=bad)


TARGETS = {
    "heavy tail": lambda rng, n: rng.pareto(0.8, n),
    "mostly zero": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.05),
    "many ties": lambda rng, n: rng.poisson(20, n),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)).astype(np.float32),
}


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("n", [503, 20_011, MANY])
@pytest.mark.parametrize("options", [{}, {"shuffle": True, "random_state": 0}])
def test_quantiles_are_as_even_as_ten_bins(kind, n, options):
    y = TARGETS[kind](np.random.default_rng(n), n)
    folds = fw.QuantileKFold(5, **options).assign(y=y)
    bins = pd.qcut(y, 10, labels=False, duplicates="drop")
    theirs = ids_of(model_selection.StratifiedKFold(5, **options).split(y, bins), n)
    for percentiles in (np.arange(10, 100, 10), np.arange(1, 100)):
        if (below := y[:, None] < np.percentile(y, percentiles)).any():
            assert imbalance(folds.ids, below, 5) <= imbalance(theirs, below, 5) + 1e-12
    assert np.ptp(folds.sizes) <= 1
    if kind == "heavy tail":
        # Of small inputs, the five largest may span two runs of five.
        assert np.bincount(folds.ids[np.argsort(y)[-5:]]).max() <= (1 if n == MANY else 2)


def test_quantile_edges_that_take_several_rounds(monkeypatch):
    y = np.tile(np.random.default_rng(0).random(50_000), 40)
    expected, unsettled, real = (
        fw.QuantileKFold().assign(y=y).ids,
        [len(y) + 1],
        quantiles._slots_hit,
    )

    def watched(histogram, *others):
        hit = real(histogram, *others)
        unsettled.append((histogram * hit)[:, ::2].sum())
        assert unsettled[-1] < unsettled[-2]
        return hit

    for name, value in [("_slots_hit", watched), ("_MOST_KEPT", 3000), ("_MOST_CELLS", 1)]:
        monkeypatch.setattr(quantiles, name, value)
    assert np.array_equal(fw.QuantileKFold().assign(y=y).ids, expected)
    assert len(unsettled) > 3


def test_quantiles_with_groups():
    rng = np.random.default_rng(0)
    groups = skewed_groups(rng, 400, 2)[1]
    y = rng.normal(size=400)[groups] + rng.normal(0, 0.3, len(groups))
    below = y[:, None] < np.percentile(y, np.arange(10, 100, 10))
    ours, blind = (
        imbalance(cv(5).assign(y=y, groups=groups).ids, below, 5)
        for cv in (fw.QuantileKFold, fw.GroupKFold)
    )
    assert ours < blind / 10
    with pytest.raises(ValueError, match=r"y has 1 missing.*row 1"):
        fw.QuantileKFold(2).assign(y=[0.5, np.nan, 1])


def xxh64(value, seed):
    if isinstance(value, str):
        value = value.encode()
    return xxhash.xxh64_intdigest(
        value if isinstance(value, bytes) else (int(value) % 2**64).to_bytes(8, "little"), seed
    )


@pytest.mark.parametrize(("k", "seed"), [(5, 0), (7, 2**64 - 1), (1000, 12345)])
def test_hash_folds_are_xxh64(k, seed):
    rng = np.random.default_rng(0)
    numbers = rng.integers(-(2**63), 2**63, 300)
    words = ["".join(rng.choice(list("aZ9 é€😀"), size)) for size in range(100)]
    for ids in (
        numbers,
        numbers.view(np.uint64),
        numbers.astype(np.int8),
        numbers.astype(np.int32) * 1.0,
        words,
        np.array(words),
        [b"\xff\0a", b""],
        [True],
        [-1, 2**64 - 1],
    ):
        assert fw.HashKFold(k, random_state=seed).assign(groups=ids).ids.tolist() == [
            xxh64(own, seed) % k for own in ids
        ]
    day = datetime.date(1970, 1, 2)
    for ids in ([day], np.array([day], "M8[s]"), pd.to_datetime([day], utc=True)):
        assert (
            fw.HashKFold(k, random_state=seed).assign(groups=ids).ids
            == xxh64(86_400 * 10**9, seed) % k
        )


@pytest.mark.parametrize("kind", sorted(set(CONTAINERS) - {"pandas periods", "pandas intervals"}))
def test_hash_folds_ignore_order_and_batches(kind):
    codes, cv = np.arange(3000) % 40, fw.HashKFold(11)
    whole, batch = (
        cv.assign(groups=CONTAINERS[kind](own)) for own in (codes, codes[:6][::-1].copy())
    )
    assert np.array_equal(batch.ids, whole.ids[:6][::-1])
    assert len(batch) == 11
    assert len(set(whole.ids)) > 6


def test_hash_folds_refuse_what_they_cannot_hash():
    for ids, message in [
        ([1.5], "fractional"),
        (np.array([2.0**60]), "may have rounded"),
        ([2**64], "up to 64 bits"),
        (np.array(["2500"], "M8[D]"), "far-off"),
    ]:
        with pytest.raises(ValueError, match=message):
            fw.HashKFold().assign(groups=ids)
    with pytest.raises(ValueError, match="would be empty"):
        next(fw.HashKFold().split(groups=[1, 2]))
    with pytest.raises(ValueError, match="random_state"):
        fw.HashKFold(random_state=None)
    assert fw.HashKFold().assign(groups=[]).sizes.tolist() == [0] * 5


@pytest.mark.parametrize(
    "options",
    [{}, {"gap": 2}, {"test_size": 4, "max_train_size": 7, "gap": 1}, {"max_train_size": 100}],
)
def test_time_series_is_sklearns_over_the_distinct_times(options):
    days = np.random.default_rng(0).integers(40, size=900)
    splits = model_selection.TimeSeriesSplit(4, **options).split(range(40))
    expected = [[np.flatnonzero(np.isin(days, side)) for side in sides] for sides in splits]
    dates = np.datetime64("2024-02-20") + days.astype("m8[D]")
    for groups in (days / 2, dates, dates.astype(str), pd.to_datetime(dates, utc=True)):
        assert_same_splits(fw.GroupTimeSeriesSplit(4, **options).split(groups=groups), expected)
    for day in (datetime.timedelta(1), pd.Timedelta("1D"), np.timedelta64(24, "h")):
        cv = fw.GroupTimeSeriesSplit(4, **{name: count * day for name, count in options.items()})
        for groups in (dates, dates.astype("M8[ns]"), dates.tolist()):
            assert_same_splits(cv.split(groups=groups), expected)


def test_durations_over_uneven_times():
    hours, hour = np.array([0, 1, 2, 9, 10, 13, 19, 20]), np.timedelta64(1, "h")
    cv = fw.GroupTimeSeriesSplit(2, test_size=5 * hour, gap=3 * hour, max_train_size=8 * hour)
    splits = [
        [hours[side].tolist() for side in sides]
        for sides in cv.split(groups=np.datetime64("2024-01-01") + hours * hour)
    ]
    assert splits == [[[2, 9], [13]], [[9, 10, 13], [19, 20]]]


@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [
        ({}, [1, 2, 2], "needs 3 distinct timestamps"),
        ({"gap": 2}, [1, 2, 3, 4], "Too many splits"),
        ({"gap": -1}, [], "not negative"),
        ({"test_size": 0.2}, [], "count of timestamps or a timedelta"),
        ({"gap": datetime.timedelta(1)}, [1, 2, 3], "Durations need groups of dates"),
        ({}, ["20240901", "20241001", "20241101"], "ISO 8601"),
        ({}, ["9/1/2024", "10/1/2024", "11/1/2024"], "ISO 8601"),
        ({"test_size": datetime.timedelta(1)}, ["2020", "2021", "2022"], "window 0 is empty"),
    ],
)
def test_time_series_errors(options, groups, message):
    with pytest.raises(ValueError, match=message):
        next(fw.GroupTimeSeriesSplit(2, **options).split(groups=groups))


def test_repeated():
    y, groups = np.arange(120) % 2, np.arange(120) // 3
    theirs = model_selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=1)
    for module in (fw, model_selection):
        assert_same_splits(
            fw.Repeated(module.StratifiedKFold(3, shuffle=True), 2, 1).split(y, y),
            theirs.split(y, y),
        )
    for inner in (fw.BalancedGroupKFold(3, shuffle=True, random_state=5), fw.HashKFold(3)):
        cv = fw.Repeated(inner, n_repeats=2)
        first, second = cv.assign(y, y, groups)
        assert_same_splits([*first, *second], cv.split(y, y, groups))
        assert (first.ids != second.ids).mean() > 0.3
        assert cv.get_n_splits() == 6
    with pytest.raises(ValueError, match="does not shuffle"):
        fw.Repeated(fw.KFold(), 2, 0)


@pytest.mark.parametrize("seed", range(5))
def test_grouped_hold_outs_meet_their_shares(seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(
        np.repeat(np.arange(6000), np.ceil(rng.lognormal(1, 1.6, 6000)).astype(int))
    )
    y, rows = rng.random(len(groups)) < rng.beta(0.1, 19.9, 6000)[groups], np.arange(len(groups))
    for parts, shares, stratified in [
        (
            fw.train_test_split(rows, test_size=0.2, groups=groups, stratify=y, random_state=seed),
            [0.8, 0.2],
            True,
        ),
        (
            fw.train_test_split(
                rows, test_size=0.2, train_size=0.5, groups=groups, random_state=seed
            ),
            [0.5, 0.2],
            False,
        ),
        (
            fw.train_val_test_split(
                rows, val_size=0.1, test_size=0.2, groups=groups, stratify=y, random_state=seed
            ),
            [0.7, 0.1, 0.2],
            True,
        ),
    ]:
        np.testing.assert_allclose([len(part) / len(y) for part in parts], shares, atol=0.01)
        assert sum(len(set(groups[part])) for part in parts) == len(
            set(groups[np.concatenate(parts)])
        )
        if stratified:
            np.testing.assert_allclose(
                [y[part].sum() / y.sum() for part in parts], shares, atol=0.01
            )
            assert np.array_equal(np.sort(np.concatenate(parts)), rows)


def test_hold_outs_of_few_groups():
    with pytest.warns(UserWarning, match="34/33/33% of the rows, not 98/1/1%"):
        parts = fw.train_val_test_split(
            range(100), val_size=1, test_size=1, groups=np.arange(100) % 3, random_state=0
        )
    assert all(map(len, parts))
    with pytest.raises(ValueError, match="1 group cannot fill 2 sets"):
        fw.train_test_split(range(9), groups=[0] * 9)


def test_three_way_split():
    X, y = pd.DataFrame({"a": range(100)}), np.arange(100) // 50
    parts = fw.train_val_test_split(X, y, val_size=0.14, test_size=0.28, stratify=y, random_state=0)
    assert [np.bincount(part).tolist() for part in parts[3:]] == [[29, 29], [7, 7], [14, 14]]
    assert sorted(pd.concat(parts[:3]).index) == list(range(100))
    assert all(
        np.array_equal(frame["a"] // 50, labels)
        for frame, labels in zip(parts[:3], parts[3:], strict=True)
    )
    with pytest.raises(ValueError, match="train set will be empty"):
        fw.train_val_test_split(X, val_size=0.5, test_size=0.5)


def test_strata_of_many_wide_columns():
    table = np.random.default_rng(0).integers(3000, size=(4000, 8))[np.arange(9000) % 4000]
    expected = np.unique(table, axis=0, return_inverse=True)[1].ravel()
    assert np.array_equal(fw.strata(*table.T), expected)
    assert np.array_equal(fw.strata(pd.DataFrame(table[:, :3]), table[:, 3:]), expected)
