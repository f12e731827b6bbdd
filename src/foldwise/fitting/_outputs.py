"""Getting a fitted model's predictions and scores, with a column for each class of the whole."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse

from .._columns.containers import on_host
from .._metrics.metric import Metric
from .._statistics.classes import positions
from .._typing import Array

PROBABILITIES, DECISIONS = "predict_proba", "decision_function"


def method_for(metric: Metric, methods: Collection[str]) -> str:
    """The method whose output a metric reads. As in scikit-learn, ranks prefer decision values."""
    if metric.role == "y_pred":
        return "predict"
    if PROBABILITIES not in methods or (metric.prefers_decisions and DECISIONS in methods):
        return DECISIONS
    return PROBABILITIES


def _aligned(method: str, scores: Array, seen: Any, classes: Array) -> Array:
    """Give scores a column for each class, including any that were not `seen` in training."""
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


def output_of(model: Any, method: str, X: Any, classes: list[Array]) -> Any:
    """Call a method. `classes` are those of each output, over all the folds."""
    output = getattr(model, method)(X)
    if method != "predict" and isinstance(output, list):
        by_output = zip(output, model.classes_, classes, strict=False)
        return [_aligned(method, *of_output) for of_output in by_output]
    if method != "predict" and len(classes) == 1:
        return _aligned(method, np.asarray(on_host(output)), model.classes_, classes[0])
    return output if sparse.issparse(output) else np.asarray(on_host(output))
