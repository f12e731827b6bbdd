"""The executor, which computes all the mergeable statistics of a call in one pass.

It makes two assumptions, because checking them beforehand would take a pass of its own: that
labels are 0, 1, ..., if a sample says so, and that weights are of an ordinary size. Each block is
checked as it is read, and if either fails, `execute` starts again without it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._blocks import Partition, block_slices, map_reduce
from .._messages import warn
from .classes import WrongGuessError
from .data import ScoringData
from .facts import Facts
from .reading import Block, PartitionData
from .resolving import resolve_facts
from .statistic import Derived, Mergeable, Result, Statistic
from .weights import ExtremeWeightsError, LargestWeight

# Short enough that a block is still in cache when the next statistic reads it.
_MOST_ROWS_A_BLOCK = 1 << 19


class _Outcome(NamedTuple):
    results: list[Any]
    warnings: dict[str, type[Warning]]


def _merge_results(statistics: Sequence[Mergeable[Any]], a: list[Any], b: list[Any]) -> list[Any]:
    return [statistic.merge(x, y) for statistic, x, y in zip(statistics, a, b, strict=True)]


def _merge_outcomes(statistics: Sequence[Mergeable[Any]], a: _Outcome, b: _Outcome) -> _Outcome:
    return _Outcome(_merge_results(statistics, a.results, b.results), a.warnings | b.warnings)


def _summarise(statistics: Sequence[Mergeable[Any]], data: PartitionData) -> _Outcome:
    def of_block(rows: slice) -> list[Any]:
        block = Block(data, rows)
        return [statistic.summarise(block) for statistic in statistics]

    # Whole columns are converted here, or each thread would convert them for itself.
    for role in dict.fromkeys(role for each in statistics for role in each.reads.numbers):
        data.numbers(role)
    n_cells = max(statistic.n_cells(data) for statistic in statistics)
    blocks = block_slices(data.n_rows, n_cells, most=_MOST_ROWS_A_BLOCK)
    return _Outcome(
        map_reduce(of_block, blocks, partial(_merge_results, statistics)), data.warnings
    )


class Executor:
    """Computes statistics of some data, under one set of facts, and remembers their results."""

    def __init__(self, data: ScoringData, facts: Facts) -> None:
        self.data, self.facts, self.table = data, facts, data.table
        self._local = None
        if not self.table.distributed:
            whole = Partition(0, self.table.n, self.table.columns)
            self._local = PartitionData(whole, facts, data.converted)
        self.warnings: dict[str, type[Warning]] = {}
        self._results: dict[Statistic[Any], Any] = {}
        self._ingredients: dict[Statistic[Any], Sequence[Statistic[Any]]] = {}

    @property
    def whole(self) -> PartitionData:
        """All the rows, for work that has already refused a distributed table."""
        assert self._local is not None
        return self._local

    def bind(self, function: Callable[[PartitionData], Result]) -> Callable[[Partition], Result]:
        """Make a function for the table's own methods, which can travel to Dask's workers."""
        local, facts = self._local, self.facts
        return lambda partition: function(local or PartitionData(partition, facts))

    def compute(self, statistics: Sequence[Statistic[Any]]) -> list[Any]:
        """The results of these statistics, for at most one shared pass and any of their own."""
        checks = []
        if self.facts.weighted:
            checks.append(LargestWeight(unless_extreme=self.facts.weight_exponent is None))
        # The check comes first in each block, so that no other statistic meets a bad weight.
        pending = list(dict.fromkeys(self._mergeables([*checks, *statistics])))
        if pending:
            self._results.update(zip(pending, self.one_pass(pending), strict=True))
        if checks and not self._results[checks[0]]:
            raise ValueError("sample_weight is zero in every row, so there is nothing to score.")
        return list(map(self._finished, statistics))

    def result(self, statistic: Statistic[Result]) -> Result:
        return self.compute([statistic])[0]

    def one_pass(self, statistics: Sequence[Mergeable[Any]]) -> list[Any]:
        """Summarise and merge, reading no column that these statistics do not."""
        names = self.facts.names
        columns = [names[role] for statistic in statistics for role in statistic.reads.roles]
        if self.facts.weighted:
            columns.append(names["sample_weight"])
        if any(statistic.reads_subsets for statistic in statistics):
            columns += self.data.grouping.columns
        outcome = self.table.only(*columns).reduce(
            self.bind(partial(_summarise, statistics)), partial(_merge_outcomes, statistics)
        )
        self.warnings |= outcome.warnings
        return outcome.results

    def _mergeables(self, statistics: Iterable[Statistic[Any]]) -> Iterator[Mergeable[Any]]:
        """Those still to be computed, among these statistics and their ingredients."""
        for statistic in statistics:
            if statistic in self._results:
                continue
            if isinstance(statistic, Mergeable):
                yield statistic
            elif isinstance(statistic, Derived) and statistic not in self._ingredients:
                self._ingredients[statistic] = statistic.ingredients(self.facts)
                yield from self._mergeables(self._ingredients[statistic])

    def _finished(self, statistic: Statistic[Result]) -> Result:
        if isinstance(statistic, Derived) and statistic not in self._results:
            ingredients = list(map(self._finished, self._ingredients[statistic]))
            self._results[statistic] = statistic.finish(self, ingredients)
        return self._results[statistic]


def execute(data: ScoringData, work: Callable[[Executor], Result]) -> Result:
    """Call `work` with an executor, and again with another if an assumption turns out wrong."""
    facts, is_exact = resolve_facts(data, may_guess=True), False
    while True:
        executor = Executor(data, facts)
        try:
            result = work(executor)
            break
        except WrongGuessError:
            if is_exact:
                raise
            exact, is_exact = resolve_facts(data, may_guess=False), True
            facts = replace(exact, weight_exponent=facts.weight_exponent)
        except ExtremeWeightsError:
            (largest,) = executor.one_pass([LargestWeight(unless_extreme=False)])
            facts = replace(facts, weight_exponent=int(np.frexp(largest)[1]))
    for message, category in sorted(executor.warnings.items()):
        warn(message, category)
    return result
