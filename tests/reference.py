"""scikit-learn's value of every metric in the table, fold by fold."""

import warnings
from functools import partial

import numpy as np
from sklearn import metrics as sk

from foldwise._metrics.table import METRICS

NAMES = [name for name in METRICS if not name.startswith("neg_")]
RATIOS = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "jaccard": sk.jaccard_score,
}
AVERAGED = {
    f"{name}_{average}": partial(function, average=average)
    for name, function in RATIOS.items()
    for average in ("macro", "micro", "weighted")
}
OF_CLASSES = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "matthews_corrcoef": sk.matthews_corrcoef,
    "cohen_kappa": sk.cohen_kappa_score,
    "confusion_matrix": sk.confusion_matrix,
    **RATIOS,
    **AVERAGED,
}
OF_SCORES = {
    "log_loss": sk.log_loss,
    "brier_score": sk.brier_score_loss,
    "top_k_accuracy": partial(sk.top_k_accuracy_score, k=1),
    "roc_auc": sk.roc_auc_score,
    "roc_auc_ovr": partial(sk.roc_auc_score, multi_class="ovr"),
    "roc_auc_ovr_weighted": partial(sk.roc_auc_score, multi_class="ovr", average="weighted"),
    "average_precision": sk.average_precision_score,
}


def _max_error(y, p, sample_weight=None):
    kept = slice(None) if sample_weight is None else sample_weight > 0
    return sk.max_error(y[kept].ravel(), p[kept].ravel())


OF_VALUES = {
    "max_error": _max_error,
    "r2": sk.r2_score,
    "explained_variance": sk.explained_variance_score,
    **{
        name: getattr(sk, name) for name in NAMES if name.endswith("_error") and name != "max_error"
    },
}
FUNCTIONS = OF_CLASSES | OF_SCORES | OF_VALUES
BINARY_ONLY = {*RATIOS, "roc_auc"}


def loop(name, ids, y, output, weights=None, **options):
    with warnings.catch_warnings(action="ignore"):
        return np.array(
            [
                FUNCTIONS[name](
                    y[rows],
                    output[rows],
                    sample_weight=None if weights is None else weights[rows],
                    **options,
                )
                for rows in (ids == fold for fold in np.unique(ids))
            ]
        )


def draw(name, rng, n, wide=False, ties=False):
    """A truth and an output for a metric. `wide` ones have more classes, or more outputs."""
    if name in OF_VALUES:
        y = rng.lognormal(size=(n, 3) if wide else n)
        output = y * rng.lognormal(0, 0.3, y.shape)
        return (y.round(1), output.round(1)) if ties else (y, output)
    n_classes = 4 if wide and name not in BINARY_ONLY else 2
    y = rng.integers(n_classes, size=n)
    odds = np.exp(rng.normal(size=(n, n_classes)) + np.eye(n_classes)[y])
    odds = np.ceil(odds) if ties else odds
    chances = odds / odds.sum(axis=1, keepdims=True)
    if name in OF_CLASSES:
        return y, chances.argmax(axis=1)
    return y, chances if n_classes > 2 else chances[:, 1].copy()


def keywords(name, output):
    return {"y_score" if name in OF_SCORES else "y_pred": output, "metrics": name, "k": 1}


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12)
