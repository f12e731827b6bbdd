"""Balance reports, and how results print, convert and draw."""

import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier

import foldwise as fw

from .helpers import MANY, imbalance, one_hot
from .reference import assert_close

matplotlib.use("Agg")


def test_balance_of_classes_and_groups():
    y = list("aabbac")
    report = fw.Folds([1, 1, 1, 2, 2, 2]).balance(y, groups=[7, 7, 8, 8, 9, 5])
    assert report.counts.tolist() == [[2, 1, 0], [1, 1, 1]]
    assert_close(report.shares, report.counts / 3)
    assert_close(report.imbalance, imbalance(np.arange(6) // 3, one_hot(np.array(y)), 2))
    assert (report.missing, report.groups.tolist(), report.straddling.tolist()) == (
        {1: ["c"]},
        [2, 3],
        [8],
    )
    assert "Fold 1 lacks 'c'" in repr(report)
    assert "1 group in more than one fold: 8" in repr(report)


@pytest.mark.parametrize(("n", "k"), [(50, 3), (MANY, 4), (MANY, 300)])
def test_balance_of_a_continuous_target(n, k):
    rng = np.random.default_rng(0)
    ids = rng.integers(k, size=n)
    y = rng.lognormal(ids) * (rng.random(n) < 0.8)
    expected = [np.quantile(y[ids == fold], [0.05, 0.25, 0.5, 0.75, 0.95]) for fold in range(k)]
    assert_close(fw.Folds(ids).balance(y).quantiles, expected)
    y[9] = np.nan
    with pytest.raises(ValueError, match=r"y has 1 missing.*row 9"):
        fw.Folds(ids).balance(y)


def test_balance_of_labels():
    y, folds = np.array([[1, 0], [1, 1], [1, 0], [0, 0]]), fw.Folds([0, 0, 1, 1])
    for same in (y, y.tolist(), sparse.csr_array(y)):
        assert folds.balance(same).counts.tolist() == [[2, 1], [1, 0]]
    assert folds.balance(pd.DataFrame(y, columns=["p", "q"])).missing == {1: ["q"]}


HOSTILE = "<b>$\\bad$\x1b[0m"
_IDS = np.arange(600) // 20
_LABELS = np.where(np.arange(600) % 3, HOSTILE, "_plain")
_VALUES = np.sqrt(np.arange(600))
RESULTS = {
    "scores": lambda: fw.fold_scores(
        _IDS, _LABELS, _LABELS, metrics={HOSTILE: "accuracy", "matrix": "confusion_matrix"}
    ),
    "classes": lambda: fw.Folds(_IDS).balance(_LABELS, _LABELS),
    "quantiles": lambda: fw.Folds(_IDS).balance(_VALUES),
    "rows": lambda: fw.Folds(_IDS).balance(),
    "interval": lambda: fw.interval(_IDS, _VALUES, _VALUES[::-1], metric="r2"),
    "comparison": lambda: fw.compare(
        _IDS, _VALUES, 0 * _VALUES, _VALUES[::-1], metric="mean_squared_error"
    ),
    "out of fold": lambda: fw.out_of_fold(
        DummyClassifier(), _IDS, _LABELS, cv=_IDS, return_train_score=True
    ),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_every_result_prints_converts_and_draws(kind):
    result = RESULTS[kind]()
    assert (
        len(pd.DataFrame(result.to_dict()))
        == len(pl.DataFrame(result.to_dict()))
        == (1 if kind in ("interval", "comparison") else 30)
    )
    assert 2 <= len(repr(result).splitlines()) < 30
    assert "\x1b" not in repr(result)
    assert "<b>" not in result._repr_html_()
    figure = result.plot()
    figure.savefig(io.BytesIO())
    if kind in ("scores", "classes"):
        assert "&lt;b&gt;" in result._repr_html_()
        assert any("<b>$\\bad$" in own.get_text() for own in figure.findobj(plt.Text))
    plt.close(figure)


def test_the_picture_shows_where_the_folds_lie():
    figure = fw.KFold(4).assign(range(4000)).balance().plot()
    assert np.array_equal(figure.axes[0].images[0].get_array(), np.eye(4).repeat(100, axis=1))
    plt.close(figure)
