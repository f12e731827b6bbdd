"""Dask collections give what memory gives, however they are cut."""

import contextlib
import itertools
import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import foldwise as fw
from foldwise._blocks import exchange

from . import runs
from .helpers import assert_same_splits, skewed_groups
from .reference import NAMES, assert_close, draw, keywords

PARALLEL = {"shuffle": "parallel", "random_state": 0}
SPLITTERS = [
    (fw.KFold(4), []),
    (fw.KFold(4, **PARALLEL), []),
    (fw.StratifiedKFold(4), ["y"]),
    (fw.StratifiedKFold(4, **PARALLEL), ["y"]),
    (fw.GroupKFold(4), ["groups"]),
    (fw.GroupKFold(4, shuffle=True, random_state=0), ["groups"]),
    (fw.BalancedGroupKFold(4), ["y", "groups"]),
    (fw.StratifiedGroupKFold(4), ["y", "groups"]),
    (fw.HashKFold(4), ["groups"]),
]
every_splitter = pytest.mark.parametrize(("cv", "reads"), SPLITTERS, ids=repr)


@pytest.fixture
def in_process():
    with dask.config.set({"scheduler": "sync", "dataframe.shuffle.method": "tasks"}):
        yield


def chunked(rng, values):
    """Cut at random, with empty chunks among the rest."""
    cuts = np.sort(np.r_[0, rng.integers(len(values), size=rng.integers(4)).repeat(2), len(values)])
    return da.from_array(values, (tuple(np.diff(cuts)), *[1] * (values.ndim - 1)))


def table(seed=0):
    rng = np.random.default_rng(seed)
    y, groups = skewed_groups(rng, 60, 3)
    columns = {
        "y": np.array(["b", "é", "a"])[y],
        "groups": groups * 2**33,
        "hit": y == 0,
        "score": rng.random(len(y)).round(2),
    }
    return pd.DataFrame(columns).assign(row=range(len(y)), **{f"unused {i}": 0.5 for i in range(8)})


def stored(frame, folder):
    """Parquet files of unknown lengths, with an index that repeats, and some of them empty."""
    cuts = [0, 0, 5, 300, 300, 301, 700, 1000, len(frame), len(frame)]
    for i, (start, stop) in enumerate(itertools.pairwise(cuts)):
        frame[start:stop].to_parquet(folder / f"{i}.parquet", index=False)
    return dd.read_parquet(folder)


@every_splitter
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("in_process")
def test_any_chunking_gives_the_same_folds(cv, reads, seed):
    rng, frame = np.random.default_rng(seed), table(seed)
    columns = {name: np.array(frame[name].tolist()) for name in reads} or {
        "X": np.zeros((len(frame), 2))
    }
    lazy = {name: chunked(rng, column) for name, column in columns.items()}
    if seed == 1:
        lazy = {
            name: own[da.ones(len(own), dtype=bool, chunks=own.chunks[:1])]
            for name, own in lazy.items()
        }
    if seed == 2 and len(reads) == 2:
        lazy["y"] = columns["y"]
    ids = cv.assign(**lazy).ids
    assert isinstance(ids, da.Array)
    assert np.array_equal(ids.compute(), cv.assign(**columns).ids)


@every_splitter
@pytest.mark.usefixtures("in_process")
def test_the_column_joins_its_frame_however_dask_optimises(cv, reads, tmp_path):
    frame = table()
    lazy = stored(frame, tmp_path)
    expected = cv.assign(frame, **{name: frame[name] for name in reads}).ids
    lazy["fold"] = cv.assign(lazy, **{name: lazy[name] for name in reads}).ids
    for query in (
        lazy,
        lazy[["row", "fold"]],
        lazy.persist().partitions[5],
        lazy[lazy["score"] > 0.5],
        lazy[lazy["fold"] == 1][["row", "fold"]],
    ):
        result = query.compute()
        assert len(result) > 0
        assert np.array_equal(result["fold"], expected[result["row"]])
    assert lazy["row"].compute().tolist() == frame["row"].tolist()


@pytest.mark.parametrize("files_merge", [False, True])
@pytest.mark.usefixtures("in_process")
def test_a_single_partition_is_right_or_refused(files_merge, tmp_path):
    frame = pd.DataFrame(0, range(100), list("yabc" if files_merge else "y"))
    dd.from_pandas(frame, 10).to_parquet(tmp_path, write_index=False)
    lazy = dd.read_parquet(tmp_path)
    lazy["fold"] = fw.StratifiedKFold(10).assign(y=lazy["y"]).ids
    assert lazy.head(3)["fold"].tolist() == [0, 0, 0]
    for number in range(1, 10):
        # Past the merged partitions, Dask itself finds no such number.
        with (
            pytest.raises((ValueError, IndexError), match=r"persist|out of range")
            if files_merge
            else contextlib.nullcontext()
        ):
            assert lazy.partitions[number].compute()["fold"].tolist() == [number] * 10


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.usefixtures("in_process")
def test_any_chunking_gives_the_same_scores(name, weighted, monkeypatch):
    monkeypatch.setattr(exchange, "_BYTES_A_TASK", 1000)
    monkeypatch.setattr(exchange, "_MOST_WAYS", 3)
    rng = np.random.default_rng(len(name))
    y, output = draw(name, rng, 900, wide=weighted, ties=weighted)
    order = np.argsort(y.reshape(900, -1)[:, 0], kind="stable")
    columns = [
        rng.integers(1, 4, 900),
        y[order],
        output[order],
        *([rng.integers(3, size=900)] if weighted else []),
    ]

    def score(ids, y, output, weights=None):
        return fw.fold_scores(ids, y, **keywords(name, output), sample_weight=weights)

    ours, expected = score(*(chunked(rng, column) for column in columns)), score(*columns)
    assert_close(ours[name], expected[name])
    assert_close(ours.pooled[name], expected.pooled[name])


@pytest.mark.usefixtures("in_process")
def test_balance_and_mixed_sources(tmp_path):
    frame = table()
    lazy, cv = stored(frame, tmp_path), fw.StratifiedKFold(3)
    local = cv.assign(y=frame["y"])
    for folds in (cv.assign(y=lazy["y"]), local):
        for target in ("y", "score"):
            ours, expected = (
                folds.balance(lazy[target], lazy["groups"]),
                local.balance(frame[target], frame["groups"]),
            )
            assert repr(ours) == repr(expected)
        scores = fw.fold_scores(
            folds,
            lazy["hit"],
            y_score=da.from_array(frame["score"].to_numpy(), 111),
            metrics="log_loss",
        )
        assert_close(
            scores["log_loss"],
            fw.fold_scores(local, frame["hit"], y_score=frame["score"], metrics="log_loss")[
                "log_loss"
            ],
        )
    assert_same_splits(cv.split(lazy, frame["y"]), local)


@pytest.mark.usefixtures("in_process")
def test_nothing_is_gathered_unasked():
    y = da.from_array(np.arange(100) % 2, 30)
    folds = fw.KFold().assign(y)
    for call, message in [
        (lambda: fw.KFold(shuffle=True).assign(y), 'shuffle="parallel"'),
        (lambda: fw.StratifiedKFold(shuffle=True).assign(y=y), 'shuffle="parallel"'),
        (lambda: next(fw.StratifiedKFold().split(y, y)), "assign"),
        (lambda: fw.QuantileKFold().assign(y=y), "compute"),
        (lambda: fw.MultilabelStratifiedKFold().assign(y=da.ones((9, 2))), "compute"),
        (lambda: fw.train_test_split(y), "compute"),
        (lambda: fw.strata(y), "compute"),
        (lambda: fw.PredefinedSplit(y), "compute"),
        (lambda: folds[0], "compute"),
        (lambda: fw.fold_scores(folds, y, y, metrics=np.dot), "compute"),
        (lambda: fw.interval(folds, y, y, metric="f1"), "compute"),
        (lambda: fw.out_of_fold(LogisticRegression(), y[:, None], y), "compute"),
        (lambda: fw.cross_val_predict(LogisticRegression(), y[:, None], y), "compute"),
        (lambda: fw.GridSearchCV(LogisticRegression(), {}).fit(y[:, None], y), "compute"),
        (lambda: fw.KFold().assign(y, out=np.empty(100, int)), "out="),
        (lambda: fw.fold_scores(folds, y, y[1:], metrics="f1"), "y_pred has 99"),
        (
            lambda: fw.StratifiedKFold().assign(
                y=da.where(da.arange(100, chunks=30) % 50 == 32, np.nan, y)
            ),
            "y has 2 missing.*first at row 32",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.usefixtures("in_process")
def test_input_that_changes_between_reads():
    labels = np.arange(100) % 2
    lazy = da.arange(100, chunks=30).map_blocks(lambda rows: labels[rows], dtype=int)
    folds = fw.StratifiedKFold().assign(y=lazy)
    for labels[:] in (0, 5):
        with pytest.raises(ValueError, match="changed between two reads"):
            folds.ids.compute()


def assert_as_in_memory(lazy, frame):
    cv, names = fw.StratifiedKFold(4, **PARALLEL), ["roc_auc", "average_precision", "log_loss"]
    folds, local = cv.assign(y=lazy["y"]), cv.assign(y=frame["y"])
    ours = fw.fold_scores(folds, lazy["hit"], y_score=lazy["score"], metrics=names)
    expected = fw.fold_scores(local, frame["hit"], y_score=frame["score"], metrics=names)
    for name in names:
        assert_close([*ours[name], ours.pooled[name]], [*expected[name], expected.pooled[name]])
    assert np.array_equal(folds.ids.compute(), local.ids)
    return folds


@pytest.mark.processes
@pytest.mark.xdist_group("cluster")
@pytest.mark.usefixtures("on_cluster")
class TestOnACluster:
    def test_parquet_to_parquet(self, tmp_path):
        (tmp_path / "in").mkdir()
        lazy = stored(frame := table(), tmp_path / "in")
        lazy.assign(fold=assert_as_in_memory(lazy, frame).ids).to_parquet(tmp_path / "out")
        assert_same_splits(
            fw.Folds(dd.read_parquet(tmp_path / "out")["fold"].compute()),
            fw.StratifiedKFold(4, **PARALLEL).split(frame, frame["y"]),
        )

    def test_rows_whose_order_is_not_fixed(self, tmp_path):
        lazy = stored(frame := table(), tmp_path).shuffle("groups")
        with pytest.raises(ValueError, match="persist"):
            fw.StratifiedKFold().assign(y=lazy["y"])
        assert fw.StratifiedKFold().assign(y=lazy.persist()["y"]).sizes.sum() == len(frame)
        ours, expected = (
            fw.fold_scores(
                fw.GroupKFold().assign(groups=own["groups"]), own["hit"], own["score"], metrics="r2"
            )["r2"]
            for own in (lazy, frame)
        )
        assert_close(ours, expected)

    def test_out_of_fold_through_joblib(self, client):
        frame = table()
        arguments = (LogisticRegression(), frame[["score"]], frame["y"])
        with (
            joblib.parallel_config(backend="dask", client=client),
            distributed.get_task_stream(client) as stream,
        ):
            result = fw.out_of_fold(*arguments, n_jobs=2)
        assert stream.data
        assert_close(result.probabilities, fw.out_of_fold(*arguments).probabilities)

    def test_a_search_through_joblib(self, client, tmp_path):
        model, log = make_pipeline(TfidfVectorizer(), MultinomialNB()), tmp_path / "log"
        grid = {"tfidfvectorizer__min_df": [1, 2, 3], "multinomialnb__alpha": [0.1, 1]}
        with (
            joblib.parallel_config(backend="dask", client=client),
            distributed.get_task_stream(client) as stream,
        ):
            search = fw.GridSearchCV(model, grid).fit(runs.Travelling(runs.TEXTS, str(log)), runs.Y)
        assert stream.data
        events = log.read_text().splitlines()
        assert any(event.startswith("unpacked") for event in events)
        assert len(set(events)) == len(events)
        expected = model_selection.GridSearchCV(model, grid).fit(runs.TEXTS, runs.Y)
        runs.assert_same_table(search.cv_results_, expected.cv_results_)

    @pytest.mark.parametrize("fatal_read", [3, 6])
    def test_a_worker_that_dies_changes_nothing(self, tmp_path, fatal_read):
        def die_once(piece):
            if 700 in piece["row"].to_numpy():
                with open(tmp_path / "reads", "ab") as log:
                    log.write(b".")
                if (tmp_path / "reads").stat().st_size == fatal_read:
                    os.kill(os.getpid(), signal.SIGKILL)
            return piece

        lazy = dd.from_pandas(frame := table(), 6)
        assert_as_in_memory(lazy.map_partitions(die_once, meta=lazy._meta), frame)
        assert (tmp_path / "reads").stat().st_size > fatal_read
