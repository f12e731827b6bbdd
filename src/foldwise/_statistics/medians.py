"""The median of each subset's absolute errors, or of its truth. It takes passes of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._algorithms.quantiles import select_order_statistics
from .._blocks import ComputedRows, as_kernel_array, block_slices, is_mapped, run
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
# Selecting reads each output on its own, across the rows. Until a subset has this many rows for
# each output, it is quicker to copy all the outputs together, and sort.
_ROWS_AN_OUTPUT = 1024
_VALUES_SORTED_AT_ONCE = 1 << 17


def _middle_ranks(total: Any) -> Array:
    return np.array([(total - 1) // 2, total // 2])


def _middle_weights(total: Any) -> Array:
    # Weights that balance exactly must still do so after rounding.
    return np.array([total * (0.5 - 1e-12), total * (0.5 + 1e-12)])


def _n_outputs(data: PartitionData) -> int:
    truth, _ = target_columns(data)
    return truth.width


def _has_short_subsets(executor: Executor, n_outputs: int) -> bool:
    """And columns that may be copied, which those on disk or on Dask may not."""
    facts = executor.facts
    if facts.distributed or any(column.mapped for column in target_columns(executor.whole)):
        return False
    return facts.n_rows <= _ROWS_AN_OUTPUT * n_outputs * facts.n_subsets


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


def _medians_of_rows(values: Array, weights: Array | None) -> Array:
    """Of each row of a matrix, whose columns have these weights."""
    total = values.shape[1] if weights is None else weights.sum()
    if total == 0:
        return np.full(len(values), np.nan)
    if weights is None:
        return np.sort(values)[:, _middle_ranks(total)].mean(axis=1)
    order = values.argsort()
    running = weights[order[:, :-1]].cumsum(axis=1)
    ranks = np.column_stack([(running <= mark).sum(axis=1) for mark in _middle_weights(total)])
    return np.take_along_axis(values, np.take_along_axis(order, ranks, 1), 1).mean(axis=1)


def _medians_of_runs(values: Array, weights: Array | None, bounds: Array, n_merged: int) -> Array:
    """`values` is by output and row, and each subset's rows lie between two of the `bounds`."""
    edges = bounds[::n_merged].tolist()
    medians = np.empty((len(edges) - 1, len(values)))
    n_outputs = max(_VALUES_SORTED_AT_ONCE * len(medians) // values.shape[1], 1)

    def of_outputs(outputs: slice) -> None:
        for subset, rows in enumerate(map(slice, edges, edges[1:])):
            of_rows = None if weights is None else weights[rows]
            medians[subset, outputs] = _medians_of_rows(values[outputs, rows], of_rows)

    run(of_outputs, block_slices(len(values), most=n_outputs))
    return medians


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

    def _of_many_outputs(self, data: PartitionData) -> Finished:
        truth, predicted = target_columns(data)
        subsets = data.subsets[0 : data.n_rows]
        order, values = subsets.argsort(kind="stable"), np.empty((truth.width, data.n_rows))

        def copy(block: slice) -> None:
            found = truth.values[order[block]]
            if not self.of_truth:
                with np.errstate(all="ignore"):
                    found = abs(np.subtract(found, predicted.values[order[block]], dtype=float))
                checked(found, data)
            values[:, block] = found.T

        # A block fills a whole cache line of each output, or more.
        run(copy, block_slices(data.n_rows, most=max(_VALUES_SORTED_AT_ONCE // truth.width, 32)))
        weights = None if data.weights is None else data.weights[0 : data.n_rows][order]
        bounds = np.append(0, count_block(subsets, data.facts.n_subsets).cumsum())
        medians = partial(_medians_of_runs, values, weights, bounds)
        return Finished.of(medians, data.facts.n_folds, can_wait=True)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Finished:
        facts, n_outputs = executor.facts, executor.table.reduce(executor.bind(_n_outputs), max)
        is_bundled = has_many_segments(facts)
        is_wide = n_outputs > (facts.n_subsets if is_bundled else 1)
        if is_wide and _has_short_subsets(executor, n_outputs):
            return self._of_many_outputs(executor.whole)
        find = self._of_many_segments if is_bundled else self._of_few_segments
        outputs = [find(executor, output) for output in range(n_outputs)]
        return Finished.joined(outputs, np.column_stack)
