"""Cross-validation as published tutorials teach it, with their published results.

The wine data is by Cortez, Cerdeira, Almeida, Matos and Reis (2009), the Boston data by Harrison
and Rubinfeld (1978), and the California data by Pace and Barry (1997), in Aurélien Géron's copy.
"""

import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LinearRegression, SGDClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import foldwise as fw

from .helpers import read
from .reference import assert_close


def tree(depth, seed):
    return DecisionTreeClassifier(max_depth=depth, random_state=seed)


def scores(model, X, y, name, k, metric="accuracy"):
    """Score by every route, which must agree."""
    cv = getattr(fw, name)(k)
    expected = sk.cross_val_score(model, X, y, cv=getattr(sk, name)(k), scoring=metric)
    assert np.array_equal(sk.cross_val_score(model, X, y, cv=cv, scoring=metric), expected)
    assert_close(fw.cross_val_score(model, X, y, cv=cv, scoring=metric), expected)
    assert_close(
        fw.cross_validate(model, X, y, cv=cv, scoring=[metric])[f"test_{metric}"], expected
    )
    predictions = sk.cross_val_predict(model, X, y, cv=cv)
    # A linear model is fitted on stand-in rows, and so rounds otherwise.
    most = 1e-9 * np.std(y) if isinstance(model, LinearRegression) else 0
    assert np.abs(fw.cross_val_predict(model, X, y, cv=cv) - predictions).max() <= most
    assert_close(fw.fold_scores(cv.assign(X, y), y, predictions, metrics=metric)[metric], expected)
    return expected


def published(values):
    return pytest.approx(values, abs=1e-8)


class Idle(BaseEstimator):
    def fit(self, X, y):
        return self


@pytest.mark.slow
def test_ten_rare_labels_in_a_hundred_million():
    y = np.full(10**8, b"X")
    y[:10] = b"O"
    assert fw.KFold(10).assign(y).ids[:10].tolist() == [0] * 10
    folds = fw.StratifiedKFold(10).assign(y=y)
    assert folds.ids[:10].tolist() == list(range(10))
    assert folds.sizes.tolist() == [10**7] * 10

    def n_rare(_, X, y):
        return np.count_nonzero(y == b"O")

    for cv, expected in ((fw.KFold(10), [10] + [0] * 9), (fw.StratifiedKFold(10), [1] * 10)):
        found = fw.cross_val_score(Idle(), np.empty((len(y), 0)), y, cv=cv, scoring=n_rare)
        assert found.tolist() == expected


def test_iris():
    X, y = load_iris(return_X_y=True, as_frame=True)
    assert scores(tree(None, 156), X, y, "KFold", 3).tolist() == [0, 0, 0]
    assert next(fw.StratifiedKFold(3).split(X, y))[1].tolist() == [
        *range(17),
        *range(50, 67),
        *range(100, 116),
    ]
    assert scores(tree(None, 156), X, y, "StratifiedKFold", 3).round(4).mean() == published(
        0.96666667
    )
    assert scores(tree(None, 0), X, y, "StratifiedKFold", 4) == published(
        [0.97368421, 0.94736842, 0.94594595, 1]
    )
    assert inspect.isgenerator(fw.StratifiedKFold(4).split(X, y))


def test_iris_held_out_twice():
    X, y = load_iris(return_X_y=True)
    X_rest, X_test, y_rest, y_test = fw.train_test_split(
        X, y, test_size=0.2, stratify=y, random_state=0
    )
    X_train, X_val, y_train, y_val = fw.train_test_split(
        X_rest, y_rest, test_size=0.2, stratify=y_rest, random_state=0
    )
    model, sets = (
        tree(2, 0).fit(X_train, y_train),
        [(X_train, y_train), (X_val, y_val), (X_test, y_test)],
    )
    assert [len(labels) for _, labels in sets] == [96, 24, 30]
    assert [model.score(*own) for own in sets] == published([0.95833333, 1, 0.93333333])
    features, labels = (np.concatenate(column) for column in zip(*sets, strict=True))
    cv = [(range(96), range(96, 120)), (range(96), range(120, 150))]
    found = fw.cross_validate(model, features, labels, cv=cv, return_train_score=True)
    assert [found["train_score"][0], *found["test_score"]] == published([0.95833333, 1, 0.93333333])


def test_four_rows():
    cv = fw.KFold(n_splits=2)
    assert [test.tolist() for _, test in cv.split(np.ones((4, 2)))] == [[0, 1], [2, 3]]
    indices = fw.cross_validate(LinearRegression(), np.eye(4), range(4), cv=2, return_indices=True)
    assert [test.tolist() for test in indices["indices"]["test"]] == [[0, 1], [2, 3]]
    assert repr(cv) == "KFold(n_splits=2, random_state=None, shuffle=False)"


def test_boston():
    X = read("boston.csv")
    y = X.pop("MEDV")
    assert (
        len(
            scores(
                DecisionTreeRegressor(random_state=0), X, y, "KFold", 5, "neg_mean_squared_error"
            )
        )
        == 5
    )


def test_california():
    X = read("california.csv").dropna().drop(columns="ocean_proximity")
    y = X.pop("median_house_value")
    ours, theirs = (m.train_test_split(X, y, test_size=0.2, random_state=100) for m in (fw, sk))
    assert all(a.equals(b) for a, b in zip(ours, theirs, strict=True))
    scores(LinearRegression(), ours[0], ours[2], "KFold", 5, "r2")
    assert fw.KFold(5).assign(ours[0]).sizes.tolist() == [3270, 3269, 3269, 3269, 3269]


def test_wine():
    red, white = (read(f"winequality-{colour}.csv", sep=";") for colour in ("red", "white"))
    X = pd.concat([red.assign(color=1), white.assign(color=0)])
    y, model = (X.pop("quality") > 5).astype(float), tree(2, 13)
    X_train, X_test, y_train, y_test = fw.train_test_split(X, y, test_size=0.2, random_state=13)
    model.fit(X_train, y_train)
    assert [model.score(X_train, y_train), model.score(X_test, y_test)] == published(
        [0.72945930, 0.71615385]
    )
    hold_out = fw.ShuffleSplit(1, test_size=0.2, random_state=13)
    found = fw.cross_validate(model, X, y, cv=hold_out, return_train_score=True)
    assert [*found["train_score"], *found["test_score"]] == published([0.72945930, 0.71615385])
    assert fw.KFold(5).assign(X).sizes.tolist() == [1300, 1300, 1299, 1299, 1299]
    assert scores(model, X, y, "KFold", 5) == published(
        [0.60076923, 0.68846154, 0.70900693, 0.76289453, 0.78675905]
    )

    cv, by_loop = fw.StratifiedKFold(5), []
    for train, test in cv.split(X, y):
        by_loop.append(model.fit(X.iloc[train], y.iloc[train]).score(X.iloc[test], y.iloc[test]))
    assert round(np.mean(by_loop), 4) == 0.6888
    assert by_loop == scores(model, X, y, "StratifiedKFold", 5).tolist()
    ours, theirs = (m.cross_validate(model, X, y, cv=cv, return_train_score=True) for m in (fw, sk))
    assert by_loop == ours["test_score"].tolist() == theirs["test_score"].tolist()
    assert ours["train_score"].tolist() == theirs["train_score"].tolist()

    pipeline = Pipeline([("scale", StandardScaler()), ("tree", model)])
    for estimator, depth in ((model, "max_depth"), (pipeline, "tree__max_depth")):
        for module, folds in ((sk, cv), (fw, cv), (fw, 5)):
            search = module.GridSearchCV(estimator, {depth: [2, 4, 7, 10]}, cv=folds)
            search.fit(X.iloc[train], y.iloc[train])
            assert (search.best_params_[depth], search.best_score_) == (4, published(0.68411657))


def test_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    ours, theirs = (
        m.train_test_split(X, y, test_size=0.2, stratify=y, random_state=42) for m in (fw, sk)
    )
    np.testing.assert_equal(ours, theirs)
    model = SGDClassifier(loss="log_loss", alpha=0.001, random_state=42)
    scores(model, ours[0], ours[2], "StratifiedKFold", 10)
    assert (
        scores(
            make_pipeline(StandardScaler(), model), ours[0], ours[2], "StratifiedKFold", 10
        ).mean()
        >= 0.96
    )
