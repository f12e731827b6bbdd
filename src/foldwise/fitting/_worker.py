"""The work of one fold, wherever joblib runs it."""

import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import get_tags

from .._algorithms.indices import split_indices, split_values
from .._columns import length
from .._columns.codes import unsigned
from .._columns.containers import on_host
from .._columns.taking import is_plain_array, take_each
from .._typing import Array
from ..folds import Folds
from ..scoring._classes import positions
from ..scoring._custom import one_number
from ..scoring._evaluate import evaluate
from ..scoring._job import Job, Options
from ..scoring._table import Metric, resolve
from ..scoring.results import Scores

PROBABILITIES, DECISIONS = "predict_proba", "decision_function"


@dataclass
class Plan:
    """What every fold does. `classes` has the sorted classes of each output of a classifier.

    `metrics` score the outputs, and `scorers` are called on the fitted model itself.
    """

    methods: list[str]
    classes: list[Array]
    metrics: dict[str, Any]
    scorers: dict[str, Any]
    options: Options
    keep_estimator: bool
    score_training: bool


@dataclass
class Fitted:
    fit_time: float
    predict_time: float
    outputs: dict[str, Any]
    by_scorers: dict[str, Array]
    estimator: Any = None
    train_scores: dict[str, Array] = field(default_factory=dict)


def _aligned(scores: Array, seen: Any, classes: Array, method: str) -> Array:
    """Give scores a column for each class, including any that the training rows lacked."""
    columns = positions(classes, np.asarray(on_host(seen)))
    scores = scores.reshape(len(scores), -1)
    if scores.shape[1] == 1 and len(columns) == 2:
        # One value favours the second class, whichever is called positive.
        scores = np.hstack([-scores if method == DECISIONS else 1 - scores, scores])
    if np.array_equal(columns, np.arange(len(classes))):
        return scores
    if scores.shape[1] != len(columns) or (columns < 0).any():
        raise ValueError(f"{method} gave {scores.shape[1]} columns that are not the classes of y.")
    scores = scores.astype(np.result_type(scores, np.float32), copy=False)
    never = 0 if method == PROBABILITIES else np.finfo(scores.dtype).min
    result = np.full((len(scores), len(classes)), never, scores.dtype)
    result[:, columns] = scores
    return result


def _respond(model: Any, X: Any, plan: Plan) -> dict[str, Any]:
    outputs = {}
    for method in plan.methods:
        output = getattr(model, method)(X)
        if method != "predict" and isinstance(output, list):
            output = list(
                map(_aligned, output, model.classes_, plan.classes, [method] * len(output))
            )
        elif method != "predict" and len(plan.classes) == 1:
            output = _aligned(np.asarray(on_host(output)), model.classes_, plan.classes[0], method)
        elif not sparse.issparse(output):
            output = np.asarray(on_host(output))
        outputs[method] = output
    return outputs


def source_of(metric: Metric, methods: Any) -> str:
    """The method whose scores a metric reads. As in scikit-learn, ranks prefer decision values."""
    return (
        DECISIONS
        if PROBABILITIES not in methods or (metric.ordinal and DECISIONS in methods)
        else PROBABILITIES
    )


def _as_y_score(outputs: dict[str, Any], source: str) -> Any:
    """A regressor's predictions are its scores. Several labels have a column each."""
    scores = outputs.get(source, outputs["predict"])
    return np.column_stack([own[:, -1] for own in scores]) if isinstance(scores, list) else scores


def score(
    folds: Folds, y: Any, outputs: dict[str, Any], weights: Any, plan: Plan
) -> tuple[Scores, list[str]]:
    """As `evaluate` does, with each metric given the output that it needs."""
    if not plan.metrics:
        return Scores({}, {}, folds.names), []
    jobs: dict[str, Job] = {}

    def job_for(metric: Metric) -> Job:
        source = source_of(metric, outputs) if metric.needs == "y_score" else "predict"
        if source not in jobs:
            columns = {
                "y_true": y,
                "y_pred": outputs["predict"],
                "y_score": None if source == "predict" else _as_y_score(outputs, source),
                "sample_weight": weights,
            }
            jobs[source] = Job(folds, columns, plan.options)
        return jobs[source]

    return evaluate(resolve(plan.metrics), job_for)


def _call_scorers(model: Any, X: Any, y: Any, weights: Any, plan: Plan) -> dict[str, Array]:
    keywords = {} if weights is None else {"sample_weight": weights}
    return {
        name: np.array([one_number(scorer(model, X, y, **keywords), scorer)])
        for name, scorer in plan.scorers.items()
    }


def is_per_row(value: Any, n: int) -> bool:
    try:
        return length(value, "a parameter") == n
    except TypeError:
        return False


def _fit(
    estimator: Any,
    X: Any,
    y: Any,
    weights: Any,
    params: dict[str, Any],
    ids: Array,
    fold: int,
    plan: Plan,
) -> Fitted:
    rows, model = unsigned(np.asarray(ids)), clone(estimator)
    indices = functools.cache(lambda: split_indices(rows, fold))

    def sides(data: Any) -> Sequence[Any]:
        if is_plain_array(data):
            return split_values(rows, fold, np.asarray(data))
        return (None, None) if data is None else take_each(data, indices())

    (X_train, X_test), (y_train, y_test) = sides(X), sides(y)
    train_weights, test_weights = sides(weights if plan.scorers or plan.score_training else None)
    y_test = y_test if plan.scorers else None
    if hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.pairwise:
        if (shape := getattr(X, "shape", None)) != (len(ids), len(ids)):
            raise ValueError(
                f"A precomputed kernel or distance matrix must be square, not {shape}."
            )
        X_train, X_test = (getattr(own, "iloc", own)[:, indices()[0]] for own in (X_train, X_test))
    own = {
        name: sides(value)[0] if is_per_row(value, len(ids)) else value
        for name, value in params.items()
    }
    indices.cache_clear()
    started = time.perf_counter()
    model.fit(X_train, y_train, **own)
    fitted = time.perf_counter()
    outputs = _respond(model, X_test, plan)
    result = Fitted(
        fitted - started,
        time.perf_counter() - fitted,
        outputs,
        _call_scorers(model, X_test, y_test, test_weights, plan),
        model if plan.keep_estimator else None,
    )
    if plan.score_training:
        one_fold = Folds(np.zeros(length(X_train, "X"), np.uint8))
        scores, _ = score(one_fold, y_train, _respond(model, X_train, plan), train_weights, plan)
        result.train_scores = {
            **scores,
            **_call_scorers(model, X_train, y_train, train_weights, plan),
        }
    return result


def fit_fold(name: Any, *arguments: Any) -> Fitted:
    """Run `_fit`, and name the fold in the message of a failure."""
    try:
        return _fit(*arguments)
    except Exception as error:
        kind = next(
            (k for k in (ValueError, TypeError, MemoryError) if isinstance(error, k)), RuntimeError
        )
        raise kind(
            f"The estimator failed in fold {name}. {type(error).__name__}: {error}"
        ) from error
