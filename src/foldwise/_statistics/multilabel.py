"""Statistics of multilabel targets: 0/1 matrices with a column for each label.

They are read as compressed rows, so the work follows the number of ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._algorithms.crosstab import Crosstab
from .._blocks import as_kernel_array
from .._typing import Array
from .class_counts import Counts, Entries, as_counts, sorted_union
from .executor import Executor
from .facts import Facts
from .reading import Block, PartitionData
from .statistic import PREDICTED_LABELS, Derived, Mergeable, Statistic
from .sums import sum_by_subset
from .totals import weight_totals


class _ByKind(NamedTuple):
    """Something of the ones that are hits, of those in the truth, and of those predicted."""

    hits: Any
    true: Any
    predicted: Any


def _ones(block: Block, *, of_all_labels: bool = False) -> _ByKind:
    matrices = (block.shared_ones, *map(block.indicators, PREDICTED_LABELS.indicators))
    if of_all_labels or block.facts.options.labels is None:
        return _ByKind(*matrices)
    return _ByKind(*(matrix[:, block.facts.label_columns] for matrix in matrices))


def _by_row(ones: _ByKind) -> _ByKind:
    return _ByKind(*(np.diff(matrix.indptr) for matrix in ones))


def exact_matches(block: Block) -> Array:
    """A `BlockLoss` of 1 for a row whose labels are all right."""
    hits, true, predicted = _by_row(_ones(block, of_all_labels=True))
    return sum_by_subset(block, (hits == true) & (hits == predicted))


@dataclass(frozen=True)
class RowRatios:
    """A `BlockLoss` of three columns: each row's ratio, 1 if that is defined, and 1 if it is not.

    `terms` takes the hits, the true labels and the predicted ones, and gives the two sides of it.
    """

    terms: Callable[[Array, Array, Array], tuple[Array, Array]]

    def __call__(self, block: Block) -> Array:
        numerators, denominators = self.terms(*_by_row(_ones(block)))
        is_defined = denominators > 0
        columns = numerators / np.where(is_defined, denominators, 1), is_defined, ~is_defined
        return sum_by_subset(block, np.array(columns, np.float64).T)


def _by_subset_and_label(block: Block, ones: sparse.csr_array) -> Crosstab:
    counts = np.diff(ones.indptr)
    subsets, labels = as_kernel_array(block.subsets.repeat(counts)), as_kernel_array(ones.indices)
    weights = None if block.weights is None else as_kernel_array(block.weights.repeat(counts))
    return Crosstab.of(subsets, labels, (block.n_subsets, ones.shape[1]), weights)


@dataclass(frozen=True)
class _LabelSums(Mergeable[_ByKind]):
    reads = PREDICTED_LABELS

    def n_cells(self, data: PartitionData) -> int:
        return data.facts.n_subsets * len(data.facts.label_columns)

    def summarise(self, block: Block) -> _ByKind:
        return _ByKind(*(_by_subset_and_label(block, ones) for ones in _ones(block)))

    def merge(self, earlier: _ByKind, later: _ByKind) -> _ByKind:
        return _ByKind(*map(Crosstab.merge, earlier, later))


@dataclass(frozen=True)
class LabelCounts(Derived[Counts]):
    """`Counts` in which the classes are the labels that the call asks for."""

    reads = PREDICTED_LABELS

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        return _LabelSums(), weight_totals(facts)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Counts:
        facts, (sums, totals) = executor.facts, ingredients
        cells, *places = sorted_union(sums.true.cells, sums.predicted.cells)
        hits, true, predicted = (
            np.bincount(of_kind, crosstab.sums, len(cells))
            for of_kind, crosstab in zip(
                [cells.searchsorted(sums.hits.cells), *places], sums, strict=True
            )
        )
        entries, labels = Entries(cells, hits, true, predicted), facts.label_columns
        counts = as_counts(
            entries, facts.n_subsets, labels, are_known=True, are_whole=not facts.weighted
        )
        return replace(counts, row_totals=totals)
