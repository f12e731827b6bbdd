"""scikit-learn's function for each of our metrics: the benchmarks' peer, and the tests' oracle."""

import itertools
from functools import partial

import numpy as np
from sklearn import metrics as sk

RATIOS = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "f2": partial(sk.fbeta_score, beta=2),
    "jaccard": sk.jaccard_score,
}
AVERAGED = {
    f"{name}_{average}": partial(function, average=average)
    for name, function in RATIOS.items()
    for average in ("macro", "micro", "weighted")
}
OF_LABELS = {
    f"{name}_samples": partial(function, average="samples") for name, function in RATIOS.items()
}


def _likelihood_ratio(place, y, p, sample_weight=None):
    return sk.class_likelihood_ratios(y, p, sample_weight=sample_weight)[place]


def _one_against_one(average, y, scores, sample_weight=None):
    """scikit-learn's takes no weights, so with any, each pair is ranked by its binary score."""
    if sample_weight is None or scores.ndim == 1:
        weights = {"sample_weight": sample_weight}
        return sk.roc_auc_score(y, scores, multi_class="ovo", average=average, **weights)
    areas, sizes = [], []
    for a, b in itertools.permutations(range(scores.shape[1]), 2):
        rows = (y == a) | (y == b)
        areas.append(
            sk.roc_auc_score(y[rows] == a, scores[rows, a], sample_weight=sample_weight[rows])
        )
        sizes.append(sample_weight[rows].sum())
    return np.average(areas, weights=sizes if average == "weighted" else None)


OF_CLASSES = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "matthews_corrcoef": sk.matthews_corrcoef,
    "cohen_kappa": sk.cohen_kappa_score,
    "confusion_matrix": sk.confusion_matrix,
    "specificity": partial(sk.recall_score, pos_label=0),
    "positive_likelihood_ratio": partial(_likelihood_ratio, 0),
    "negative_likelihood_ratio": partial(_likelihood_ratio, 1),
    **RATIOS,
    **AVERAGED,
}
OF_SCORES = {
    "log_loss": sk.log_loss,
    "brier_score": sk.brier_score_loss,
    "top_k_accuracy": sk.top_k_accuracy_score,
    "roc_auc": sk.roc_auc_score,
    "roc_auc_ovr": partial(sk.roc_auc_score, multi_class="ovr"),
    "roc_auc_ovr_weighted": partial(sk.roc_auc_score, multi_class="ovr", average="weighted"),
    "roc_auc_ovo": partial(_one_against_one, "macro"),
    "roc_auc_ovo_weighted": partial(_one_against_one, "weighted"),
    "d2_log_loss_score": sk.d2_log_loss_score,
    "d2_brier_score": sk.d2_brier_score,
    "average_precision": sk.average_precision_score,
}


def _max_error(y, p, sample_weight=None):
    kept = slice(None) if sample_weight is None else sample_weight > 0
    return sk.max_error(y[kept].ravel(), p[kept].ravel())


def _mean_over_outputs(function, y, p, sample_weight=None):
    by_output = zip(y.reshape(len(y), -1).T, p.reshape(len(p), -1).T, strict=True)
    return np.mean([function(*output, sample_weight=sample_weight) for output in by_output])


_ERRORS = [
    "mean_squared_error",
    "root_mean_squared_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_squared_log_error",
    "root_mean_squared_log_error",
    "median_absolute_error",
]
OF_VALUES = {
    **{name: getattr(sk, name) for name in _ERRORS},
    "max_error": _max_error,
    "mean_poisson_deviance": partial(_mean_over_outputs, sk.mean_poisson_deviance),
    "mean_gamma_deviance": partial(_mean_over_outputs, sk.mean_gamma_deviance),
    "d2_absolute_error_score": sk.d2_absolute_error_score,
    "r2": sk.r2_score,
    "explained_variance": sk.explained_variance_score,
}
FUNCTIONS = OF_CLASSES | OF_LABELS | OF_SCORES | OF_VALUES
