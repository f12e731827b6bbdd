"""`validation_size`: which rows are set aside, and that real boosters stop on them."""

import pickle
import warnings

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw

from .reference import assert_close
from .runs import CALLS, Spy

pytestmark = pytest.mark.usefixtures("one_thread")
N = 600
_rng = np.random.default_rng(0)
X = _rng.normal(5, 3, size=(N, 3))
Y = (X[:, 0] + _rng.normal(0, 4, N) > 8).astype(int)
WEIGHTS = _rng.lognormal(size=N)
ROW_NUMBERS = np.arange(N, dtype=float)[:, None]


class Recording(HistGradientBoostingClassifier):
    """Keeps the numbers of the rows that it is given."""

    def fit(self, X, y, sample_weight=None, *, X_val=None, y_val=None, sample_weight_val=None):
        self.fitted_, self.aside_ = (np.asarray(each, int)[:, 0] for each in (X, X_val))
        return super().fit(X, y, X_val=X_val, y_val=y_val)


def sides(y=Y, validation_size=0.2, rows=ROW_NUMBERS, **options):
    """The rows that each model was fitted on, stopped on, and tested on."""
    result = fw.out_of_fold(
        Recording(max_iter=1),
        rows,
        y,
        validation_size=validation_size,
        return_estimator=True,
        **options,
    )
    return [
        (model.fitted_, model.aside_, result.rows[result.folds.ids == split])
        for split, model in enumerate(result.estimators)
    ]


def test_the_rows_come_from_the_training_rows_in_the_shares_of_the_classes():
    y = np.sort(np.where(np.arange(N) < 30, 2, Y))
    found = sides(y, cv=3)
    for fitted, aside, tested in found:
        assert sorted([*fitted, *aside, *tested]) == list(range(N))
        assert len(aside) == 80
        np.testing.assert_allclose(np.bincount(y[aside]) * 4, np.bincount(y[fitted]), atol=4)
    np.testing.assert_equal(sides(y, cv=3), found)
    assert [len(aside) for _, aside, _ in sides(cv=2, validation_size=33)] == [33, 33]


@pytest.mark.parametrize("is_assigned", [False, True])
def test_groups_stay_whole(is_assigned):
    groups = np.sqrt(np.arange(N) * 9).astype(int)
    options = {"cv": fw.GroupKFold(3), "groups": groups}
    if is_assigned:
        options = {"cv": fw.GroupKFold(3).assign(groups=groups)}
    for split in sides(**options):
        assert sum(len(set(groups[rows])) for rows in split) == len(set(groups))
        fitted, aside, _ = split
        assert len(aside) == pytest.approx(80, abs=8)
        assert Y[aside].mean() == pytest.approx(Y[fitted].mean(), abs=0.03)


def test_folds_that_have_lost_their_groups_are_refused():
    folds = pickle.loads(pickle.dumps(fw.GroupKFold(3).assign(groups=np.arange(N) // 5)))
    with pytest.raises(ValueError, match="Pass groups"):
        sides(cv=folds)


@pytest.mark.parametrize("groups", [None, np.arange(N) // 100])
def test_a_rare_class_is_always_fitted_on(groups):
    for row in range(100, N, 100):
        y = np.where(np.arange(N) == row, 2, Y)
        ((fitted, _, _),) = sides(y, 0.6, cv=[(range(100, N), range(100))], groups=groups)
        assert row in fitted


DAYS = np.datetime64("2024-01-01") + _rng.integers(60, size=N)


@pytest.mark.parametrize(
    ("cv", "times"),
    [
        (fw.TimeSeriesSplit(3), None),
        (list(fw.TimeSeriesSplit(3).split(X)), None),
        (fw.GroupTimeSeriesSplit(3), DAYS),
        (fw.GroupTimeSeriesSplit(3, max_train_size=12, gap=2), DAYS.astype(str)),
        (list(fw.GroupTimeSeriesSplit(3).split(groups=DAYS)), DAYS),
    ],
)
def test_in_time_they_are_the_latest(cv, times):
    order = np.arange(N) if times is None else DAYS
    for fitted, aside, tested in sides(cv=cv, groups=times):
        assert order[fitted].max() < order[aside].min() <= order[aside].max() < order[tested].min()
        assert len(aside) / (len(aside) + len(fitted)) == pytest.approx(0.2, abs=0.05)


def test_one_split_is_in_time_only_by_its_dates():
    cv, y, days = (
        fw.PredefinedSplit([-1] * 500 + [0] * 100),
        np.r_[np.sort(Y[:500]), Y[500:]],
        np.sort(DAYS),
    )
    ((fitted, aside, _),) = sides(y, cv=cv)
    assert y[aside].mean() == pytest.approx(y[fitted].mean(), abs=0.01)
    for own in (cv, fw.TimeSeriesSplit(2)):
        for fitted, aside, _ in sides(rows=pd.DataFrame(ROW_NUMBERS, index=days), cv=own):
            assert days[fitted].max() < days[aside].min()


def test_a_size_that_large_groups_overrule_is_warned_of():
    with pytest.warns(UserWarning, match="sets aside 200 rows in fold 0, where it asks for 80"):
        sides(cv=fw.GroupKFold(3), groups=np.arange(N) // 200)


LIGHTGBM = lightgbm.LGBMClassifier(n_estimators=300, learning_rate=0.3, verbose=-1, n_jobs=1)
XGBOOST = xgboost.XGBClassifier(n_estimators=300, max_depth=2, n_jobs=1)
CATBOOST = catboost.CatBoostClassifier(
    300, 0.5, 2, verbose=0, thread_count=1, allow_writing_files=False
)
HISTOGRAMS = HistGradientBoostingClassifier(max_iter=300, learning_rate=0.3, random_state=0)


def by_hand(model, X, y, weights, aside):
    """Fit in each library's own way, with a patience of 20 rounds unless the model has its own."""
    model = clone(model)
    if isinstance(model, HistGradientBoostingClassifier):
        model.set_params(early_stopping=True)
        keywords = dict(zip(("X_val", "y_val", "sample_weight_val"), aside, strict=True))
    elif isinstance(model, catboost.CatBoost):
        keywords = {
            "eval_set": catboost.Pool(*aside[:2], weight=aside[2]),
            "early_stopping_rounds": 20,
        }
    elif isinstance(model, xgboost.XGBModel):
        model.set_params(early_stopping_rounds=model.early_stopping_rounds or 20)
        keywords = {"eval_set": [aside[:2]], "sample_weight_eval_set": [aside[2]], "verbose": False}
    else:
        warnings.filterwarnings("ignore", ".*eval_set.*deprecated")
        rule = lightgbm.early_stopping(getattr(model, "early_stopping_round", 20), verbose=False)
        keywords = {"eval_set": [aside[:2]], "eval_sample_weight": [aside[2]], "callbacks": [rule]}
    return model.fit(X, y, sample_weight=weights, **keywords)


def n_rounds(model):
    if hasattr(model, "get_booster"):
        return model.get_booster().num_boosted_rounds()
    return getattr(model, "tree_count_", None) or model.n_iter_


@pytest.mark.filterwarnings("ignore:X does not have valid feature")
@pytest.mark.parametrize(
    "booster",
    [
        LIGHTGBM,
        clone(LIGHTGBM).set_params(early_stopping_round=1),
        XGBOOST,
        clone(XGBOOST).set_params(early_stopping_rounds=1),
        CATBOOST,
        HISTOGRAMS,
    ],
    ids=lambda model: type(model).__name__,
)
def test_boosters_stop_on_the_rows_as_the_pipeline_transforms_them(booster, capsys):
    y = Y if isinstance(booster, xgboost.XGBModel) else Y + 1
    cv, model = fw.TimeSeriesSplit(2), make_pipeline(StandardScaler(), booster)
    result = fw.out_of_fold(
        model, X, y, cv=cv, validation_size=0.25, sample_weight=WEIGHTS, return_estimator=True
    )
    assert capsys.readouterr().out == ""
    for split, (train, test) in enumerate(cv.split(X)):
        fitted, aside = np.split(train, [len(train) * 3 // 4])
        scaled = StandardScaler().fit(X[fitted]).transform(X)
        validation = scaled[aside], y[aside], WEIGHTS[aside]
        expected = by_hand(booster, scaled[fitted], y[fitted], WEIGHTS[fitted], validation)
        assert_close(
            result.probabilities[result.folds.ids == split], expected.predict_proba(scaled[test])
        )
        assert n_rounds(result.estimators[split][-1]) == n_rounds(expected) < 100


def test_categories_regression_and_routing():
    frame = pd.DataFrame({"value": X[:, 0], "kind": pd.Categorical(np.array(list("ab"))[Y])})
    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    options = {"cv": 2, "validation_size": 0.2, "return_estimator": True}
    with sklearn.config_context(enable_metadata_routing=True):
        histograms = HistGradientBoostingRegressor(max_iter=300).set_fit_request(sample_weight=True)
        model = Pipeline([("none", None), ("last", histograms)], verbose=True)
        result = fw.out_of_fold(model, frame, X[:, 1], sample_weight=WEIGHTS, **options)
        assert all(n_rounds(model[-1]) < 100 for model in result.estimators)
    for model, params in [
        (catboost.CatBoostRegressor(300, 0.5, 2, **quiet), {"cat_features": ["kind"]}),
        (xgboost.XGBRegressor(n_estimators=300, enable_categorical=True, n_jobs=1), {}),
        (
            lightgbm.LGBMRegressor(n_estimators=300, verbose=-1, n_jobs=1),
            {"init_score": X[:, 2] / 9},
        ),
    ]:
        result = fw.out_of_fold(model, frame, X[:, 1], params=params, **options)
        assert all(n_rounds(model) < 100 for model in result.estimators)


def test_catboost_predicts_one_dimension_however_many_classes_a_fold_has():
    y, model = np.where(np.arange(N) // 30 == 10, 2, Y), clone(CATBOOST).set_params(iterations=2)
    assert fw.out_of_fold(model, X, y, cv=fw.TimeSeriesSplit(2)).predictions.shape == (400,)


class OwnPipeline(Pipeline):
    pass


@pytest.mark.parametrize(
    ("last", "options", "message"),
    [
        (LogisticRegression(), {}, "LogisticRegression has no use for validation_size"),
        (fw.GridSearchCV(LIGHTGBM, {}), {}, "GridSearchCV has no use"),
        (OwnPipeline([("last", LIGHTGBM)]), {}, "a subclass of Pipeline"),
        (xgboost.XGBRFClassifier(), {}, "XGBRFClassifier has no use"),
        (clone(LIGHTGBM).set_params(boosting_type="dart"), {}, "dart"),
        (clone(HISTOGRAMS).set_params(early_stopping=False), {}, "early_stopping=False"),
        (XGBOOST, {"params": {"last__eval_set": [(X, Y)]}}, "eval_set already"),
        (LIGHTGBM, {"validation_size": 1.0}, "validation_size=1.0 must be"),
        (LIGHTGBM, {"validation_size": 200, "cv": fw.TimeSeriesSplit(3)}, "training rows, 150"),
        (LIGHTGBM, {"cv": fw.GroupKFold(2), "groups": np.arange(N) // 300}, "no whole group"),
        (LIGHTGBM, {"cv": fw.TimeSeriesSplit(2), "y": np.arange(N) // 390}, "would never learn"),
    ],
)
def test_what_cannot_stop_early_is_refused_before_any_fit(last, options, message):
    CALLS.clear()
    options = {"y": Y, "validation_size": 0.2} | options
    with pytest.raises(ValueError, match=message):
        fw.out_of_fold(Pipeline([("spy", Spy()), ("last", last)]), X, **options)
    assert not CALLS
