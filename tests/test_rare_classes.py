"""In splits of our own, a class with enough units reaches every part."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection

import foldwise as fw

from .helpers import assert_same_splits, one_hot, skewed_groups

ROWS = np.arange(1000)


def n_gaps(indicators, ids, k):
    """Pairs of a part and a class that it lacks, of the classes with as many rows as parts."""
    common = indicators[:, indicators.sum(axis=0) >= k]
    return sum(np.count_nonzero(~common[ids == part].any(axis=0)) for part in range(k))


@pytest.mark.parametrize("seed", range(20))
def test_grouped_hold_outs(seed):
    groups = ROWS // 5
    for n_positive, call, options, sizes in [
        (2, fw.train_test_split, {"test_size": 0.2}, [800, 200]),
        (2, fw.train_test_split, {"test_size": 0.05, "train_size": 0.3}, [300, 50]),
        (3, fw.train_val_test_split, {"val_size": 0.1, "test_size": 0.1}, [800, 100, 100]),
    ]:
        y = np.minimum(groups // n_positive, 2)
        parts = call(ROWS, stratify=y, groups=groups, random_state=seed, **options)
        assert all(set(y[part]) == {0, 1, 2} for part in parts)
        assert [len(part) for part in parts] == pytest.approx(sizes, abs=10)
        assert 5 * len(set(groups[np.concatenate(parts)])) == sum(map(len, parts))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("counts", [[996, 4], [3, 3, 4, 5, 985], [3] * 90 + [730]])
def test_three_way_splits(counts, seed):
    y = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(counts)), counts))
    parts = fw.train_val_test_split(
        ROWS, val_size=0.1, test_size=0.1, stratify=y, random_state=seed
    )
    assert all(len(set(y[part])) == len(counts) for part in parts)
    assert [len(part) for part in parts] == [800, 100, 100]
    assert np.array_equal(np.sort(np.concatenate(parts)), ROWS)


@pytest.mark.parametrize("seed", range(50))
@pytest.mark.parametrize(("n", "n_labels", "rate"), [(120, 30, 0.03), (1200, 200, 0.004)])
def test_multilabel_folds(n, n_labels, rate, seed):
    y = np.random.default_rng(seed).random((n, n_labels)) < rate
    for options in ({}, {"shuffle": True, "random_state": seed}):
        folds = fw.MultilabelStratifiedKFold(4, **options).assign(y=y)
        assert n_gaps(y, folds.ids, 4) == 0
        assert np.ptp(folds.sizes) <= 2


@pytest.mark.filterwarnings("ignore:Up to")
@pytest.mark.parametrize("seed", range(60))
def test_balanced_groups_lack_no_class_that_an_exhaustive_search_can_spread(seed):
    rng = np.random.default_rng(seed)
    groups = np.arange(9).repeat(4)
    y = rng.choice(7, 36, p=rng.dirichlet(np.ones(7)))
    holds = np.array([one_hot(y)[groups == group].any(axis=0) for group in range(9)])
    ids = fw.BalancedGroupKFold(3, shuffle=True, random_state=seed).assign(y=y, groups=groups).ids
    if n_gaps(holds, ids[::4], 3):
        even = (
            ids
            for ids in itertools.product(range(3), repeat=9)
            if sorted(ids)[2::3] == [0, 1, 2] == sorted(ids)[::3]
        )
        assert all(n_gaps(holds, np.array(ids), 3) for ids in even)


def test_sizes_are_not_given_up_for_a_class():
    groups = np.r_[np.arange(200) // 100, 2 + np.arange(800)]
    with pytest.warns(UserWarning, match="the test set has no rows of class True"):
        _, test = fw.train_test_split(ROWS, stratify=groups < 2, groups=groups, test_size=0.05)
    assert 40 <= len(test) <= 50
    with pytest.warns(UserWarning, match="the test set has no rows of class"):
        _, test = fw.train_test_split(ROWS, stratify=ROWS // 100, groups=ROWS // 25, test_size=0.1)
    assert len(test) == 100


def test_sklearns_rows_come_with_a_warning_that_names_the_class():
    y = np.repeat(["a", "b", "rare"], [150, 47, 3])
    options, message = {"test_size": 0.1, "random_state": 0}, "test set has no rows of class 'rare'"
    with pytest.warns(UserWarning, match=message):
        ours = fw.train_test_split(ROWS[:200], stratify=y, **options)
    assert_same_splits(
        [ours], [model_selection.train_test_split(ROWS[:200], stratify=y, **options)]
    )
    with pytest.warns(UserWarning, match=message) as caught:
        list(fw.StratifiedShuffleSplit(5, **options).split(y, y))
    assert len(caught) == 1
    with pytest.warns(UserWarning, match=r"no rows of class \('rare', 0\)"):
        fw.train_test_split(
            y,
            stratify=pd.DataFrame({"y": y, "site": 0}),
            groups=(y != "rare") * ROWS[:200],
            **options,
        )


def test_a_label_that_cannot_be_spread_is_named():
    y, groups = np.c_[ROWS % 2, ROWS < 10], ROWS // 10
    with pytest.warns(UserWarning, match="4 folds of 5 will have no rows of label 1"):
        fw.MultilabelStratifiedKFold().assign(y=y, groups=groups)


def test_sizes_that_groups_keep_far_off_are_reported():
    with pytest.warns(UserWarning, match="shares of 90/5/5% of the rows, not 60/20/20%"):
        fw.train_val_test_split(ROWS, val_size=0.2, test_size=0.2, groups=np.maximum(ROWS, 899))
    y, groups = skewed_groups(np.random.default_rng(0), 30, 2)
    assert len(fw.train_test_split(y, groups=groups, random_state=0)[1]) == pytest.approx(
        len(y) / 4, rel=0.05
    )
