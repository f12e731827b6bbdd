"""Whole runs of linear models, which take one pass over X."""

import tempfile
import weakref
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import model_selection as sk
from sklearn.linear_model import Lasso, LassoCV, LinearRegression, Ridge, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw
from foldwise._blocks.blas import one_blas_thread
from foldwise._fold_column import column_of
from foldwise._statistics.data import open_data
from foldwise._statistics.executor import execute
from foldwise._statistics.options import Options
from foldwise._statistics.scatter import Scattering
from foldwise._statistics.scatter_forms import Form
from foldwise.fitting._run.stand_ins.batches import unions

from .base import SKLEARN, Case, Workload, rng

RIDGE_ALPHAS, _LASSO_ALPHAS = np.logspace(-1, 6, 8), np.logspace(0, -3, 20)


def _table(n, width):
    """Columns that share a factor. A scaled-down run has fewer of them."""
    random, width = rng(), min(width, n // 20)
    X = random.standard_normal((n, width)) + 0.5 * random.standard_normal((n, 1))
    return X, X @ (random.standard_normal(width) / np.sqrt(width)) + random.standard_normal(n)


def _mapped(X):
    """Its file has a name, by which joblib's workers open it, for as long as the map lasts."""
    folder = tempfile.TemporaryDirectory()
    np.save(path := Path(folder.name, "X.npy"), X)
    weakref.finalize(mapped := np.load(path, mmap_mode="r"), folder.cleanup)
    return mapped


def _folds(module, n_splits, kind="KFold"):
    return getattr(module, kind)(n_splits, shuffle=True, random_state=0)


def _beside_sklearn(run):
    peers = {f"{SKLEARN}, n_jobs={n_jobs}": partial(run, sk, n_jobs) for n_jobs in (1, 2)}
    return Case(partial(run, fw), peers, partial(np.testing.assert_allclose, rtol=1e-9))


def _least_squares(width, n, container=np.asarray):
    (X, y), scoring = _table(n, width), ["r2", "neg_mean_squared_error"]
    X = container(X)

    def run(module, n_jobs=None):
        options = {"cv": _folds(module, 10), "scoring": scoring, "n_jobs": n_jobs}
        found = module.cross_validate(LinearRegression(), X, y, **options)
        return [found[f"test_{name}"] for name in scoring]

    return _beside_sklearn(run)


def _search(model, grid, X, y, scoring, module, n_jobs=None):
    search = module.GridSearchCV(model, grid, cv=_folds(module, 5), scoring=scoring, n_jobs=n_jobs)
    return search.fit(X, y).cv_results_["mean_test_score"]


def _ridge_search(X, y, scoring=None):
    model = make_pipeline(StandardScaler(), Ridge())
    return partial(_search, model, {"ridge__alpha": RIDGE_ALPHAS}, X, y, scoring)


def _ridge(width, n, scoring=None):
    return _beside_sklearn(_ridge_search(*_table(n, width), scoring))


def _beside_ridge_cv(width, n):
    (X, y), peer = _table(n, width), make_pipeline(StandardScaler(), RidgeCV(RIDGE_ALPHAS))
    return Case(partial(_ridge_search(X, y), fw), {"RidgeCV": partial(peer.fit, X, y)}, None)


def _lasso(width, n):
    X, y = _table(n, width)

    def peer(n_jobs):
        search = LassoCV(alphas=_LASSO_ALPHAS, cv=_folds(sk, 5), n_jobs=n_jobs)
        return -search.fit(X, y).mse_path_.mean(axis=1)

    ours = partial(_search, Lasso(), {"alpha": _LASSO_ALPHAS}, X, y, "neg_mean_squared_error", fw)
    peers = {f"LassoCV, n_jobs={n_jobs}": partial(peer, n_jobs) for n_jobs in (1, 2)}
    # It starts each fit from the last, and so stops elsewhere within the tolerance.
    return Case(ours, peers, partial(np.testing.assert_allclose, rtol=1e-3))


def _bayes(width, n):
    X, y = _table(n, width)
    y = (y > 0).astype(np.int64)

    def run(module, n_jobs=None):
        options = {"cv": _folds(module, 10, "StratifiedKFold"), "n_jobs": n_jobs}
        return module.cross_validate(GaussianNB(), X, y, scoring="roc_auc", **options)["test_score"]

    return _beside_sklearn(run)


def _pass_alone(width, n):
    """The centred XᵀX and Xᵀy of each training set."""
    X, y = _table(n, width)
    folds = _folds(fw, 10).assign(X)
    tests = [test for _, test in folds]
    statistic = Scattering(Form.GRAM, n, 10, X.shape[1], 1, None, None, False, False)

    def ours():
        data = open_data(column_of(folds), {"features": X, "y_true": y}, [statistic], Options())
        with one_blas_thread():
            summary = execute(data, lambda executor: executor.result(statistic))
            return [union.within[0, :-1] for union in unions(summary, ~np.eye(10, dtype=bool))]

    def theirs():
        from cvmatrix.cvmatrix import CVMatrix

        peer = CVMatrix(scale_X=False, scale_Y=False, copy=False)
        peer.fit(X, y)
        return [peer.training_XTX_XTY(test)[0] for test in tests]

    def agree(found, expected):
        np.testing.assert_allclose(found, list(map(np.hstack, expected)), rtol=0, atol=1e-9 * n)

    return Case(ours, {"cvmatrix": theirs}, agree)


_LEAST_SQUARES = "cross_validate: LinearRegression"
_JOBS = [
    (_LEAST_SQUARES, _least_squares, 25),
    ("Search: scaler and Ridge, 8 alphas", _ridge, 25),
    ("The same beside RidgeCV", _beside_ridge_cv, 4),
    ("Search: Lasso, 20 alphas", _lasso, 3),
    ("cross_validate: GaussianNB", _bayes, 5),
    ("The pass alone", _pass_alone, 4),
]
_OTHER_INPUTS = [
    (f"{_LEAST_SQUARES}, pandas", partial(_least_squares, container=pd.DataFrame), 25),
    (f"{_LEAST_SQUARES}, a memory map", partial(_least_squares, container=_mapped), 25),
    ("Search: scaler and Ridge, by MAE", partial(_ridge, scoring="neg_mean_absolute_error"), 1),
]
WORKLOADS = [
    *(
        # The memory is 0.15 of X's.
        Workload("Linear models", f"{name}, 20 features", 10**6, partial(build, 20), target, 24)
        for name, build, target in _JOBS + _OTHER_INPUTS
    ),
    *(
        Workload("Linear models", f"{name}, {width:,} features", rows, partial(build, width), 1)
        for rows, width in [(10**6, 5), (200_000, 100), (20_000, 1000)]
        for name, build, _ in _JOBS
    ),
]
