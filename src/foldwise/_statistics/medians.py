"""The median of each subset's absolute errors, or of its truth. It takes passes of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._algorithms.quantiles import select_order_statistics
from .._blocks import ComputedRows, as_kernel_array, is_mapped
from .._columns import count_block
from .._kernels import bundles as kernels
from .._kernels import metrics
from .._typing import Array, Rows
from .bundles import Bundle, BundledColumns, has_many_segments, in_bundles
from .executor import Executor
from .reading import PartitionData
from .statistic import PREDICTED_VALUES, Derived, Finished
from .value_losses import checked, target_columns

_VALUES, _WEIGHTS = 0, 1


def _middle_ranks(total: Any) -> Array:
    return np.array([(total - 1) // 2, total // 2])


def _middle_weights(total: Any) -> Array:
    # Weights that balance exactly must still do so after rounding.
    return np.array([total * (0.5 - 1e-12), total * (0.5 + 1e-12)])


def _n_outputs(data: PartitionData) -> int:
    truth, _ = target_columns(data)
    return truth.width


def _medians_of_bundle(is_weighted: bool, bundle: Bundle) -> Array:
    values, subsets = bundle.column(_VALUES), bundle.subsets()
    weights = bundle.column(_WEIGHTS) if is_weighted else None
    totals = count_block(subsets, bundle.n_subsets, amounts=weights)
    marks = (_middle_weights if is_weighted else _middle_ranks)(totals).T.astype(float, order="C")
    rows = np.zeros(marks.shape, np.intp)
    kernels.pass_marks(values.argsort(), subsets, weights, marks, rows)
    # The NaN is for a bundle with no rows at all.
    lower, upper = np.append(values, np.nan)[rows.T]
    return np.where(totals > 0, (lower + upper) / 2, np.nan)


@dataclass(frozen=True)
class MiddleValues(Derived[Finished]):
    """Medians by subset and output. One `of_truth` relies on another statistic to refuse NaN."""

    of_truth: bool = False
    reads = PREDICTED_VALUES

    def _values(self, output: int, data: PartitionData) -> Rows:
        truth, predicted = (column.column(output) for column in target_columns(data))

        def absolute_errors(block: slice) -> Array:
            errors = np.empty(block.stop - block.start)
            if not metrics.absolute_differences(truth[block], predicted[block], errors):
                checked(errors, data)
            return as_kernel_array(errors)

        mapped = is_mapped(truth) or is_mapped(predicted)
        return truth if self.of_truth else ComputedRows(data.n_rows, absolute_errors, mapped)

    def _of_many_segments(self, executor: Executor, output: int) -> Finished:
        def read(data: PartitionData) -> BundledColumns:
            columns = (self._values(output, data), data.weights)
            return BundledColumns(
                [(column, np.float64) for column in columns if column is not None]
            )

        return in_bundles(executor, read, partial(_medians_of_bundle, executor.facts.weighted))

    def _of_few_segments(self, executor: Executor, output: int) -> Finished:
        facts = executor.facts
        selection = select_order_statistics(
            executor.table,
            executor.bind(lambda data: (data.subsets, self._values(output, data), data.weights)),
            facts.n_subsets,
            _middle_weights if facts.weighted else _middle_ranks,
            copy=True,
            n_runs=facts.n_segments,
        )

        def medians(n_merged: int) -> Array:
            return selection.by_fold(n_merged).mean(axis=1)

        return Finished.of(medians, facts.n_folds, can_wait=True)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Finished:
        find = (
            self._of_many_segments if has_many_segments(executor.facts) else self._of_few_segments
        )
        n_outputs = executor.table.reduce(executor.bind(_n_outputs), max)
        outputs = [find(executor, output) for output in range(n_outputs)]
        return Finished.joined(outputs, np.column_stack)
