"""Scores and intervals by segment, and of a hold-out, against each slice scored on its own."""

import datetime
import pickle
import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw
from benchmarks.sklearn_metrics import OF_SCORES
from foldwise._algorithms import quantiles
from foldwise._blocks import exchange
from foldwise._statistics import bundles, ranks

from .reference import NAMES, assert_close, draw, keywords, loop
from .simulation import INTERVALS_OF_TWO_CLASSES, WITH_INTERVALS

QUIET = "ignore::sklearn.exceptions.UndefinedMetricWarning"
UNMERGEABLE = [
    *("roc_auc", "average_precision", "roc_auc_ovr", "roc_auc_ovo_weighted"),
    *("median_absolute_error", "d2_absolute_error_score"),
]


def score(name, ids, y, output, **options):
    return fw.fold_scores(ids, y, **keywords(name, output), **options)


@pytest.fixture
def small_bundles(monkeypatch):
    """Few rows then make many bundles, some of one subset, and several destinations on Dask."""
    for name, value in {"_FEW_SEGMENTS": 1, "_FEW_SUBSETS": 1, "_LEAST_ROWS": 64}.items():
        monkeypatch.setattr(bundles, name, value)
    monkeypatch.setattr(bundles, "_LARGE_SUBSET", 40)
    monkeypatch.setattr(exchange, "_BYTES_A_TASK", 5000)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("wide", [False, True])
def test_each_cell_equals_sklearn(name, wide):
    rng = np.random.default_rng(0)
    y, output = draw(name, rng, 900, wide, ties=wide)
    ids, by = rng.integers(2, size=900), rng.choice(["z", "a", "m"], 900, p=[0.5, 0.3, 0.2])
    weights = rng.integers(3, size=900) if wide else None
    scores = score(name, ids, y, output, by=by, sample_weight=weights)
    codes = np.searchsorted(scores.segments, by)
    assert scores.segments.tolist() == ["a", "m", "z"]
    assert scores.sizes.tolist() == pd.crosstab(by, ids).to_numpy().tolist()
    cells = loop(name, 2 * codes + ids, y, output, weights)
    assert_close(scores[name], cells.reshape(3, 2, *cells.shape[1:]))
    assert_close(scores.mean[name], scores[name].mean(axis=1))
    assert_close(scores.std[name], scores[name].std(axis=1))
    assert_close(scores.pooled[name], loop(name, codes, y, output, weights))
    hold_out = score(name, None, y, output, by=by, sample_weight=weights)
    assert_close(hold_out[name][:, 0], scores.pooled[name])
    assert_close(hold_out.pooled[name], scores.pooled[name])


def lopsided(name, weighted, n=1500):
    """Segments of a third of the rows down to one row, so that many cells are empty."""
    rng = np.random.default_rng(1)
    y, output = draw(name, rng, n, wide=name != "average_precision", ties=True)
    by = rng.permutation(60)[rng.zipf(1.4, n) % 60]
    return rng.integers(3, size=n), y, output, by, rng.integers(4, size=n) if weighted else None


@pytest.mark.filterwarnings(QUIET)
@pytest.mark.usefixtures("small_bundles")
@pytest.mark.parametrize("name", [name for name in NAMES if name != "confusion_matrix"])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_segments_score_as_if_their_cells_were_folds(name, weighted):
    ids, y, output, by, weights = lopsided(name, weighted)
    scores = score(name, ids, y, output, by=by, sample_weight=weights)
    as_folds = score(name, 3 * by + ids, y, output, sample_weight=weights)
    assert_close(scores[name][scores.sizes > 0], as_folds[name])
    assert np.isnan(scores[name][scores.sizes == 0]).all()
    assert 0 < np.count_nonzero(scores.sizes == 0) < np.count_nonzero(np.isfinite(scores[name])) * 3
    assert_close(scores.pooled[name], score(name, by, y, output, sample_weight=weights)[name])


@pytest.mark.filterwarnings(QUIET)
@pytest.mark.parametrize("name", [*UNMERGEABLE, "f1_macro", "f1_samples", "r2", "d2_brier_score"])
@pytest.mark.parametrize("many", [False, True])
def test_dask_gives_what_memory_does(name, many, request, monkeypatch):
    ids, y, output, by, weights = lopsided(name, weighted=True)
    if many:
        request.getfixturevalue("small_bundles")
    else:
        by %= 3
        monkeypatch.setattr(quantiles, "_MOST_KEPT", 50)
        monkeypatch.setattr(ranks, "_ROWS_A_RANGE", 256)
    expected = score(name, ids, y, output, by=by, sample_weight=weights)
    with dask.config.set(scheduler="sync"):
        lazy = [da.from_array(column, (400, -1)[: column.ndim]) for column in (y, output, by)]
        scores = score(name, ids, *lazy[:2], by=lazy[2], sample_weight=weights)
    assert np.array_equal(scores.sizes, expected.sizes)
    assert_close(scores[name], expected[name])
    assert_close(scores.pooled[name], expected.pooled[name])


@pytest.mark.filterwarnings(QUIET)
@pytest.mark.usefixtures("on_cluster")
def test_a_frame_on_a_cluster():
    ids, y, chances, by, _ = lopsided("roc_auc", weighted=False, n=6000)
    table = pd.DataFrame({"fold": ids, "y": y, "p": chances, "a": by, "b": np.arange(6000) % 4})
    table["b"] = table["b"].map("wxyz".__getitem__)

    def scored(frame):
        by = frame[["a", "b"]]
        metrics = ["roc_auc", "log_loss"]
        return fw.fold_scores(frame["fold"], frame["y"], y_score=frame["p"], metrics=metrics, by=by)

    ours, expected = scored(dd.from_pandas(table, 4)), scored(table)
    assert len(ours.segments) > 100
    pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(expected))
    assert_close(ours.pooled["roc_auc"], expected.pooled["roc_auc"])


def test_many_users_in_a_memory_map(tmp_path):
    rng, n = np.random.default_rng(2), 400_000
    y, chances = draw("roc_auc", rng, n)
    np.save(tmp_path / "users.npy", 7 * rng.integers(20_000, size=n))
    users = np.load(tmp_path / "users.npy", mmap_mode="r")
    with pytest.warns(
        UndefinedMetricWarning, match="roc_auc in [0-9,]+ of the 40,000 cells"
    ) as seen:
        scores = score("roc_auc", np.arange(n) % 2, y, chances, by=users)
    assert len(seen) == 1
    assert len(str(seen[0].message)) < 200
    table = pd.DataFrame({"y": y, "rank": pd.Series(chances).groupby(users).rank()})
    by_user = table.assign(rank=table["rank"] * y).groupby(users)
    positives, rows = by_user["y"].sum(), by_user.size()
    wins = by_user["rank"].sum() - positives * (positives + 1) / 2
    assert_close(scores.pooled["roc_auc"], wins / (positives * (rows - positives)))


_DAYS = pd.to_datetime(["2024-01-02", "2024-01-01"] * 4).as_unit("ns")
_TABLE = pd.DataFrame({"day": _DAYS, "site": list("bbbbaaab")})
_RIGHT = np.array([1, 1, 0, 1, 1, 0, 1, 0])
SEVERAL_COLUMNS = {
    "pandas": _TABLE,
    "polars": pl.from_pandas(_TABLE),
    "arrow": pa.table(_TABLE),
    "list": [_TABLE["day"], _TABLE["site"]],
    "dict": {"day": _DAYS.to_numpy(), "site": list("bbbbaaab")},
    "dask": dd.from_pandas(_TABLE, 2),
}


@pytest.mark.parametrize("kind", SEVERAL_COLUMNS)
def test_several_columns(kind):
    scores = fw.fold_scores(None, np.ones(8), _RIGHT, metrics="accuracy", by=SEVERAL_COLUMNS[kind])
    expected = _TABLE.assign(accuracy=_RIGHT).groupby(["day", "site"])["accuracy"].mean()
    assert [(pd.Timestamp(day), site) for day, site in scores.segments] == expected.index.tolist()
    for table in (pd.DataFrame(scores), pd.DataFrame(scores.to_dict())):
        assert list(table) == ["day", "site", "fold", "rows", "accuracy"]
        assert table.set_index(["day", "site"])["accuracy"].to_dict() == expected.to_dict()
    assert pl.DataFrame(scores.to_dict())["site"].to_list() == list("abab")
    assert "2024-01-01 " in repr(pickle.loads(pickle.dumps(scores)))


@pytest.mark.parametrize(
    "wrap",
    [
        pd.Series,
        pl.Series,
        pa.array,
        lambda s: dd.from_pandas(s, 2),
        lambda s: dd.from_pandas(s.astype("category"), 2),
    ],
)
def test_days_keep_their_time_zone(wrap):
    days = wrap(pd.Series(_DAYS.tz_localize("Asia/Tokyo")))
    scores = fw.fold_scores(None, np.ones(8), _RIGHT, metrics="accuracy", by=days)
    assert [day.date() for day in scores.segments] == [datetime.date(2024, 1, d) for d in (1, 2)]


@pytest.mark.parametrize(
    "wrap",
    [
        pd.Series,
        pa.array,
        lambda s: pl.Series(s.tolist(), dtype=pl.Enum(s.cat.categories.tolist())),
        lambda s: dd.from_pandas(s, 3),
    ],
)
def test_ordered_categories_keep_their_order(wrap):
    bands = pd.cut(pd.Series([9, 9, 9, 1, 1, 5, 1, 1]), 3, labels=["low", "mid", "high"])
    scores = fw.fold_scores(None, np.ones(8), _RIGHT, metrics="accuracy", by=wrap(bands))
    assert scores.segments.tolist() == ["low", "mid", "high"]
    assert scores.sizes.ravel().tolist() == [4, 1, 3]
    assert_close(scores.pooled["accuracy"], [0.75, 0, 2 / 3])


def test_a_mean_skips_folds_without_the_segment_but_not_undefined_ones():
    ids, by = [0, 0, 0, 0, 1, 1], list("aabbbb")
    with pytest.warns(UndefinedMetricWarning, match="recall in 2 of the 4 cells"):
        scores = fw.fold_scores(
            ids, [1, 1, 1, 1, 0, 0], [1, 0, 1, 1, 0, 0], metrics="recall", by=by
        )
    assert_close(scores.mean["recall"], [0.5, np.nan])
    assert_close(scores.pooled["recall"], [0.5, 1])


@pytest.mark.filterwarnings(QUIET)
def test_a_function_gets_each_segments_rows_in_their_order():
    ids, y, predicted, by, _ = lopsided("r2", weighted=False)
    scores = fw.fold_scores(ids, y, predicted, metrics={"first": lambda y, _: y[0, 0]}, by=by)
    assert_close(scores.pooled["first"], y[np.unique(by, return_index=True)[1], 0])


def test_a_column_named_as_a_metric_is_not_lost():
    scores = fw.fold_scores(None, [0, 1], [0, 1], metrics="accuracy", by={"fold": [5, 6]})
    assert list(scores.to_dict()) == ["by_fold", "fold", "rows", "accuracy"]


@pytest.mark.parametrize(
    ("by", "message"),
    [
        (["a", None, "b", "b"], "by has 1 missing"),
        ({"u": [1, 2, 1, 2], "v": [1.0, np.nan, 1, 1]}, r"by\['v'\] has 1 missing"),
        ([1, 2, 3], "by has 3"),
        ("site", "one entry per row"),
        ({}, "no columns"),
        (pd.Series(list("aabb"))[::-1], "order"),
    ],
)
def test_bad_segments(by, message):
    y = pd.Series([0, 1, 0, 1])
    for call in (fw.fold_scores, fw.interval):
        metric = {"metrics" if call is fw.fold_scores else "metric": "accuracy"}
        with pytest.raises((ValueError, TypeError), match=message):
            call(None, y, y, **metric, by=by)


def test_a_hold_out_is_one_fold():
    y, chances = draw("roc_auc", np.random.default_rng(3), 500)
    zeros, other = np.zeros(500, int), np.where(np.arange(500) % 3, chances, 0.5)
    scores = score("roc_auc", None, y, chances)
    assert_close(scores["roc_auc"], loop("roc_auc", zeros, y, chances))
    assert "std" not in repr(scores)
    for call in (
        lambda folds: fw.interval(folds, y, y_score=chances, metric="roc_auc"),
        lambda folds: fw.compare(folds, y, chances, other, metric="log_loss"),
    ):
        assert call(None) == call(zeros)
    with pytest.raises(ValueError, match="no rows"):
        fw.fold_scores(None, [], [], metrics="accuracy")
    with pytest.warns(UndefinedMetricWarning, match="The test set has"):
        score("roc_auc", None, zeros, chances)


def _interval(name, folds, y, output, **options):
    role = "y_score" if name in OF_SCORES else "y_pred"
    return fw.interval(folds, y, **{role: output}, metric=name, **options)


def _numbers(result):
    return np.array([result.estimate, result.se, result.low, result.high])


@pytest.mark.parametrize("name", [name for name in WITH_INTERVALS if name != "top_k_accuracy"])
@pytest.mark.parametrize("kind", ["plain", "grouped", "weighted"])
def test_an_interval_by_segment_is_that_of_its_rows_alone(name, kind):
    rng, n = np.random.default_rng(4), 3000
    wide = kind == "weighted" and name not in INTERVALS_OF_TWO_CLASSES
    y, output = draw(name, rng, n, wide, ties=True)
    # Large folds, small ones, a segment that one fold lacks, and one too small for an interval.
    by, groups = rng.choice(4, n, p=[0.7, 0.08, 0.216, 0.004]), np.arange(n) // 4
    ids = groups % 3
    by[(by == 2) & (ids == 0)] = 0
    columns = {"grouped": {"groups": groups}, "weighted": {"sample_weight": rng.random(n)}}
    columns = columns.get(kind, {})
    with pytest.warns(UndefinedMetricWarning, match="of 4 segments, such as 3, because") as seen:
        found = _interval(name, ids, y, output, by=by, **columns)
    assert len(seen) == 1
    assert np.isfinite(found.low[[0, 2]]).all()
    for segment in range(3):
        rows = by == segment
        of_rows = {key: column[rows] for key, column in columns.items()}
        with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
            alone = _interval(name, ids[rows], y[rows], output[rows], **of_rows)
        np.testing.assert_allclose(_numbers(found)[:, segment], _numbers(alone), rtol=1e-6)


def test_repeats_do_not_narrow_an_interval_by_segment():
    rng = np.random.default_rng(5)
    X, by = rng.normal(size=(600, 2)), np.arange(600) % 2
    y, cv = (
        1 * (X[:, 0] + rng.normal(size=600) > 0),
        fw.RepeatedKFold(n_splits=3, n_repeats=4, random_state=0),
    )
    result = fw.out_of_fold(DecisionTreeClassifier(random_state=0), X, y, cv=cv)
    rows = result.rows
    found = fw.interval(result.folds, y[rows], result.predictions, metric="accuracy", by=by[rows])
    np.testing.assert_allclose(found.se, np.sqrt(found.estimate * (1 - found.estimate) / 300), 0.03)
