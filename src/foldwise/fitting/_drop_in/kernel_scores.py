"""Scoring with our kernels, wherever they are known to give what scikit-learn's scorer would.

Every other case is left out of the result, and so goes to that scorer: 0/0, a class that a side
lacks, labels with no 1 among them, float32 losses, bad input. Its value, warning or error stands.
"""

import contextlib
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ..._columns import encode, length
from ..._metrics.table import METRICS
from ..._statistics.classes import has_default_positive
from ..._statistics.options import Options
from ..._statistics.statistic import PREDICTED_VALUES
from ..._typing import Array
from ...scoring._evaluate import evaluate
from .._estimators import kind_of
from .._run.fitted import Fitted
from .scorers import method_read

# On few rows, different candidates often tie, and then the last bit of a score decides their ranks.
# So there we score only metrics whose last bit is scikit-learn's, or whose ties are equal outputs.
_MOST_ROWS_WITH_TIES = 2000
RATIOS = ("precision", "recall", "f1", "jaccard")
_SAME_TO_THE_BIT = {"accuracy", *RATIOS, *(f"{ratio}_micro" for ratio in RATIOS)}
_SELDOM_TIED = {"r2", "neg_mean_squared_error", "neg_root_mean_squared_error"}
# NumPy adds up this many values one after another, as we do, and more of them in another order.
_MOST_CLASSES_IN_TURN = 7
_MEANS_OVER_CLASSES = {"balanced_accuracy", *(f"{ratio}_macro" for ratio in RATIOS)}
_OF_PAIRS = {"roc_auc_ovo", "roc_auc_ovo_weighted"}
_OF_SEVERAL_CLASSES = {"roc_auc_ovr", "roc_auc_ovr_weighted", "top_k_accuracy", *_OF_PAIRS}
_WITH_POSITIVE_LABEL = {"average_precision", "neg_brier_score", "d2_brier_score"}
# Their scorers take the greater of two classes as positive.
LIKELIHOOD_RATIOS = {"positive_likelihood_ratio", "neg_negative_likelihood_ratio"}
UNWEIGHTED_ONLY = {"neg_max_error", "neg_median_absolute_error", *_OF_PAIRS, *LIKELIHOOD_RATIOS}
ONE_OUTPUT_ONLY = {"neg_max_error", "neg_mean_poisson_deviance", "neg_mean_gamma_deviance"}
_SHARES_EXPLAINED = {"r2", "explained_variance", "d2_absolute_error_score"}
_AS_SCORERS_DO = Options(pos_label=1)


class _Columns(NamedTuple):
    """What some metrics are given, and which of those asked for these are."""

    metrics: list[str]
    y_true: Any
    role: str
    output: Array


def _of_values(metrics: list[str], y: Any, predicted: Array) -> _Columns | None:
    y = np.asarray(y)
    if y.dtype.kind not in "biuf" or predicted.dtype != np.float64 or y.size != predicted.size:
        return None
    if y.size > len(y):
        metrics = [metric for metric in metrics if metric not in ONE_OUTPUT_ONLY]
    return _Columns(metrics, y, "y_pred", predicted)


def _encoded(y: Any) -> tuple[list[Any], Array]:
    codes = encode(y, "y")
    return codes.values.tolist(), codes[:]


def suits_classes(metric: str, classes: Array) -> bool:
    """Whether scikit-learn's scorer takes scores of these classes, and reads them as we do."""
    if len(classes) == 2:
        has_positive = metric not in _WITH_POSITIVE_LABEL or has_default_positive(classes)
        return has_positive and metric not in _OF_SEVERAL_CLASSES
    return metric not in ("roc_auc", "average_precision")


def _suits_scores(metric: str, classes: Array, scores: Array) -> bool:
    if not suits_classes(metric, classes) or (
        METRICS[metric].needs_probabilities and scores.dtype != np.float64
    ):
        return False
    return not metric.startswith("roc_auc_ov") or bool(np.allclose(1, scores.sum(axis=1)))


def _of_scores(metrics: list[str], fitted: Fitted, y: Any, method: str) -> _Columns | None:
    present, codes = fitted.split.remember(("classes", fitted.side), lambda: _encoded(y))
    model, scores = fitted.last_step, fitted.output(method)
    if kind_of(model) != "classifier" or len(present) < 2 or present != model.classes_.tolist():
        return None
    is_one_of_two = len(present) == 2 and method == "decision_function"
    if scores.shape[1:] != (() if is_one_of_two else (len(present),)):
        return None
    if not np.isfinite(scores).all():
        return None
    metrics = [metric for metric in metrics if _suits_scores(metric, model.classes_, scores)]
    is_both_of_two = len(present) == 2 and not is_one_of_two
    return _Columns(metrics, codes, "y_score", scores[:, 1] if is_both_of_two else scores)


def _columns(
    metrics: list[str], fitted: Fitted, y: Any, method: str, is_of_values: bool
) -> _Columns | None:
    if type(output := fitted.output(method)) is not np.ndarray:
        return None
    if is_of_values:
        return _of_values(metrics, y, output)
    if method == "predict":
        classes = getattr(fitted.last_step, "classes_", [1])
        # A model of several outputs has a list of classes for each.
        seen = [] if np.ndim(classes[0]) else np.asarray(classes).tolist()
        # Their scorers fail if the model has not seen the positive class.
        if 1 not in seen:
            metrics = [metric for metric in metrics if metric not in RATIOS]
        if seen[1:] != [1]:
            metrics = [metric for metric in metrics if metric not in LIKELIHOOD_RATIOS]
        return _Columns(metrics, y, "y_pred", output)
    return _of_scores(metrics, fitted, y, method)


def _evaluate(columns: _Columns, weights: Array | None) -> dict[str, float]:
    by_role = {"y_true": columns.y_true, columns.role: columns.output, "sample_weight": weights}
    metrics = {name: METRICS[name] for name in columns.metrics}
    values = evaluate(metrics, None, by_role, _AS_SCORERS_DO).values
    return {name: float(of_all_rows[0]) for name, of_all_rows in values.items()}


def is_ordinary(metric: str, values: Any) -> Any:
    """A constant target scores exactly 0 or 1 here, but in scikit-learn what rounding leaves."""
    if metric in _SHARES_EXPLAINED:
        return (values != 0) & (values != 1) & np.isfinite(values)
    return np.isfinite(values)


def ranked_alike(metrics: Collection[str], n_rows: int, n_classes: int, weights: Any) -> set[str]:
    """Those by which we would rank candidates as scikit-learn does, on a side of `n_rows`."""
    if n_rows > _MOST_ROWS_WITH_TIES:
        return set(metrics)
    alike = set(_SELDOM_TIED)
    if weights is None:
        alike |= _SAME_TO_THE_BIT
        alike |= _MEANS_OVER_CLASSES if n_classes <= _MOST_CLASSES_IN_TURN else set()
    return alike.intersection(metrics)


def kernel_scores(
    metrics: Collection[str], fitted: Fitted, weights: Any, *, will_be_ranked: bool
) -> dict[str, float]:
    """Those of the `metrics` of our table that can be computed here."""
    y = fitted.split.remember(("y", fitted.side), lambda: fitted.split.y(fitted.side))
    if y is None:
        return {}
    if will_be_ranked:
        n_classes = len(getattr(fitted.last_step, "classes_", ()))
        metrics = ranked_alike(metrics, length(y, "y"), n_classes, weights)
    if weights is not None:
        weights = np.asarray(weights)
        # Rows of no weight are ignored here, where scikit-learn still counts their classes.
        if weights.dtype.kind not in "biuf" or not (weights > 0).all():
            return {}
        metrics = set(metrics) - UNWEIGHTED_ONLY

    by_input: dict[tuple[str, bool], list[str]] = {}
    for metric in metrics:
        if method := method_read(metric, fitted.last_step):
            is_of_values = METRICS[metric].statistic.reads == PREDICTED_VALUES
            by_input.setdefault((method, is_of_values), []).append(metric)
    scores: dict[str, float] = {}
    for (method, is_of_values), alike in by_input.items():
        # The scorer meets the same trouble, and reports it in scikit-learn's way.
        with contextlib.suppress(Exception):
            columns = _columns(alike, fitted, y, method, is_of_values)
            if columns is not None and columns.metrics:
                scores |= _evaluate(columns, weights)
    return {metric: value for metric, value in scores.items() if is_ordinary(metric, value)}
