"""Sums of a loss over rows, for every metric that is a mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._blocks import as_kernel_array
from .._columns import count_block
from .._typing import Array
from .executor import Executor
from .facts import Facts
from .reading import Block
from .statistic import Derived, Mergeable, Reads, Statistic, segment_sums
from .totals import weight_totals

# Gives the weighted sums of a block's losses, with a row for each subset and a column for each
# output. It may end with `sum_by_subset`, or have a kernel that sums as it goes.
BlockLoss: TypeAlias = Callable[[Block], Array]


def sum_by_subset(block: Block, losses: Array) -> Array:
    """The last step of a `BlockLoss` that has a new array of `losses`, which this overwrites.

    It has a loss for each row, or for each row and output.
    """
    by_output = losses.astype(np.float64, copy=False).reshape(block.n_rows, -1).T
    if block.weights is not None:
        by_output *= block.weights
    sums = [
        count_block(block.subsets, block.n_subsets, amounts=as_kernel_array(column))
        for column in by_output
    ]
    return np.array(sums).T


@dataclass(frozen=True)
class LossSums(Mergeable[Array]):
    loss: BlockLoss
    reads: Reads

    # A block's losses then stay in the processor's cache until they are summed.
    most_rows = 1 << 18

    def summarise(self, block: Block) -> Array:
        # A loss refuses bad values once they show in its sums, so NumPy need not warn of them.
        with np.errstate(all="ignore"):
            return self.loss(block)


@dataclass
class Means:
    """The sums of `loss` by subset and output, and the weight of each subset."""

    sums: Array
    totals: Array
    loss: BlockLoss

    def by_output(self) -> Array:
        return self.sums / self.totals[:, None]

    def collapse(self, n_segments: int) -> "Means":
        sums, totals = segment_sums(self.sums, n_segments), segment_sums(self.totals, n_segments)
        return Means(sums, totals, self.loss)


@dataclass(frozen=True)
class MeanLoss(Derived[Means]):
    """`reads` must name the columns that `loss` does."""

    loss: BlockLoss
    reads: Reads

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        return LossSums(self.loss, self.reads), weight_totals(facts)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Means:
        sums, totals = ingredients
        return Means(sums, totals, self.loss)
