"""Stand-in rows on awkward data are as close to scikit-learn as it is to itself."""

import threading

import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from sklearn import model_selection as sk
from sklearn.base import clone, is_classifier
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import foldwise as fw
from foldwise._blocks import threads
from foldwise._blocks.blas import one_blas_thread

from .helpers import read
from .linear import (
    BINARY,
    CLASSES,
    VALUES,
    WEIGHTS,
    N,
    X,
    assert_alike,
    assert_same_model,
    assert_same_scores,
    by_both,
    draw,
    on_stand_ins,
    quietly,
)

pytestmark = pytest.mark.usefixtures("small_inputs_gain")

MODELS = [
    LinearRegression(),
    Ridge(),
    Lasso(0.01),
    ElasticNet(0.01),
    RidgeClassifier(),
    GaussianNB(),
]
MODELS += [make_pipeline(StandardScaler(), model) for model in MODELS]
FOLDS = np.random.default_rng(0).integers(3, size=N)
NOISE = np.random.default_rng(1).normal(size=N)
AWKWARD = {
    "a dummy trap": np.c_[X, np.eye(4)[np.arange(N) % 4]],
    "equal columns": np.c_[X, X[:, 0]],
    "columns equal to 1e-5": np.c_[X, X[:, 0] * (1 + 1e-5 * NOISE)],
    "columns equal to 1e-3": np.c_[X, X[:, 0] * (1 + 1e-3 * NOISE)],
    "constant columns": np.c_[X, np.zeros(N), np.ones(N), np.full(N, 0.1)],
    "constant in one training set": np.c_[X, np.where(FOLDS == 1, NOISE, 0.25)],
    "timestamps": np.c_[X, 1.7e9 + np.arange(N)],
    "huge offsets": X + 1e9,
    "unlike scales": X * [1e-4, 1, 1e-2, 10, 1],
    "an outlier first": np.r_[np.full((1, 5), 1e5), X[1:]],
    "a ninth-degree polynomial": PolynomialFeatures(9).fit_transform(NOISE[:, None] + 2),
}


def predictions(module, model, X, y, folds):
    methods = ["predict_log_proba", "decision_function", "predict"]
    method = next(name for name in methods if hasattr(model, name))
    cv = sk.PredefinedSplit(folds)
    return quietly(lambda: module.cross_val_predict(model, X, y, cv=cv, method=method))


def assert_as_close_as_it_is_to_itself(model, X, y, folds):
    theirs, between_shuffles = predictions(sk, model, X, y, folds), 0
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(y))
        again = predictions(sk, model, X[order], y[order], folds[order])
        between_shuffles = np.maximum(between_shuffles, np.abs(again - theirs[order]).max())
    ours = on_stand_ins(lambda: predictions(fw, model, X, y, folds))
    spread = np.abs(theirs).max() if is_classifier(model) else y.std()
    rounding = 1e-10 * spread
    if hasattr(model, "predict_log_proba"):
        # A shuffle may leave the rounding of huge likelihoods as it was, and so not show it.
        steps = clone(model).fit(X[folds != 1], y[folds != 1])
        last, rows = (steps[-1], steps[0].transform(X)) if hasattr(steps, "steps") else (steps, X)
        rounding += 4 * np.spacing(-last.predict_joint_log_proba(rows).min())
    # Either difference is one draw of rounding, so they agree only in their order of magnitude.
    assert np.abs(ours - theirs).max() <= max(10 * between_shuffles, rounding)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_columns(name, model):
    y = BINARY if is_classifier(model) else VALUES
    assert_as_close_as_it_is_to_itself(model, AWKWARD[name], y, FOLDS)


@pytest.mark.parametrize("scaler", ["passthrough", StandardScaler()])
@pytest.mark.parametrize("name", ["a dummy trap", "equal columns"])
def test_a_ridge_with_hardly_any_penalty_on_collinear_columns(name, scaler):
    """Its Cholesky solver fails at random, and gives way to SVD, which works on the rows."""
    model, X = make_pipeline(scaler, Ridge(1e-20)), AWKWARD[name]
    expected = sk.cross_val_score(LinearRegression(), X, VALUES, cv=20)
    found = quietly(lambda: on_stand_ins(lambda: fw.cross_val_score(model, X, VALUES, cv=20)))
    np.testing.assert_allclose(found, expected, atol=0.02)


def california():
    X = read("california.csv").dropna().drop(columns="ocean_proximity")
    return X, X.pop("median_house_value")


def boston():
    X = read("boston.csv")
    return X, X.pop("MEDV")


def wines():
    X = pd.concat([read(f"winequality-{colour}.csv", sep=";") for colour in ("red", "white")])
    return X, X.pop("quality")


@pytest.mark.parametrize("load", [california, boston, wines])
def test_real_data(load):
    X, values = (each.to_numpy(float) for each in load())
    folds = fw.KFold(5).assign(X).ids
    for model in MODELS:
        y = values > np.median(values) if is_classifier(model) else values
        ours = on_stand_ins(lambda model=model, y=y: predictions(fw, model, X, y, folds))
        theirs = predictions(sk, model, X, y, folds)
        spread = theirs.std() if is_classifier(model) else y.std()
        assert np.abs(ours - theirs).max() <= 1e-9 * spread


def test_coefficients_keep_their_digits_beside_huge_offsets():
    offset = np.round(X * 1024) / 1024 + 2.0**30
    found = on_stand_ins(lambda: fw.GridSearchCV(LinearRegression(), {}).fit(offset, VALUES))
    exact = LinearRegression().fit(offset - 2.0**30, VALUES)
    assert_alike(found.best_estimator_.coef_, exact.coef_, 1e-11)


@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize(
    "model", [RidgeClassifier(class_weight="balanced"), GaussianNB()], ids=repr
)
def test_a_class_that_a_fold_lacks(model, n_classes):
    X, _, y, _ = draw(n_classes=n_classes)
    # One model never sees the middle class, and no other is tested on it.
    cv = sk.PredefinedSplit(np.where(y == 1, 0, FOLDS))
    scoring = ["accuracy", "balanced_accuracy", "f1_macro", "top_k_accuracy"]
    options = {"cv": cv, "scoring": scoring, "return_estimator": True, "return_train_score": True}
    ours, theirs = quietly(lambda: by_both(lambda m: m.cross_validate(model, X, y, **options)))
    assert_same_scores(ours, theirs)
    for own, reference in zip(ours["estimator"], theirs["estimator"], strict=True):
        assert_same_model(own, reference)
    assert_alike(*by_both(lambda module: module.cross_val_predict(model, X, y, cv=cv)))
    if n_classes > 3:
        assert_alike(*(predictions(module, model, X, y, cv.test_fold) for module in (fw, sk)))


def test_many_classes_of_few_rows():
    y = np.arange(N) % 100
    assert_alike(*by_both(lambda m: m.cross_val_predict(RidgeClassifier(), X[:, :2], y, cv=2)))


@pytest.mark.parametrize("model", MODELS[:6], ids=repr)
def test_rows_of_no_weight_count_for_nothing(model):
    weights, wild = np.where(CLASSES == 2, 0, WEIGHTS), X.copy()
    wild[weights == 0] = 1e3 if isinstance(model, GaussianNB) else 1e30
    y, options = CLASSES if is_classifier(model) else VALUES, {"params": {"sample_weight": weights}}
    ours, theirs = quietly(
        lambda: by_both(lambda m: m.cross_val_predict(model, wild, y, **options))
    )
    assert_alike(ours[weights > 0], theirs[weights > 0])


@pytest.mark.parametrize("noise", [1e-2, 1e-4, 1e-6])
def test_small_errors_keep_their_digits(noise):
    y = X @ np.arange(5) + noise * NOISE
    scoring = ["r2", "explained_variance", "neg_mean_squared_error", "neg_root_mean_squared_error"]
    ours, theirs = by_both(lambda m: m.cross_validate(LinearRegression(), X, y, scoring=scoring))
    for name in scoring:
        assert_alike(ours[f"test_{name}"], theirs[f"test_{name}"], max(1e-9, 1e-13 / noise))


def test_a_constant_target_and_a_fold_of_one_row():
    cv = [(np.arange(100, N), np.arange(100)), (np.arange(1, N), [0])]
    y = np.where(np.arange(N) < 100, 2.0, VALUES)
    ours, theirs = quietly(lambda: by_both(lambda m: m.cross_val_score(Ridge(), X, y, cv=cv)))
    np.testing.assert_equal([ours, theirs], [[0, np.nan]] * 2)


def test_rows_of_zeros_give_zero_without_an_intercept():
    marks = 1.0 * (np.random.default_rng(0).random((N, 5)) < 0.2)
    model = make_pipeline(StandardScaler(with_mean=False), RidgeClassifier())
    grid = {"ridgeclassifier__fit_intercept": [True, False], "ridgeclassifier__alpha": [0.1, 1, 10]}
    for y in (BINARY, CLASSES):
        ours, theirs = by_both(lambda module, y=y: module.GridSearchCV(model, grid).fit(marks, y))
        assert_same_scores(ours.cv_results_, theirs.cv_results_)
    predicted = on_stand_ins(
        lambda: fw.cross_val_predict(Ridge(fit_intercept=False), marks, VALUES)
    )
    assert not predicted[~marks.any(axis=1)].any()


def test_equal_rows_tie():
    coarse = np.sign(X - np.median(X, axis=0))
    for model in MODELS[4:6]:
        options = {"estimator": model, "X": coarse, "y": BINARY, "scoring": "roc_auc", "cv": 3}
        assert_alike(*by_both(lambda m, options=options: m.cross_val_score(**options)))


@pytest.mark.parametrize("width", [5, 130])
def test_results_do_not_depend_on_the_thread_count(width, monkeypatch):
    X, values, classes, _ = draw(width=width, n_classes=2)
    X[:, 1], results = X[:, 0], []
    monkeypatch.setattr(threads, "_CORES", 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    for count in (1, 2, 5):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(count))
        with threadpoolctl.threadpool_limits(count, "blas"):
            for model in (LinearRegression(), MODELS[7], GaussianNB()):
                y = classes if is_classifier(model) else values
                scoring = "roc_auc" if is_classifier(model) else "neg_mean_squared_error"
                search = fw.GridSearchCV(model, {}, cv=3, scoring=scoring)
                on_stand_ins(lambda search=search, y=y: search.fit(X, y))
                results.append(repr(search.best_score_.hex()))
                with one_blas_thread():
                    results.append(search.predict(X).tobytes())
                results.append(predictions(fw, model, X, y, FOLDS).tobytes())
    assert results[:9] == results[9:18] == results[18:]


def test_callers_that_overlap_leave_blas_as_it_was():
    def counts():
        pools = threadpoolctl.threadpool_info()
        return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}

    has_entered, may_leave = threading.Event(), threading.Event()

    def other():
        with one_blas_thread():
            has_entered.set()
            may_leave.wait()

    with threadpoolctl.threadpool_limits(2, "blas"):
        before, thread = counts(), threading.Thread(target=other)
        with one_blas_thread():
            thread.start()
            has_entered.wait()
            during = counts()
        may_leave.set()
        thread.join()
        assert (during, counts()) == ({1}, before)
