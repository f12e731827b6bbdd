"""scikit-learn's value of every metric in the table, fold by fold."""

import warnings
from functools import partial

import numpy as np

from benchmarks import sklearn_metrics
from benchmarks.sklearn_metrics import OF_CLASSES, OF_LABELS, OF_SCORES, OF_VALUES, RATIOS
from foldwise._metrics.table import METRICS

NAMES = [name for name in METRICS if not name.startswith("neg_")]
FUNCTIONS = sklearn_metrics.FUNCTIONS | {
    "top_k_accuracy": partial(OF_SCORES["top_k_accuracy"], k=1)
}
BINARY_ONLY = {*RATIOS, "roc_auc", "specificity", *(name for name in NAMES if "likelihood" in name)}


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


def draw_labels(rng, n, n_labels, ties=False):
    """A multilabel truth, and its probabilities."""
    y = (rng.random((n, n_labels)) < np.linspace(0.5, 0.2, n_labels)).astype(int)
    chances = 1 / (1 + np.exp(1 - 1.5 * y - rng.normal(size=y.shape)))
    return y, chances.round(1) if ties else chances


def draw(name, rng, n, wide=False, ties=False):
    """A truth and an output for a metric. `wide` ones have more classes, or more outputs."""
    if name in OF_VALUES:
        y = rng.lognormal(size=(n, 3) if wide else n)
        output = y * rng.lognormal(0, 0.3, y.shape)
        # Deviances take no zero.
        return (y.round(1) + 0.125, output.round(1) + 0.125) if ties else (y, output)
    if name in OF_LABELS:
        y, chances = draw_labels(rng, n, 5 if wide else 2, ties)
        return y, (chances > 0.5).astype(int)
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
