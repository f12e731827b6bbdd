"""Balance reports, and how results print, convert and draw."""

import copy
import io
import pickle

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier

import foldwise as fw
from foldwise._display import RowTable

from .helpers import MANY, imbalance, one_hot
from .reference import assert_close

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def words_in(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(plt.Text)).split())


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
_CHANCES, _Y = np.random.default_rng(0).random(600), np.arange(600) % 2
_SITES = pd.Series(_LABELS, name=HOSTILE) + (np.arange(600) // 40).astype(str)


def _curves():
    return fw.curves(_IDS, _Y, _CHANCES, thresholds=10, bins=30)


RESULTS = {
    "segments": lambda: fw.fold_scores(None, _Y, _Y, metrics={HOSTILE: "accuracy"}, by=_SITES),
    "segment intervals": lambda: fw.interval(None, _VALUES, _CHANCES, metric="r2", by=_IDS),
    "leaderboard": lambda: fw.leaderboard(
        None, _VALUES, {f"{HOSTILE}{i}": _VALUES + i * _CHANCES for i in range(1, 31)}, metric="r2"
    ),
    "curves": lambda: fw.curves(_IDS // 10, _Y, _CHANCES, thresholds=10),
    "threshold": lambda: _curves().best("f1"),
    "calibration": lambda: _curves().calibration,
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
    if isinstance(result, RowTable):
        pd.testing.assert_frame_equal(pd.DataFrame(result), pd.DataFrame(result.to_dict()))
    figure = result.plot()
    figure.savefig(io.BytesIO())
    if kind in ("scores", "classes", "segments", "leaderboard"):
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>$\\bad$" in words_in(figure)
    given, (unused, axes) = plt.subplots(1, 2)
    n_figures = len(plt.get_fignums())
    assert result.plot(ax=axes) is given
    assert (axes.has_data(), unused.has_data(), len(plt.get_fignums())) == (True, False, n_figures)
    given.savefig(io.BytesIO())


def test_a_frame_of_scores_is_their_table():
    scores = fw.fold_scores(_IDS, _Y, _CHANCES > 0.5, metrics=["accuracy", "f1"])
    for same in (scores, pickle.loads(pickle.dumps(scores)), copy.deepcopy(scores)):
        expected = pd.DataFrame(scores.to_dict()).drop(columns="fold")
        pd.testing.assert_frame_equal(pd.DataFrame(same), expected)
        assert pl.DataFrame(same).columns == list(same) == ["accuracy", "f1"]
        assert same.pooled == scores.pooled


def test_a_list_of_intervals_makes_a_frame():
    intervals = [RESULTS["interval"]()] * 2
    assert pd.DataFrame(intervals)["low"].tolist() == [intervals[0].low] * 2


def _many_scores():
    return fw.fold_scores(_IDS, _Y, _Y, metrics=["accuracy", "f1", "recall"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: fw.Folds(_IDS).balance(np.arange(600) % 16).plot(), "most even 7 of 16 classes"),
        (lambda: fw.Folds(_IDS).balance(_Y).plot(ax=plt.gca()), "no axes: where the folds lie"),
        (lambda: _many_scores().plot(ax=plt.gca()), "no axes: f1, recall"),
        (lambda: fw.fold_scores(_IDS, _Y * (_IDS > 1), _Y, metrics="recall").plot(), "2 folds"),
        (
            lambda: fw.fold_scores(None, _Y, _Y, metrics="accuracy", by=np.arange(600) // 6).plot(),
            "70 smallest of 100 segments",
        ),
        (lambda: fw.interval(None, _Y[:9], _Y[:9], metric="accuracy").plot(), "too little data"),
        (lambda: _curves().plot("precision"), "undefined in some fold"),
        (lambda: fw.curves(_IDS, _Y * (_IDS > 0), _CHANCES).plot("roc"), "undefined: 1 fold"),
        (lambda: fw.curves(_IDS, _Y * (_IDS > 0), _CHANCES).plot("precision_recall"), "1 fold."),
        (lambda: fw.out_of_fold(DummyClassifier(), _IDS, _Y).plot(), "95% interval"),
    ],
)
def test_a_plot_says_what_it_shows_and_leaves_out(draw, words):
    assert words in words_in(draw())


def test_shuffled_folds_get_no_panel_of_noise():
    figure = fw.KFold(4, shuffle=True, random_state=0).assign(range(4000)).balance().plot()
    assert len(figure.axes) == 1
    assert "where the folds lie" in words_in(figure)


def test_the_drawn_curves_have_the_areas_that_are_scored():
    chances = _CHANCES + _Y / 2
    scores = fw.fold_scores(
        _IDS // 10, _Y, y_score=chances, metrics=["roc_auc", "average_precision"]
    )
    for kind, area in zip(["roc", "precision_recall"], scores.mean.values(), strict=True):
        x, y = fw.curves(_IDS // 10, _Y, chances).plot(kind).axes[0].lines[-1].get_data()
        assert np.trapezoid(y, x) == pytest.approx(area, abs=0.005)


def test_the_picture_shows_where_the_folds_lie():
    figure = fw.KFold(4).assign(range(4000)).balance().plot()
    assert np.array_equal(figure.axes[0].images[0].get_array(), np.eye(4).repeat(100, axis=1))
