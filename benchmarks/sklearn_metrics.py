"""scikit-learn's function for each of our metrics: the benchmarks' peer, and the tests' oracle."""

from functools import partial

from sklearn import metrics as sk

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
    "top_k_accuracy": sk.top_k_accuracy_score,
    "roc_auc": sk.roc_auc_score,
    "roc_auc_ovr": partial(sk.roc_auc_score, multi_class="ovr"),
    "roc_auc_ovr_weighted": partial(sk.roc_auc_score, multi_class="ovr", average="weighted"),
    "average_precision": sk.average_precision_score,
}


def _max_error(y, p, sample_weight=None):
    kept = slice(None) if sample_weight is None else sample_weight > 0
    return sk.max_error(y[kept].ravel(), p[kept].ravel())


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
    "r2": sk.r2_score,
    "explained_variance": sk.explained_variance_score,
}
FUNCTIONS = OF_CLASSES | OF_SCORES | OF_VALUES
