"""The states of the regression metrics."""

from dataclasses import dataclass

import numpy as np

from .._algorithms.quantiles import Selection, select
from .._blocks import Lazy, clean, is_mapped, reduce, slices
from .._columns import Numbers, refuse_rows
from .._columns.codes import lane_bits
from .._kernels import metrics
from .._typing import Array, Rows
from ._job import Inputs, Job, mass
from ._means import Means, Summer, means, sum_by_fold


def targets(inputs: Inputs) -> tuple[Numbers, Numbers]:
    truth, predicted = inputs.numbers("y_true"), inputs.numbers("y_pred")
    if truth.width != predicted.width:
        raise ValueError(
            f"y_true has {truth.width} outputs, but {predicted.name} has {predicted.width}."
        )
    return truth, predicted


def _check(result: Array, inputs: Inputs) -> Array:
    """A NaN or an infinity in the input always reaches the sums, so only then is it looked for."""
    if not np.isfinite(result).all():
        for column in targets(inputs):
            column.refuse_non_finite()
    return result


def _error_sums(
    kind: int, truth: Array, predicted: Array, weights: Array | None, keys: Array, n_keys: int
) -> Array:
    width = truth.size // len(keys)
    bits = lane_bits(n_keys * width, len(keys))
    sums = np.zeros(n_keys * width << bits)
    flat = (truth.ravel(), predicted.ravel())
    metrics.sum_errors(kind, keys, *flat, weights, width if width > 1 else None, bits, sums)
    lanes = sums.reshape(n_keys, width, -1)
    return lanes.max(axis=2) if kind == metrics.LARGEST else lanes.sum(axis=2)  # type: ignore[no-any-return]


def _errors(kind: int) -> Summer:
    def summer(inputs: Inputs, block: slice, keys: Array, n_keys: int) -> Array:
        truth, predicted = targets(inputs)
        sums = _error_sums(
            kind, truth[block], predicted[block], inputs.weights_in(block), keys, n_keys
        )
        return _check(sums, inputs)

    return summer


def squared_errors(_: Job) -> Summer:
    return _errors(metrics.SQUARED)


def absolute_errors(_: Job) -> Summer:
    return _errors(metrics.ABSOLUTE)


def relative_errors(_: Job) -> Summer:
    return _errors(metrics.RELATIVE)


def squared_log_errors(_: Job) -> Summer:
    def summer(inputs: Inputs, block: slice, keys: Array, n_keys: int) -> Array:
        truth, predicted = targets(inputs)
        true = truth[block].ravel()
        # The logarithm of a ratio is one logarithm, where the difference of two is two.
        logs = np.empty(len(true))
        if not metrics.shifted_ratios(true, predicted[block].ravel(), logs):
            for column in (truth, predicted):
                column.refuse_non_finite()
                remedy = "mean_squared_log_error takes log(1 + value), so it needs values above -1."
                refuse_rows(column.name, column, lambda v: v <= -1, "too low value", remedy)
        np.log(logs, out=logs)
        zeros = clean(np.zeros(len(logs), np.float32))
        return _error_sums(
            metrics.SQUARED, clean(logs), zeros, inputs.weights_in(block), keys, n_keys
        )

    return summer


@dataclass
class Largest:
    errors: Array

    def pooled(self) -> "Largest":
        return Largest(np.fmax.reduce(self.errors, keepdims=True))


def largest_errors(job: Job) -> Largest:
    is_empty = job.once(mass).totals == 0
    largest = sum_by_fold(job, _errors(metrics.LARGEST), np.maximum).max(axis=1)
    return Largest(np.where(is_empty, np.nan, largest))


@dataclass
class Moments:
    """Weight, mean and summed squared deviations, by fold and output.

    The mean is a `pivot` from the data plus an `offset`, so that a large one costs no precision,
    and constant data has exactly no spread.
    """

    weight: Array
    pivot: Array
    offset: Array
    squares: Array

    def merge(self, other: "Moments") -> "Moments":
        weight, mine = self.weight + other.weight, self.weight > 0
        pivot, offset = (
            np.where(mine, self.pivot, other.pivot),
            np.where(mine, self.offset, other.offset),
        )
        share = other.weight / np.where(weight > 0, weight, 1)
        step = np.where(share > 0, (other.pivot - pivot) + (other.offset - offset), 0)
        squares = self.squares + other.squares + step * step * self.weight * share
        return Moments(weight, pivot, offset + step * share, squares)

    def pooled(self) -> "Moments":
        pivot = np.take_along_axis(self.pivot, self.weight.argmax(axis=0)[None], axis=0)
        offsets = np.where(self.weight > 0, (self.pivot - pivot) + self.offset, 0)
        weight = self.weight.sum(axis=0, keepdims=True)
        offset = (self.weight * offsets).sum(axis=0, keepdims=True) / weight
        squares = self.squares + self.weight * (offsets - offset) ** 2
        return Moments(weight, pivot, offset, squares.sum(axis=0, keepdims=True))


def moments(job: Job, of_errors: bool) -> Moments:
    def of_part(inputs: Inputs) -> Moments:
        truth, predicted = targets(inputs)
        width = truth.width

        def of_block(block: slice, pivots: Array | None = None) -> Moments:
            sums = np.zeros((inputs.k, width, 4))
            sums[..., 3] = 0 if pivots is None else pivots
            columns = (
                truth[block].ravel(),
                predicted[block].ravel() if of_errors else None,
                inputs.weights_in(block),
            )
            metrics.sum_moments(
                inputs.folds[block],
                *columns,
                width if width > 1 else None,
                pivots is not None,
                sums.ravel(),
            )
            weight, first, second, pivot = np.moveaxis(_check(sums, inputs), 2, 0)
            offset = first / np.where(weight > 0, weight, 1)
            squares = np.maximum(second - first * offset, 0)
            if pivots is None and (second > 1e3 * squares).any():
                # The first value was an outlier, and the subtraction cancelled. Pivot on the mean.
                return of_block(block, pivot + offset)
            return Moments(weight, pivot, offset, squares)

        return reduce(of_block, slices(inputs.n, inputs.k * width), Moments.merge)

    job.once(mass)
    return job.reduce(of_part, Moments.merge)


@dataclass
class Explained:
    """What is left of the truth's spread, and how many rows each fold has."""

    left: Means | Moments
    truth: Moments
    sizes: Array

    def pooled(self) -> "Explained":
        return Explained(self.left.pooled(), self.truth.pooled(), self.sizes.sum(keepdims=True))


def residuals(job: Job) -> Explained:
    return Explained(job.once(means, squared_errors), job.once(moments, False), job.folds.sizes)


def centred_residuals(job: Job) -> Explained:
    return Explained(job.once(moments, True), job.once(moments, False), job.folds.sizes)


def share_explained(state: Explained) -> Array:
    is_r2 = isinstance(state.left, Means)
    left = state.left.sums if isinstance(state.left, Means) else state.left.squares
    whole = state.truth.squares
    # A constant target scores 1 if it is met exactly, and 0 otherwise.
    shares = np.where(whole > 0, 1 - left / whole, left == 0).mean(axis=1)
    is_defined = (state.truth.weight[:, 0] > 0) & (state.sizes > is_r2)
    return np.where(is_defined, shares, np.nan)


def _middle_ranks(total: float) -> Array:
    return np.array([(total - 1) // 2, total // 2])


def _middle_weights(total: float) -> Array:
    # Weights that balance exactly must still do so after rounding.
    return total * np.array([0.5 - 1e-12, 0.5 + 1e-12])


@dataclass
class Medians:
    outputs: list[Selection]
    is_pooled: bool = False

    def pooled(self) -> "Medians":
        return Medians(self.outputs, is_pooled=True)


def absolute_error_ranks(job: Job) -> Medians:
    def of_output(output: int) -> Selection:
        def read(inputs: Inputs) -> tuple[Rows, Rows, Rows | None]:
            truth, predicted = (column.column(output) for column in targets(inputs))

            def errors(block: slice) -> Array:
                out = np.empty(block.stop - block.start)
                if not metrics.absolute_differences(truth[block], predicted[block], out):
                    _check(out, inputs)
                return clean(out)

            return (
                inputs.folds,
                Lazy(inputs.n, errors, is_mapped(truth) or is_mapped(predicted)),
                inputs.weights,
            )

        return select(
            job.table,
            job.bind(read),
            job.k,
            _middle_weights if job.weighted else _middle_ranks,
            copy=True,
        )

    job.once(mass)
    return Medians(
        list(map(of_output, range(job.reduce(lambda inputs: targets(inputs)[0].width, max))))
    )


def median(state: Medians) -> Array:
    middles = [own.pick()[None] if state.is_pooled else own.by_fold() for own in state.outputs]
    return np.mean(middles, axis=(0, 2))  # type: ignore[no-any-return]
