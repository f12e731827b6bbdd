"""Where stand-in rows would differ, or gain nothing, models are fitted in the ordinary way."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import model_selection as sk
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, LinearRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    PolynomialFeatures,
    StandardScaler,
)

import foldwise as fw

from .linear import (
    BINARY,
    CLASSES,
    VALUES,
    WEIGHTS,
    N,
    X,
    assert_alike,
    assert_same_scores,
    draw,
    fits_seen,
    on_stand_ins,
    quietly,
)


class Clipped(Ridge):
    def fit(self, X, y, sample_weight=None):
        return super().fit(np.clip(X, -3, 3), y, sample_weight)


def with_one(values, bad, row=N - 7):
    values = values.astype(type(bad) if isinstance(bad, float) else object)
    values[row] = bad
    return values


def outcome(module, arguments):
    arguments = {"estimator": Ridge(), "X": X, "y": VALUES, "error_score": "raise"} | arguments
    try:
        return quietly(lambda: module.cross_validate(**arguments)["test_score"])
    except (ValueError, TypeError) as error:
        return type(error), str(error)


ROWS = np.arange(N)
DECLINED = [
    ("subclass of Ridge", {"estimator": Clipped()}),
    ("solver='sag'", {"estimator": Ridge(solver="sag", random_state=0, max_iter=5)}),
    ("solver='lsqr'", {"estimator": Ridge(solver="lsqr")}),
    ("positive=True", {"estimator": Ridge(positive=True)}),
    ("positive=True", {"estimator": LinearRegression(positive=True)}),
    ("selection='random'", {"estimator": Lasso(0.1, selection="random", random_state=0)}),
    ("alpha=0", {"estimator": Lasso(0)}),
    ("alpha=...", {"estimator": Ridge(np.array([1, 0])), "y": X[:, :2] ** 2}),
    ("tol=0", {"estimator": LinearRegression(tol=0)}),
    ("var_smoothing=0", {"estimator": GaussianNB(var_smoothing=0), "y": BINARY}),
    ("precompute=...", {"estimator": Lasso(precompute=np.eye(5))}),
    ("PCA is not", {"estimator": make_pipeline(PCA(2), Ridge())}),
    ("just before", {"estimator": make_pipeline(StandardScaler(), PolynomialFeatures(), Ridge())}),
    (
        "func=...",
        {"estimator": make_pipeline(FunctionTransformer(lambda X: X - X.mean()), Ridge())},
    ),
    ("copy=False", {"estimator": make_pipeline(Normalizer(copy=False), Ridge())}),
    ("fails on X", {"estimator": make_pipeline(PolynomialFeatures((3, 1)), Ridge())}),
    ("missing or infinite", {"estimator": make_pipeline(FunctionTransformer(np.log), Ridge())}),
    ("X is sparse", {"X": sparse.csr_array(X)}),
    ("other things", {"X": pd.DataFrame(X).astype("Sparse[float]")}),
    ("other things", {"X": X.astype(np.float16)}),
    ("other things", {"X": X.astype(">f4")}),
    ("other things", {"X": pd.DataFrame(X).astype({0: str})}),
    ("not a frame", {"X": X.tolist()}),
    ("not a frame", {"X": X[:, 0]}),
    ("not a frame", {"X": np.ma.masked_less(X, 0)}),
    ("refuses the columns", {"X": pd.DataFrame(X, columns=["a", 1, 2, 3, 4])}),
    (f"X has a missing or infinite value in row {N - 7}", {"X": with_one(X, np.nan)}),
    (f"y has a missing or infinite value in row {N - 7}", {"y": with_one(VALUES, np.inf)}),
    ("missing", {"X": pl.DataFrame(with_one(X, np.nan)).fill_nan(None)}),
    ("missing", {"X": pd.DataFrame(with_one(X, np.nan)).convert_dtypes()}),
    ("real numbers", {"y": with_one(VALUES, "1.5")}),
    ("ends of the floats", {"X": X * 1e140}),
    ("ends of the floats", {"X": X * 1e-170, "estimator": LinearRegression()}),
    ("ends of the floats", {"params": {"sample_weight": WEIGHTS * 1e-250}}),
    ("negative", {"params": {"sample_weight": with_one(WEIGHTS, -1.0)}}),
    ("no weight", {"params": {"sample_weight": 1.0 * (ROWS < 10)}}),
    ("not one column", {"params": {"sample_weight": 2.0}}),
    ("given check_input", {"estimator": Lasso(), "params": {"check_input": True}}),
    (
        "different weights",
        {
            "estimator": make_pipeline(StandardScaler(), Ridge(1e3)),
            "params": {
                "standardscaler__sample_weight": WEIGHTS,
                "ridge__sample_weight": 1 / WEIGHTS,
            },
        },
    ),
    ("two dimensions", {"estimator": RidgeClassifier(), "y": np.c_[BINARY, CLASSES == 2]}),
    ("continuous", {"estimator": GaussianNB()}),
    ("one class", {"estimator": GaussianNB(), "y": ROWS < 10, "cv": sk.KFold(3)}),
    ("row twice", {"cv": [(ROWS[:2000] // 2, ROWS[2000:])]}),
    ("row twice", {"cv": [(ROWS, ROWS[2000:])]}),
    ("no more rows", {"cv": [(ROWS[:5], ROWS[5:]), (ROWS[5:], ROWS[:5])]}),
    ("too little of X", {"cv": sk.TimeSeriesSplit(3, max_train_size=200)}),
    ("tests no rows", {"cv": [(ROWS, ROWS[:0])]}),
    ("too few rows", {"X": draw(n=90, width=30)[0], "y": VALUES[:90]}),
    ("too few rows", {"X": X[:40], "y": VALUES[:40], "cv": 20}),
]


@pytest.mark.usefixtures("small_inputs_gain")
@pytest.mark.parametrize(("reason", "arguments"), DECLINED, ids=[reason for reason, _ in DECLINED])
def test_the_result_or_the_error_is_scikit_learns(reason, arguments, capsys):
    with fits_seen() as seen:
        ours = outcome(fw, arguments | {"verbose": 1})
    assert True not in seen
    theirs = outcome(sk, arguments)
    if isinstance(theirs, tuple):
        assert ours == theirs
    else:
        assert_alike(ours, theirs, 1e-3 if "other things" in reason else 1e-9)
    assert reason in capsys.readouterr().out.partition("No stand-in rows are used, because")[2]


@pytest.mark.usefixtures("small_inputs_gain")
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_the_splits_from_an_unsuited_one_on_are_fitted_in_the_ordinary_way(n_jobs):
    rng = np.random.default_rng(0)
    cv = [np.split(rng.permutation(N), [2000]) for _ in range(7)]
    cv[5][0][1] = cv[5][0][0]
    grid, options = {"alpha": [1, 1e4]}, {"cv": cv, "n_jobs": n_jobs}
    with fits_seen() as seen, joblib.parallel_config("threading"):
        ours = fw.GridSearchCV(Ridge(), grid, **options).fit(X, VALUES)
    assert (seen[0], seen[-2]) == (True, False)
    theirs = sk.GridSearchCV(Ridge(), grid, cv=cv).fit(X, VALUES)
    assert_same_scores(ours.cv_results_, theirs.cv_results_)


def test_size_decides():
    X, y, *_ = draw(n=20_000)
    on_stand_ins(lambda: fw.cross_val_score(Ridge(), X, y))
    for n_rows in (500, 2000):
        with fits_seen() as seen:
            small = fw.cross_val_predict(Ridge(), X[:n_rows], y[:n_rows])
        assert seen == [False] * 5
        assert np.array_equal(small, sk.cross_val_predict(Ridge(), X[:n_rows], y[:n_rows]))
