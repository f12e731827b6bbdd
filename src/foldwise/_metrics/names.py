"""From a name to its metric, or to a hint at the one that was meant."""

import difflib
import re

from sklearn.metrics import get_scorer_names

from .classification import f_beta
from .metric import Metric
from .table import METRICS, ratio_metrics

_F_BETA = re.compile(r"f(\d{1,3}(?:\.\d+)?)(_macro|_micro|_weighted|_samples)?")
# What other libraries and fields call our metrics, in lower case and without punctuation.
_OTHER_NAMES = {
    "average_precision": "prauc aucpr auprc aupr prc pr ap avgprecision precisionrecallauc",
    "roc_auc": "auc auroc aucroc roc",
    "log_loss": "logloss binarylogloss multilogloss mlogloss crossentropy nll",
    "brier_score": "brier brierscoreloss",
    "accuracy": "acc",
    "recall": "sensitivity tpr truepositiverate",
    "specificity": "tnr truenegativerate",
    "precision": "ppv",
    "jaccard": "iou",
    "f1": "dice fmeasure f",
    "matthews_corrcoef": "mcc",
    "cohen_kappa": "kappa",
    "mean_squared_error": "mse l2",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae l1",
    "mean_absolute_percentage_error": "mape",
    "mean_squared_log_error": "msle",
    "root_mean_squared_log_error": "rmsle",
    "mean_poisson_deviance": "poisson",
    "mean_gamma_deviance": "gamma",
    "r2": "rsquared rsq",
}
_MEANT_BY = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}


def _hint(name: str) -> str:
    bare = re.sub(r"[\W_]", "", name.lower()).removesuffix("score")
    if bare.startswith("fbeta"):
        return "Put beta in the name, as in 'f2' or 'f0.5_macro'."
    if bare in _MEANT_BY:
        return f"Did you mean {_MEANT_BY[bare]!r}?"
    if name in get_scorer_names():
        return f"It compares clusterings. Pass the function sklearn.metrics.{name} instead."
    if near := difflib.get_close_matches(name.lower(), METRICS, cutoff=0.4):
        return f"Did you mean {' or '.join(map(repr, near))}?"
    return f"Choose from {', '.join(METRICS)}."


def named_metric(name: str) -> Metric:
    """A row of the table, or an F-score of any beta."""
    if name in METRICS:
        return METRICS[name]
    if match := _F_BETA.fullmatch(name):
        return ratio_metrics(f_beta(match[1]))[name]
    raise ValueError(f"There is no metric {name!r}. {_hint(name)}")
