"""What `cross_val_predict` keeps of each fitted model, in scikit-learn's shapes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._columns import encode_columns
from ..._columns.containers import on_host
from ..._messages import warn
from ..._typing import Array
from .._outputs import DECISIONS, as_output, with_all_columns
from .._run.fitted import Assessor, Fitted


def as_class_numbers(y: Any) -> tuple[Array, list[int]]:
    """Each output's labels as 0, 1, ..., which models are then fitted on, and their counts."""
    y = np.asarray(on_host(y))
    outputs = encode_columns(y, "y")
    numbers = np.column_stack([codes[:].astype(np.int64) for codes in outputs])
    return numbers.reshape(y.shape), [codes.size for codes in outputs]


@dataclass(frozen=True)
class Predicting(Assessor):
    """`n_classes` are by output, if y was replaced by `as_class_numbers`."""

    method: str
    n_classes: list[int]

    def assess(self, fitted: Fitted) -> Any:
        output = fitted.output(self.method)
        if not self.n_classes or sparse.issparse(output):
            return as_output(output)
        seen = fitted.last_step.classes_
        if isinstance(output, list):
            return [
                self._complete(*each) for each in zip(output, seen, self.n_classes, strict=True)
            ]
        is_multilabel = len(self.n_classes) > 1
        return self._complete(
            output, seen, len(self.n_classes) if is_multilabel else self.n_classes[0]
        )

    def _complete(self, scores: Any, seen: Any, n_classes: int) -> Array:
        """Add a column for each class that the training rows lacked."""
        scores, seen = as_output(scores), as_output(seen)
        if len(seen) == n_classes:
            return scores
        problem = (
            f"Number of classes in training fold ({len(seen)}) is not that of y ({n_classes}). Use "
            "stratified folds."
        )
        if self.method == DECISIONS and (len(seen) <= 2 or scores.shape[1:] != seen.shape):
            raise ValueError(
                f"Decision values of shape {scores.shape} cannot be lined up. {problem}"
            )
        warn(problem, RuntimeWarning)
        return with_all_columns(self.method, scores, seen, n_classes)
