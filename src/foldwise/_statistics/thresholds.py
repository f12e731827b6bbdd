"""The weight of the negatives and the positives on either side of thresholds that all folds share.

The thresholds, and the cuts between the bins of a calibration, are the anchors of one search. A
pass counts each fold's rows in each slot, and running totals then give every threshold's counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.search import SlotFinder
from .._kernels import metrics
from .._memory import require_room
from .._messages import list_some
from .._typing import Array
from .classes import WrongGuessError
from .executor import Executor
from .facts import Facts
from .reading import Block, PartitionData
from .score_quantiles import EvenSample
from .statistic import CLASS_SCORES, Derived, Mergeable, Statistic


def _positive_column(facts: Facts) -> int:
    scores = facts.scores
    if scores.width > 2:
        raise ValueError(
            f"curves is for two classes, but this is multiclass: {list_some(scores.classes.values)}"
            ". For one class c against the rest, pass y_true == c and its column of scores."
        )
    return scores.positive_column


class _BySlot(NamedTuple):
    """Weights by subset, slot and outcome, and by slot the weighted sum of the scores."""

    weights: Array
    scores: Array


@dataclass(frozen=True, eq=False)
class _SlotSums(Mergeable[_BySlot]):
    finder: SlotFinder
    reads = CLASS_SCORES
    # A block's slots then stay in the processor's cache until they are counted.
    most_rows = 1 << 17

    def n_cells(self, data: PartitionData) -> int:
        return data.facts.n_subsets * self.finder.n_slots // 4

    def summarise(self, block: Block) -> _BySlot:
        of_scores, column = block.facts.scores, block.data.numbers("y_score")
        scores = column.column(of_scores.positive_column)[block.rows]
        columns = (block.subsets, block.unchecked_codes(of_scores.classes, "y_true"), scores)
        n_slots = self.finder.n_slots
        sums = _BySlot(np.zeros((block.n_subsets, n_slots, 2)), np.zeros(n_slots))
        classes = (of_scores.positive, len(of_scores.classes))
        if not metrics.count_slots(
            columns, self.finder.slots(scores), block.weights, classes, *sums
        ):
            column.refuse_non_finite()
            raise WrongGuessError
        return sums

    def merge(self, earlier: _BySlot, later: _BySlot) -> _BySlot:
        return _BySlot(*map(np.add, earlier, later))


class Bins(NamedTuple):
    """For the bins of probabilities that have any weight. Each is above `low` and up to `high`.

    `weights` is by subset, bin and outcome. `scores` is each bin's weighted sum of them.
    """

    low: Array
    high: Array
    weights: Array
    scores: Array


class ThresholdCounts(NamedTuple):
    """`cells` has a confusion matrix, the negative class first, for each subset and threshold.

    Weights are in units of two to the `exponent`. There are no `bins` unless the scores lie
    between 0 and 1.
    """

    thresholds: Array
    cells: Array
    exponent: int
    bins: Bins | None


def _equal_cuts(quantiles: Array) -> Array:
    """A score so common that it is several of the quantiles gets a bin to itself."""
    common = quantiles[1:][quantiles[1:] == quantiles[:-1]]
    return np.concatenate([quantiles[1:-1], common, np.nextafter(common, -np.inf)])


def _in_bins(sums: _BySlot, finder: SlotFinder, cuts: Array) -> Bins | None:
    zero, one = finder.slots(np.array([0.0, 1.0])).tolist()
    if sums.weights[:, :zero].any() or sums.weights[:, one + 1 :].any():
        return None
    starts = np.append(0, finder.slots(cuts) + 1).astype(np.intp)
    weights = np.add.reduceat(sums.weights, starts, axis=1)
    edges, kept = np.concatenate([[0], cuts, [1]]), weights.any(axis=(0, 2))
    scores = np.add.reduceat(sums.scores, starts)
    return Bins(edges[:-1][kept], edges[1:][kept], weights[:, kept], scores[kept])


def _at_thresholds(weights: Array, slots: Array) -> Array:
    # Each side is summed on its own, since the difference of two sums of weights may not be exact.
    below = weights.cumsum(axis=1).take(slots - 1, axis=1)
    at_or_above = weights[:, ::-1].cumsum(axis=1).take(-1 - slots.astype(np.intp), axis=1)
    return np.stack([below, at_or_above], axis=3)


@dataclass(frozen=True, eq=False)
class AtThresholds(Derived[ThresholdCounts]):
    """`thresholds` and the edges of the `bins` are each given, or are a number of quantiles."""

    thresholds: int | Array
    bins: int | Array
    reads = CLASS_SCORES

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        column, wanted = _positive_column(facts), (self.thresholds, self.bins)
        n_quantiles = max(n if isinstance(n, int) else 0 for n in wanted)
        return (EvenSample(column, n_quantiles),) if n_quantiles else ()

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> ThresholdCounts:
        facts, thresholds, cuts = executor.facts, self.thresholds, self.bins
        sample: Any = ingredients[0].sorted() if ingredients else None
        if isinstance(thresholds, int):
            thresholds = sample.quantiles(thresholds)
        cuts = _equal_cuts(sample.quantiles(cuts + 1)) if isinstance(cuts, int) else cuts[cuts > 0]
        thresholds, cuts = np.unique(thresholds), np.unique(cuts[(cuts >= 0) & (cuts < 1)])
        finder = SlotFinder(np.concatenate([thresholds, cuts, [0, 1]]))
        what, n_anchors = "Counts at {} thresholds and bins in {} folds", len(finder.anchors)
        require_room(96, what, "Use fewer of either.", n_anchors, facts.n_subsets)
        (sums,) = executor.one_pass([_SlotSums(finder)])
        cells = _at_thresholds(sums.weights, finder.slots(thresholds))
        if not facts.weighted:
            cells = cells.astype(np.int64)
        bins = _in_bins(sums, finder, cuts)
        return ThresholdCounts(thresholds, cells, facts.weight_exponent or 0, bins)
