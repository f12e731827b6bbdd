"""Memory maps, and the memory that calls take."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import model_selection
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import foldwise as fw
from benchmarks.memory import peak_bytes

from .helpers import assert_same_splits
from .reference import assert_close


def mapped(path, values):
    np.save(path, values)
    return np.load(path, mmap_mode="r")


@pytest.mark.parametrize(
    ("options", "most"), [({}, 1.25), ({"shuffle": True, "random_state": 0}, 2.25)]
)
@pytest.mark.slow
def test_bytes_a_row(options, most, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    y = (np.arange(10**8, dtype=np.int32) < 10).view(np.int8)
    assert peak_bytes(lambda: fw.StratifiedKFold(10, **options).assign(y=y)) < most * len(y)


@pytest.mark.parametrize("dtype", [">i4", "f4", "S2"])
def test_labels_are_read_in_blocks(dtype, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    n = 12_000_000
    codes = np.random.default_rng(0).integers(3, size=n, dtype=np.uint8)
    y = mapped(tmp_path / "y.npy", np.array([1, 20, 30]).astype(dtype)[codes])
    out = np.memmap(tmp_path / "folds", np.uint8, "w+", shape=n)
    # The scratch for one block of strings is about 40 bytes a row, and a block is 1/16 here.
    most = n * (3 if dtype == "S2" else 1.5)
    cv = fw.StratifiedKFold(shuffle="parallel", random_state=0)
    assert peak_bytes(lambda: cv.assign(y=y, out=out)) < most
    assert np.array_equal(out, cv.assign(y=codes).ids)
    assert peak_bytes(lambda: fw.Folds(out).balance(y)) < most
    assert peak_bytes(lambda: fw.fold_scores(out, y, y, metrics="f1_macro")) < most


@pytest.mark.parametrize("name", ["log_loss", "r2", "mean_absolute_error", "median_absolute_error"])
def test_scores_are_read_in_blocks(name, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    rng, n = np.random.default_rng(0), 12_000_000
    columns = [
        rng.integers(1, 6, n, np.int16),
        rng.integers(2, size=n, dtype=np.int8),
        rng.random(n, np.float32),
    ]

    def score(ids, y, output):
        return fw.fold_scores(ids, y, output, y_score=output, metrics=name)[name]

    maps = [mapped(tmp_path / f"{i}.npy", column) for i, column in enumerate(columns)]
    assert peak_bytes(lambda: score(*maps)) < 2.5 * n
    assert_close(score(*maps), score(*columns))


def test_a_stored_column_that_is_rewritten_never_reaches_a_kernel(tmp_path):
    out = np.memmap(tmp_path / "folds", np.int8, "w+", shape=100)
    written = fw.KFold(4).assign(range(100), out=out)
    stored = fw.Folds(out)
    assert_same_splits(pickle.loads(pickle.dumps(stored)), written)
    for stray in (4, -1):
        out[50] = stray
        for folds in (written, stored):
            with pytest.raises(ValueError, match="has changed"):
                fw.fold_scores(folds, range(100), range(100), metrics="r2")
            with pytest.raises(ValueError, match="has changed"):
                folds[0]


def test_an_unfit_out_is_refused_untouched():
    y = np.arange(600) % 2
    frozen = np.zeros(600, np.uint16)
    frozen.flags.writeable = False
    for out, message in [
        (np.zeros(599, np.uint16), "shape"),
        (np.zeros(600, np.uint8), "cannot hold 300 folds"),
        (np.zeros(600), "integers"),
        (np.zeros(1200, np.uint16)[::2], "contiguous"),
        (frozen, "writable"),
        (y, "shares memory with y"),
    ]:
        before = out.copy()
        with pytest.raises((ValueError, TypeError), match=message):
            fw.StratifiedKFold(300).assign(y=y, out=out)
        assert np.array_equal(out, before)


@pytest.mark.parametrize(
    "step", [StandardScaler(), StandardScaler(copy=False), FunctionTransformer(lambda X: X + 1)]
)
def test_a_search_holds_no_more_than_scikit_learns(step):
    rng = np.random.default_rng(0)
    X, y, model = rng.random((40_000, 20)), rng.random(40_000), make_pipeline(step, Ridge())

    def search(module):
        return module.GridSearchCV(model, {"ridge__alpha": [1, 2]}, cv=3, refit=False).fit(X, y)

    assert peak_bytes(lambda: search(fw)) <= peak_bytes(lambda: search(model_selection))


@pytest.mark.slow
@pytest.mark.parametrize("container", ["map", "Fortran", "pandas", "polars"])
def test_linear_models_never_copy_X(container, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    X = np.random.default_rng(0).standard_normal((10**6, 20))
    y, most, cv = X[:, 0] + X[::-1, 1], 0.15 * X.nbytes, fw.KFold(10, shuffle=True, random_state=0)
    X = {
        "map": lambda: mapped(tmp_path / "X.npy", X),
        "Fortran": lambda: np.asfortranarray(X),
        "pandas": lambda: pd.DataFrame(X).astype({0: np.float32}),
        "polars": lambda: pl.DataFrame(X),
    }[container]()
    model, grid = make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 10, 100, 1000]}
    search, classes = fw.GridSearchCV(model, grid, scoring="neg_mean_absolute_error"), y > 0
    assert peak_bytes(lambda: search.fit(X, y)) < most
    assert peak_bytes(lambda: fw.cross_validate(LinearRegression(), X, y, cv=cv)) < most
    options = {"cv": cv, "scoring": "roc_auc"}
    assert peak_bytes(lambda: fw.cross_validate(GaussianNB(), X, classes, **options)) < most
