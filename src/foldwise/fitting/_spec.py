"""What every fold of a run does, settled before the first fit."""

from dataclasses import dataclass
from typing import Any

from scipy import sparse
from sklearn.base import is_classifier, is_regressor

from .._columns import Numbers, encode_columns
from .._metrics.functions import is_scorer, positive_for
from .._metrics.metric import Metric
from .._statistics.options import Options
from .._typing import Array
from ..scoring._arguments import by_name, look_up_metric
from ._outputs import DECISIONS, PROBABILITIES, method_for
from ._routing import settings


@dataclass
class FitSpec:
    """It travels to joblib's workers, so it holds metrics as the user gave them.

    Attributes
    ----------
    methods : list of str
        The fitted model's methods to call on the test rows.
    classes : list of ndarray
        The sorted classes of each output of a classifier.
    requested : dict
        The `metrics` argument, by name.
    metrics, scorers : dict
        Those of them that score the outputs, and those that are called on the model itself.
    """

    methods: list[str]
    classes: list[Array]
    requested: dict[str, Any]
    metrics: dict[str, Any]
    scorers: dict[str, Any]
    options: Options
    keep_estimator: bool
    score_training: bool


def _has_tags(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__")


def target_classes(estimator: Any, y: Any) -> list[Array]:
    """Check the target, and return the classes of each output of a classifier."""
    if not _has_tags(estimator) or y is None or sparse.issparse(y):
        return []
    if is_regressor(estimator):
        Numbers(y, "y").require_finite()
    return [codes.values for codes in encode_columns(y, "y")] if is_classifier(estimator) else []


def _default_metrics(estimator: Any, classes: list[Array]) -> list[str]:
    if classes:
        return ["accuracy"] if len(classes) == 1 else []
    return ["r2"] if _has_tags(estimator) and is_regressor(estimator) else []


def _score_methods(estimator: Any, classes: list[Array]) -> list[str]:
    """The estimator's methods that give a column for each class, the preferred one first."""
    offered = [name for name in (PROBABILITIES, DECISIONS) if hasattr(estimator, name)]
    # One-against-one decision values have a column for each pair of classes.
    is_pairwise = (
        DECISIONS in offered
        and any(len(of_output) > 2 for of_output in classes)
        and any(
            name.endswith("decision_function_shape") and isinstance(value, str) and value == "ovo"
            for name, value in settings(estimator)
        )
    )
    return offered[:-1] if is_pairwise else offered


def _required_method(name: str, metric: Metric, offered: list[str], classes: list[Array]) -> str:
    """The method that gives a metric its scores, which must be among those `offered`."""
    method = method_for(metric, offered)
    takes_decisions = metric.prefers_decisions or not (metric.is_function or metric.is_loss)
    takes_outputs = len(classes) == 1 or (metric.is_function and max(map(len, classes)) <= 2)
    if method not in offered or not takes_outputs or (method == DECISIONS and not takes_decisions):
        needed = f"{PROBABILITIES} or {DECISIONS}" if takes_decisions else PROBABILITIES
        raise ValueError(f"{name} needs a classifier of one output with {needed}.")
    return method


def _methods(
    estimator: Any, classes: list[Array], metrics: dict[str, Any], options: Options
) -> list[str]:
    offered = _score_methods(estimator, classes)
    methods = ["predict", *offered[:1]]
    for name, given in metrics.items():
        metric = look_up_metric(given)
        # A function may rank a regressor's predictions.
        if metric.role == "y_score" and (classes or not metric.is_function):
            methods.append(_required_method(name, metric, offered, classes))
            if metric.is_function and list(map(len, classes)) == [2]:
                positive_for(given, classes[0], options)  # Refuses an ambiguous call.
    return list(dict.fromkeys(methods))


def specify(
    estimator: Any,
    classes: list[Array],
    metrics: Any,
    options: Options,
    *,
    keep_estimator: bool,
    score_training: bool,
) -> FitSpec:
    """Settle a run, refusing metrics that the estimator cannot serve."""
    requested = by_name(_default_metrics(estimator, classes) if metrics is None else metrics)
    scorers = {name: metric for name, metric in requested.items() if is_scorer(metric)}
    metrics = {name: metric for name, metric in requested.items() if name not in scorers}
    return FitSpec(
        _methods(estimator, classes, metrics, options),
        classes,
        requested,
        metrics,
        scorers,
        options,
        keep_estimator,
        score_training and bool(requested),
    )
