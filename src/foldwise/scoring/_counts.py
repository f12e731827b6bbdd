"""The state that all metrics of predicted classes share."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._algorithms.crosstab import Crosstab
from .._blocks import ComputedRows, as_kernel_array, block_slices, map_reduce
from .._caching import cached
from .._columns import pairs
from .._columns.codes import add_lanes, lane_bits
from .._kernels import metrics
from .._typing import Array, Rows
from ._classes import WrongGuessError, given_labels, positions, positive_class
from ._job import Inputs, Job, Options, mass, predicted_classes

_MOST_DENSE_CELLS = 1 << 17
_MOST_MATRIX_CELLS = 1 << 28


@dataclass
class Counts:
    """One entry for each class that occurs in each fold, so that memory follows the input."""

    k: int
    classes: Array
    options: Options
    fold: Array
    label: Array
    hits: Array
    true: Array
    predicted: Array

    def by_fold(self, amounts: Array) -> Array:
        return np.bincount(self.fold, amounts, self.k)

    @cached
    def present(self) -> Array:
        """The codes of the classes that occur, or are known to exist."""
        known = self.options.known is not None
        return np.flatnonzero(np.bincount(self.label, minlength=len(self.classes)) + known)

    @cached
    def positive(self) -> int:
        code = positive_class(self.classes[self.present], self.options.pos_label)
        return -1 if code < 0 else int(self.present[code])

    @cached
    def chosen(self) -> tuple[Array, Array]:
        """Which entries `labels` asks for, and how many classes each fold averages over."""
        if self.options.labels is None:
            return np.ones(len(self.fold), bool), np.bincount(self.fold, minlength=self.k)
        codes = _label_codes(self.classes, self.options)
        return np.isin(self.label, codes), np.full(self.k, len(codes))

    def pooled(self) -> "Counts":
        label = np.unique(self.label)
        hits, true, predicted = (
            np.bincount(self.label, own)[label] for own in (self.hits, self.true, self.predicted)
        )
        return replace(
            self, k=1, fold=0 * label, label=label, hits=hits, true=true, predicted=predicted
        )


def _label_codes(classes: Array, options: Options) -> Array:
    return positions(classes, given_labels(options.labels))


def _matrices(job: Job, weighted: bool) -> Array:
    """A confusion matrix for each fold."""
    classes, name = job.once(predicted_classes), job.name("y_pred")
    n_cells = job.k * len(classes) ** 2

    def of_partition(inputs: Inputs) -> Array:
        truth, predicted = (
            classes.read(inputs.partition, "y_true"),
            classes.read(inputs.partition, name),
        )

        def of_block(block: slice) -> Array:
            bits = lane_bits(n_cells, block.stop - block.start)
            sums = np.zeros(n_cells << bits, np.float64 if weighted else np.int64)
            columns = (inputs.folds[block], truth[block], predicted[block])
            weights = inputs.weights_in(block) if weighted else None
            if not metrics.count_confusion(columns, weights, len(classes), bits, sums):
                raise WrongGuessError
            return add_lanes(sums, bits)

        return map_reduce(of_block, block_slices(inputs.n, n_cells), np.add)

    return job.reduce(of_partition, np.add).reshape(job.k, len(classes), -1)


def _from_matrices(job: Job, keep: Array | None) -> tuple[Array, ...]:
    sums = job.once(_matrices, job.weighted)
    seen = job.once(_matrices, False) if job.weighted and job.once(mass).has_zeros else sums
    cells = np.flatnonzero(seen.sum(axis=1) + seen.sum(axis=2))
    if keep is not None:
        sums = sums * np.outer(keep, keep)
    margins = (np.diagonal(sums, axis1=1, axis2=2), sums.sum(axis=2), sums.sum(axis=1))
    return cells, *(margin.ravel()[cells] for margin in margins)


def _from_crosstabs(job: Job, keep: Array | None) -> tuple[Array, ...]:
    classes, name, k = job.once(predicted_classes), job.name("y_pred"), job.k
    size = len(classes)

    def of_partition(inputs: Inputs) -> tuple[Crosstab, Crosstab]:
        truth, predicted = (
            classes.checked(inputs.partition, "y_true"),
            classes.checked(inputs.partition, name),
        )
        is_hit = ComputedRows(
            inputs.n, lambda b: as_kernel_array((truth[b] == predicted[b]).view(np.uint8))
        )
        weights: Rows | None = inputs.weights
        if keep is not None:
            weights = ComputedRows(
                inputs.n,
                lambda b: as_kernel_array(
                    keep[truth[b]]
                    * keep[predicted[b]]
                    * (1.0 if inputs.weights is None else inputs.weights[b])
                ),
            )
        return (
            Crosstab.of(inputs.folds, pairs(truth, size, is_hit, 2), (k, 2 * size), weights),
            Crosstab.of(inputs.folds, predicted, (k, size), weights),
        )

    by_truth, by_prediction = job.reduce(
        of_partition, lambda a, b: (a[0].merge(b[0]), a[1].merge(b[1]))
    )
    cells, places = _union(by_truth.cells >> 1, by_prediction.cells)
    own, other = places[: len(by_truth.cells)], places[len(by_truth.cells) :]
    columns = [
        (own, by_truth.sums * (by_truth.cells & 1)),
        (own, by_truth.sums),
        (other, by_prediction.sums),
    ]
    return cells, *(np.bincount(at, sums, len(cells)) for at, sums in columns)


def _union(a: Array, b: Array) -> tuple[Array, Array]:
    """``np.unique`` with its inverse, in linear time, of two arrays that are each sorted."""
    both = np.concatenate([a, b])
    order = np.argsort(both, kind="stable")
    is_new = np.diff(both[order], prepend=-1) > 0
    places = np.empty_like(order)
    places[order] = is_new.cumsum() - 1
    return both[order[is_new]], places


def counts(job: Job, keep: Array | None = None) -> Counts:
    """With `keep`, only rows whose true and predicted classes are both marked in it count."""
    if job.weighted:
        job.once(mass)
    classes = job.once(predicted_classes).values
    source: Callable[[Job, Array | None], tuple[Array, ...]] = _from_crosstabs
    if job.k * len(classes) ** 2 <= min(_MOST_DENSE_CELLS, max(job.table.n, 4096)):
        source = _from_matrices
    cells, *sums = source(job, keep)
    fold = cells // len(classes)
    return Counts(
        job.k,
        classes,
        job.options,
        fold,
        cells - fold * len(classes),
        *(own.astype(np.float64) for own in sums),
    )


def counts_within_labels(job: Job) -> Counts:
    if job.options.labels is None:
        return job.once(counts)
    classes = job.once(predicted_classes).values
    return counts(job, np.isin(np.arange(len(classes)), _label_codes(classes, job.options)))


@dataclass
class Matrices:
    cells: Array
    classes: Array

    def pooled(self) -> "Matrices":
        return Matrices(self.cells.sum(axis=0, keepdims=True), self.classes)


def _in_given_weights(cells: Array, job: Job) -> Array:
    return cells if job.weight_exponent is None else np.ldexp(cells, job.weight_exponent)


def confusion_matrices(job: Job) -> Matrices:
    state, options = job.once(counts), job.options
    codes = state.present if options.labels is None else _label_codes(state.classes, options)
    if job.k * len(codes) ** 2 > _MOST_MATRIX_CELLS:
        raise ValueError(
            f"{job.k} confusion matrices of {len(codes):,} classes would take "
            f"{8e-9 * job.k * len(codes) ** 2:,.0f} GB. Choose some classes with labels, or use a "
            "metric such as f1_macro, whose memory is linear in the classes."
        )
    names = state.classes[codes] if options.labels is None else given_labels(options.labels)
    if np.array_equal(codes, np.arange(len(state.classes))):
        return Matrices(_in_given_weights(job.once(_matrices, job.weighted), job), names)
    # Count in the order asked for, with one more class for all the rest.
    size, classes, name, k = len(codes) + 1, job.once(predicted_classes), job.name("y_pred"), job.k
    new = np.full(len(classes), size - 1, np.uint32)
    new[codes[codes >= 0]] = np.flatnonzero(codes >= 0)

    def of_partition(inputs: Inputs) -> Crosstab:
        truth, predicted = (
            classes.checked(inputs.partition, column) for column in ("y_true", name)
        )
        cells = pairs(
            ComputedRows(inputs.n, lambda b: new[truth[b]]),
            size,
            ComputedRows(inputs.n, lambda b: new[predicted[b]]),
            size,
        )
        return Crosstab.of(inputs.folds, cells, (k, size * size), inputs.weights)

    cells = job.reduce(of_partition, Crosstab.merge).to_dense().reshape(k, size, size)
    return Matrices(_in_given_weights(np.ascontiguousarray(cells[:, :-1, :-1]), job), names)
