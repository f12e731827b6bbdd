"""A ten-fold ridge search over 4 GB of features: from a memory map, and from Parquet."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw

from .harness import PARALLEL, timed, two_small_workers
from .memory import peak_bytes
from .report import duration, verdict
from .workloads.linear import RIDGE_ALPHAS

_FEATURES = [f"x{i}" for i in range(10)]
_FILES = 100


def _search(X, y):
    model, cv = make_pipeline(StandardScaler(), Ridge()), fw.KFold(10, **PARALLEL)
    search = fw.GridSearchCV(model, {"ridge__alpha": RIDGE_ALPHAS}, cv=cv).fit(X, y)
    # Each feature has a coefficient of one, and the noise a variance of one.
    np.testing.assert_allclose(search.best_estimator_[-1].coef_, 1, atol=0.05)
    np.testing.assert_allclose(search.best_score_, 10 / 11, atol=0.01)
    return search.cv_results_["mean_test_score"]


def _write(folder, n):
    """The same rows as two memory maps, and as Parquet files."""
    X = np.memmap(folder / "X", np.float32, "w+", shape=(n, len(_FEATURES)))
    y = np.memmap(folder / "y", np.float32, "w+", shape=n)
    (folder / "table").mkdir()
    for part in range(_FILES):
        rng, rows = np.random.default_rng(part), slice(n * part // _FILES, n * (part + 1) // _FILES)
        X[rows] = rng.standard_normal(X[rows].shape, np.float32)
        y[rows] = X[rows].sum(axis=1) + rng.standard_normal(len(y[rows]), np.float32)
        frame = pd.DataFrame(X[rows], columns=_FEATURES).assign(y=y[rows])
        frame.to_parquet(folder / "table" / f"{part:03}.parquet", use_dictionary=False)
    return X, y


def rows(n):
    import dask.dataframe as dd

    with tempfile.TemporaryDirectory() as folder:
        X, y = _write(Path(folder), n)
        heap = peak_bytes(lambda: _search(X, y)) / 1e6
        expected, seconds = timed(lambda: _search(X, y))
        also = f"heap {heap:.0f} MB ({verdict('target 400', heap < 400)})"
        yield ["a ridge search over a memory map", f"{n:,}", duration(seconds), also]

        table = dd.read_parquet(Path(folder, "table"))
        with two_small_workers():
            few = dd.read_parquet(sorted(Path(folder, "table").iterdir())[:8])
            fw.cross_validate(Ridge(), few[_FEATURES], few["y"])  # Loads the workers' kernels.
            found, seconds = timed(lambda: _search(table[_FEATURES], table["y"]))
        np.testing.assert_allclose(found, expected, rtol=1e-9)
        also = "the same scores"
        yield ["the same from Parquet on two workers of 1 GB", f"{n:,}", duration(seconds), also]
