"""Predicting new rows with the models of all the splits together."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ..._algorithms.crosstab import Crosstab
from ..._blocks import is_dask
from ..._columns import encode_columns
from ..._statistics.classes import positions
from ..._typing import Array
from .._estimators import is_among, is_pairwise, kind_of, settings
from .._outputs import PREDICTIONS, PROBABILITIES
from .._run.sharing import may_write
from .outputs import aligned

_WITH_THRESHOLD = {"sklearn.BaseThresholdClassifier"}


def _outputs(models: Sequence[Any], method: str, X: Any, classes: list[Array]) -> Iterator[Any]:
    if is_dask(X):
        raise ValueError(
            "X is a Dask collection, which each model would gather. Pass this method to its "
            "map_partitions or map_blocks, or compute() it first."
        )
    if is_pairwise(models[0]):
        raise ValueError(
            "Each fold's model needs the columns of a precomputed kernel for its own training "
            "rows. Call the result's estimators one by one."
        )
    is_copied = may_write(models[0])
    for model in models:
        output = getattr(model, method)(copy.deepcopy(X) if is_copied else X)
        yield aligned(output, method, model, classes)


def _mean(outputs: Iterable[Any]) -> Any:
    """Of arrays, or of lists with an array for each output. Only two are held at a time."""
    totals: list[Any] = []
    for count, output in enumerate(outputs, 1):
        parts = [part.astype(float) for part in (output if isinstance(output, list) else [output])]
        totals = [a + b for a, b in zip(totals, parts, strict=True)] if count > 1 else parts
    means = [total / count for total in totals]
    return means if isinstance(output, list) else means[0]


def mean_probabilities(models: Sequence[Any], X: Any, classes: list[Array]) -> Any:
    if not classes or not hasattr(models[0], PROBABILITIES):
        raise ValueError(f"{type(models[0]).__name__} is not a classifier with predict_proba.")
    return _mean(_outputs(models, PROBABILITIES, X, classes))


def _ballots(predictions: Array, classes: list[Array]) -> list[Crosstab]:
    """For each output, the votes by row and class. One for a class that y lacks counts as none."""
    ballots = []
    for codes, known in zip(encode_columns(predictions, "the predictions"), classes, strict=True):
        chosen, n_rows = codes.translate(positions(known, codes.values)), len(codes)
        cells = np.arange(n_rows) * len(known) + np.maximum(chosen, 0)
        ballots.append(Crosstab((n_rows, len(known)), cells, (chosen >= 0).astype(np.int64)))
    return ballots


def _most_voted(votes: Crosstab) -> Array:
    """Each row's class. A tie goes to the least."""
    (rows, codes), n_classes = votes.coordinates(), votes.shape[1]
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    return np.minimum.reduceat(codes - votes.sums * n_classes, firsts) % n_classes


def joint_predictions(models: Sequence[Any], X: Any, classes: list[Array]) -> Any:
    """The mean for regressors. For classifiers, the likeliest class, or else the most voted for."""
    if kind_of(models[0]) == "regressor":
        return _mean(_outputs(models, PREDICTIONS, X, classes))
    if not classes:
        raise ValueError(
            "Only regressors, and classifiers of a dense y, can predict together: one model's "
            "cluster 0, say, is not another's. Call the result's estimators one by one."
        )
    has_threshold = any(is_among(value, _WITH_THRESHOLD) for _, value in settings(models[0]))
    if len(classes) == 1 and hasattr(models[0], PROBABILITIES) and not has_threshold:
        return classes[0][mean_probabilities(models, X, classes).argmax(axis=1)]
    votes = reduce(
        lambda earlier, later: list(map(Crosstab.merge, earlier, later)),
        (_ballots(each, classes) for each in _outputs(models, PREDICTIONS, X, classes)),
    )
    winners = [known[_most_voted(each)] for known, each in zip(classes, votes, strict=True)]
    return winners[0] if len(classes) == 1 else np.column_stack(winners)
