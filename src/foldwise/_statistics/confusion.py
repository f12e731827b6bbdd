"""A confusion matrix for each subset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._blocks import as_kernel_array, block_slices
from .._columns.codes import add_lanes, lane_bits
from .._kernels import metrics
from .._memory import require_room
from .._typing import Array
from .classes import WrongGuessError, given_labels, positions
from .executor import Executor
from .facts import Facts
from .reading import FEW_ROWS, Block, PartitionData
from .statistic import PREDICTED_CLASSES, Derived, Mergeable, Statistic, segment_sums

_MOST_CHEAP_CELLS = 1 << 17
# A matrix of so few classes is no larger than their hits, rows and predictions.
_FEW_CLASSES = 3
# Up to this many subsets, counting bits is quicker than counting rows.
_MOST_SUBSETS_IN_BITS = 24


def are_matrices_cheap(facts: Facts) -> bool:
    """Whether counting all pairs of classes costs no more than counting the classes would."""
    n_cells = facts.n_subsets * len(facts.classes) ** 2
    if len(facts.classes) <= _FEW_CLASSES:
        return n_cells <= max(_FEW_CLASSES**2 * facts.n_rows, 4096)
    return n_cells <= min(_MOST_CHEAP_CELLS, max(facts.n_rows, 4096))


def label_codes(facts: Facts) -> Array:
    """The code of each of the call's `labels`, or -1."""
    return positions(facts.classes.values, given_labels(facts.options.labels))


def _count_pairs(block: Block, truth: Array, predicted: Array, size: int, weighted: bool) -> Array:
    n_cells, columns = block.n_subsets * size * size, (block.subsets, truth, predicted)
    in_bits = size == 2 and not weighted and block.n_subsets <= _MOST_SUBSETS_IN_BITS
    n_in_words = (
        block.n_rows & -metrics.WORD_ROWS if in_bits and block.facts.n_rows > FEW_ROWS else 0
    )
    bits = lane_bits(n_cells, block.n_rows - n_in_words)
    sums = np.zeros(n_cells << bits, np.float64 if weighted else np.int64)
    are_valid = True
    if n_in_words:
        words = tuple(column[:n_in_words] for column in columns)
        are_valid = metrics.count_binary_confusion(words, sums)
        columns = (block.subsets[n_in_words:], truth[n_in_words:], predicted[n_in_words:])
    weights = block.weights if weighted else None
    if not (are_valid and metrics.count_confusion(columns, weights, size, bits, sums)):
        raise WrongGuessError
    return add_lanes(sums, bits).reshape(block.n_subsets, size, size)


@dataclass(frozen=True)
class PairSums(Mergeable[Array]):
    """The weight of the rows by subset, true class and predicted class."""

    reads = PREDICTED_CLASSES

    def n_cells(self, data: PartitionData) -> int:
        return data.facts.n_subsets * len(data.facts.classes) ** 2

    def summarise(self, block: Block) -> Array:
        return self._count(block, block.facts.weighted)

    def _count(self, block: Block, weighted: bool) -> Array:
        classes = block.facts.classes
        truth = block.unchecked_codes(classes, "y_true")
        predicted = block.unchecked_codes(classes, "y_pred")
        return _count_pairs(block, truth, predicted, len(classes), weighted)


@dataclass(frozen=True)
class _WeightlessPairs(PairSums):
    """Above zero for any pair that has rows of no weight, which `PairSums` hides."""

    def summarise(self, block: Block) -> Array:
        has_zeros = block.weights is not None and block.weights.min() == 0
        return self._count(block, weighted=False) if has_zeros else np.zeros((), np.int64)


def pair_statistics(facts: Facts) -> Sequence[Statistic[Array]]:
    """`PairSums`, and any other statistic that `occurring` needs."""
    return (PairSums(), _WeightlessPairs()) if facts.weighted else (PairSums(),)


def occurring(results: Sequence[Array]) -> Array:
    """Whether each subset has a row, of any weight, that is of each class or predicted as it."""
    pairs = sum(results[1:], results[0])
    return np.einsum("scp->sc", pairs) + np.einsum("stc->sc", pairs) > 0


@dataclass(frozen=True)
class _PairSumsOfLabels(Mergeable[Array]):
    """`PairSums` over the classes with these codes, in this order, and one more for all others."""

    codes: tuple[int, ...]
    reads = PREDICTED_CLASSES

    def n_cells(self, data: PartitionData) -> int:
        return max(data.facts.n_subsets * (len(self.codes) + 1) ** 2, len(data.facts.classes))

    def summarise(self, block: Block) -> Array:
        classes, codes = block.facts.classes, np.array(self.codes)
        places = np.full(len(classes), len(codes), np.uint32)
        places[codes[codes >= 0]] = np.flatnonzero(codes >= 0)
        truth, predicted = (
            as_kernel_array(places[block.codes(classes, role)]) for role in self.reads.classes
        )
        return _count_pairs(block, truth, predicted, len(codes) + 1, block.facts.weighted)


@dataclass
class Matrices:
    """`cells` is by subset, true class and predicted class, in the order of `classes`."""

    cells: Array
    classes: Array

    def collapse(self, n_segments: int) -> "Matrices":
        return Matrices(segment_sums(self.cells, n_segments), self.classes)


@dataclass(frozen=True)
class ConfusionMatrices(Derived[Matrices]):
    """Over the call's `labels`, or else over the classes that occur or are known."""

    reads = PREDICTED_CLASSES

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        has_labels, is_cheap = facts.options.labels is not None, are_matrices_cheap(facts)
        if facts.classes.guessed and not has_labels:
            if is_cheap:
                return pair_statistics(facts)
            # Labels such as 0 and 9,999 would make a huge matrix for two classes.
            raise WrongGuessError
        codes = label_codes(facts) if has_labels else np.arange(len(facts.classes))
        # The matrices of two blocks are held beside their sum.
        n_blocks = len(block_slices(facts.n_rows, facts.n_subsets * len(codes) ** 2))
        require_room(
            8 if n_blocks == 1 else 24,
            "{0} confusion matrices of {1} classes",
            "Choose some classes with labels, or use a metric such as f1_macro, whose memory is "
            "linear in the classes.",
            *(facts.n_subsets, len(codes), len(codes)),
        )
        is_all = np.array_equal(codes, np.arange(len(facts.classes)))
        return (PairSums() if is_all else _PairSumsOfLabels(tuple(codes.tolist())),)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Matrices:
        facts, cells = executor.facts, ingredients[0]
        classes = facts.classes.values
        if facts.options.labels is not None:
            classes = given_labels(facts.options.labels)
            cells = cells[:, : len(classes), : len(classes)]
        elif facts.classes.guessed:
            occurs = np.logical_or.reduce(occurring(ingredients)).nonzero()[0]
            if len(occurs) < len(classes):
                cells, classes = cells[:, occurs[:, None], occurs], classes[occurs]
        if facts.weight_exponent is not None:
            cells = np.ldexp(cells, facts.weight_exponent)
        return Matrices(np.ascontiguousarray(cells), classes)
