"""How much each row moves a metric. The error of an estimate is about the sum of these influences.

In large folds, a row's influence is on its own fold's value. In small ones it is on the *pooled*
value: that of all the rows together, with each fold given the same weight. A small fold's own value
is biased, and follows a group that fills the fold, which would then seem to have no influence.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from .._algorithms.buckets import Buckets
from .._algorithms.search import SlotFinder
from .._algorithms.shuffling import row_dtype, row_numbers
from .._blocks import ComputedRows, as_kernel_array, run
from .._columns import count
from .._kernels import rows as row_kernels
from .._messages import list_some
from .._typing import Array, Rows
from ._counts import Counts, counts
from ._job import Inputs, Job, predicted_classes, scored_classes
from ._means import Summer, means
from ._moments import ERROR, TRUTH, Spreads, spreads
from ._ranks import binary_ranking
from ._regression import squared_errors, targets

_MOST_CLASSES = 1000
_STEP = 1e-5
_MOST_NUDGED = 1 << 15
# The slopes of every fold cost the folds times the square of the classes.
_MOST_SLOPES_BY_FOLD = 1 << 22

# Which rows a metric of predicted classes is a share of.
Basis = Literal["positive class", "rarest class", "chosen classes", "smaller classes"]


@dataclass
class Events:
    """Rows that the metric rests on, such as the positives, of which there must be enough.

    `marks` says which rows they are, or is None for all. Each weighs its fold's `weights`.
    """

    noun: str
    by_fold: Array
    weights: Array
    marks: Rows | None = None
    in_each_fold: bool = False


@dataclass
class Influence:
    """A metric's pooled value, and `rows`: their influences, by fold if asked, or else on that.

    `fall` and `rise` are how far one more row could move a metric whose rows are bounded, even if
    no such row was seen. A `discrete` metric counts rows. `values` are those of the folds, if
    finding the influence gave them.
    """

    pooled: float
    rows: Callable[[bool], Rows]
    events: list[Events]
    fall: float = 0
    rise: float = 0
    discrete: bool = False
    values: Array | None = None


def _equal_folds(sizes: Array) -> Array:
    """The weight of a row in each fold, for the folds to weigh the same."""
    return 1 / (len(sizes) * sizes)


def all_rows(job: Job) -> Events:
    return Events("rows", job.folds.sizes, _equal_folds(job.folds.sizes))


def _rows_among(noun: str, codes: Rows, is_wanted: Array, job: Job, inputs: Inputs) -> Events:
    marks = ComputedRows(
        inputs.n, lambda block: as_kernel_array(is_wanted[codes[block]], np.float64)
    )
    return Events(noun, count(inputs.folds, job.k, amounts=marks), all_rows(job).weights, marks)


def _smaller_classes(truth: Rows, n_classes: int, job: Job, inputs: Inputs) -> Events:
    is_smaller = np.arange(n_classes) != count(truth, n_classes).argmax()
    return _rows_among("rows outside the largest class", truth, is_smaller, job, inputs)


def _weighted(
    job: Job, inputs: Inputs, read: Callable[..., Array], tables: Callable[[bool], list[Array]]
) -> Callable[[bool], Rows]:
    """Influences on the mean over folds, from those within a fold of one row's worth of weight.

    `tables` have a row for each fold, or one for all. `read` takes a block, its folds, and those.
    """

    def rows(by_fold: bool) -> Rows:
        weights = all_rows(job).weights
        filled = [np.repeat(table, job.k // len(table), axis=0) for table in tables(by_fold)]

        def read_block(block: slice) -> Array:
            folds = inputs.folds[block]
            return read(block, folds, *filled) * weights.take(folds)

        return ComputedRows(inputs.n, read_block)

    return rows


def _row_losses(summer: Summer, inputs: Inputs, block: slice) -> Array:
    n = block.stop - block.start
    return summer(inputs, block, as_kernel_array(np.arange(n, dtype=np.uint32)), n)


def of_mean(loss: Callable[[Job], Summer], root: bool, job: Job, inputs: Inputs) -> Influence:
    of_folds, summer = job.once(means, loss).by_output(), job.once(loss)
    pooled = of_folds.mean(axis=0, keepdims=True)

    def tables(by_fold: bool) -> list[Array]:
        centres = of_folds if by_fold else pooled
        return [
            centres,
            np.where(centres > 0, 0.5 / np.sqrt(centres), 0) if root else np.ones_like(centres),
        ]

    def read(block: slice, folds: Array, centres: Array, slopes: Array) -> Array:
        deviations = _row_losses(summer, inputs, block) - centres.take(folds, axis=0)
        return (deviations * slopes.take(folds, axis=0)).mean(axis=1)

    value = (np.sqrt(pooled) if root else pooled).mean()
    return Influence(float(value), _weighted(job, inputs, read, tables), [])


def of_class_loss(loss: Callable[[Job], Summer], job: Job, inputs: Inputs) -> Influence:
    """A mean over rows of scores. One that is badly wrong costs 1, or more."""
    classes, found = job.once(scored_classes), of_mean(loss, False, job, inputs)
    events = _smaller_classes(
        classes.checked(inputs.partition, "y_true"), len(classes), job, inputs
    )
    fall, rise = found.pooled / inputs.n, max(1 - found.pooled, 0) / inputs.n
    return replace(found, events=[events], fall=fall, rise=rise)


def of_r2(job: Job, inputs: Inputs) -> Influence:
    of_folds, summer, truth = job.once(spreads), squared_errors(job), targets(inputs)[0]
    moments, per_row = of_folds.moments, 1 / of_folds.sizes.reshape(-1, 1, 1, 1)
    even = replace(moments, weight=moments.weight * per_row, squares=moments.squares * per_row)
    of_folds = Spreads(even, of_folds.sizes)

    def tables(by_fold: bool) -> list[Array]:
        # A fold whose target is constant has no R² of its own to move.
        state = of_folds if by_fold and of_folds.of(TRUTH).all() else of_folds.pooled()
        own, squares = state.moments, state.of(TRUTH)
        pivot, offset = own.pivot[:, :, 0, TRUTH], own.offset[:, :, 0, TRUTH]
        return [
            pivot,
            offset,
            squares / own.weight[:, :, 0, 0],
            state.of(ERROR, centred=False) / squares,
        ]

    def read(block: slice, folds: Array, *by_fold: Array) -> Array:
        pivot, offset, variance, unexplained = (table.take(folds, axis=0) for table in by_fold)
        deviations = truth[block].reshape(pivot.shape) - pivot - offset
        errors = _row_losses(summer, inputs, block)
        return ((unexplained * deviations**2 - errors) / variance).mean(axis=1)

    *_, variance, unexplained = tables(False)
    varied = replace(
        all_rows(job), noun="rows of a varying target", by_fold=of_folds.sizes * variance.all()
    )
    return Influence(float(1 - unexplained.mean()), _weighted(job, inputs, read, tables), [varied])


def _class_rows(job: Job, inputs: Inputs) -> list[Rows]:
    classes = job.once(predicted_classes)
    return [classes.checked(inputs.partition, job.name(role)) for role in ("y_true", "y_pred")]


def _shares_of_folds(job: Job) -> Counts:
    state = job.once(counts)
    sizes = job.folds.sizes[state.fold]
    hits, true, predicted = (own / sizes for own in (state.hits, state.true, state.predicted))
    return replace(state, hits=hits, true=true, predicted=predicted)


def of_accuracy(job: Job, inputs: Inputs) -> Influence:
    state, (truth, predicted) = _shares_of_folds(job), _class_rows(job, inputs)
    of_folds = state.by_fold(state.hits) / state.by_fold(state.true)

    def read(block: slice, folds: Array, centres: Array) -> Array:
        return (truth[block] == predicted[block]) - centres.take(folds)

    pooled = float(of_folds.mean())
    rows = _weighted(
        job, inputs, read, lambda by_fold: [of_folds if by_fold else np.array([pooled])]
    )
    return Influence(pooled, rows, [], pooled / inputs.n, (1 - pooled) / inputs.n, discrete=True)


def _slopes(value: Callable[[Counts], Array], state: Counts) -> Array:
    """Derivatives by the share of hits, rows and predictions: an array (3, folds, classes)."""
    shares, k = np.array([state.hits, state.true, state.predicted]), state.k
    # A class that has no rows, or no predictions, must stay so. It may be without hits by chance.
    steps = _STEP * np.array([state.true, state.true, state.predicted])
    slopes, totals = np.zeros((3, k, len(state.classes))), state.by_fold(state.true)
    cells = np.array(list(itertools.product(range(3), np.unique(state.label))))
    for batch in np.array_split(
        cells, min(1 + len(cells) * len(state.label) // _MOST_NUDGED, len(cells))
    ):
        # Each (count, class) is nudged up in one copy of the folds, and down in another.
        (kinds, labels), size = batch.T, len(batch)
        nudges = np.zeros((3, size, len(state.label)))
        nudges[kinds, np.arange(size)] = steps[kinds] * (state.label == labels[:, None])
        nudged = shares[:, None] + np.concatenate([nudges, -nudges], axis=1)
        folds = (k * np.arange(2 * size)[:, None] + state.fold).ravel()
        copies = Counts(
            2 * size * k,
            state.classes,
            state.options,
            folds,
            np.tile(state.label, 2 * size),
            *nudged.reshape(3, -1),
        )
        up, down = value(copies).reshape(2, size, k)
        widths = 2 * np.bincount(
            folds[: len(folds) // 2], nudges.sum(axis=0).ravel(), size * k
        ).reshape(size, k)
        slopes[kinds, :, labels] = np.where(widths > 0, (up - down) / widths * totals, 0)
    return slopes


def _basis_rows(basis: Basis, side: str, state: Counts, job: Job, inputs: Inputs) -> Events:
    truth, predicted = _class_rows(job, inputs)
    if basis == "smaller classes":
        return _smaller_classes(truth, len(state.classes), job, inputs)
    codes, verb = (truth, "of") if side == "true" else (predicted, "predicted as")
    every_class, is_chosen = np.arange(len(state.classes)), state.chosen[0]
    if basis == "chosen classes":
        is_wanted = np.isin(every_class, state.label[is_chosen])
        return _rows_among(f"rows {verb} the chosen classes", codes, is_wanted, job, inputs)
    if basis == "positive class":
        code = state.positive
    else:
        code = state.label[
            np.where(is_chosen & (state.true > 0), getattr(state, side), np.inf).argmin()
        ]
    name = "the positive class" if code < 0 else f"class {list_some(state.classes[[code]])}"
    events = _rows_among(f"rows {verb} {name}", codes, every_class == code, job, inputs)
    # A fold that lacks the class averages over the others, which is another metric.
    return replace(events, in_each_fold=basis == "rarest class")


def of_counts(
    value: Callable[[Counts], Array], basis: Basis, side: str, job: Job, inputs: Inputs
) -> Influence:
    """`side` names the count, "true" or "predicted", that the metric divides by."""
    of_folds, (truth, predicted) = _shares_of_folds(job), _class_rows(job, inputs)
    state = of_folds.pooled()
    if len(state.present) > _MOST_CLASSES:
        raise ValueError(f"Beyond {_MOST_CLASSES} classes, only accuracy has an interval.")
    pooled_slopes = _slopes(value, state)

    def tables(by_fold: bool) -> list[Array]:
        is_quick = job.k * len(state.present) ** 2 <= _MOST_SLOPES_BY_FOLD
        return list(_slopes(value, of_folds) if by_fold and is_quick else pooled_slopes)

    def read(block: slice, folds: Array, by_hit: Array, by_truth: Array, by_guess: Array) -> Array:
        first = folds.astype(np.intp) * len(state.classes)
        true, guess = first + truth[block].astype(np.intp), first + predicted[block].astype(np.intp)
        return by_truth.take(true) + by_guess.take(guess) + by_hit.take(true) * (true == guess)

    by_hit, by_truth, by_prediction = pooled_slopes[:, 0]
    mistakes = by_truth[state.label, None] + by_prediction[state.label]
    np.fill_diagonal(mistakes, 0)
    return Influence(
        float(value(state)[0]),
        _weighted(job, inputs, read, tables),
        [_basis_rows(basis, side, state, job, inputs)],
        fall=-mistakes.min() / inputs.n,
        rise=(by_hit + by_truth + by_prediction).max() / inputs.n,
        discrete=True,
    )


def of_roc_auc(job: Job, inputs: Inputs) -> Influence:
    """LeDell, Petersen and van der Laan (2015): the share of the other side that a row beats.

    Rows are ranked within their folds, since the scores of two models need not be comparable.
    """
    ranking, k, n = binary_ranking(job), job.k, inputs.n
    columns: list[tuple[Rows, Any]] = [
        (ranking.scores(inputs), inputs.numbers("y_score").dtype),
        (row_numbers(n), row_dtype(n)),
    ]
    keys = ranking.keys(inputs)
    buckets, wins = Buckets.sort(keys, 2 * k, columns), np.zeros(n)

    def of_fold(fold: int) -> float:
        negatives, positives = buckets.gather(fold), buckets.gather(k + fold)
        if not len(negatives) or not len(positives):
            return np.nan
        finder = SlotFinder(positives)
        slots = [finder.slots(negatives), finder.slots(positives)]
        low, high = (count(own, finder.n_slots) for own in slots)
        beaten_by = 1 - (high.cumsum() - high / 2) / len(positives)
        beats = (low.cumsum() - low / 2) / len(negatives)
        for key, own, shares in zip((fold, k + fold), slots, (beaten_by, beats), strict=True):
            row_kernels.put(buckets.gather(key, 1), shares.take(own), wins)
        return float((beats * high).sum() / len(positives))

    values = np.array(run(of_fold, range(k), threaded=n > 50_000 * k))
    pooled, sizes = float(values.mean()), buckets.counts.reshape(2, k)
    weights = np.concatenate([_equal_folds(own) for own in sizes])
    truth = ranking.classes.checked(inputs.partition, "y_true")
    positives = ComputedRows(
        n, lambda block: as_kernel_array(truth[block] == ranking.positive, np.float64)
    )
    events = [
        Events("positives", sizes[1], weights[k:], positives),
        Events(
            "negatives",
            sizes[0],
            weights[:k],
            ComputedRows(n, lambda b: as_kernel_array(1 - positives[b])),
        ),
    ]
    # A row that the model knows nothing of beats half of the other side.
    reach = 0.5 * weights.reshape(2, k).mean(axis=1).max()

    def rows(by_fold: bool) -> Rows:
        centres = np.tile(values if by_fold else np.full(k, pooled), 2)

        def read(block: slice) -> Array:
            own = keys[block]
            return (wins[block] - centres.take(own)) * weights.take(own)

        return ComputedRows(n, read)

    return Influence(pooled, rows, events, pooled * reach, (1 - pooled) * reach, values=values)
