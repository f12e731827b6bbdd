"""Multilabel targets, and the names of metrics."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics as sk
from sklearn import model_selection
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import foldwise as fw
from benchmarks.sklearn_metrics import AVERAGED, OF_LABELS, OF_SCORES
from foldwise._metrics.table import METRICS

from .helpers import MANY
from .reference import NAMES, assert_close, draw, draw_labels, keywords, loop

RNG = np.random.default_rng(0)
IDS, WEIGHTS = np.arange(300) % 3, RNG.integers(3, size=300)
Y, CHANCES = draw_labels(RNG, 300, 4, ties=True)
PREDICTED = 1 * (CHANCES > 0.5)
MULTILABEL = [name for name in NAMES if METRICS[name].multilabel or name in OF_LABELS]


def _frame(make):
    return lambda matrix: make(dict(zip("pqrs", matrix.T, strict=True)))


def _sparse_after_a_filter(matrix):
    padded = da.from_array(np.repeat(matrix, 2, axis=0), (220, -1))
    kept = padded[da.arange(len(padded), chunks=220) % 2 == 0]
    return kept.map_blocks(lambda chunk: sparse.csr_array(chunk), meta=sparse.csr_array((0, 0)))


CONTAINERS = {
    "dense": np.asarray,
    "bool": lambda matrix: matrix.astype(bool),
    "list": np.ndarray.tolist,
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "pandas": _frame(pd.DataFrame),
    "polars": _frame(pl.DataFrame),
    "dask": lambda matrix: da.from_array(matrix, (110, 2)),
    "sparse dask": lambda matrix: da.from_array(matrix, (110, -1)).map_blocks(sparse.csr_matrix),
    "sparse dask, of unknown length": _sparse_after_a_filter,
}


def scored(name, y, output, ids=IDS, **options):
    return fw.fold_scores(ids, y, **keywords(name, output), **options)


@pytest.mark.parametrize("name", MULTILABEL)
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_equals_sklearn_in_every_container(name, weights):
    output = CHANCES if name in OF_SCORES else PREDICTED
    reference = name.replace("ovo", "ovr")
    expected, (pooled,) = (loop(reference, ids, Y, output, weights) for ids in (IDS, 0 * IDS))
    for wrap in CONTAINERS.values():
        scores = scored(
            name, wrap(Y), output if name in OF_SCORES else wrap(output), sample_weight=weights
        )
        assert_close(scores[name], expected)
        assert_close(scores.pooled[name], pooled)
    by_segment = scored(name, Y, output, None, by=IDS, sample_weight=weights)
    assert_close(by_segment.pooled[name], expected)


@pytest.mark.parametrize("name", [*AVERAGED, *OF_LABELS])
def test_empty_rows_labels_and_folds(name):
    y, predicted = Y * [1, 1, 0, 1] * (IDS > 0)[:, None], PREDICTED * [1, 0, 0, 1]
    zeros = [{}, {"zero_division": 1}, *[{"zero_division": np.nan}] * ("jaccard" not in name)]
    for options in zeros:
        for labels in (None, [3, 1], [2]):
            ours = scored(name, sparse.csr_array(y), predicted, labels=labels, **options)[name]
            assert_close(ours, loop(name, IDS, y, predicted, labels=labels, **options))


@pytest.mark.parametrize("name", ["f1_macro", "jaccard_samples", "accuracy"])
def test_across_blocks(name):
    y, predicted = draw("f1_samples", np.random.default_rng(1), MANY, wide=True)
    ids = np.arange(MANY) * 2 // MANY
    assert_close(scored(name, y, predicted, ids)[name], loop(name, ids, y, predicted))


def test_columns_go_by_name():
    y, predicted = _frame(pd.DataFrame)(Y), _frame(pd.DataFrame)(PREDICTED).iloc[:, ::-1]
    expected = loop("f1_macro", IDS, Y, PREDICTED, labels=[1, 3])
    for named in (predicted, predicted.add_prefix("pred_"), predicted.add_suffix("?")):
        assert_close(scored("f1_macro", y, named, labels=["q", "s"])["f1_macro"], expected)


def test_a_function_gets_a_sparse_truth():
    scores = fw.fold_scores(IDS, sparse.csr_array(Y), PREDICTED, metrics=sk.hamming_loss)
    assert_close(
        scores["hamming_loss"], [(Y != PREDICTED)[fold == IDS].mean() for fold in range(3)]
    )


@pytest.mark.parametrize(
    ("name", "y", "output", "options", "message"),
    [
        ("f1", Y, PREDICTED, {}, "f1_macro or f1_samples"),
        ("log_loss", Y, CHANCES, {}, "argmax"),
        ("f1_samples", Y[:, 0], PREDICTED[:, 0], {}, "multilabel y_true"),
        ("f1_macro", Y, CHANCES, {}, "y_pred has .* bad rows"),
        ("f1_macro", 2 * Y, PREDICTED, {}, "y_true has .* bad rows"),
        ("accuracy", Y, PREDICTED[:, :3], {}, "y_pred has 3 columns"),
        ("roc_auc", Y, CHANCES[:, 0], {}, "y_score has 1 column"),
        ("f1_macro", Y, PREDICTED, {"labels": [4]}, "positions below 4"),
    ],
)
def test_mistakes(name, y, output, options, message):
    with pytest.raises(ValueError, match=message):
        scored(name, y, output, **options)


def test_there_is_no_interval():
    with pytest.raises(ValueError, match="no interval for multilabel"):
        fw.interval(IDS, Y, PREDICTED, metric="f1_macro")


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (RandomForestClassifier(5, random_state=0), Y),
        (OneVsRestClassifier(LogisticRegression()), Y),
        (OneVsRestClassifier(LogisticRegression()), sparse.csr_array(Y)),
    ],
)
def test_runs(model, y):
    X, names = CHANCES + CHANCES[::-1] / 2, ["accuracy", "f1_samples", "f1_macro", "roc_auc"]
    with warnings.catch_warnings(action="ignore"):
        expected = model_selection.cross_validate(model, X, Y, cv=fw.Folds(IDS), scoring=names)
        ours = fw.cross_validate(model, X, y, cv=fw.Folds(IDS), scoring=names[:3])
    result = fw.out_of_fold(model, X, y, cv=IDS, metrics=names)
    for name in names:
        assert_close(result.scores[name], expected[f"test_{name}"])
    for name in names[:3]:
        assert_close(ours[f"test_{name}"], expected[f"test_{name}"])


def test_every_supervised_scorer_name_is_a_metric():
    of_clusterings = {name for name in sk.get_scorer_names() if hasattr(sk.cluster, name)}
    assert set(sk.get_scorer_names()) - of_clusterings <= set(METRICS)


@pytest.mark.parametrize("beta", ["0", "0.5", "3", "1.25"])
def test_any_beta(beta):
    y, predicted = Y[:, 0], PREDICTED[:, 0]
    for suffix, average in (("", "binary"), ("_macro", "macro")):
        ours = fw.fold_scores(None, y, predicted, metrics={"f": f"f{beta}{suffix}"}).mean["f"]
        assert_close(ours, sk.fbeta_score(y, predicted, beta=float(beta), average=average))


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        *(
            (name, "'average_precision'\\?")
            for name in ("pr_auc", "PR-AUC", "aucpr", "auprc", "ap")
        ),
        ("auc", "'roc_auc'\\?"),
        ("rmse", "mean 'root_mean_squared_error'\\?"),
        ("sensitivity", "'recall'\\?"),
        ("fbeta", "'f2'"),
        ("rand_score", "sklearn.metrics.rand_score"),
    ],
)
def test_hints(name, hint):
    with pytest.raises(ValueError, match=hint):
        fw.fold_scores(None, [0, 1], [0, 1], metrics=name)


@pytest.mark.parametrize("name", ["roc_auc_ovo", "roc_auc_ovo_weighted"])
def test_pairs_of_classes_in_a_fold_that_lacks_one(name):
    y, chances = draw(name, np.random.default_rng(2), 300, wide=True)
    ids, average = np.where(y == 1, 0, IDS), "weighted" if "weighted" in name else "macro"
    options = {"multi_class": "ovo", "average": average, "labels": range(4)}
    expected = [sk.roc_auc_score(y[ids == k], chances[ids == k], **options) for k in range(3)]
    assert_close(scored(name, y, chances, ids)[name], expected)


@pytest.mark.parametrize(
    "name", ["d2_log_loss_score", "d2_brier_score", "positive_likelihood_ratio"]
)
def test_a_fold_of_one_class_is_undefined(name):
    y, output = draw(name, np.random.default_rng(3), 300)
    with pytest.warns(UndefinedMetricWarning, match="in fold 0"):
        values = scored(name, np.where(IDS == 0, 1, y), output)[name]
    assert np.isnan(values).tolist() == [True, False, False]


def test_what_deviances_take():
    y, predicted = np.array([0, 2, 5]), np.array([0.5, 1, 7])
    name = "mean_poisson_deviance"
    assert_close(scored(name, y, predicted, None)[name], sk.mean_poisson_deviance(y, predicted))
    for kind, columns, message in [
        ("gamma", (y, predicted), "y_true has 1 too low"),
        ("poisson", (y - 1, predicted), "y_true has 1 too low"),
        ("poisson", (predicted, y), "y_pred has 1 too low"),
    ]:
        with pytest.raises(ValueError, match=message):
            scored(f"mean_{kind}_deviance", *columns, None)
