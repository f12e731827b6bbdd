"""A model's loss beside that of the best constant prediction, for the D² scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._columns import count_block, pairs
from .._typing import Array
from .executor import Executor
from .facts import Facts
from .medians import MiddleValues
from .reading import Block, PartitionData
from .statistic import CLASS_SCORES, PREDICTED_VALUES, Derived, Mergeable, Statistic, segment_sums
from .sums import BlockLoss, LossSums, MeanLoss, Means, sum_by_subset
from .totals import RowTotals
from .value_losses import absolute_errors


@dataclass(frozen=True)
class ClassTotals(Mergeable[Array]):
    """The weight of the rows by subset and true class."""

    reads = CLASS_SCORES

    def n_cells(self, data: PartitionData) -> int:
        return data.facts.n_subsets * len(data.facts.scores.classes)

    def summarise(self, block: Block) -> Array:
        classes = block.facts.scores.classes
        block.facts.require_room(16, len(classes))
        cells = pairs(block.subsets, block.n_subsets, block.codes(classes, "y_true"), len(classes))
        sums = count_block(cells[:], block.n_subsets * len(classes), amounts=block.weights)
        return sums.reshape(block.n_subsets, -1)


@dataclass
class LossAndClasses:
    """A loss on probabilities, and the weight of the rows by subset and class."""

    means: Means
    class_totals: Array

    def collapse(self, n_segments: int) -> "LossAndClasses":
        totals = segment_sums(self.class_totals, n_segments)
        return LossAndClasses(self.means.collapse(n_segments), totals)


@dataclass(frozen=True)
class AgainstClassShares(Derived[LossAndClasses]):
    loss: BlockLoss
    reads = CLASS_SCORES

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        return MeanLoss(self.loss, CLASS_SCORES), ClassTotals()

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> LossAndClasses:
        return LossAndClasses(*ingredients)


@dataclass(frozen=True, eq=False)
class _DistanceFrom:
    """A `BlockLoss`: how far the truth lies from its subset's centre, for each output."""

    centres: Array

    def __call__(self, block: Block) -> Array:
        truth = block.numbers("y_true").reshape(block.n_rows, -1)
        distances = self.centres.take(block.subsets, axis=0)
        return sum_by_subset(
            block, np.abs(np.subtract(truth, distances, out=distances), out=distances)
        )


@dataclass
class ErrorsAndDeviations:
    """Absolute errors, and by subset and output the summed distances of the truth from its median.

    `from_pooled` are its distances from the median of the whole segment.
    """

    errors: Means
    sizes: Array
    deviations: Array
    from_pooled: Array

    def collapse(self, n_segments: int) -> "ErrorsAndDeviations":
        sizes, sums = (segment_sums(each, n_segments) for each in (self.sizes, self.from_pooled))
        return ErrorsAndDeviations(self.errors.collapse(n_segments), sizes, sums, sums)


@dataclass(frozen=True)
class AgainstMedians(Derived[ErrorsAndDeviations]):
    """The distances take one more pass, once the medians are known."""

    reads = PREDICTED_VALUES

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        return MeanLoss(absolute_errors, self.reads), RowTotals(), MiddleValues(of_truth=True)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> ErrorsAndDeviations:
        facts, (errors, sizes, middles) = executor.facts, ingredients
        centres = [middles.by_subset()]
        if facts.n_folds > 1:
            centres.append(middles.pooled().repeat(facts.n_folds, axis=0))
        # A subset with no weight has no median.
        losses = [_DistanceFrom(np.nan_to_num(each)) for each in centres]
        sums = executor.one_pass([LossSums(loss, self.reads) for loss in losses])
        return ErrorsAndDeviations(errors, sizes, sums[0], sums[-1])
