"""What every fold of a run does, settled before the first fit."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._blocks import is_dask
from ..._columns import Numbers, distinct_values, encode_columns
from ..._metrics.functions import is_scorer, positive_for
from ..._metrics.metric import Metric
from ..._statistics.options import Options
from ..._typing import Array
from ...scoring._arguments import by_name, look_up_metric
from .._estimators import kind_of, may_have, settings
from .._outputs import DECISIONS, PREDICTIONS, PROBABILITIES
from .._run.stand_ins.shortcut import refusal
from .outputs import method_for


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

    @property
    def named_metrics(self) -> dict[str, str]:
        """Those of `metrics` that are given by name, and not as functions."""
        return {name: metric for name, metric in self.metrics.items() if isinstance(metric, str)}


def target_classes(estimator: Any, y: Any) -> list[Array]:
    """Check the target, and return the classes of each output of a classifier."""
    kind = None if y is None else kind_of(estimator)
    if sparse.issparse(y):
        return [np.arange(2)] * y.shape[1] if kind == "classifier" and y.shape[1] > 1 else []
    if is_dask(y):
        if kind == "classifier" and y.ndim > 1:
            raise refusal("a classifier's y has two dimensions")
        return [distinct_values(y, "y").values] if kind == "classifier" else []
    if kind == "regressor":
        Numbers(y, "y").require_finite()
    return [codes.values for codes in encode_columns(y, "y")] if kind == "classifier" else []


def _default_metrics(estimator: Any, classes: list[Array], methods: list[str]) -> list[str]:
    if len(classes) != 1:
        return ["r2"] if kind_of(estimator) == "regressor" else []
    if PREDICTIONS in methods:
        return ["accuracy"]
    if PROBABILITIES in methods:
        return ["log_loss"]
    return ["roc_auc"] if len(classes[0]) == 2 else []


def _score_methods(estimator: Any, classes: list[Array]) -> list[str]:
    """The estimator's methods that give a column for each class, the preferred one first."""
    offered = [name for name in (PROBABILITIES, DECISIONS) if hasattr(estimator, name)]
    if classes and not hasattr(estimator, PREDICTIONS) and may_have(estimator, PROBABILITIES):
        return [PROBABILITIES]  # A stack shows no method before its default last model is fitted.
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


def _chosen_methods(methods: Any, estimator: Any, possible: list[str]) -> list[str]:
    is_several = isinstance(methods, Iterable) and not isinstance(methods, str)
    chosen = list(dict.fromkeys(methods)) if is_several else [methods]
    if not chosen or not set(chosen).issubset(possible):
        raise ValueError(
            f"methods must name one or more of {', '.join(possible)}, which are those that this "
            f"{type(estimator).__name__} can be asked for, not {methods!r}."
        )
    return chosen


def is_multilabel(classes: list[Array]) -> bool:
    return len(classes) > 1 and max(map(len, classes)) <= 2


def _serving(metric: Metric, methods: list[str], classes: list[Array]) -> str | None:
    """The method, among these, whose output a metric reads."""
    # A function may rank a regressor's predictions.
    if metric.role == "y_pred" or (metric.is_function and not classes):
        return PREDICTIONS if PREDICTIONS in methods else None
    method = method_for(metric, methods)
    takes_labels = metric.is_function or metric.multilabel is not None
    takes_outputs = len(classes) == 1 or (takes_labels and is_multilabel(classes))
    return method if takes_outputs and method in methods and method in _able(metric) else None


def _able(metric: Metric) -> list[str]:
    if metric.role == "y_pred":
        return [PREDICTIONS]
    takes_decisions = metric.prefers_decisions or not (
        metric.is_function or metric.needs_probabilities
    )
    return [PROBABILITIES, DECISIONS] if takes_decisions else [PROBABILITIES]


def called_method(name: str, metric: Metric, methods: list[str], classes: list[Array]) -> str:
    """The method whose output a metric reads, among those that a run calls."""
    if (method := _serving(metric, methods, classes)) is None:
        raise ValueError(
            f"{name} needs {' or '.join(_able(metric))}, but the methods of this run are "
            f"{', '.join(methods)}. Name it in methods, if the estimator has it."
        )
    return method


def specify(
    estimator: Any, classes: list[Array], metrics: Any, methods: Any, options: Options
) -> FitSpec:
    """Settle a run, refusing metrics that the estimator, or the chosen `methods`, cannot serve."""
    possible, is_chosen = [PREDICTIONS, *_score_methods(estimator, classes)], methods is not None
    methods = _chosen_methods(methods, estimator, possible) if is_chosen else possible[:2]
    if PREDICTIONS in methods and not may_have(estimator, PREDICTIONS):
        raise ValueError(f"{type(estimator).__name__} has no predict. Use cross_validate.")
    requested = by_name(
        _default_metrics(estimator, classes, methods) if metrics is None else metrics
    )
    scorers = {name: metric for name, metric in requested.items() if is_scorer(metric)}
    metrics = {name: metric for name, metric in requested.items() if name not in scorers}
    for name, given in metrics.items():
        metric = look_up_metric(given)
        if _serving(metric, possible, classes) is None:
            needed = " or ".join(_able(metric))
            raise ValueError(f"{name} needs a classifier of one output with {needed}.")
        method = called_method(name, metric, methods if is_chosen else possible, classes)
        methods = list(dict.fromkeys([*methods, method]))
        if method != PREDICTIONS and metric.is_function and list(map(len, classes)) == [2]:
            positive_for(given, classes[0], options)  # Refuses an ambiguous call.
    return FitSpec(methods, classes, requested, metrics, scorers, options)
