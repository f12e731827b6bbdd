"""The fold column."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection

import foldwise as fw

from .helpers import MANY, assert_same_splits


@pytest.mark.parametrize("n", [5, 31, 33, 1000, 4 * MANY])
@pytest.mark.parametrize("dtype", [np.intp, np.int32])
def test_indices_are_those_of_a_predefined_split(n, dtype):
    column = np.random.default_rng(n).choice([1, 2, 7, 900], n, p=[0.7, 0.29, 0.00999, 0.00001])
    column[: n // 3], column[-1] = 2, 900
    folds = fw.Folds(column, index_dtype=dtype)
    expected = [
        [side.astype(dtype) for side in sides]
        for sides in model_selection.PredefinedSplit(column).split()
    ]
    assert_same_splits(folds, expected)
    assert_same_splits(folds.split(column), expected)
    assert_same_splits([folds[1], folds[np.int8(-1)]], [expected[1], expected[-1]])
    assert np.array_equal(folds.names[folds.ids], column)
    assert folds.sizes.tolist() == [len(test) for _, test in expected]
    assert len(folds) == folds.n_splits == folds.get_n_splits() == len(expected)


def test_nobody_can_change_the_folds():
    column = np.array([0, 1, 0, 1], np.uint8)
    folds = fw.Folds(column)
    column[:] = 9
    folds[0][1][:] = -1
    for same in (folds, copy.deepcopy(folds), pickle.loads(pickle.dumps(folds)), fw.Folds(folds)):
        assert same[0][1].tolist() == [0, 2]
        with pytest.raises(ValueError, match="read-only"):
            same.ids[0] = 1


def test_pickles_at_a_byte_a_row():
    folds = fw.Folds(np.arange(100_000) % 10 + 1.0, index_dtype=np.int32)
    stored = pickle.dumps(folds)
    assert len(stored) < 101_000
    assert_same_splits(pickle.loads(stored), folds)


def test_round_trip_through_a_file(tmp_path):
    folds = fw.KFold(300, shuffle=True, random_state=0).assign(range(1000))
    pd.DataFrame({"fold": folds.ids}).to_csv(tmp_path / "folds.csv")
    assert_same_splits(fw.Folds(pd.read_csv(tmp_path / "folds.csv")["fold"]), folds)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([0, 1, -1, -1], "2 negative or fractional values, the first at row 2.*PredefinedSplit"),
        ([0, 0.5], "1 negative or fractional value, the first at row 1"),
        (["a", "b"], "whole numbers"),
        ([0, None], "1 missing value"),
        ([], "empty"),
    ],
)
def test_columns_that_are_not_folds(column, message):
    with pytest.raises(ValueError, match=message):
        fw.Folds(column)


def test_misuse():
    folds = fw.Folds([0, 0, 1, 1])
    with pytest.raises(ValueError, match="folds has 4, X has 5"):
        next(folds.split(range(5)))
    with pytest.raises(ValueError, match=r"1 group would straddle.*'b'"):
        next(folds.split(groups=list("abbc")))
    with pytest.raises(IndexError, match="no fold 2"):
        folds[2]
    with pytest.raises(ValueError, match="none to train on"):
        fw.Folds([3, 3])[0]
    with pytest.raises(ValueError, match="index_dtype"):
        fw.Folds([0, 1], index_dtype=np.int8)
    assert (
        len(list(folds.split(groups=list("aabc")))) == len(list(folds.split(groups=[0] * 4))) == 2
    )


@pytest.mark.parametrize(
    "cv",
    [
        fw.KFold(3, shuffle=True, random_state=0),
        fw.StratifiedKFold(3, shuffle="parallel", random_state=0),
        fw.GroupKFold(3),
        fw.StratifiedGroupKFold(3),
        fw.BalancedGroupKFold(3),
        fw.LeaveOneGroupOut(),
        fw.PredefinedSplit(np.arange(200) % 3 + 4),
        fw.QuantileKFold(3),
        fw.HashKFold(3),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_assign_agrees_with_split_and_writes_to_out(cv):
    y, groups = np.arange(200) % 2, np.arange(200) // 9
    if "groups" not in cv._reads:
        with pytest.raises(ValueError, match="would ignore groups"):
            cv.assign(y, y, groups)
        with pytest.warns(UserWarning, match="^The groups parameter is ignored") as caught:
            cv.split(y, y, groups)
        assert caught[0].filename == __file__
        groups = None
    assert_same_splits(cv.assign(y, y, groups), cv.split(y, y, groups))
    out = np.full(200, -1, np.int16)
    assert_same_splits(cv.assign(y, y, groups, out=out), cv.split(y, y, groups))
    assert np.array_equal(out, cv.assign(y, y, groups).ids)


def test_repeated_assign_gives_a_list():
    y, cv = np.arange(60) % 3, fw.RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=0)
    assert_same_splits([split for folds in cv.assign(y=y) for split in folds], cv.split(y, y))
    assert cv.cv is fw.StratifiedKFold
    assert cv.get_n_splits() == 12


def test_predefined_rows_that_are_never_tested_have_no_column():
    with pytest.raises(ValueError, match="row 1"):
        fw.PredefinedSplit([0, -1, 1]).assign()


@pytest.mark.parametrize(
    ("times", "shown"),
    [
        (np.array(["2024-01-01", "2024-01-02"], "M8[D]"), "'2024-01-02'"),
        (np.array(["2024-01-01", "2024-01-02"], "M8[ns]"), "'2024-01-02'"),
        (np.array(["2024-01-01", "2024-01-02T09:30"], "M8[ns]"), "'2024-01-02T09:30'"),
        (np.array([1, 5], "m8[ns]"), "'5 nanoseconds'"),
    ],
)
def test_messages_name_times_as_times(times, shown):
    with pytest.raises(ValueError, match=f"into testing: {shown}. Make"):
        next(fw.Folds([0, 0, 1]).split(groups=times[[0, 1, 1]]))


@pytest.mark.parametrize("later", ["2024-01-02", "2024-01-01T00:00:00.000000001"])
def test_results_name_folds_by_their_dates(later):
    days = np.array(["2024-01-01", later], "M8[ns]")
    folds, y = fw.LeaveOneGroupOut().assign(groups=days.repeat(2)), [0, 1, 0, 1]
    curves = fw.curves(folds, y, y, thresholds=[0.5])
    scores = fw.fold_scores(folds, y, y, metrics="accuracy")
    for result in (scores, folds.balance(), curves, curves.best("f1")):
        assert result.to_dict()["fold"] == list(pd.to_datetime(days))
