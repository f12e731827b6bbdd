"""`out_of_fold` on any scheme, and what its result can do."""

import datetime
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import model_selection as sk
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw

from .reference import assert_close
from .runs import CALLS, GROUPS, VALUES, WEIGHTS, Spy, SpyModel, X, Y
from .test_released import PICKLES

WORDS = np.array(["legit", "fraud"])[Y]
SCHEMES = {
    "hold-out": (fw.ShuffleSplit(1, test_size=0.3, random_state=0), None),
    "draws": (sk.StratifiedShuffleSplit(3, test_size=0.3, random_state=0), None),
    "repeats": (fw.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0), None),
    "grouped repeats": (fw.Repeated(fw.GroupKFold(2, shuffle=True), 2, 0), GROUPS),
    "time": (fw.TimeSeriesSplit(2, gap=5), None),
    "timestamps": (fw.GroupTimeSeriesSplit(2, max_train_size=9), GROUPS[::-1]),
    "pairs of groups": (fw.LeavePGroupsOut(2), GROUPS % 3),
    "always trained on": (fw.PredefinedSplit(GROUPS % 3 - 1), GROUPS),
    "a list": (
        [(np.arange(60) // 2 * 2, [*range(119, 70, -1), 119]), (GROUPS > 9, GROUPS < 9)],
        None,
    ),
}


@pytest.mark.parametrize("name", SCHEMES)
def test_any_scheme_gives_what_a_loop_does(name):
    (cv, groups), model, metrics = SCHEMES[name], LogisticRegression(), ["accuracy", "log_loss"]
    y = pd.Series(Y, index=np.arange(120)[::-1])
    result = fw.out_of_fold(
        model, X, y, cv=cv, groups=groups, metrics=metrics, sample_weight=WEIGHTS
    )
    splits = cv if name == "a list" else cv.split(X, Y, None if "always" in name else groups)
    for split, (train, test) in enumerate(splits):
        own, fitted = (
            result.folds.ids == split,
            clone(model).fit(X[train], Y[train], WEIGHTS[train]),
        )
        assert np.array_equal(result.rows[own], np.arange(120)[test])
        assert np.array_equal(result.predictions[own], fitted.predict(X[test]))
        assert_close(result.probabilities[own], fitted.predict_proba(X[test]))
        assert_close(
            result.scores["accuracy"][split], fitted.score(X[test], Y[test], WEIGHTS[test])
        )
    assert len(result.folds) == split + 1
    again = fw.fold_scores(
        result.folds,
        y.iloc[result.rows],
        result.predictions,
        y_score=result.probabilities,
        metrics=metrics,
        sample_weight=WEIGHTS[result.rows],
    )
    np.testing.assert_equal(dict(again), dict(result.scores))
    assert np.array_equal(pickle.loads(pickle.dumps(result)).rows, result.rows)


def test_splits_that_test_each_row_once_give_rows_in_order():
    purged = [
        (train[5:], test) for train, test in sk.KFold(3, shuffle=True, random_state=0).split(X)
    ]
    for cv in (3, purged, fw.LeaveOneOut()):
        result = fw.out_of_fold(Ridge(), X, VALUES, cv=cv, metrics="max_error")
        assert np.array_equal(result.rows, np.arange(120))
        assert_close(result.predictions, sk.cross_val_predict(Ridge(), X, VALUES, cv=cv))


def test_a_results_folds_serve_as_cv_for_its_predictions_unless_rows_repeat():
    first = fw.out_of_fold(GaussianNB(), X, Y, cv=fw.TimeSeriesSplit(3))
    given = (LogisticRegression(), first.probabilities, Y[first.rows])
    stacked = fw.out_of_fold(*given, cv=first.folds)
    assert np.array_equal(stacked.rows, np.arange(90))
    assert_close(stacked.scores["accuracy"], sk.cross_val_score(*given, cv=first.folds))
    first = fw.out_of_fold(GaussianNB(), X, Y, cv=SCHEMES["repeats"][0])
    for call in (fw.out_of_fold, sk.cross_val_score):
        with pytest.raises(ValueError, match="appears more than once"):
            call(GaussianNB(), first.probabilities, Y[first.rows], cv=first.folds)


def test_a_list_of_folds_is_its_repeats():
    cv = SCHEMES["grouped repeats"][0]
    expected = fw.out_of_fold(Ridge(), X, VALUES, cv=cv, groups=GROUPS)
    result = fw.out_of_fold(Ridge(), X, VALUES, cv=iter(cv.assign(groups=GROUPS)))
    assert np.array_equal(result.rows, expected.rows)
    assert result.interval("r2") == expected.interval("r2")
    with pytest.raises(ValueError, match="straddle"):
        fw.out_of_fold(
            Ridge(), X, VALUES, cv=[*cv.assign(groups=GROUPS), fw.Folds(np.arange(120) % 2)]
        )


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ((range(120), range(60, 120)), "Split 1 of cv trains on rows that it tests"),
        ((range(61), [-60]), "Split 1 of cv trains on rows that it tests"),
        ((range(120), []), "0 test rows"),
        (([], range(9)), "0 training rows"),
    ],
)
def test_splits_that_are_not_held_out_are_refused_before_any_fit(last, message):
    CALLS.clear()
    with pytest.raises(ValueError, match=message):
        fw.out_of_fold(SpyModel(), X, Y, cv=[(range(60, 120), range(60)), last])
    assert not CALLS


DAYS = pd.Series(pd.date_range("2024-03-01", periods=30).repeat(4))
BY_DATE = ["2024-03-11 to 2024-03-20", "2024-03-21 to 2024-03-30"]


@pytest.mark.parametrize(
    ("times", "names"),
    [
        (DAYS, BY_DATE),
        (DAYS.dt.tz_localize("Asia/Tokyo"), BY_DATE),
        (pl.Series(DAYS).dt.replace_time_zone("America/New_York"), BY_DATE),
        (DAYS.dt.date.tolist(), BY_DATE),
        (DAYS.astype(str), BY_DATE),
        (
            DAYS + datetime.timedelta(hours=9),
            [n.replace(" to", " 09:00 to") + " 09:00" for n in BY_DATE],
        ),
        (GROUPS // 10 + 2019, ["2020", "2021"]),
        (pd.Categorical.from_codes(GROUPS // 10, ["Nov", "Dec", "Jan"], True), ["Dec", "Jan"]),
    ],
)
def test_time_windows_are_named_by_their_dates(times, names):
    result = fw.out_of_fold(Ridge(), X, VALUES, cv=fw.GroupTimeSeriesSplit(2), groups=times)
    assert result.to_dict()["fold"] == result.scores.to_dict()["fold"] == names
    assert names[1] in repr(result)
    assert names[1] in result._repr_html_()


def test_dates_come_from_an_index_or_a_list_of_splits_too():
    dated, splits = pd.DataFrame(X, index=DAYS), list(fw.GroupTimeSeriesSplit(2).split(groups=DAYS))
    for result in (
        fw.out_of_fold(Ridge(), dated, VALUES, cv=fw.TimeSeriesSplit(2)),
        fw.out_of_fold(Ridge(), X, VALUES, cv=splits, groups=DAYS),
    ):
        assert [label.get_text() for label in result.plot().axes[0].get_yticklabels()] == BY_DATE
    plt.close("all")
    for index in (DAYS.dt.to_period("D"), DAYS.dt.date):
        result = fw.out_of_fold(Ridge(), dated.set_axis(index), VALUES, cv=fw.TimeSeriesSplit(2))
        assert result.folds.names.tolist() == BY_DATE
    with pytest.raises(ValueError, match="train on the future"):
        fw.out_of_fold(Ridge(), dated[::-1], VALUES, cv=fw.TimeSeriesSplit(2))
    drawn = fw.out_of_fold(Ridge(), dated, VALUES, cv=fw.ShuffleSplit(2))
    assert drawn.folds.names.tolist() == [0, 1]


def test_methods_are_the_only_ones_called_and_kept():
    CALLS.clear()
    result = fw.out_of_fold(SpyModel(), X, Y, cv=3, methods=["predict_proba"])
    assert (result.predictions, result.decisions, list(result.scores)) == (None, None, ["log_loss"])
    assert CALLS == {("model", "fit"): 3, ("model", "predict_proba"): 3}
    CALLS.clear()
    assert fw.out_of_fold(SpyModel(), X, Y, cv=3, methods="predict").probabilities is None
    assert CALLS == {("model", "fit"): 3, ("model", "predict"): 3}

    both = fw.out_of_fold(SpyModel(), X, Y, cv=3, methods=["decision_function", "predict_proba"])
    assert_close(both.probabilities, result.probabilities)
    decisions = sk.cross_val_predict(SpyModel(), X, Y, cv=3, method="decision_function")
    assert_close(both.decisions[:, 1], decisions)
    stack = StackingClassifier([("nb", GaussianNB())], cv=2)
    assert_close(fw.out_of_fold(stack, X, Y, cv=2).probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": []}, "one or more of predict, decision_function"),
        ({"methods": ["predict_proba"]}, "one or more of predict, decision_function"),
        ({"methods": ["predict"], "metrics": "roc_auc"}, "Name it in methods"),
        ({"methods": ["decision_function"], "metrics": "f1"}, "f1 needs predict,"),
    ],
)
def test_methods_that_cannot_serve_are_refused_before_any_fit(options, message):
    CALLS.clear()
    with pytest.raises(ValueError, match=message):
        fw.out_of_fold(make_pipeline(Spy(), RidgeClassifier()), X, Y, **options)
    assert not CALLS


@pytest.mark.parametrize("metric", [lambda y_true, y_pred: 0, lambda estimator, X, y: 0])
def test_a_metric_that_takes_no_weights_is_refused_before_any_fit(metric):
    CALLS.clear()
    with pytest.raises(TypeError, match="takes no sample_weight"):
        fw.out_of_fold(SpyModel(), X, Y, metrics=metric, sample_weight=WEIGHTS)
    assert not CALLS


MORE_X, MORE_Y = make_classification(2000, 5, flip_y=0.3, random_state=0)


def test_an_interval_knows_y_the_groups_and_the_positive_class():
    y, groups = np.array(["fraud", "legit"])[MORE_Y], np.arange(2000) // 10
    options = {"groups": groups, "pos_label": "fraud"}
    result = fw.out_of_fold(RidgeClassifier(), MORE_X, y, cv=fw.GroupKFold(), **options)
    given = (result.folds.ids, y, result.predictions)
    expected = {
        metric: fw.interval(
            *given, y_score=result.probabilities, metric=metric, level=0.9, **options
        )
        for metric in ("recall", "roc_auc")
    }
    y[:], groups[:] = "legit", 0
    for own in (result, pickle.loads(pickle.dumps(result))):
        assert {metric: own.interval(metric, level=0.9) for metric in expected} == expected


def test_intervals_that_a_result_cannot_give():
    with pytest.raises(ValueError, match="log_loss needs predict_proba"):
        fw.out_of_fold(GaussianNB(), X, Y, methods=["predict"]).interval("log_loss")
    stored = pickle.loads(next(data for name, (data, _) in PICKLES.items() if "OutOfFold" in name))
    assert (stored.rows.tolist(), stored.decisions) == (list(range(120)), None)
    with pytest.raises(ValueError, match="did not keep y"):
        stored.interval("accuracy")


def width(interval):
    return interval.high - interval.low


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "f1", "brier_score"])
@pytest.mark.parametrize("groups", [None, np.arange(2000) // 40])
def test_repeats_do_not_narrow_an_interval(metric, groups):
    # A tree's errors change from repeat to repeat, so even their mean by row would vary less.
    model = DecisionTreeClassifier(random_state=0)
    splitter = (fw.KFold if groups is None else fw.GroupKFold)(4, shuffle=True)
    repeats = fw.Repeated(splitter, 4, 0).assign(MORE_X, groups=groups)
    singles = [fw.out_of_fold(model, MORE_X, MORE_Y, cv=cv).interval(metric) for cv in repeats]
    result = fw.out_of_fold(model, MORE_X, MORE_Y, cv=repeats)
    assert_close(result.interval(metric).estimate, np.mean([each.estimate for each in singles]))
    assert width(result.interval(metric)) == pytest.approx(
        np.mean([*map(width, singles)]), rel=0.03
    )
    twice = fw.out_of_fold(model, MORE_X, MORE_Y, cv=repeats[:1] * 2).interval(metric)
    assert width(twice) == pytest.approx(width(singles[0]), rel=0.005)


def test_the_folds_of_a_result_know_which_rows_repeat():
    cv = fw.RepeatedKFold(n_repeats=4, random_state=0)
    result, other = (
        fw.out_of_fold(model, MORE_X, MORE_Y, cv=cv) for model in (GaussianNB(), RidgeClassifier())
    )
    folds, y, once = pickle.loads(pickle.dumps(result.folds)), MORE_Y[result.rows], slice(2000)
    assert fw.interval(folds, y, result.predictions, metric="f1") == result.interval("f1")
    pair = (y, result.predictions, other.predictions)
    single = fw.compare(folds.ids[once], *(column[once] for column in pair), metric="accuracy")
    assert fw.compare(folds, *pair, metric="accuracy").se == pytest.approx(single.se, rel=0.05)


def test_repeats_do_not_make_up_for_too_few_events():
    y, cv = (np.arange(120) % 12 == 0).astype(int), fw.RepeatedStratifiedKFold(n_repeats=4)
    with pytest.warns(UserWarning, match="only 10 "):
        assert np.isnan(fw.out_of_fold(GaussianNB(), X, y, cv=cv).interval("roc_auc").low)


@pytest.mark.parametrize("n_splits", [1, 4, 30])
def test_overlapping_draws_cover_the_true_score(n_splits):
    rng, n, is_covered = np.random.default_rng(0), 600, []
    cv = fw.ShuffleSplit(n_splits, test_size=0.3, random_state=0)
    result = fw.out_of_fold(Ridge(), np.zeros((n, 1)), np.zeros(n), cv=cv, metrics=[])
    for _ in range(200):
        is_right = (rng.random(n) < 0.8)[result.rows]
        found = fw.interval(result.folds, is_right | True, is_right, metric="accuracy")
        is_covered.append(found.low < 0.8 < found.high)
    assert 0.92 <= np.mean(is_covered) <= 0.985


def test_the_models_predict_together():
    new, options = MORE_X[:50, [0, 1, 2, 3, 4, 0]], {"return_estimator": True, "cv": 3}
    result = fw.out_of_fold(Ridge(), X, VALUES, **options)
    assert_close(result.predict(new), np.mean([m.predict(new) for m in result.estimators], axis=0))
    result = fw.out_of_fold(LogisticRegression(), X, WORDS, **options)
    expected = np.mean([model.predict_proba(new) for model in result.estimators], axis=0)
    assert_close(result.predict_proba(new), expected)
    assert np.array_equal(result.predict(new), result.classes[expected.argmax(axis=1)])

    strict = sk.FixedThresholdClassifier(LogisticRegression(), threshold=0.9)
    for model, y in (
        (RidgeClassifier(), Y),
        (strict, Y),
        (DecisionTreeClassifier(), np.c_[Y, 1 - Y]),
    ):
        result = fw.out_of_fold(model, X, y, **options)
        votes = np.sum([model.predict(new) for model in result.estimators], axis=0)
        assert np.array_equal(result.predict(new), votes >= 2)


def test_models_that_each_lack_a_class_predict_together():
    y = np.arange(120) // 40
    result = fw.out_of_fold(
        GaussianNB(), X + 9 * y[:, None], y, cv=fw.KFold(3), return_estimator=True
    )
    assert np.array_equal(result.predict(X + 9 * y[:, None]), y)
    assert_close(result.predict_proba(X + 9 * y[:, None])[np.arange(120), y], 2 / 3)


def test_models_that_cannot_predict_together():
    with pytest.raises(ValueError, match="return_estimator=True"):
        fw.out_of_fold(Ridge(), X, Y).predict(X)
    for model, features, method, message in [
        (KMeans(2), X, "predict", "cluster"),
        (SVC(kernel="precomputed"), X @ X.T, "predict", "precomputed"),
        (RidgeClassifier(), X, "predict_proba", "not a classifier with predict_proba"),
    ]:
        with pytest.raises(ValueError, match=message):
            getattr(fw.out_of_fold(model, features, Y, return_estimator=True), method)(features)
