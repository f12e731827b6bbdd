"""Inputs on which scikit-learn's splitters are wrong, or refuse without need."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection

import foldwise as fw

from .helpers import assert_same_splits


@pytest.mark.filterwarnings("ignore:Up to")
def test_no_fold_is_left_empty():
    table = np.array([[3, 1, 3], [2, 2, 1], [0, 3, 2], [1, 0, 0]])
    groups, y = np.divmod(np.repeat(np.arange(12), table.ravel()), 3)
    assert sorted(fw.StratifiedGroupKFold(4).assign(y=y, groups=groups).sizes) == [1, 5, 5, 7]


def test_large_nullable_ids_stay_apart():
    groups = pd.Series(2**60 + np.array([0, 1, 1024, 1025]), dtype="Int64")
    assert fw.LeaveOneGroupOut().get_n_splits(groups=groups) == 4


@pytest.mark.parametrize(
    ("n", "train", "test", "expected"),
    [
        (90, 0.7, 0.3, [63, 27]),
        (100, 0.45, 0.55, [45, 55]),
        (100, None, 0.07, [92, 8]),
        (100, 93, 0.07, [93, 7]),
    ],
)
def test_sizes(n, train, test, expected):
    assert (
        list(map(len, fw.train_test_split(range(n), train_size=train, test_size=test))) == expected
    )
    for cv in (fw.ShuffleSplit, fw.StratifiedShuffleSplit):
        sides = next(cv(train_size=train, test_size=test).split(range(n), np.arange(n) % 2))
        assert list(map(len, sides)) == expected
    sides = next(fw.GroupShuffleSplit(train_size=train, test_size=test).split(groups=range(n)))
    assert list(map(len, sides)) == expected


def test_shares_that_make_a_whole_never_lose_a_row():
    for n in range(101, 400, 7):
        for percent in range(1, 100):
            sides = fw.train_test_split(
                np.empty(n),
                train_size=percent / 100,
                test_size=(100 - percent) / 100,
                shuffle=False,
            )
            assert list(map(len, sides)) == [n * percent // 100, n - n * percent // 100]


def test_rows_that_read_alike_are_two_strata():
    stratify = np.array([("a b", "c"), ("a", "b c")] * 10)
    for seed in range(10):
        test = fw.train_test_split(
            stratify[:, 0], stratify=stratify, test_size=10, random_state=seed
        )[1]
        assert (test == "a").sum() == 5


def test_strata_of_dates_and_numbers():
    frame = pd.DataFrame({"day": (np.arange(40) % 2).astype("M8[D]"), "site": np.arange(40) // 20})
    assert (
        fw.train_test_split(frame, stratify=frame, test_size=8)[1].value_counts().tolist()
        == [2] * 4
    )


def test_a_predefined_split_of_another_length():
    with pytest.raises(ValueError, match="test_fold has 1000, X has 160000"):
        list(fw.PredefinedSplit(np.arange(1000) % 5).split(np.empty(160_000)))
    with pytest.raises(ValueError, match="whole numbers"):
        fw.PredefinedSplit([0, 0.5, 1])


def test_a_class_that_too_few_groups_hold_is_named():
    groups = np.arange(200) // 10
    y = np.where(groups < 2, "fraud", "fine")
    with pytest.warns(UserWarning, match="3 folds of 5 will have no rows of class 'fraud'"):
        ours = list(fw.StratifiedGroupKFold(5).split(y, y, groups))
    assert_same_splits(ours, model_selection.StratifiedGroupKFold(5).split(y, y, groups))
    with pytest.warns(UserWarning, match="class 'fraud'"):
        fw.BalancedGroupKFold(5).assign(y=y, groups=groups)


def test_fractional_labels_point_to_quantiles():
    y = np.linspace(0, 1, 20)
    for call in (
        lambda: fw.StratifiedGroupKFold(2).assign(y=y, groups=range(20)),
        lambda: fw.BalancedGroupKFold(2).assign(y=y, groups=range(20)),
        lambda: fw.train_test_split(y, stratify=y),
        lambda: fw.train_test_split(y, stratify=y, groups=range(20)),
        lambda: fw.train_test_split(y, stratify=np.c_[y, y], groups=range(20)),
    ):
        with pytest.raises(ValueError, match="QuantileKFold"):
            call()


@pytest.mark.parametrize(
    "cv", [fw.KFold, fw.StratifiedKFold, fw.QuantileKFold, fw.BalancedGroupKFold]
)
def test_constructors_refuse_what_sklearn_refuses(cv):
    for arguments, error in [
        ({"n_splits": 1}, ValueError),
        ({"n_splits": 2.0}, ValueError),
        ({"shuffle": "yes"}, TypeError),
        ({"shuffle": 1}, TypeError),
        ({"random_state": 0}, ValueError),
    ]:
        with pytest.raises(error):
            cv(**arguments)
