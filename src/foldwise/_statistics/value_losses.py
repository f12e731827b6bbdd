"""Losses of predicted values, and the largest error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._blocks import as_kernel_array
from .._columns import Numbers, refuse_rows
from .._columns.codes import lane_bits
from .._kernels import metrics
from .._typing import Array
from .executor import Executor
from .facts import Facts
from .reading import Block, PartitionData
from .statistic import PREDICTED_VALUES, Derived, Mergeable, Statistic, by_segment
from .sums import sum_by_subset
from .totals import weight_totals


def target_columns(data: PartitionData) -> tuple[Numbers, Numbers]:
    """The truth and the predictions, which must have as many outputs."""
    truth, predicted = data.numbers("y_true"), data.numbers("y_pred")
    if truth.width != predicted.width:
        raise ValueError(
            f"y_true has {truth.width} outputs, but {predicted.name} has {predicted.width}."
        )
    data.facts.require_room(8, truth.width)
    return truth, predicted


def targets(block: Block) -> tuple[Array, Array]:
    """A block's truth and predictions, of one shape. Pass what comes of them to `checked`."""
    target_columns(block.data)
    return block.numbers("y_true"), block.numbers("y_pred")


def checked(result: Array, data: PartitionData) -> Array:
    """A NaN or an infinity in the targets always reaches a sum, so only then is it looked for."""
    if np.count_nonzero(np.isfinite(result)) < result.size:
        for column in target_columns(data):
            column.refuse_non_finite()
    return result


def _sum_errors(kind: int, block: Block, truth: Array, predicted: Array) -> Array:
    width = truth.size // block.n_rows
    bits = lane_bits(block.n_subsets * width, block.n_rows)
    sums = np.zeros((block.n_subsets, width, 1 << bits))
    columns = (block.subsets, truth.ravel(), predicted.ravel())
    metrics.sum_errors(
        kind, columns, block.weights, width if width > 1 else None, bits, sums.ravel()
    )
    if not bits:
        return checked(sums[:, :, 0], block.data)
    return checked(sums.max(axis=2) if kind == metrics.LARGEST else sums.sum(axis=2), block.data)


def squared_errors(block: Block) -> Array:
    return _sum_errors(metrics.SQUARED, block, *targets(block))


def absolute_errors(block: Block) -> Array:
    return _sum_errors(metrics.ABSOLUTE, block, *targets(block))


def relative_errors(block: Block) -> Array:
    return _sum_errors(metrics.RELATIVE, block, *targets(block))


def _logs_of_one_plus(values: Array, column: Numbers) -> Array:
    logs = np.empty(values.size)
    if not metrics.logs_of_one_plus(values.ravel(), logs):
        column.refuse_non_finite()
        remedy = "A log error takes log(1 + value), so it needs values above -1."
        refuse_rows(column.name, column, lambda rows: rows <= -1, "too low value", remedy)
    return as_kernel_array(logs)


def squared_log_errors(block: Block) -> Array:
    logs = map(_logs_of_one_plus, targets(block), target_columns(block.data))
    return _sum_errors(metrics.SQUARED, block, *logs)


def _deviances(block: Block, *, is_gamma: bool) -> Array:
    truth, predicted = targets(block)
    losses = np.empty(truth.shape)
    if not metrics.deviances(is_gamma, truth.ravel(), predicted.ravel(), losses.ravel()):
        truths, predictions = target_columns(block.data)
        truths.refuse_non_finite()
        predictions.refuse_non_finite()
        kind, least = ("gamma", "above 0") if is_gamma else ("Poisson", "of 0 or more")
        remedy = f"The {kind} deviance needs a truth {least}, and predictions above 0."
        is_too_low = partial(np.greater_equal if is_gamma else np.greater, 0)
        refuse_rows(truths.name, truths, is_too_low, "too low value", remedy)
        refuse_rows(predictions.name, predictions, lambda rows: rows <= 0, "too low value", remedy)
    return sum_by_subset(block, losses)


def poisson_deviances(block: Block) -> Array:
    return _deviances(block, is_gamma=False)


def gamma_deviances(block: Block) -> Array:
    return _deviances(block, is_gamma=True)


@dataclass(frozen=True)
class _LargestByOutput(Mergeable[Array]):
    reads = PREDICTED_VALUES

    def summarise(self, block: Block) -> Array:
        return _sum_errors(metrics.LARGEST, block, *targets(block))

    def merge(self, earlier: Array, later: Array) -> Array:
        return np.maximum(earlier, later)


@dataclass
class Largest:
    """Each subset's largest absolute error, among rows that have weight: nan if none has."""

    errors: Array

    def collapse(self, n_segments: int) -> "Largest":
        return Largest(np.fmax.reduce(by_segment(self.errors, n_segments), axis=1))


@dataclass(frozen=True)
class LargestError(Derived[Largest]):
    reads = PREDICTED_VALUES

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        return _LargestByOutput(), weight_totals(facts)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Largest:
        by_output, totals = ingredients
        return Largest(np.where(totals == 0, np.nan, by_output.max(axis=1)))
