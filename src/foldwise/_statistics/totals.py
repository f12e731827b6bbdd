"""The number of rows in each subset, and their weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._columns import count_block
from .._typing import Array
from .executor import Executor
from .facts import Facts
from .reading import Block
from .statistic import Derived, Mergeable, Statistic


@dataclass(frozen=True)
class _Sums(Mergeable[Array]):
    of_weights: bool

    def summarise(self, block: Block) -> Array:
        amounts = block.weights if self.of_weights else None
        return count_block(block.subsets, block.n_subsets, amounts=amounts)


@dataclass(frozen=True)
class RowTotals(Derived[Array]):
    """The number of rows in each subset."""

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        return () if facts.knows_sizes else (_Sums(of_weights=False),)

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Array:
        known = executor.data.grouping.sizes
        return ingredients[0] if known is None else known()


def weight_totals(facts: Facts) -> Statistic[Array]:
    """The statistic of each subset's weight, where a row weighs one unless the call says."""
    return _Sums(of_weights=True) if facts.weighted else RowTotals()
