"""Centred moments of the truth and of the error, for R² and explained variance.

Sums of raw squares would cancel. So each block sums deviations from a value in the data, and blocks
merge as in Chan, Golub and LeVeque (1979).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._columns.codes import lane_bits
from .._kernels import metrics
from .._typing import Array
from .executor import Executor
from .facts import Facts
from .reading import Block, PartitionData
from .statistic import PREDICTED_VALUES, Derived, Mergeable, Statistic, by_segment, segment_sums
from .totals import RowTotals
from .value_losses import checked, targets

TRUTH, ERROR = 0, 1
_LANE_AXIS = 2
_MOST_UNMERGED = 1024
# The pivot was an outlier if centring leaves less than this share of the squares about it.
_LEAST_SHARE_LEFT = 1e-3


class Moments(NamedTuple):
    """Weight, mean and summed squared deviations, by subset, output, lane, and `TRUTH` or `ERROR`.

    The mean is a `pivot` from the data plus an `offset`, so that a large one costs no precision,
    and constant data has exactly no variance.
    """

    weight: Array
    pivot: Array
    offset: Array
    squares: Array

    def merged_along(self, axis: int) -> "Moments":
        """The axis stays, with length one."""
        if self.weight.shape[axis] == 1:
            return self
        pivot = np.take_along_axis(self.pivot, self.weight.argmax(axis, keepdims=True), axis)
        offsets = np.where(self.weight > 0, (self.pivot - pivot) + self.offset, 0)
        weight = self.weight.sum(axis, keepdims=True)
        offset = (self.weight * offsets).sum(axis, keepdims=True) / np.where(weight > 0, weight, 1)
        squares = self.squares + self.weight * (offsets - offset) ** 2
        return Moments(weight, pivot, offset, squares.sum(axis, keepdims=True))


def _empty_cells(n_cells: int) -> Array:
    """Zeroed cells that each lie within one cache line."""
    size = metrics.MOMENT_CELL.itemsize
    memory = np.zeros((n_cells + 1) * size, np.uint8)
    return np.frombuffer(memory, metrics.MOMENT_CELL, n_cells, -memory.ctypes.data % size)


def _block_moments(block: Block, pivots: Array | None = None) -> Moments:
    truth, predicted = targets(block)
    width = truth.size // block.n_rows
    # The cells, and as much again in the arrays that are made from them.
    block.facts.require_room(2 * metrics.MOMENT_CELL.itemsize, width)
    bits = lane_bits(metrics.MOMENT_SUMS * block.n_subsets * width, block.n_rows)
    cells = _empty_cells((block.n_subsets * width) << bits).reshape(block.n_subsets, width, -1)
    if pivots is not None:
        cells["pivot"] = pivots
    metrics.sum_moments(
        (block.subsets, truth.ravel(), predicted.ravel()),
        block.weights,
        width if width > 1 else None,
        pivots is not None,
        bits,
        cells.ravel().view(np.float64),
    )
    weight, deviations = cells["weight"], checked(cells["deviations"], block.data)
    offset = deviations / np.where(weight > 0, weight, 1)
    squares = np.maximum(cells["squares"] - deviations * offset, 0)
    if pivots is None and np.count_nonzero(squares < _LEAST_SHARE_LEFT * cells["squares"]):
        return _block_moments(block, cells["pivot"] + offset)
    return Moments(weight, cells["pivot"], offset, squares)


@dataclass(frozen=True)
class _MomentsInLanes(Mergeable[Moments]):
    reads = PREDICTED_VALUES

    def n_cells(self, data: PartitionData) -> int:
        return metrics.MOMENT_SUMS * data.facts.n_subsets * data.numbers("y_true").width

    def summarise(self, block: Block) -> Moments:
        return _block_moments(block)

    def merge(self, earlier: Moments, later: Moments) -> Moments:
        # Merging takes many small steps, so lanes are collected until there are enough.
        joined = Moments(
            *(np.concatenate(pair, _LANE_AXIS) for pair in zip(earlier, later, strict=True))
        )
        return joined.merged_along(_LANE_AXIS) if joined.weight.size > _MOST_UNMERGED else joined


@dataclass
class Variation:
    """Moments in one lane, and the number of rows in each subset."""

    moments: Moments
    sizes: Array

    @property
    def weights(self) -> Array:
        """By subset and output."""
        return self.moments.weight[:, :, 0, 0]

    def squares(self, of: int, *, centred: bool = True) -> Array:
        """The sum of squares of `TRUTH` or `ERROR` by subset and output, about its mean or zero."""
        weight, pivot, offset, squares = self.moments
        from_zero = 0 if centred else weight * (pivot + offset) ** 2
        return (squares + from_zero)[:, :, 0, of]

    def collapse(self, n_segments: int) -> "Variation":
        merged = Moments(*(by_segment(each, n_segments) for each in self.moments)).merged_along(1)
        moments = Moments(*(each[:, 0] for each in merged))
        return Variation(moments, segment_sums(self.sizes, n_segments))


@dataclass(frozen=True)
class TargetVariation(Derived[Variation]):
    reads = PREDICTED_VALUES

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        return _MomentsInLanes(), RowTotals()

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Variation:
        moments, sizes = ingredients
        return Variation(moments.merged_along(_LANE_AXIS), sizes)
