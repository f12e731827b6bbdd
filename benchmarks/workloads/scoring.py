"""Fold-wise metrics. Peers that need index arrays get them free."""

from functools import partial

import numpy as np
import polars as pl
from sklearn import metrics as sk
from sklearn import model_selection
from sklearn.dummy import DummyRegressor
from sklearn.naive_bayes import GaussianNB

import foldwise as fw

from ..sklearn_metrics import FUNCTIONS, OF_CLASSES, OF_LABELS, OF_SCORES, OF_VALUES
from .base import SKLEARN, Case, Workload, close, rng

_TEN_OF_CLASSES = [
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    "f1_macro",
    "jaccard",
    "matthews_corrcoef",
    "cohen_kappa",
    "confusion_matrix",
]


def inputs(name, n, n_classes=2, k=10):
    """Shuffled folds, int64 labels (10% positive if binary) and float64 scores."""
    random = rng()
    folds = fw.KFold(k, shuffle="parallel", random_state=0).assign(range(n))
    if name in OF_VALUES:
        y = random.lognormal(size=n)
        return folds, y, y * random.lognormal(0, 0.3, n)
    if name in OF_LABELS:
        y = random.random((n, n_classes)) < 0.3
        return folds, y.astype(np.int8), (y ^ (random.random(y.shape) < 0.1)).astype(np.int8)
    if n_classes == 2:
        y = (random.random(n) < 0.1).astype(np.int64)
        chances = 1 / (1 + np.exp(2 - 2 * y - random.normal(size=n)))
        return folds, y, (chances > 0.5).astype(np.int64) if name in OF_CLASSES else chances
    y = random.permutation(n) % n_classes
    if name in OF_CLASSES:
        return folds, y, np.where(random.random(n) < 0.7, y, y[::-1])
    odds = random.exponential(size=(n, n_classes))
    odds[np.arange(n), y] += 1
    return folds, y, odds / odds.sum(axis=1, keepdims=True)


def against_loop(name, folds, y, output, weights=None, **options):
    tests, role = [test for _, test in folds], "y_score" if name in OF_SCORES else "y_pred"

    def loop(function, **extra):
        return [
            function(
                y[rows],
                output[rows],
                **extra,
                **({} if weights is None else {"sample_weight": weights[rows]}),
            )
            for rows in tests
        ]

    def ours():
        return fw.fold_scores(
            folds, y, **{role: output}, metrics=name, sample_weight=weights, **options
        )[name]

    return Case(ours, {SKLEARN: partial(loop, FUNCTIONS[name], **options)}, close), loop


def _fast_peers(name, ids, y, output, loop):
    def mean(losses):
        return np.bincount(ids, losses) / np.bincount(ids)

    def by_polars(expression):
        frame = pl.DataFrame({"fold": ids, "y": y, "p": output})
        return lambda: frame.group_by("fold").agg(expression.mean()).sort("fold")["y"].to_numpy()

    def cells():
        return np.bincount(ids * 4 + y * 2 + output).reshape(-1, 4).T.astype(float)

    def f1():
        _, fp, fn, tp = cells()
        return 2 * tp / (2 * tp + fp + fn)

    def mcc():
        tn, fp, fn, tp = cells()
        return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))

    def by_scors():
        import scors

        return loop(lambda truth, scores: getattr(scors, name)(truth.astype(np.uint8), scores))

    truth, predicted = pl.col("y"), pl.col("p")
    match name:
        case "accuracy":
            return {
                "polars": by_polars(truth == predicted),
                "np.bincount": lambda: mean(y == output),
            }
        case "f1" | "matthews_corrcoef":
            return {"np.bincount": f1 if name == "f1" else mcc}
        case "mean_squared_error":
            return {
                "polars": by_polars((truth - predicted) ** 2),
                "np.bincount": lambda: mean((y - output) ** 2),
            }
        case "log_loss":
            return {
                "np.log and np.bincount": lambda: (
                    -mean(np.log(np.where(y == 1, output, 1 - output)))
                )
            }
    return {"scors": by_scors}


def _against_fastest(name, n):
    folds, y, output = inputs(name, n)
    case, loop = against_loop(name, folds, y, output)
    case.peers |= _fast_peers(name, folds.ids, y, output, loop)
    return case


def _balanced_auc(n):
    random = rng()
    folds, y = inputs("f1", n)[0], random.integers(2, size=n)
    scores = (1 / (1 + np.exp(1 - 2 * y - random.normal(size=n)))).astype(np.float32)
    case, loop = against_loop("roc_auc", folds, y, scores)
    case.peers |= _fast_peers("roc_auc", folds.ids, y, scores, loop)
    return case


def _against_sklearn(name, n_classes, weighted, n):
    return against_loop(name, *inputs(name, n, n_classes), rng().random(n) if weighted else None)[0]


def _ten_metrics(n):
    folds, y, predicted = inputs("f1", n)
    call = partial(fw.fold_scores, folds, y, predicted)
    return Case(
        lambda: call(metrics=_TEN_OF_CLASSES)["f1"],
        {"one metric": lambda: call(metrics="f1")["f1"]},
    )


def _auc_memory(n):
    folds, y, scores = inputs("roc_auc", n)
    return Case(lambda: fw.fold_scores(folds, y, y_score=scores, metrics="roc_auc"))


def _auc_on_dask(n):
    import dask.array as da

    folds, y, scores = inputs("roc_auc", n)
    y, scores = y.astype(np.int8), scores.astype(np.float32)
    lazy = [da.from_array(column, n // 100, name=False) for column in (folds.ids, y, scores)]

    def score(folds, y, scores):
        return fw.fold_scores(folds, y, y_score=scores, metrics="roc_auc")["roc_auc"]

    return Case(
        partial(score, *lazy), {"foldwise in memory": partial(score, folds, y, scores)}, close
    )


def _small(name, n):
    return against_loop(name, *inputs(name, n, 2 if name == "roc_auc" else 3, k=5))[0]


def _small_out_of_fold(n):
    X, y = rng().random((n, 4)), np.arange(n) % 3
    return Case(
        lambda: fw.out_of_fold(GaussianNB(), X, y).predictions,
        {"cross_val_predict": lambda: model_selection.cross_val_predict(GaussianNB(), X, y)},
    )


def _interval(paired, n):
    folds, y, scores = inputs("roc_auc", n)
    loop, other, groups = (
        against_loop("roc_auc", folds, y, scores)[1],
        scores + rng().random(n) / 4,
        np.arange(n) // 20,
    )

    def peer():
        means = [np.mean(loop(sk.roc_auc_score))]
        return (
            np.mean([sk.roc_auc_score(y[rows], other[rows]) for rows in tests]) - means[0]
            if paired
            else means[0]
        )

    def ours():
        if paired:
            return fw.compare(folds, y, scores, other, metric="roc_auc", groups=groups).estimate
        return fw.interval(folds, y, y_score=scores, metric="roc_auc").estimate

    tests = [test for _, test in folds]
    return Case(ours, {"scikit-learn, no interval": peer}, close)


def _out_of_fold(n):
    X, y = rng().random((n, 1)), rng().normal(size=n)
    return Case(
        lambda: fw.out_of_fold(DummyRegressor(), X, y, cv=10, progress=False).predictions,
        {
            "cross_val_predict": lambda: model_selection.cross_val_predict(
                DummyRegressor(), X, y, cv=10
            )
        },
    )


_HEADLINE = {
    "accuracy": 7,
    "f1": 7,
    "matthews_corrcoef": 5,
    "mean_squared_error": 7,
    "log_loss": 13,
    "roc_auc": 8,
    "average_precision": 8,
}
_MULTICLASS = [
    "f1_macro",
    "confusion_matrix",
    "log_loss",
    "brier_score",
    "top_k_accuracy",
    "roc_auc_ovr",
]
_UNWEIGHTED_ONLY = [
    ("specificity", 2),
    ("d2_log_loss_score", 2),
    ("roc_auc_ovo", 5),
    ("f1_samples", 5),
]
_OTHERS = [
    (name, 2)
    for name in ["balanced_accuracy", "cohen_kappa", "brier_score", *OF_VALUES]
    if name not in _HEADLINE and not name.startswith("root_")
]
_OTHERS += [(name, 5) for name in _MULTICLASS]
_WEIGHTED = [
    (name, n_classes)
    for name, n_classes in [*((name, 2) for name in _HEADLINE), *_OTHERS]
    if name != "max_error"
]

row = partial(Workload, "Metrics")
WORKLOADS = [
    *(
        row(name, 10**7, partial(_against_fastest, name), target)
        for name, target in _HEADLINE.items()
    ),
    row("roc_auc, balanced classes, float32", 10**7, _balanced_auc, 8),
    *(
        row(
            name + ", 5 classes" * (n_classes > 2) + ", weighted" * weighted,
            10**7,
            partial(_against_sklearn, name, n_classes, weighted),
            10,
        )
        for weighted, listed in ((False, _OTHERS + _UNWEIGHTED_ONLY), (True, _WEIGHTED))
        for name, n_classes in listed
    ),
    row("ten metrics of class counts", 10**7, _ten_metrics, 1 / 1.2),
    row("roc_auc, for its memory", 10**8, _auc_memory, most_bytes=10),
    row("roc_auc on Dask's threads, float32, 100 chunks", 10**8, _auc_on_dask, 1 / 3),
    row("interval of roc_auc", 10**7, partial(_interval, False), 3),
    row("compare by roc_auc, with groups", 10**7, partial(_interval, True)),
    row("out_of_fold, DummyRegressor", 10**7, _out_of_fold, 4, memory_share=0.5),
    *(
        row(f"{name}, few rows", 150, partial(_small, name))
        for name in [
            "accuracy",
            "matthews_corrcoef",
            "log_loss",
            "roc_auc",
            "mean_squared_error",
            "r2",
        ]
    ),
    row("out_of_fold, GaussianNB, few rows", 150, _small_out_of_fold),
]
