"""The middle absolute errors of each subset. Order statistics take passes of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._algorithms.quantiles import Selection, select_order_statistics
from .._blocks import ComputedRows, as_kernel_array, is_mapped
from .._kernels import metrics
from .._typing import Array, Rows
from .executor import Executor
from .reading import PartitionData
from .statistic import PREDICTED_VALUES, Derived
from .value_losses import checked, target_columns


def _middle_ranks(total: float) -> Array:
    return np.array([(total - 1) // 2, total // 2])


def _middle_weights(total: float) -> Array:
    # Weights that balance exactly must still do so after rounding.
    return total * np.array([0.5 - 1e-12, 0.5 + 1e-12])


def _n_outputs(data: PartitionData) -> int:
    truth, _ = target_columns(data)
    return truth.width


def _read_errors(output: int, data: PartitionData) -> tuple[Rows, Rows, Rows | None]:
    truth, predicted = (column.column(output) for column in target_columns(data))

    def absolute_errors(block: slice) -> Array:
        errors = np.empty(block.stop - block.start)
        if not metrics.absolute_differences(truth[block], predicted[block], errors):
            checked(errors, data)
        return as_kernel_array(errors)

    mapped = is_mapped(truth) or is_mapped(predicted)
    return data.subsets, ComputedRows(data.n_rows, absolute_errors, mapped), data.weights


@dataclass
class Middles:
    """For each output, rows that have the same middle values as the input."""

    outputs: list[Selection]
    is_collapsed: bool = False

    def values(self) -> Array:
        """By output and subset, the two middle values, which are one if the rows are odd."""
        if self.is_collapsed:
            return np.array([selection.pick()[None] for selection in self.outputs])
        return np.array([selection.by_fold() for selection in self.outputs])

    def collapse(self) -> "Middles":
        return Middles(self.outputs, is_collapsed=True)


@dataclass(frozen=True)
class MiddleErrors(Derived[Middles]):
    reads = PREDICTED_VALUES

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Middles:
        table, facts = executor.table, executor.facts
        middle = _middle_weights if facts.weighted else _middle_ranks

        def select(output: int) -> Selection:
            read = executor.bind(partial(_read_errors, output))
            return select_order_statistics(table, read, facts.n_subsets, middle, copy=True)

        return Middles(list(map(select, range(table.reduce(executor.bind(_n_outputs), max)))))
