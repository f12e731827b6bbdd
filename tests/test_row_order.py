"""Rows are matched by position, so whatever puts their positions in doubt is refused."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.linear_model import LogisticRegression

import foldwise as fw
from foldwise._compat.dask_order import has_fixed_order

from .helpers import assert_same_splits

ROWS = np.arange(900)
FRAME = pd.DataFrame(
    {"row": ROWS, "y": ROWS * ROWS % 7 // 4, "user": ROWS * 37 % 200}
    | {f"unused {i}": 0.5 for i in range(8)}
).assign(same=lambda frame: frame["y"])
USERS = pd.DataFrame({"user": range(200), "age": range(200, 0, -1)})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Nine files, which Dask merges when a query reads few of their columns."""
    folder = tmp_path_factory.mktemp("nine")
    dd.from_pandas(FRAME, 9).to_parquet(folder, write_index=False)
    with dask.config.set(scheduler="sync"):
        yield dd.read_parquet(folder)


def at_random(piece):
    return piece.sample(frac=1, ignore_index=True)


UNORDERED = {
    "drop_duplicates": lambda f: f.drop_duplicates("row"),
    "broadcast": lambda f: f.merge(dd.from_pandas(USERS, 3), on="user", broadcast=True),
    "hash join": lambda f: f.merge(dd.from_pandas(USERS, 3), on="user", broadcast=False),
    "right join": lambda f: f.merge(USERS, on="user", how="right"),
    "table on the left": lambda f: dd.from_pandas(USERS, 1).merge(f, on="user"),
    "task shuffle": lambda f: f.shuffle("user", shuffle_method="tasks"),
    "sort": lambda f: f.sort_values("user"),
    "set_index": lambda f: f.set_index("user"),
    "filtered shuffle": lambda f: f.shuffle("user").query("row >= 0").astype({"y": "int8"}),
    "through delayed": lambda f: dd.from_delayed(f.shuffle("user").to_delayed(), f._meta),
    "quantile": lambda f: f[f["user"] >= f["user"].quantile(0) - 1],
    "interleaved": lambda f: dd.concat(
        [(g := f.set_index("row", sorted=True, drop=False))[g["y"] > 0], g[g["y"] == 0]],
        interleave_partitions=True,
    ),
    "joined on the index": lambda f: dd.concat(
        [
            (g := f.set_index("row", sorted=True, drop=False))[g["y"] > 0][["user"]],
            g[["row", "y", "same"]],
        ],
        axis=1,
    ),
    "random function": lambda f: f.map_partitions(at_random),
}
ORDERED = {
    "filter": lambda f: f[(f["row"] > f["row"].mean()) | f["user"].isin([1, 2])],
    "projection and cast": lambda f: f[["row", "y", "same", "user"]].astype({"y": "int8"}),
    "dropna, query and loc": lambda f: (g := f.dropna().query("row > 3")).loc[g["row"] < 800],
    "new columns": lambda f: f.assign(a=f["y"].cumsum(), b=np.exp(f["y"]), c=f["y"].shift()),
    "look-up": lambda f: f.merge(USERS, on="user", how="left"),
    "group means": lambda f: f.merge(
        f.groupby("user")[["unused 0"]].mean().reset_index(), on="user", how="left"
    ),
    "function": lambda f: f.map_partitions(lambda piece: piece[::-1]),
    "concat": lambda f: dd.concat([f[f["row"] < 300], f[f["row"] >= 300]]),
    "sample": lambda f: f.sample(frac=0.8, random_state=0),
    "random_split": lambda f: f.random_split([0.8, 0.2], random_state=0)[0],
    "persisted shuffle": lambda f: f.shuffle("user").persist(),
    "slice": lambda f: dd.from_pandas(FRAME, 9).loc[50:800],
    "persisted quantile": lambda f: (g := f.persist())[g["user"] > g["user"].quantile(0.1)],
    "side by side": lambda f: dd.concat(
        [f[["row", "y"]], f["user"].cumsum()], axis=1, ignore_unknown_divisions=True
    ),
    "repartition": lambda f: f.persist().repartition(npartitions=4),
}


@pytest.mark.parametrize("step", UNORDERED)
def test_an_order_that_may_change_is_refused(files, step):
    frame = UNORDERED[step](files)
    y, same = frame["y"], frame["same"]
    for call in (
        lambda: fw.StratifiedKFold().assign(y=y),
        lambda: fw.KFold().assign(frame),
        lambda: fw.KFold().assign(y.to_dask_array()),
        lambda: fw.fold_scores(ROWS % 3, y, same, metrics="accuracy"),
        lambda: fw.fold_scores(ROWS % 3, y.to_dask_array(), same.to_dask_array() + 0, metrics="f1"),
        lambda: fw.Folds(ROWS % 3).balance(y),
    ):
        with pytest.raises(ValueError, match=r"persist\(\)"):
            call()
    # Columns that are computed together agree in any order.
    assert fw.fold_scores(frame["row"] % 3, y, same, metrics="accuracy").mean["accuracy"] == 1


@pytest.mark.parametrize("step", ORDERED)
def test_ordinary_steps_give_the_folds_of_memory_in_every_query(files, step):
    frame, cv = ORDERED[step](files), fw.StratifiedKFold(5, shuffle="parallel", random_state=0)
    local = frame.compute()
    expected = pd.Series(cv.assign(y=local["y"]).ids, local["row"])
    frame = frame.assign(fold=cv.assign(y=frame["y"]).ids)
    train = frame[frame["fold"] != 0].compute()
    test = frame[frame["fold"] == 0][["row", "fold"]].compute()
    assert train["row"].tolist() == expected.index[expected != 0].tolist()
    assert test["row"].tolist() == expected.index[expected == 0].tolist()


def test_arrays_of_an_ordered_frame_are_scored(files):
    frame = files[files["row"] >= 0]
    wide = da.from_array(np.c_[FRAME["y"], ROWS], (900, 1)).rechunk((100, 2), method="tasks")
    for predicted in (frame["same"].to_dask_array(), wide[:, 0]):
        scores = fw.fold_scores(ROWS % 3, frame["y"].to_dask_array(), predicted, metrics="accuracy")
        assert scores.mean["accuracy"] == 1


def test_columns_to_which_the_optimiser_gives_a_shuffle_each(files):
    frame = files.sort_values("user")
    same = frame.map_partitions(lambda piece: piece["same"])
    with pytest.raises(ValueError, match=r"persist\(\)"):
        fw.fold_scores(frame["row"] % 3, frame["y"], same, metrics="accuracy")


def test_rechunking_between_workers_keeps_the_order():
    array = da.ones((40_000, 40_000), chunks=(-1, 4000)).rechunk((4000, -1), method="p2p")
    assert any("barrier" in str(key) for key in array.dask)
    assert has_fixed_order(array)


def test_predictions_that_vary_in_their_last_bits_are_scored(files):
    def predict(piece):
        chances = 0.25 + piece["y"] / 2 + np.random.default_rng().normal(0, 1e-15, len(piece))
        return pd.DataFrame({0: 1 - chances, 1: chances})

    frame = files.map_partitions(predict)
    for scores in (frame, frame[1]):
        found = fw.fold_scores(ROWS % 3, FRAME["y"], y_score=scores, metrics="brier_score")
        assert found.mean["brier_score"] == pytest.approx(1 / 16)
    # Ranks take several passes, which must agree exactly.
    with pytest.raises(ValueError, match="y_score changed between two reads"):
        fw.fold_scores(ROWS % 3, FRAME["y"], y_score=frame, metrics="roc_auc")


def test_columns_of_one_frame_that_differ_in_length(files):
    with pytest.raises(ValueError, match="y has 900, X has 450"):
        fw.StratifiedKFold().assign(files[files["row"] < 450], files["y"])
    halved = files["y"].map_partitions(lambda piece: piece[::2])
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        fw.fold_scores(files["row"] % 3, files["y"], halved, metrics="accuracy")


def test_a_partition_that_grows_between_reads():
    sizes = iter([10, 11, 11])
    y = da.from_delayed(dask.delayed(lambda: np.arange(next(sizes)) % 2)(), (np.nan,), int)
    with pytest.raises(ValueError, match="changed its length"):
        fw.StratifiedKFold().assign(y=y)


def test_an_index_as_groups():
    frame = FRAME.set_index("user").sort_index()
    lazy = dd.from_pandas(frame, 4)
    for cv in (fw.GroupKFold(3), fw.HashKFold(3)):
        folds = cv.assign(groups=lazy.index)
        joined = lazy.assign(fold=folds.ids).compute()
        assert np.array_equal(joined["fold"], cv.assign(groups=frame.index).ids)
        assert len(folds.balance(groups=lazy.index).straddling) == 0


INDEXES = {
    "range": pd.RangeIndex(900),
    "text": pd.Index([f"row {row}" for row in ROWS]),
    "dates": pd.date_range("2020", periods=900),
    "repeats": pd.Index(ROWS % 500),
    "levels": pd.MultiIndex.from_arrays([ROWS // 30, ROWS % 30]),
}


@pytest.mark.parametrize("index", INDEXES)
def test_the_same_labels_in_another_order(index):
    frame, ids, model = FRAME.set_axis(INDEXES[index]), ROWS % 3, LogisticRegression()
    other = frame.sample(frac=1, random_state=0)
    X, y, moved, users = frame[["same"]], frame["y"], other["y"], other["user"]
    for call in (
        lambda: fw.fold_scores(ids, y, moved, metrics="accuracy"),
        lambda: fw.fold_scores(ids, y, y_score=other[["y"]], metrics="roc_auc"),
        lambda: fw.fold_scores(ids, y, y, metrics="accuracy", sample_weight=moved),
        lambda: fw.fold_scores(other["row"] % 3, y, y, metrics="accuracy"),
        lambda: fw.fold_scores(fw.StratifiedKFold().assign(y=y), moved, moved, metrics="f1"),
        lambda: fw.interval(ids, y, y, metric="accuracy", groups=users),
        lambda: fw.compare(ids, y.to_numpy(), y, moved, metric="accuracy"),
        lambda: fw.out_of_fold(model, X, moved),
        lambda: fw.out_of_fold(model, X, y, params={"sample_weight": moved}),
        lambda: fw.Folds(ids).balance(y, users),
        lambda: next(fw.GroupKFold().assign(groups=frame["user"]).split(other)),
        lambda: fw.BalancedGroupKFold().assign(y=y, groups=users),
        lambda: next(fw.GroupTimeSeriesSplit().split(X, groups=users)),
        lambda: fw.strata(y, users),
        lambda: fw.train_test_split(X, groups=users),
        lambda: fw.train_val_test_split(X, moved, val_size=0.1, test_size=0.1),
    ):
        with pytest.raises(ValueError, match=r"another order.*by label.*by position"):
            call()
    assert_same_splits(
        fw.StratifiedKFold().split(X, moved), model_selection.StratifiedKFold().split(X, moved)
    )
    assert fw.train_test_split(X, moved, shuffle=False)[2].equals(moved[:675])


def test_indexes_that_agree_or_are_unrelated_go_by_position():
    y = FRAME["y"].sample(frac=0.5, random_state=0)
    folds = fw.StratifiedKFold(3).assign(y=y)
    for same in (y.copy(), y.reset_index(drop=True), y.set_axis(y.index.astype(str)), y.to_numpy()):
        assert fw.fold_scores(folds, y, same, metrics="accuracy").mean["accuracy"] == 1
    whole = FRAME["y"].sample(frac=1, random_state=0)
    renumbered = whole.reset_index(drop=True)
    assert len(list(fw.StratifiedKFold().assign(y=whole).split(renumbered, renumbered))) == 5
    assert len(pickle.dumps(folds)) < 2 * len(y) + 500


@pytest.mark.usefixtures("files")
def test_the_same_labels_in_another_order_on_dask():
    y, moved = dd.from_pandas(FRAME["y"], 3), FRAME["y"].sample(frac=1, random_state=0)
    for folds, predicted in (
        (y * 0, dd.from_pandas(moved, 4, sort=False)),
        (y * 0, moved),
        (y * 0, y.map_partitions(lambda piece: piece[::-1])),
        (fw.StratifiedKFold().assign(y=moved), y),
    ):
        with pytest.raises(ValueError, match="another order"):
            fw.fold_scores(folds, y, predicted, metrics="accuracy")
