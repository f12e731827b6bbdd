"""Quantiles of the scores, from a sample that is the same however the rows are cut into chunks."""

import operator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._typing import Array
from .reading import Block
from .score_ranges import GOLDEN_RATIO
from .statistic import Mergeable, Reads

_LEAST_ROWS, _ROWS_A_QUANTILE = 1 << 18, 8


class SortedSample(NamedTuple):
    """Sorted scores with their running weight, and the least and the greatest of all the scores."""

    scores: Array
    running: Array
    ends: Array

    def quantiles(self, count: int) -> Array:
        """Evenly spaced from the least to the greatest. Each is some row's score."""
        if count >= len(self.scores):
            return np.concatenate([self.ends[:1], self.scores, self.ends[1:]])
        # Weights that reach a quantile exactly must still do so after rounding.
        shares = np.arange(1, count - 1) / (count - 1) - 1e-12
        inner = self.scores[self.running.searchsorted(shares * self.running[-1])]
        return np.concatenate([self.ends[:1], inner, self.ends[1:]])


class Sampled(NamedTuple):
    """Block by block: the sampled scores, their weights if any, and the two ends of all scores."""

    scores: list[Array]
    weights: list[Array]
    ends: list[float]

    def sorted(self) -> SortedSample:
        scores, ends = np.concatenate(self.scores), np.array([min(self.ends), max(self.ends)])
        if not self.weights:
            return SortedSample(np.sort(scores), np.arange(1.0, len(scores) + 1), ends)
        order, weights = scores.argsort(), np.concatenate(self.weights)
        order = order[weights[order] > 0]
        return SortedSample(scores[order], weights[order].cumsum(dtype=np.float64), ends)


@dataclass(frozen=True)
class EvenSample(Mergeable[Sampled]):
    """Enough rows of one `column` of the scores for `n_quantiles`: all, unless they are many."""

    column: int
    n_quantiles: int
    reads = Reads(numbers=("y_score",))
    reads_subsets = False

    def _rows(self, block: Block) -> Array:
        """One row from each of equal stretches of the whole table."""
        n_rows, first = block.facts.n_rows, block.data.partition.start + block.rows.start
        stretch = max(n_rows / max(_LEAST_ROWS, _ROWS_A_QUANTILE * self.n_quantiles), 1)
        steps = np.arange(max(first // stretch - 1, 0), (first + block.n_rows) // stretch + 1)
        offsets = steps * GOLDEN_RATIO
        rows = ((steps + (offsets - np.floor(offsets))) * stretch).astype(np.intp) - first
        return rows[slice(*rows.searchsorted([0, block.n_rows]))]

    def summarise(self, block: Block) -> Sampled:
        column, rows, weights = block.data.numbers("y_score"), self._rows(block), block.weights
        scores = column.column(self.column)[block.rows]
        ends = [float(scores.min()), float(scores.max())]
        if not np.isfinite(ends).all():
            column.refuse_non_finite()
        if weights is None:
            return Sampled([scores[rows]], [], ends)
        if not weights.all():
            counted = scores[weights > 0]
            ends = [float(counted.min()), float(counted.max())] if len(counted) else []
        return Sampled([scores[rows]], [weights[rows]], ends)

    def merge(self, earlier: Sampled, later: Sampled) -> Sampled:
        return Sampled(*map(operator.add, earlier, later))
