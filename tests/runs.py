"""Estimators and comparisons that the tests of whole runs share."""

import collections
import os
import warnings

import numpy as np
from scipy import sparse
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import foldwise as fw

X, Y = make_classification(120, 6, n_informative=4, weights=[0.7], flip_y=0.1, random_state=0)
VALUES = X @ np.arange(6) + np.random.default_rng(0).normal(size=120)
GROUPS = np.arange(120) // 4
WEIGHTS = np.random.default_rng(1).lognormal(size=120)
TEXTS = [" ".join(f"w{int(value * 3)}x{i}" for i, value in enumerate(row)) for row in X]
# How often each spy was called, by its tag and the method.
CALLS = collections.Counter()


class Spy(TransformerMixin, BaseEstimator):
    """A real transformer, which centres and scales, and counts its calls."""

    def __init__(self, tag="spy", scale=1.0):
        self.tag, self.scale = tag, scale

    def fit(self, X, y=None, sample_weight=None):
        CALLS[self.tag, "fit"] += 1
        if np.any(np.asarray(self.scale) < 0):
            raise ValueError("scale is negative")
        self.mean_ = np.average(X, axis=0, weights=sample_weight)
        return self

    def transform(self, X):
        CALLS[self.tag, "transform"] += 1
        return (X - self.mean_) * self.scale


class SpyModel(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        CALLS["model", "fit"] += 1
        return super().fit(X, y, sample_weight)

    def predict(self, X):
        CALLS["model", "predict"] += 1
        return super().predict(X)

    def predict_proba(self, X):
        CALLS["model", "predict_proba"] += 1
        return super().predict_proba(X)


class Travelling(list):
    """Texts that note in a file each time that they are packed or unpacked."""

    def __init__(self, texts, log, event=None):
        super().__init__(texts)
        self.log = log
        if event:
            with open(log, "a") as file:
                print(event, os.getpid(), file=file)

    def __reduce__(self):
        Travelling([], self.log, "packed")
        return Travelling, (list(self), self.log, "unpacked")


def assert_same(ours, theirs):
    """Equal in type, shape and dtype, and in value to within 1e-9."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, list | tuple):
        for own, reference in zip(ours, theirs, strict=True):
            assert_same(own, reference)
    elif sparse.issparse(theirs):
        assert_same(ours.toarray(), theirs.toarray())
    else:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)
        else:
            np.testing.assert_array_equal(ours, theirs)


def assert_same_table(ours, theirs):
    """The results of `cross_validate`, or ``cv_results_``."""
    assert list(ours) == list(theirs)
    for key, expected in theirs.items():
        if key.endswith("_time"):
            assert ours[key].shape == expected.shape
            assert (ours[key] >= 0).all()
        elif key.startswith("param_"):
            assert (ours[key].dtype, repr(ours[key])) == (expected.dtype, repr(expected))
        elif key == "params":
            assert repr(ours[key]) == repr(expected)
        elif key == "indices":
            assert_same([*ours[key].values()], [*expected.values()])
        elif key != "estimator":
            assert_same(ours[key], expected)


def by_both(call):
    """What `call` gives for foldwise and for scikit-learn, whatever they warn of."""
    with warnings.catch_warnings(action="ignore"):
        return call(fw), call(sk)


def assert_search_as_sklearn(model, grid, X=X, y=Y, params=None, **options):
    """Return our search. The spies' counts are then of it alone."""
    options = {"cv": 3, "return_train_score": True} | options
    with warnings.catch_warnings(action="ignore"):
        theirs = sk.GridSearchCV(clone(model), grid, **options).fit(X, y, **params or {})
        CALLS.clear()
        ours = fw.GridSearchCV(model, grid, **options).fit(X, y, **params or {})
    assert_same_table(ours.cv_results_, theirs.cv_results_)
    fitted = {name for name in vars(theirs) if name.endswith("_") and not name.startswith("_")}
    assert fitted == {name for name in vars(ours) if name.endswith("_")}
    for name in fitted & {"best_index_", "n_splits_", "multimetric_"}:
        assert getattr(ours, name) == getattr(theirs, name)
    if "best_estimator_" in fitted and hasattr(theirs, "predict"):
        assert_same(ours.predict(clone(X, safe=False)), theirs.predict(clone(X, safe=False)))
    return ours
