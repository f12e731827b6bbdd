"""Hits, rows and predictions by subset and class: all that metrics of predicted classes need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.crosstab import Crosstab
from .._blocks import as_kernel_array
from .._caching import cached
from .._columns import encode, pairs
from .._typing import Array
from .confusion import are_matrices_cheap, label_codes, occurring, pair_statistics
from .executor import Executor
from .facts import Facts
from .reading import Block, PartitionData
from .statistic import PREDICTED_CLASSES, Derived, Mergeable, Statistic, segment_sums


@dataclass
class Counts:
    """One *entry* for each class that occurs in each subset, so that memory follows the input.

    Attributes
    ----------
    subset, code : ndarray
        Each entry's subset, and its class as a position in `classes`.
    hits, true, predicted : ndarray
        Each entry's weight of rows that are both of the class and predicted as it, that are of
        it, and that are predicted as it.
    are_known : bool
        Whether all of `classes` count as present, with rows or without.
    are_whole : bool
        Whether the weights are numbers of rows, so that sums and differences are exact.
    row_totals : ndarray or None
        For multilabel targets, where a row may have any number of classes: each subset's weight.
    """

    n_subsets: int
    classes: Array
    subset: Array
    code: Array
    hits: Array
    true: Array
    predicted: Array
    are_known: bool
    are_whole: bool
    row_totals: Array | None = None

    def by_subset(self, amounts: Array) -> Array:
        """Add up an amount for each entry."""
        return np.bincount(self.subset, amounts, self.n_subsets)

    @cached
    def present(self) -> Array:
        """The codes of the classes that occur in any subset, or are known."""
        if self.are_known:
            return np.arange(len(self.classes))
        return np.bincount(self.code).nonzero()[0]

    def collapse(self, n_segments: int) -> "Counts":
        segment, totals = self.subset // (self.n_subsets // n_segments), self.row_totals
        cells = encode(segment * len(self.classes) + self.code, "cells")
        places = cells[:].astype(np.intp)
        subset, code = np.divmod(cells.values.astype(np.intp), len(self.classes))
        hits, true, predicted = (
            np.bincount(places, amounts) for amounts in (self.hits, self.true, self.predicted)
        )
        return replace(
            self,
            n_subsets=n_segments,
            subset=subset,
            code=code,
            hits=hits,
            true=true,
            predicted=predicted,
            row_totals=None if totals is None else segment_sums(totals, n_segments),
        )


class Entries(NamedTuple):
    """A cell is ``subset * n_classes + code``."""

    cells: Array
    hits: Array
    true: Array
    predicted: Array


class _Margins(NamedTuple):
    """By subset and (true class, whether it was hit), and by subset and predicted class."""

    by_truth: Crosstab
    by_prediction: Crosstab


def _is_among_labels(facts: Facts) -> Array:
    return np.isin(np.arange(len(facts.classes)), label_codes(facts))


@dataclass(frozen=True)
class _SparseMargins(Mergeable[_Margins]):
    """For so many classes that a matrix of them would outweigh the rows."""

    within_labels: bool
    reads = PREDICTED_CLASSES

    def n_cells(self, data: PartitionData) -> int:
        return 2 * data.facts.n_subsets * len(data.facts.classes)

    def summarise(self, block: Block) -> _Margins:
        classes, weights = block.facts.classes, block.weights
        truth, predicted = (block.codes(classes, role) for role in self.reads.classes)
        if self.within_labels:
            is_listed = _is_among_labels(block.facts)
            kept = is_listed[truth] & is_listed[predicted]
            weights = as_kernel_array(kept * (1.0 if weights is None else weights))
        is_hit, size = as_kernel_array((truth == predicted).view(np.uint8)), len(classes)
        outcomes = pairs(truth, size, is_hit, 2)
        return _Margins(
            Crosstab.of(block.subsets, outcomes, (block.n_subsets, 2 * size), weights),
            Crosstab.of(block.subsets, predicted, (block.n_subsets, size), weights),
        )

    def merge(self, earlier: _Margins, later: _Margins) -> _Margins:
        return _Margins(*map(Crosstab.merge, earlier, later))


def sorted_union(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """The distinct values of two sorted arrays, and the places of each among them."""
    both = np.concatenate([a, b])
    # The stable sort merges sorted runs in linear time.
    order = np.argsort(both, kind="stable")
    is_new = np.diff(both[order], prepend=-1) > 0
    places = np.empty_like(order)
    places[order] = is_new.cumsum() - 1
    return both[order[is_new]], places[: len(a)], places[len(a) :]


def _from_margins(margins: _Margins) -> Entries:
    by_truth, by_prediction = margins
    cells, true_places, predicted_places = sorted_union(by_truth.cells >> 1, by_prediction.cells)
    return Entries(
        cells,
        np.bincount(true_places, by_truth.sums * (by_truth.cells & 1), len(cells)),
        np.bincount(true_places, by_truth.sums, len(cells)),
        np.bincount(predicted_places, by_prediction.sums, len(cells)),
    )


def _from_matrices(matrices: Array, occurs: Array) -> Entries:
    sums, cells = matrices.astype(np.float64, copy=False), occurs.ravel().nonzero()[0]
    # Along short axes, this is several times faster than sum.
    amounts = (np.einsum(f"{axes}->sc", sums).take(cells) for axes in ("scc", "scp", "stc"))
    return Entries(cells, *amounts)


def as_counts(
    entries: Entries, n_subsets: int, classes: Array, are_known: bool, are_whole: bool
) -> Counts:
    subset = entries.cells // len(classes)
    code = entries.cells - subset * len(classes)
    _, hits, true, predicted = entries
    return Counts(n_subsets, classes, subset, code, hits, true, predicted, are_known, are_whole)


def counts_of_matrices(matrices: Array, classes: Array) -> Counts:
    """From a confusion matrix of these known classes for each subset."""
    entries = _from_matrices(matrices, occurring([matrices]))
    is_whole = matrices.dtype.kind == "i"
    return as_counts(entries, len(matrices), classes, are_known=True, are_whole=is_whole)


@dataclass(frozen=True)
class ClassCounts(Derived[Counts]):
    """`within_labels`, rows count only if the call's `labels` has their truth and prediction."""

    within_labels: bool = False
    reads = PREDICTED_CLASSES

    def _is_narrowed(self, facts: Facts) -> bool:
        return self.within_labels and facts.options.labels is not None

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        if self.within_labels and not self._is_narrowed(facts):
            return (ClassCounts(),)
        if are_matrices_cheap(facts):
            return pair_statistics(facts)
        return (_SparseMargins(self.within_labels),)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Counts:
        facts = executor.facts
        if self.within_labels and not self._is_narrowed(facts):
            return ingredients[0]
        if are_matrices_cheap(facts):
            matrices, occurs = ingredients[0], occurring(ingredients)
            if self.within_labels:
                is_listed = _is_among_labels(facts)
                matrices = matrices * np.outer(is_listed, is_listed)
            entries = _from_matrices(matrices, occurs)
        else:
            entries = _from_margins(*ingredients)
        return as_counts(
            entries,
            facts.n_subsets,
            facts.classes.values,
            are_known=facts.options.known_classes is not None,
            are_whole=not facts.weighted,
        )
