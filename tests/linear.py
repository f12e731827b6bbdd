"""Data, spies and comparisons that the tests of stand-in rows share."""

import contextlib
import functools
import warnings
from unittest.mock import patch

import numpy as np
from sklearn import model_selection as sk
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline

import foldwise as fw

N = 3000


def draw(seed=0, n=N, width=5, n_classes=3):
    """Lopsided: skewed, correlated columns of unlike scales, and classes of unlike sizes."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(n, width)) + rng.exponential(size=(n, 1))
    X = latent * 10 ** rng.uniform(-1, 1, width) + rng.normal(0, 5, width)
    values = latent @ rng.normal(size=width) + rng.standard_t(5, n)
    edges = np.quantile(values, 1 - 0.3 ** np.arange(1, n_classes))
    return X, values, edges.searchsorted(values), rng.lognormal(size=n)


X, VALUES, CLASSES, WEIGHTS = draw()
BINARY = np.minimum(CLASSES, 1)
OUTPUTS = np.column_stack([VALUES, X[:, 0] ** 2, CLASSES])


def shuffled(n_splits=4):
    return sk.KFold(n_splits, shuffle=True, random_state=0)


@contextlib.contextmanager
def fits_seen():
    """Gives a list, which gets whether each fit of a linear model was on stand-in rows."""
    seen = []

    def spied(fit):
        @functools.wraps(fit)
        def spy(self, X, y, sample_weight=None, **others):
            # Nothing else weighs a row so little beside another.
            weights = np.ones(1) if sample_weight is None else np.atleast_1d(sample_weight)
            seen.append(bool(((weights > 0) & (weights < 1e-30 * weights.max())).any()))
            return fit(self, X, y, sample_weight, **others)

        return spy

    with contextlib.ExitStack() as stack:
        for kind in (LinearRegression, Ridge, ElasticNet, RidgeClassifier, GaussianNB):
            stack.enter_context(patch.object(kind, "fit", spied(kind.fit)))
        yield seen


def on_stand_ins(call):
    with fits_seen() as seen:
        result = call()
    assert set(seen) == {True}
    return result


def by_both(call):
    """Ours, which must take the shortcut, and scikit-learn's."""
    return on_stand_ins(lambda: call(fw)), call(sk)


def quietly(call):
    with warnings.catch_warnings(action="ignore"):
        return call()


def assert_alike(ours, theirs, tolerance=1e-9):
    """Equal in type, shape and dtype, and floats to within a share of the largest of them."""
    assert type(ours) is type(theirs)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    if theirs.dtype.kind == "f":
        largest = np.abs(theirs[np.abs(theirs) < 1e30]).max(initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * largest)
    else:
        assert ours.tolist() == theirs.tolist()


def assert_same_scores(ours, theirs, tolerance=1e-9):
    assert list(ours) == list(theirs)
    for name in theirs:
        if "test_" in name or "train_" in name:
            np.testing.assert_allclose(
                ours[name], theirs[name], tolerance, tolerance / 100, err_msg=name
            )


def assert_same_model(ours, theirs, tolerance=1e-9):
    """Every parameter, and everything learnt."""
    assert (type(ours), repr(ours)) == (type(theirs), repr(theirs))
    if isinstance(theirs, str):
        return
    assert vars(ours).keys() == vars(theirs).keys()
    if isinstance(theirs, Pipeline):
        for own, reference in zip(ours, theirs, strict=True):
            assert_same_model(own, reference, tolerance)
        return
    for name, expected in vars(theirs).items():
        found = getattr(ours, name)
        if name == "dual_gap_" or (name == "n_iter_" and tolerance > 1e-9):
            # What is left at the end is mostly rounding.
            assert (type(found), np.shape(found)) == (type(expected), np.shape(expected))
        elif name.endswith("_"):
            assert_alike(found, expected, tolerance)
