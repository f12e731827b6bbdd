"""The states of the regression metrics."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._algorithms.quantiles import Selection, select_order_statistics
from .._blocks import ComputedRows, as_kernel_array, is_mapped
from .._columns import Numbers, refuse_rows
from .._columns.codes import lane_bits
from .._kernels import metrics
from .._typing import Array, Rows
from ._job import Inputs, Job, mass
from ._means import Summer, sum_by_fold


def targets(inputs: Inputs) -> tuple[Numbers, Numbers]:
    truth, predicted = inputs.numbers("y_true"), inputs.numbers("y_pred")
    if truth.width != predicted.width:
        raise ValueError(
            f"y_true has {truth.width} outputs, but {predicted.name} has {predicted.width}."
        )
    return truth, predicted


def checked(result: Array, inputs: Inputs) -> Array:
    """A NaN or an infinity in the input always reaches the sums, so only then is it looked for."""
    if not np.isfinite(result).all():
        for column in targets(inputs):
            column.refuse_non_finite()
    return result


def _errors(kind: int, read: Callable[[Numbers, slice], Array] = Numbers.__getitem__) -> Summer:
    def summer(inputs: Inputs, block: slice, keys: Array, n_keys: int) -> Array:
        truth, predicted = (read(column, block).ravel() for column in targets(inputs))
        width = len(truth) // len(keys)
        bits = lane_bits(n_keys * width, len(keys))
        sums = np.zeros((n_keys, width, 1 << bits))
        rest = (inputs.weights_in(block), width if width > 1 else None, bits, sums.ravel())
        metrics.sum_errors(kind, (keys, truth, predicted), *rest)
        return checked(sums.max(axis=2) if kind == metrics.LARGEST else sums.sum(axis=2), inputs)

    return summer


def squared_errors(_: Job) -> Summer:
    return _errors(metrics.SQUARED)


def absolute_errors(_: Job) -> Summer:
    return _errors(metrics.ABSOLUTE)


def relative_errors(_: Job) -> Summer:
    return _errors(metrics.RELATIVE)


def _logs(column: Numbers, block: slice) -> Array:
    values = column[block].ravel()
    out = np.empty(len(values))
    if not metrics.logs_of_one_plus(values, out):
        column.refuse_non_finite()
        remedy = "A log error takes log(1 + value), so it needs values above -1."
        refuse_rows(column.name, column, lambda v: v <= -1, "too low value", remedy)
    return as_kernel_array(out)


def squared_log_errors(_: Job) -> Summer:
    return _errors(metrics.SQUARED, _logs)


@dataclass
class Largest:
    errors: Array

    def pooled(self) -> "Largest":
        return Largest(np.fmax.reduce(self.errors, keepdims=True))


def largest_errors(job: Job) -> Largest:
    is_empty = job.once(mass).totals == 0
    largest = sum_by_fold(job, _errors(metrics.LARGEST), np.maximum).max(axis=1)
    return Largest(np.where(is_empty, np.nan, largest))


def _middle_ranks(total: float) -> Array:
    return np.array([(total - 1) // 2, total // 2])


def _middle_weights(total: float) -> Array:
    # Weights that balance exactly must still do so after rounding.
    return total * np.array([0.5 - 1e-12, 0.5 + 1e-12])


@dataclass
class Medians:
    outputs: list[Selection]
    is_pooled: bool = False

    def pooled(self) -> "Medians":
        return Medians(self.outputs, is_pooled=True)


def absolute_error_ranks(job: Job) -> Medians:
    def of_output(output: int) -> Selection:
        def read(inputs: Inputs) -> tuple[Rows, Rows, Rows | None]:
            truth, predicted = (column.column(output) for column in targets(inputs))

            def errors(block: slice) -> Array:
                out = np.empty(block.stop - block.start)
                if not metrics.absolute_differences(truth[block], predicted[block], out):
                    checked(out, inputs)
                return as_kernel_array(out)

            return (
                inputs.folds,
                ComputedRows(inputs.n, errors, is_mapped(truth) or is_mapped(predicted)),
                inputs.weights,
            )

        return select_order_statistics(
            job.table,
            job.bind(read),
            job.k,
            _middle_weights if job.weighted else _middle_ranks,
            copy=True,
        )

    job.once(mass)
    return Medians(
        list(map(of_output, range(job.reduce(lambda inputs: targets(inputs)[0].width, max))))
    )


def median(state: Medians) -> Array:
    middles = [own.pick()[None] if state.is_pooled else own.by_fold() for own in state.outputs]
    return np.mean(middles, axis=(0, 2))
