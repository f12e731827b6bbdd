"""One class against the rest by its scores, and the key that this gives each row.

*Edges*, taken from a sample of the scores, cut them into *ranges*. Edges of 0.3 and 0.7 make five:
below 0.3, at 0.3, between the two, at 0.7, and above. So a range with an odd number holds one tied
score. A row's key is its range, then whether it is positive, then its subset.
"""

from typing import NamedTuple

import numpy as np

from .._algorithms.search import SlotFinder
from .._blocks import ComputedRows, as_kernel_array
from .._columns import code_dtype
from .._kernels import metrics
from .._messages import list_some
from .._typing import Array, Rows
from .classes import WrongGuessError, has_default_positive
from .facts import Facts
from .reading import PartitionData

NEGATIVE, POSITIVE = 0, 1


class Ranking(NamedTuple):
    """The class `positive` against the rest, by one `column` of the scores."""

    positive: int
    column: int
    edges: SlotFinder | None = None

    @property
    def n_ranges(self) -> int:
        return self.edges.n_slots if self.edges else 1

    def scores(self, data: PartitionData) -> Rows:
        return data.numbers("y_score").column(self.column)

    def keys(self, data: PartitionData) -> Rows:
        """Each row's ``(range * 2 + is_positive) * n_subsets + subset``."""
        classes, n_subsets = data.facts.scores.classes, data.facts.n_subsets
        truth, column = data.unchecked_codes(classes, "y_true"), self.scores(data)

        def read(block: slice) -> Array:
            scores = column[block]
            ranges = self.edges.slots(scores) if self.edges else None
            keys = np.empty(len(scores), code_dtype(self.n_ranges * 2 * n_subsets))
            columns = (data.subsets[block], truth[block], scores)
            if not metrics.rank_keys(columns, n_subsets, self.positive, len(classes), ranges, keys):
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
