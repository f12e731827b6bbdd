"""The executor's promises: how often Dask is read, and that summaries merge and collapse."""

import collections
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from benchmarks.sklearn_metrics import OF_CLASSES, OF_SCORES, OF_VALUES
from foldwise._blocks import block_slices, exchange
from foldwise._fold_column import FoldColumn
from foldwise._metrics.table import METRICS
from foldwise._statistics import executor
from foldwise._statistics.options import Options
from foldwise.scoring._evaluate import evaluate

from .reference import NAMES, assert_close, draw, keywords, loop

N, PIECES = 600, 6
IDS = np.arange(N) % 3
RANKED = ["roc_auc", "roc_auc_ovr", "roc_auc_ovr_weighted", "average_precision"]
MEDIANS, OF_PAIRS = (
    ["median_absolute_error", "d2_absolute_error_score"],
    ["roc_auc_ovo", "roc_auc_ovo_weighted"],
)
# These refuse the zeros among predicted classes, which the tests here score as values too.
DEVIANCES = ["mean_poisson_deviance", "mean_gamma_deviance"]
MERGEABLE_VALUES = [name for name in OF_VALUES if name not in MEDIANS + DEVIANCES]
MERGEABLE_SCORES = [name for name in OF_SCORES if name not in RANKED + OF_PAIRS]


@pytest.fixture(autouse=True)
def in_process():
    with dask.config.set(scheduler="sync"):
        yield


class Reads(collections.Counter):
    """Makes Dask collections, and counts the reads of each piece of each."""

    def array(self, name, values):
        def read(rows):
            self[name, rows[0]] += 1
            return values[rows[0] : rows[-1] + 1]

        pieces = np.split(np.arange(len(values)), PIECES)
        return da.concatenate(
            [
                da.from_delayed(dask.delayed(read)(rows), values[rows].shape, values.dtype)
                for rows in pieces
            ]
        )

    def frame(self, **columns):
        def read(piece):
            self["frame", piece.index[0]] += 1
            return piece

        frame = pd.DataFrame(columns)
        return dd.from_pandas(frame, PIECES).map_partitions(read, meta=frame[:0])

    def most(self):
        """For each collection that was read, the most reads of any of its pieces."""
        return {name: max(n for (other, _), n in self.items() if other == name) for name, _ in self}


def binary_columns():
    rng = np.random.default_rng(0)
    y, chances = draw("log_loss", rng, N)
    return {
        "y_true": y,
        "y_pred": 1 * (chances > 0.5),
        "y_score": chances,
        "sample_weight": rng.random(N),
    }


def assert_same_scores(ours, expected):
    assert list(ours) == list(expected)
    for name in expected:
        assert_close(ours[name], expected[name])
        assert_close(ours.pooled[name], expected.pooled[name])


@pytest.mark.parametrize(
    ("metrics", "expected"),
    [
        (MERGEABLE_VALUES, {"y_true": 1, "y_pred": 1}),
        # One more, to learn the classes.
        (list(OF_CLASSES), {"y_true": 2, "y_pred": 2}),
        (MERGEABLE_SCORES, {"y_true": 2, "y_score": 2}),
        (
            [*OF_CLASSES, *MERGEABLE_SCORES, *MERGEABLE_VALUES],
            {"y_true": 2, "y_pred": 2, "y_score": 2},
        ),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_mergeable_metrics_share_one_pass_and_read_no_other_column(metrics, expected, weighted):
    reads, columns = Reads(), binary_columns()
    if not weighted:
        del columns["sample_weight"]
    lazy = {role: reads.array(role, column) for role, column in columns.items()}
    ours = fw.fold_scores(IDS, **lazy, metrics=metrics, k=1)
    assert_same_scores(ours, fw.fold_scores(IDS, **columns, metrics=metrics, k=1))
    assert reads.most() == expected | ({"sample_weight": 1} if weighted else {})
    # Only the first piece of the scores is read for their width.
    assert reads["y_score", N - N // PIECES] == ("y_score" in expected)


def test_segments_and_curves_take_one_pass_beyond_the_survey():
    reads, columns = Reads(), binary_columns()
    y, scores = (reads.array(role, columns[role]) for role in ("y_true", "y_score"))
    fw.fold_scores(IDS, y + 1, scores, metrics=DEVIANCES, by=reads.array("by", np.arange(N) % 7))
    assert reads.most() == {"y_true": 1, "y_score": 1, "by": 2}
    reads.clear()
    fw.curves(IDS, y, scores, thresholds=[0.5], bins=[0.5])
    assert reads.most() == {"y_true": 2, "y_score": 2}


def test_a_stored_frame_is_read_twice_for_all_its_lengths_folds_and_classes():
    reads, columns = Reads(), binary_columns()
    frame = reads.frame(fold=IDS + 1, **columns)
    metrics = [*OF_CLASSES, *MERGEABLE_SCORES, *MERGEABLE_VALUES]
    ours = fw.fold_scores(
        frame["fold"], **{role: frame[role] for role in columns}, metrics=metrics, k=1
    )
    assert_same_scores(ours, fw.fold_scores(IDS, **columns, metrics=metrics, k=1))
    assert ours.names.tolist() == [1, 2, 3]
    assert reads.most() == {"frame": 2}


def test_a_frame_that_no_metric_needs_is_not_even_measured():
    reads, columns = Reads(), binary_columns()
    unread = reads.frame(y_score=columns["y_score"])["y_score"]
    scores = fw.fold_scores(IDS, columns["y_true"], columns["y_true"], y_score=unread, metrics="f1")
    assert (scores.mean["f1"], reads.most()) == (1, {})


def test_ranks_share_one_exchange():
    reads, columns = Reads(), binary_columns()
    y, scores = (reads.array(role, columns[role]) for role in ("y_true", "y_score"))
    folds = fw.Folds(reads.array("folds", IDS))
    reads.clear()
    dict(fw.fold_scores(folds, y, y_score=scores, metrics=RANKED).pooled)
    assert reads.most() == {"folds": 1, "y_true": 2, "y_score": 3}
    assert reads["y_score", N - N // PIECES] == 2


def test_the_width_of_scores_is_read_and_not_taken_from_dask():
    y, chances = draw("log_loss", np.random.default_rng(0), N, wide=True)
    expected = loop("log_loss", IDS, y, chances)
    rows = da.from_array(np.arange(N)[:, None].repeat(9, axis=1), (100, 9))
    mislabelled = rows.map_blocks(lambda block: chances[block[:, 0]], dtype=float)
    with dask.config.set({"dataframe.convert-string": False}):
        nested = dd.from_pandas(pd.Series(list(chances)), 4)
    for scores in (mislabelled, nested):
        assert_close(
            fw.fold_scores(IDS, y, y_score=scores, metrics="log_loss")["log_loss"], expected
        )
    ragged = rows.map_blocks(
        lambda block: chances[block[:, 0], : 4 - (block[0, 0] > 0)], dtype=float
    )
    with pytest.raises(ValueError, match="partitions of y_score differ in their columns"):
        fw.fold_scores(IDS, y, y_score=ragged, metrics="log_loss")


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "f1", "r2"])
@pytest.mark.parametrize("role", ["y_true", "output", "sample_weight"])
def test_bad_rows_are_counted_over_all_partitions(metric, role):
    columns = dict.fromkeys(["y_true", "output", "sample_weight"], np.arange(N) % 2 * 1.0)
    columns[role] = np.where(np.isin(np.arange(N), [250, 251, 599]), np.nan, columns[role])
    y, output, weights = (da.from_array(column, 100) for column in columns.values())
    with pytest.raises(ValueError, match=r"has 3 missing \(NaN\) values, the first at row 250"):
        fw.fold_scores(IDS, y, **keywords(metric, output), sample_weight=weights)


class Watcher(dask.callbacks.Callback):
    """Counts tasks, and notes the most rows that any parcel holds."""

    tasks = most_rows = 0

    def _posttask(self, key, result, *_):
        self.tasks += 1
        if key[0].startswith("split_parcels"):
            self.most_rows = max(self.most_rows, sum(parcel.counts.sum() for parcel in result))


@pytest.mark.parametrize("order", ["random", "sorted", "tied"])
def test_an_exchange_grows_with_its_partitions_and_no_task_holds_many(order, monkeypatch):
    rows_a_partition, tasks = 100, []
    monkeypatch.setattr(exchange, "_BYTES_A_TASK", 8 * rows_a_partition)
    monkeypatch.setattr(exchange, "_MOST_WAYS", 4)
    for n_partitions in (16, 64):
        rng, n = np.random.default_rng(0), n_partitions * rows_a_partition
        y, scores, ids = rng.integers(2, size=n), rng.random(n), np.arange(n) % 2
        scores = {"sorted": np.sort(scores), "tied": scores * (scores > 0.9)}.get(order, scores)
        with Watcher() as watcher:
            lazy = da.from_array(scores, rows_a_partition)
            ours = fw.fold_scores(ids, y, y_score=lazy, metrics="average_precision")
        assert_close(ours["average_precision"], loop("average_precision", ids, y, scores))
        assert 0 < watcher.most_rows < 2 * rows_a_partition
        tasks.append(watcher.tasks)
    # Sending from each partition to each destination would take sixteen times as many.
    assert tasks[1] < 6 * tasks[0]


@pytest.mark.parametrize("name", NAMES)
def test_all_rows_together_score_as_the_collapsed_folds_do(name, monkeypatch):
    monkeypatch.setattr(executor, "block_slices", lambda *sizes, most: block_slices(*sizes, most=1))
    rng = np.random.default_rng(0)
    y, output = draw(name, rng, N, wide=True)
    metric, weights = METRICS[name], rng.integers(3, size=N)
    columns = {"y_true": y, metric.role: output, "sample_weight": weights}
    together, by_fold = (
        evaluate({name: metric}, folds, columns, Options(top_k=1))
        for folds in (None, FoldColumn.read(IDS))
    )
    expected = loop(name, 0 * IDS, y, output, weights)[0]
    assert_close(together.values[name][0], expected)
    assert_close(by_fold.pooled[name](), expected)


def test_a_wrong_guess_and_extreme_weights_in_one_call_warn_once():
    n = 300_000
    y, ids = np.arange(n) % 2, np.arange(n) % 3
    predicted = np.where(np.arange(n) == 1, 7, y)
    call = {"y_score": np.full((n, 2), 0.25), "metrics": ["log_loss", "f1_macro"]}
    with pytest.warns(UserWarning, match="do not sum to one") as caught:
        ours = fw.fold_scores(ids, y, predicted, **call, sample_weight=np.full(n, 1e300))
    assert len(caught) == 1
    assert_close(ours["f1_macro"], loop("f1_macro", ids, y, predicted))
    assert_close(ours["log_loss"], np.log(4))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_weight_of_minus_zero_is_zero(dtype):
    weights = np.array([-0.0, 2, 1], dtype)
    scores = fw.fold_scores(
        [0] * 3, [0, 1, 1], [1, 1, 0], metrics="accuracy", sample_weight=weights
    )
    assert_close(scores["accuracy"], 2 / 3)


def test_a_frame_whose_tasks_the_optimiser_of_arrays_would_break():
    piece = pd.DataFrame({"fold": [0, 1] * 10, "y": [0, 0, 1, 1] * 5})
    frame = dd.from_delayed(
        [dask.delayed(piece.copy)() for _ in range(3)], piece[:0], verify_meta=False
    )
    for folds, y in (
        (frame[name] for name in piece),
        (frame[name].to_dask_array() for name in piece),
    ):
        scores = fw.fold_scores(folds, y, y, y_score=y, metrics=["accuracy", "roc_auc"])
        assert scores.mean == {"accuracy": 1, "roc_auc": 1}
        assert fw.Folds(folds).sizes.tolist() == [30, 30]
        assert fw.StratifiedKFold(2).assign(y=y).sizes.tolist() == [30, 30]


def test_an_unneeded_array_of_another_length_is_refused_unread():
    reads = Reads()
    with pytest.raises(ValueError, match="y_score has 594"):
        fw.fold_scores(IDS, IDS, IDS, y_score=reads.array("y_score", IDS[6:]), metrics="accuracy")
    assert reads.most() == {}


@pytest.mark.parametrize("wrap", [np.asarray, np.ndarray.tolist, partial(da.from_array, chunks=2)])
def test_integer_scores_that_would_tie_as_floats(wrap):
    call = partial(fw.fold_scores, [0] * 4, [0, 0, 1, 1], metrics="roc_auc")
    assert call(y_score=wrap(2**60 + 256 * np.arange(4))).mean["roc_auc"] == 1
    with pytest.raises(ValueError, match="y_score has 3 very large integers, the first at row 1"):
        call(y_score=wrap(2**60 + np.arange(4)))
