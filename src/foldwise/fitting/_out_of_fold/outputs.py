"""Which of a model's outputs a metric reads, and giving each a column for every class of y."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..._metrics.metric import Metric
from ..._statistics.classes import positions
from ..._typing import Array
from .._outputs import DECISIONS, PREDICTIONS, PROBABILITIES, as_output, with_all_columns


def method_for(metric: Metric, methods: Collection[str]) -> str:
    """The method whose output a metric reads. As in scikit-learn, ranks prefer decision values."""
    if metric.role == "y_pred":
        return PREDICTIONS
    if PROBABILITIES not in methods or (metric.prefers_decisions and DECISIONS in methods):
        return DECISIONS
    return PROBABILITIES


def _aligned(method: str, scores: Any, seen: Any, classes: Array) -> Array:
    """Give scores a column for each class, including any that were not `seen` in training."""
    scores, columns = as_output(scores), positions(classes, as_output(seen))
    scores = scores.reshape(len(scores), -1)
    if scores.shape[1] == 1 and len(columns) == 2:
        # One value favours the second class, whichever is called positive.
        scores = np.hstack([-scores if method == DECISIONS else 1 - scores, scores])
    if np.array_equal(columns, np.arange(len(classes))):
        return scores
    if scores.shape[1] != len(columns) or (columns < 0).any():
        raise ValueError(f"{method} gave {scores.shape[1]} columns that are not the classes of y.")
    return with_all_columns(method, scores, columns, len(classes))


def aligned(output: Any, method: str, model: Any, classes: list[Array]) -> Any:
    """What a method of `model` gave. `classes` are those of each output, over all the rows."""
    if method != PREDICTIONS and isinstance(output, list):
        by_output = zip(output, model.classes_, classes, strict=False)
        return [_aligned(method, *of_output) for of_output in by_output]
    if method != PREDICTIONS and len(classes) == 1:
        return _aligned(method, output, model.classes_, classes[0])
    output = as_output(output)
    # CatBoost gives a column where it has seen more than two classes, and else one dimension.
    return output[:, 0] if len(classes) == 1 and output.shape[1:] == (1,) else output
