"""Checking the weights, which the executor does in the first pass of any weighted call."""

from dataclasses import dataclass

import numpy as np

from .._columns import refuse_rows
from .reading import Block
from .statistic import Mergeable

# Weights between these leave room for any number of rows, and any loss that they multiply.
_LEAST_SAFE, _MOST_SAFE = 2.0**-200, 2.0**170


class ExtremeWeightsError(Exception):
    """Some weights are near the ends of the floats, so the executor must scale them all."""


@dataclass(frozen=True)
class LargestWeight(Mergeable[float]):
    """Refuses bad weights, and `unless_extreme`, raises before others can overflow on them."""

    unless_extreme: bool
    reads_subsets = False

    def summarise(self, block: Block) -> float:
        given = block.data.numbers("sample_weight").single()
        weights = block.numbers("sample_weight")
        # As unsigned integers, floats keep their order, and negative ones and NaN come last.
        largest = float(weights.view(f"u{weights.itemsize}").max().view(weights.dtype))
        if not 0 < largest < np.inf:
            # This may yet be a zero, of either sign.
            largest = float(weights.max())
            if not (weights.min() >= 0 and largest < np.inf):
                given.refuse_non_finite()
                remedy = "Weights stand for numbers of repeats, so make them zero or more."
                refuse_rows(given.name, given, lambda rows: rows < 0, "negative value", remedy)
        if self.unless_extreme and largest and not _LEAST_SAFE < largest < _MOST_SAFE:
            raise ExtremeWeightsError
        return largest

    def merge(self, earlier: float, later: float) -> float:
        return max(earlier, later)
