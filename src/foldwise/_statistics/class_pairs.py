"""ROC AUC of each class against each other one, averaged as by Hand and Till (2001).

No pair is ranked on its own. The mean area of class a against each class b is its area against all
the rest, once each b has been given the same weight. So there is one ranking for each class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._typing import Array
from .baselines import ClassTotals
from .executor import Executor
from .facts import Facts
from .ranking import Ranking, binary_ranking
from .ranks import BYTES_A_RANK, Ranks, rank, rank_ingredients
from .statistic import CLASS_SCORES, Derived, Finished, Statistic, segment_sums


def _mean_area(ranked: Array) -> Array:
    """Over the pairs of classes that both have rows."""
    ranks = Ranks(*ranked)
    with np.errstate(invalid="ignore"):
        negatives = (ranks.negatives * (ranks.positives > 0)).sum(axis=1)
        return np.minimum(ranks.beaten.sum(axis=1) / negatives, 1)


@dataclass(frozen=True)
class PairAreas(Derived[Finished]):
    """`by_prevalence`, each pair counts as much as its rows weigh."""

    by_prevalence: bool
    reads = CLASS_SCORES

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        facts.require_room(BYTES_A_RANK, facts.scores.width if facts.scores.width > 2 else 1)
        return ClassTotals(), *rank_ingredients(facts)

    def _ranks(self, executor: Executor, totals: Array) -> Finished:
        present = np.where(totals > 0, totals, 1)

        def ranking(code: int) -> Ranking:
            divisors = present / (present + totals[:, [code]]) if self.by_prevalence else present
            return Ranking(code, column=code, divisors=divisors.astype(np.float64))

        return rank(executor, map(ranking, range(totals.shape[1])))

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Finished:
        facts, totals = executor.facts, ingredients[0]
        if facts.scores.width <= 2:
            ranked = rank(executor, [binary_ranking(facts)])
            return Finished.joined([ranked], lambda only: _mean_area(only[0]))
        values = _mean_area(self._ranks(executor, totals).by_subset())
        if facts.n_folds == 1:
            return Finished(values.copy, values.copy)
        # Over all the folds, the classes have other shares, and so the rows other weights.
        of_segments = segment_sums(totals, facts.n_segments).repeat(facts.n_folds, axis=0)
        pooled = self._ranks(executor, of_segments).pooled
        return Finished(values.copy, lambda: _mean_area(pooled()))
