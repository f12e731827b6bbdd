"""The work of one fold, wherever joblib runs it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from .._algorithms.indices import split_indices, split_values
from .._caching import cached
from .._columns import length
from .._columns.codes import unsigned
from .._columns.taking import is_plain_array, take_each
from .._frames import select_columns
from .._typing import Array, Split
from ._outputs import output_of
from ._scoring import call_scorers, score_outputs
from ._spec import FitSpec


@dataclass
class FoldResult:
    """`outputs` are those of the test rows, by method. Each score is an array of one value."""

    fit_time: float
    predict_time: float
    outputs: dict[str, Any]
    by_scorers: dict[str, Array]
    estimator: Any = None
    train_scores: dict[str, Array] = field(default_factory=dict)


def is_per_row(value: Any, n: int) -> bool:
    try:
        return length(value, "a parameter") == n
    except TypeError:
        return False


class _Cutter:
    """Cuts data into one fold's training and test rows. Index arrays are made only if needed."""

    def __init__(self, ids: Array, fold: int) -> None:
        self._ids, self._fold = unsigned(np.asarray(ids)), fold

    @cached
    def _indices(self) -> Split:
        return split_indices(self._ids, self._fold)

    def sides(self, data: Any) -> Sequence[Any]:
        if is_plain_array(data):
            return split_values(self._ids, self._fold, np.asarray(data))
        return (None, None) if data is None else take_each(data, self._indices)

    def training(self, value: Any) -> Any:
        """The training rows of a parameter that has an entry for each row, or else all of it."""
        return self.sides(value)[0] if is_per_row(value, len(self._ids)) else value

    def kernel_sides(self, X: Any) -> Sequence[Any]:
        """For a precomputed kernel, both sides keep only the columns of the training rows."""
        if (shape := getattr(X, "shape", None)) != (len(self._ids), len(self._ids)):
            raise ValueError(
                f"A precomputed kernel or distance matrix must be square, not {shape}."
            )
        train, _ = self._indices
        return [select_columns(side, train) for side in self.sides(X)]


def _is_pairwise(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.pairwise


def _outputs(spec: FitSpec, model: Any, X: Any) -> dict[str, Any]:
    return {method: output_of(model, method, X, spec.classes) for method in spec.methods}


def _fit(
    spec: FitSpec,
    estimator: Any,
    X: Any,
    y: Any,
    weights: Any,
    params: dict[str, Any],
    ids: Array,
    fold: int,
) -> FoldResult:
    cutter, model = _Cutter(ids, fold), clone(estimator)
    X_train, X_test = cutter.kernel_sides(X) if _is_pairwise(model) else cutter.sides(X)
    y_train, y_test = cutter.sides(y)
    train_weights, test_weights = cutter.sides(
        weights if spec.scorers or spec.score_training else None
    )
    train_params = {name: cutter.training(value) for name, value in params.items()}
    # What the fit does not need is let go before it.
    del cutter
    if not spec.scorers:
        y_test = None

    started = time.perf_counter()
    model.fit(X_train, y_train, **train_params)
    fitted = time.perf_counter()
    outputs = _outputs(spec, model, X_test)
    predicted = time.perf_counter()

    by_scorers = call_scorers(spec, model, X_test, y_test, test_weights)
    result = FoldResult(fitted - started, predicted - fitted, outputs, by_scorers)
    if spec.keep_estimator:
        result.estimator = model
    if spec.score_training:
        on_training = score_outputs(
            spec, None, y_train, _outputs(spec, model, X_train), train_weights
        )
        result.train_scores = on_training.values | call_scorers(
            spec, model, X_train, y_train, train_weights
        )
    return result


def fit_fold(name: Any, *arguments: Any) -> FoldResult:
    """Run `_fit`, and name the fold in the message of a failure."""
    try:
        return _fit(*arguments)
    except Exception as error:
        kinds = (ValueError, TypeError, MemoryError)
        kind = next((kind for kind in kinds if isinstance(error, kind)), RuntimeError)
        message = f"The estimator failed in fold {name}. {type(error).__name__}: {error}"
        raise kind(message) from error
