"""Every metric of the table, against scikit-learn and against invariants."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import foldwise as fw
from benchmarks.sklearn_metrics import AVERAGED, OF_CLASSES, OF_SCORES, OF_VALUES
from foldwise._algorithms import quantiles
from foldwise._metrics.table import METRICS
from foldwise._statistics import ranks

from .helpers import MANY
from .reference import FUNCTIONS, NAMES, assert_close, draw, keywords, loop

every_metric = pytest.mark.parametrize("name", NAMES)


def score(name, ids, y, output, **options):
    return fw.fold_scores(ids, y, **keywords(name, output), **options)


def check(name, ids, y, output, weights=None):
    scores = score(name, ids, y, output, sample_weight=weights)
    assert_close(scores[name], loop(name, ids, y, output, weights))
    assert_close(scores.pooled[name], loop(name, 0 * ids, y, output, weights)[0])


def test_every_metric_has_a_reference():
    assert set(NAMES) == set(FUNCTIONS)


@every_metric
@pytest.mark.parametrize("seed", range(8))
def test_equals_sklearn(name, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([300, 6000]))
    y, output = draw(name, rng, n, wide=seed & 1, ties=seed & 2)
    weights = rng.random(n) * (rng.random(n) > 0.1) if seed & 4 else None
    check(name, rng.integers(3, size=n), y, output, weights)


@pytest.mark.parametrize("name", ["f1", "f1_macro", *OF_SCORES, *OF_VALUES])
@pytest.mark.parametrize("weighted", [False, True])
def test_across_blocks(name, weighted):
    rng = np.random.default_rng(0)
    y, output = draw(name, rng, MANY, wide=weighted and name not in OF_SCORES)
    ids = np.sort(rng.integers(3, size=MANY)) if weighted else rng.integers(2, size=MANY)
    check(name, ids, y, output, rng.random(MANY) if weighted else None)


@every_metric
def test_invariants(name):
    rng = np.random.default_rng(1)
    y, output = draw(name, rng, 400, wide=True, ties=True)
    ids, repeats, order = rng.integers(3, size=400), rng.integers(4, size=400), rng.permutation(400)
    plain = score(name, ids, y, output)
    assert plain[name].dtype == (np.int64 if name == "confusion_matrix" else np.float64)
    assert_close(score(name, ids[order], y[order], output[order])[name], plain[name])
    repeated = score(name, *(column.repeat(repeats, axis=0) for column in (ids, y, output)))
    assert_close(score(name, ids, y, output, sample_weight=repeats)[name], repeated[name])
    assert_close(plain.mean[name], plain[name].mean(axis=0))
    assert_close(plain.std[name], plain[name].std(axis=0, ddof=0))
    if f"neg_{name}" in METRICS:
        turned = fw.fold_scores(ids, y, **keywords(name, output) | {"metrics": f"neg_{name}"})
        assert_close(turned[f"neg_{name}"], -plain[name])
        assert_close(turned.pooled[f"neg_{name}"], -plain.pooled[name])


@pytest.mark.parametrize("name", [*OF_CLASSES, *OF_SCORES])
@pytest.mark.parametrize(
    "classes",
    [np.array(list("abcd")), np.array([-1, 1, 2**40, 2**41]), np.arange(1.0, 5), np.arange(4.0)],
)
@pytest.mark.parametrize("wide", [False, True])
def test_relabelling(name, classes, wide):
    y, output = draw(name, np.random.default_rng(2), 300, wide)
    ids, renamed = np.arange(300) % 3, classes[output] if name in OF_CLASSES else output
    assert_close(
        score(name, ids, classes[y], renamed, pos_label=classes[1])[name],
        score(name, ids, y, output)[name],
    )


def _frame(make):
    return lambda a: make({f"c{i}": column for i, column in enumerate(a.reshape(len(a), -1).T)})


NUMBER_CONTAINERS = {
    "list": lambda a: a.tolist(),
    "objects": lambda a: a.astype(object),
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "strided": lambda a: a.repeat(2, axis=0)[::2],
    "columns first": lambda a: np.asfortranarray(a.reshape(len(a), -1)),
    "masked": np.ma.array,
    "pandas": _frame(pd.DataFrame),
    "pandas nullable": lambda a: _frame(pd.DataFrame)(a).convert_dtypes(),
    "pandas categorical": lambda a: _frame(pd.DataFrame)(a).astype("category"),
    "polars": _frame(pl.DataFrame),
    "polars series": pl.Series,
    "arrow": _frame(pa.table),
    "arrow lists": lambda a: pa.array(a.tolist()),
}


@pytest.mark.parametrize("kind", NUMBER_CONTAINERS)
@pytest.mark.parametrize(
    "name", ["f1_macro", "log_loss", "roc_auc_ovr", "r2", "median_absolute_error"]
)
@pytest.mark.parametrize("wide", [False, True])
def test_containers(kind, name, wide):
    rng, wrap = np.random.default_rng(3), NUMBER_CONTAINERS[kind]
    (y, output), ids, weights = draw(name, rng, 90, wide), np.arange(90) % 2, rng.random(90)
    scores = score(name, wrap(ids), wrap(y), wrap(output), sample_weight=wrap(weights))
    assert_close(scores[name], loop(name, ids, y, output, weights))


@every_metric
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("wide", [False, True])
def test_a_bad_value_anywhere_is_refused(name, bad, wide):
    y, output = draw(name, np.random.default_rng(4), 5000, wide)
    role = "y_score" if name in OF_SCORES else "y_pred"
    for spoilt in ("y_true", role, "sample_weight"):
        columns = {
            "y_true": y.astype(float),
            role: output.astype(float),
            "sample_weight": np.arange(5000.0) % 2,
        }
        columns[spoilt].reshape(5000, -1)[[1234, 4002], -1] = bad
        with pytest.raises(ValueError, match=f"{spoilt} has 2 (missing|infinite).*row 1234"):
            fw.fold_scores(np.arange(5000) % 3, **columns, metrics=name, k=1)
    with pytest.raises(ValueError, match=f"{role} has 4999"):
        score(name, np.arange(5000) % 3, y, output[:-1])


@pytest.mark.parametrize("name", [*AVERAGED, "cohen_kappa", "confusion_matrix"])
@pytest.mark.parametrize("n_classes", [6, 150])
@pytest.mark.parametrize("weighted", [False, True])
def test_labels_and_sparse_classes(name, n_classes, weighted):
    rng = np.random.default_rng(5)
    n = 8 * n_classes
    y = rng.integers(n_classes, size=n)
    predicted = np.where(rng.random(n) < 0.5, y, rng.integers(n_classes, size=n))
    ids, weights = np.arange(n) % 3, rng.integers(3, size=n) if weighted else None
    cases = [{"labels": [4, 1, 999, *range(5, n_classes, 2)]}]
    if name in AVERAGED:
        zeros = (1,) if "jaccard" in name else (1, np.nan)
        cases += [
            {},
            {"labels": [999]},
            *({"zero_division": z, **extra} for z in zeros for extra in ({}, cases[0])),
        ]
    for options in cases:
        scores = score(name, ids, y, predicted, sample_weight=weights, **options)
        assert_close(scores[name], loop(name, ids, y, predicted, weights, **options))
        assert_close(scores.pooled[name], loop(name, 0 * ids, y, predicted, weights, **options)[0])


@pytest.mark.parametrize(
    "name", ["accuracy", "balanced_accuracy", "f1_macro", "matthews_corrcoef", "cohen_kappa"]
)
def test_more_classes_than_a_fold_holds(name):
    rng = np.random.default_rng(6)
    y = rng.integers(3000, size=4000)
    check(
        name, np.arange(4000) % 8, y, np.where(rng.random(4000) < 0.5, y, y[::-1]), rng.random(4000)
    )


@pytest.mark.parametrize("stray", [-1, 2, 300, 2**40])
@pytest.mark.parametrize("column", [0, 1])
def test_a_class_that_a_sample_misses(stray, column):
    columns = list(draw("f1", np.random.default_rng(7), MANY))
    columns[column][200_001] = stray
    ids = np.arange(MANY) % 2
    check("f1_macro", ids, *columns)
    with pytest.raises(ValueError, match="f1 is for two classes"):
        score("f1", ids, *columns)
    for name in OF_SCORES:
        with pytest.raises(ValueError, match="3 classes"):
            score(name, ids, columns[column], np.full(MANY, 0.5))


SCORES = {
    "all tied": lambda rng, n: np.full(n, 0.25),
    "two values": lambda rng, n: rng.integers(2, size=n).astype(float),
    "signed zeros": lambda rng, n: rng.choice([-0.0, 0.0, 5e-324, -5e-324], n),
    "huge range": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n),
    "neighbouring floats": lambda rng, n: np.r_[
        1 + 2.0**-52 * rng.integers(n, size=n - 40), rng.normal(size=40) * 1e9
    ],
    "sorted": lambda rng, n: np.sort(rng.random(n)),
    "mostly zero": lambda rng, n: rng.random(n) * (rng.random(n) < 0.1),
}


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("in_ranges", [False, True])
def test_ranks_of_awkward_scores(kind, weighted, in_ranges, monkeypatch):
    if in_ranges:
        monkeypatch.setattr(ranks, "_ROWS_A_RANGE", 256)
    rng = np.random.default_rng(8)
    scores, y = SCORES[kind](rng, 5000), (rng.random(5000) < 0.3).astype(int)
    for name in ("roc_auc", "average_precision"):
        check(
            name, np.arange(5000) % 3, y, scores, rng.integers(3, size=5000) if weighted else None
        )


@pytest.mark.parametrize("kind", SCORES)
def test_medians_that_take_several_rounds(kind, monkeypatch):
    monkeypatch.setattr(quantiles, "_MOST_KEPT", 50)
    rng = np.random.default_rng(9)
    errors, ids = SCORES[kind](rng, 60_000), np.sort(rng.integers(3, size=60_000))
    check("median_absolute_error", ids, 0 * errors, errors, rng.integers(3, size=60_000))


@pytest.mark.parametrize("name", OF_SCORES)
def test_binary_scores_in_either_form(name):
    y, chances = draw(name, np.random.default_rng(10), 200)
    ids, both = np.arange(200) % 2, np.c_[1 - chances, chances]
    assert_close(score(name, ids, y, both)[name], loop(name, ids, y, chances))
    flipped = loop(name, ids, 1 - y, 1 - chances)
    assert_close(score(name, ids, y, both, pos_label=0)[name], flipped)
    assert_close(score(name, ids, y, 1 - chances, pos_label=0)[name], flipped)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_top_k(k):
    y, chances = draw("top_k_accuracy", np.random.default_rng(11), 300, wide=True, ties=True)
    ids = np.arange(300) % 2
    scores = fw.fold_scores(ids, y, y_score=np.log(chances), metrics="top_k_accuracy", k=k)
    assert_close(scores["top_k_accuracy"], loop("top_k_accuracy", ids, y, chances, k=k))
