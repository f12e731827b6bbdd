"""One class against the rest by its scores, and the key that this gives each row.

*Edges*, taken from a sample of the scores, cut them into *ranges*. Edges of 0.3 and 0.7 make five:
below 0.3, at 0.3, between the two, at 0.7, and above. So a range with an odd number holds one tied
score. A row's key is its range, then whether it is positive, then its subset.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._algorithms.search import SlotFinder
from .._blocks import ComputedRows, as_kernel_array
from .._columns import code_dtype, look_up, pairs
from .._kernels import metrics
from .._messages import list_some
from .._typing import Array, Rows
from .classes import WrongGuessError, has_default_positive
from .facts import Facts
from .grouping import one_subset
from .reading import PartitionData

NEGATIVE, POSITIVE = 0, 1


class Ranking(NamedTuple):
    """The class `positive` against the rest, by one `column` of the scores.

    If it `is_of_label`, the classes are the 0 and 1 in that column of a multilabel y_true.
    `divisors`, by subset and class, divide the weights of the rows.
    """

    positive: int
    column: int
    edges: SlotFinder | None = None
    is_of_label: bool = False
    divisors: Array | None = None

    @property
    def n_ranges(self) -> int:
        return self.edges.n_slots if self.edges else 1

    def is_weighted(self, facts: Facts) -> bool:
        return facts.weighted or self.divisors is not None

    def scores(self, data: PartitionData) -> Rows:
        return data.numbers("y_score").column(self.column)

    def _weights(self, data: PartitionData) -> Rows | None:
        if self.divisors is None:
            return data.weights
        divisors, truth = self.divisors.ravel(), data.codes(data.facts.scores.classes, "y_true")
        cells = pairs(data.subsets, len(self.divisors), truth, self.divisors.shape[1])

        def read(block: slice) -> Array:
            given = 1 if data.weights is None else data.weights[block]
            return as_kernel_array(given / look_up(cells[block], divisors))

        return ComputedRows(data.n_rows, read)

    def columns(self, data: PartitionData) -> list[tuple[Rows, DTypeLike]]:
        """The scores and any weights, with the dtypes to copy them as."""
        scores, weights = (self.scores(data), data.numbers("y_score").dtype), self._weights(data)
        return [scores] if weights is None else [scores, (weights, np.float64)]

    def keys(self, data: PartitionData) -> Rows:
        """Each row's ``(range * 2 + is_positive) * n_subsets + subset``."""
        return self._keys(data, data.subsets, data.facts.n_subsets)

    def outcomes(self, data: PartitionData) -> Rows:
        """`NEGATIVE` or `POSITIVE` for each row. There must be no edges."""
        return self._keys(data, one_subset(data.partition), 1)

    def _keys(self, data: PartitionData, subsets: Rows, n_subsets: int) -> Rows:
        column = self.scores(data)
        truth: Rows
        if self.is_of_label:
            truth, n_classes = data.has_label(self.column), 2
        else:
            classes = data.facts.scores.classes
            truth, n_classes = data.unchecked_codes(classes, "y_true"), len(classes)

        def read(block: slice) -> Array:
            scores = column[block]
            ranges = self.edges.slots(scores) if self.edges else None
            keys = np.empty(len(scores), code_dtype(self.n_ranges * 2 * n_subsets))
            columns = (subsets[block], truth[block], scores)
            if not metrics.rank_keys(columns, n_subsets, self.positive, n_classes, ranges, keys):
                data.numbers("y_score").refuse_non_finite()
                raise WrongGuessError
            return as_kernel_array(keys)

        return ComputedRows(data.n_rows, read)


def binary_ranking(facts: Facts) -> Ranking:
    """The ranking of ROC AUC, which refuses more than two classes."""
    scores = facts.scores
    if scores.width > 2:
        raise ValueError(
            "roc_auc is for two classes, but this is multiclass: "
            f"{list_some(scores.classes.values)}. Use roc_auc_ovr or roc_auc_ovr_weighted."
        )
    if scores.width == 1:
        return Ranking(scores.positive, column=0)
    # With a column for each class, the area is the same whichever is called positive.
    is_named = scores.pos_label is not None or has_default_positive(scores.classes.values)
    positive = scores.positive if is_named else 1
    return Ranking(positive, column=positive)


def positive_of_two(facts: Facts) -> int | None:
    """The positive class, which a call on two classes must leave in no doubt."""
    return facts.scores.positive if facts.scores.width <= 2 else None
