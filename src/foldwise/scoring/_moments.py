"""The state of R² and explained variance: centred moments of the truth and of the error."""

from dataclasses import dataclass

import numpy as np

from .._blocks import block_slices, map_reduce
from .._columns.codes import lane_bits
from .._kernels import metrics
from .._typing import Array
from ._job import Inputs, Job, mass
from ._regression import checked, targets

TRUTH, ERROR = 0, 1


@dataclass
class Moments:
    """Weight, mean and summed squared deviations, by fold, output, and `TRUTH` or `ERROR`.

    The mean is a `pivot` from the data plus an `offset`, so that a large one costs no precision,
    and constant data has exactly no spread.
    """

    weight: Array
    pivot: Array
    offset: Array
    squares: Array

    def along(self, axis: int) -> "Moments":
        """Merge the entries along an axis, which stays with length one."""
        pivot = np.take_along_axis(self.pivot, self.weight.argmax(axis, keepdims=True), axis)
        offsets = np.where(self.weight > 0, (self.pivot - pivot) + self.offset, 0)
        weight = self.weight.sum(axis, keepdims=True)
        offset = (self.weight * offsets).sum(axis, keepdims=True) / np.where(weight > 0, weight, 1)
        squares = self.squares + self.weight * (offsets - offset) ** 2
        return Moments(weight, pivot, offset, squares.sum(axis, keepdims=True))

    def merge(self, other: "Moments") -> "Moments":
        """Join lanes, which lie along the last axis but one, and merge them once they are many."""
        joined = Moments(
            *(
                np.concatenate(pair, 2)
                for pair in zip(vars(self).values(), vars(other).values(), strict=True)
            )
        )
        return joined.along(2) if joined.weight.size > 1024 else joined


@dataclass
class Spreads:
    moments: Moments
    sizes: Array

    def pooled(self) -> "Spreads":
        return Spreads(self.moments.along(0), self.sizes.sum(keepdims=True))

    def of(self, side: int, *, centred: bool = True) -> Array:
        """The sum of squares by fold and output, about the mean or about zero."""
        own = self.moments
        about_zero = 0 if centred else own.weight * (own.pivot + own.offset) ** 2
        return (own.squares + about_zero)[:, :, 0, side]


def _of_block(inputs: Inputs, block: slice, pivots: Array | None = None) -> Moments:
    (truth, predicted), weights = targets(inputs), inputs.weights_in(block)
    width, bits = truth.width, lane_bits(8 * inputs.k * truth.width, block.stop - block.start)
    sums = np.zeros((inputs.k, width, 1 << bits, 8))
    if pivots is not None:
        sums[..., 4:6] = pivots
    columns = (inputs.folds[block], truth[block].ravel(), predicted[block].ravel())
    metrics.sum_moments(
        columns, weights, width if width > 1 else None, pivots is not None, bits, sums.ravel()
    )
    first, second, pivot, weight = sums[..., :2], sums[..., 2:4], sums[..., 4:6], sums[..., 6:7]
    if weights is not None:
        inputs.check_weights(weights.min(), weight)
    offset = checked(first, inputs) / np.where(weight > 0, weight, 1)
    squares = np.maximum(second - first * offset, 0)
    if pivots is None and (second > 1e3 * squares).any():
        # A first value was an outlier, and the subtraction cancelled. Pivot on the mean.
        return _of_block(inputs, block, pivot + offset)
    return Moments(weight, pivot, offset, squares)


def spreads(job: Job) -> Spreads:
    def of_partition(inputs: Inputs) -> Moments:
        blocks = block_slices(inputs.n, 8 * inputs.k * targets(inputs)[0].width)
        return map_reduce(lambda block: _of_block(inputs, block), blocks, Moments.merge)

    moments = job.reduce(of_partition, Moments.merge).along(2)
    if not moments.weight.any():
        job.once(mass)
    return Spreads(moments, job.folds.sizes)


def _share_explained(state: Spreads, left: Array, least_rows: int) -> Array:
    whole = state.of(TRUTH)
    # A constant target scores 1 if it is met exactly, and 0 otherwise.
    shares = np.where(whole == 0, left == 0, 1 - left / whole).mean(axis=1)
    return np.where(
        (state.moments.weight[:, 0, 0, 0] > 0) & (state.sizes >= least_rows), shares, np.nan
    )


def r2(state: Spreads) -> Array:
    return _share_explained(state, state.of(ERROR, centred=False), 2)


def explained_variance(state: Spreads) -> Array:
    return _share_explained(state, state.of(ERROR), 1)
