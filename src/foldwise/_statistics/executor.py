"""The executor, which computes all the mergeable statistics of a call in one pass.

It makes two assumptions, because checking them beforehand would take a pass of its own: that
labels are 0, 1, ..., if a sample says so, and that weights are of an ordinary size. Each block is
checked as it is read, and if either fails, `execute` starts again without it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._blocks import Partition, Scratch, block_slices, map_reduce
from .._messages import warn
from .classes import WrongGuessError
from .data import ScoringData
from .facts import Facts
from .reading import Block, PartitionData
from .resolving import resolve_facts
from .statistic import Derived, Mergeable, Result, Statistic
from .weights import ExtremeWeightsError, LargestWeight


class _Plan(NamedTuple):
    """Statistics to compute, in order, with the places of their results and ingredients."""

    mergeable: list[tuple[Mergeable[Any], int]]
    derived: list[tuple[Derived[Any], int, list[int]]]


class _Outcome(NamedTuple):
    results: list[Any]
    warnings: dict[str, type[Warning]]


def _merge_results(statistics: Sequence[Mergeable[Any]], a: list[Any], b: list[Any]) -> list[Any]:
    return [statistic.merge(x, y) for statistic, x, y in zip(statistics, a, b, strict=True)]


def _merge_outcomes(statistics: Sequence[Mergeable[Any]], a: _Outcome, b: _Outcome) -> _Outcome:
    return _Outcome(_merge_results(statistics, a.results, b.results), a.warnings | b.warnings)


def _summarise(statistics: Sequence[Mergeable[Any]], data: PartitionData) -> _Outcome:
    scratch = Scratch()

    def of_block(rows: slice) -> list[Any]:
        block = Block(data, rows, scratch)
        return [statistic.summarise(block) for statistic in statistics]

    n_cells = 0
    for statistic in statistics:
        # Whole columns are converted here, or each thread would convert them for itself.
        for role in statistic.reads.numbers:
            data.numbers(role)
        for role in statistic.reads.indicators:
            data.indicators(role)
        n_cells = max(n_cells, statistic.n_cells(data))
    most_rows = min(statistic.most_rows for statistic in statistics)
    blocks = block_slices(data.n_rows, n_cells, most=most_rows)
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
        self._places: dict[Statistic[Any], int] = {}
        self._results: list[Any] = []

    @property
    def whole(self) -> PartitionData:
        """All the rows, for work that has already refused a distributed table."""
        assert self._local is not None
        return self._local

    def bind(self, function: Callable[[PartitionData], Result]) -> Callable[[Partition], Result]:
        """Make a function for the table's own methods, which can travel to Dask's workers."""
        local, facts = self._local, self.facts
        # In memory, the one partition's converted columns are kept from pass to pass.
        return lambda partition: function(local or PartitionData(partition, facts))

    def compute(self, statistics: Sequence[Statistic[Any]]) -> list[Any]:
        """The results of these statistics, for at most one shared pass and any of their own."""
        plan, largest_weight_place = _Plan([], []), None
        if self.facts.weighted:
            # It comes first in each block, so that no other statistic meets a bad weight.
            largest_weight_place = self._plan(
                LargestWeight(unless_extreme=self.facts.weight_exponent is None), plan
            )
        wanted = [self._plan(statistic, plan) for statistic in statistics]
        if plan.mergeable:
            results = self.one_pass([statistic for statistic, _ in plan.mergeable])
            for (_, place), result in zip(plan.mergeable, results, strict=True):
                self._results[place] = result
        if largest_weight_place is not None and self._results[largest_weight_place] == 0:
            raise ValueError("sample_weight is zero in every row, so there is nothing to score.")
        for statistic, place, ingredients in plan.derived:
            self._results[place] = statistic.finish(self, [self._results[i] for i in ingredients])
        return [self._results[place] for place in wanted]

    def _plan(self, statistic: Statistic[Any], plan: _Plan) -> int:
        """Add a statistic and its ingredients, unless they are known. Return its result's place."""
        place = self._places.setdefault(statistic, len(self._results))
        if place == len(self._results):
            self._results.append(None)
            if isinstance(statistic, Derived):
                ingredients = [self._plan(each, plan) for each in statistic.ingredients(self.facts)]
                plan.derived.append((statistic, place, ingredients))
            elif isinstance(statistic, Mergeable):
                plan.mergeable.append((statistic, place))
        return place

    def result(self, statistic: Statistic[Result]) -> Result:
        """`compute` for one statistic."""
        place = self._places.get(statistic)
        return self.compute([statistic])[0] if place is None else self._results[place]

    def one_pass(self, statistics: Sequence[Mergeable[Any]]) -> list[Any]:
        """Summarise and merge, reading only these statistics' columns, with no check of weights."""
        if self._local is not None:
            results = _summarise(statistics, self._local).results
            self.warnings |= self._local.warnings
            return results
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
