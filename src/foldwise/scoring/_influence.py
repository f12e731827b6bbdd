"""How much each row moves a metric. The error of an estimate is about the sum of these influences.

Influences are taken at the *centre*: the metric of all the rows together, with each fold given the
same weight. A fold's own value would not do. It is biased in a small fold, and it follows a group
that fills the fold, which would then seem to have no influence at all.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from .._algorithms.buckets import Buckets
from .._algorithms.locating import Locator
from .._algorithms.shuffling import row_dtype, row_numbers
from .._blocks import Lazy, clean, run
from .._columns import count
from .._kernels import rows as row_kernels
from .._messages import some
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


@dataclass
class Influence:
    """A metric's centre, and each row's influence on it.

    `fall` and `rise` are how far one more row could move a metric whose rows are bounded, even if
    no such row was seen. A `discrete` metric counts rows. `values` are those of the folds, if
    finding the influence gave them.
    """

    centre: float
    rows: Rows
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
    marks = Lazy(inputs.n, lambda block: clean(is_wanted[codes[block]], np.float64))
    return Events(noun, count(inputs.folds, job.k, amounts=marks), all_rows(job).weights, marks)


def _smaller_classes(truth: Rows, n_classes: int, job: Job, inputs: Inputs) -> Events:
    is_smaller = np.arange(n_classes) != count(truth, n_classes).argmax()
    return _rows_among("rows outside the largest class", truth, is_smaller, job, inputs)


def _weighted(job: Job, inputs: Inputs, read: Callable[[slice], Array]) -> Lazy:
    weights = all_rows(job).weights
    return Lazy(inputs.n, lambda block: read(block) * weights.take(inputs.folds[block]))


def _row_losses(summer: Summer, inputs: Inputs, block: slice) -> Array:
    n = block.stop - block.start
    return summer(inputs, block, clean(np.arange(n, dtype=np.uint32)), n)


def of_mean(loss: Callable[[Job], Summer], root: bool, job: Job, inputs: Inputs) -> Influence:
    by_output, summer = job.once(means, loss).by_output().mean(axis=0), job.once(loss)
    slopes = np.where(by_output > 0, 0.5 / np.sqrt(by_output), 0) if root else 1

    def read(block: slice) -> Array:
        return ((_row_losses(summer, inputs, block) - by_output) * slopes).mean(axis=1)

    centre = (np.sqrt(by_output) if root else by_output).mean()
    return Influence(float(centre), _weighted(job, inputs, read), [])


def of_class_loss(loss: Callable[[Job], Summer], job: Job, inputs: Inputs) -> Influence:
    """A mean over rows of scores. One that is badly wrong costs 1, or more."""
    classes, found = job.once(scored_classes), of_mean(loss, False, job, inputs)
    events = _smaller_classes(classes.checked(inputs.part, "y_true"), len(classes), job, inputs)
    fall, rise = found.centre / inputs.n, max(1 - found.centre, 0) / inputs.n
    return replace(found, events=[events], fall=fall, rise=rise)


def of_r2(job: Job, inputs: Inputs) -> Influence:
    by_fold, summer, truth = job.once(spreads), squared_errors(job), targets(inputs)[0]
    moments, weights = by_fold.moments, all_rows(job).weights.reshape(-1, 1, 1, 1)
    even = replace(moments, weight=moments.weight * weights, squares=moments.squares * weights)
    state = Spreads(even, by_fold.sizes).pooled()
    variance = state.of(TRUTH)[0]
    unexplained = state.of(ERROR, centred=False)[0] / variance
    pivot, offset = state.moments.pivot[0, :, 0, TRUTH], state.moments.offset[0, :, 0, TRUTH]

    def read(block: slice) -> Array:
        deviations = truth[block].reshape(-1, truth.width) - pivot - offset
        errors = _row_losses(summer, inputs, block)
        return ((unexplained * deviations**2 - errors) / variance).mean(axis=1)

    varied = replace(
        all_rows(job), noun="rows of a varying target", by_fold=by_fold.sizes * variance.all()
    )
    return Influence(float(1 - unexplained.mean()), _weighted(job, inputs, read), [varied])


def _class_rows(job: Job, inputs: Inputs) -> list[Rows]:
    classes = job.once(predicted_classes)
    return [classes.checked(inputs.part, job.name(role)) for role in ("y_true", "y_pred")]


def _with_equal_folds(job: Job) -> Counts:
    state = job.once(counts)
    weights = all_rows(job).weights[state.fold]
    hits, true, predicted = (own * weights for own in (state.hits, state.true, state.predicted))
    return replace(state, hits=hits, true=true, predicted=predicted).pooled()


def of_accuracy(job: Job, inputs: Inputs) -> Influence:
    state, (truth, predicted) = _with_equal_folds(job), _class_rows(job, inputs)
    centre = float(state.hits.sum() / state.true.sum())
    rows = _weighted(job, inputs, lambda block: (truth[block] == predicted[block]) - centre)
    return Influence(centre, rows, [], centre / inputs.n, (1 - centre) / inputs.n, discrete=True)


def _slopes(value: Callable[[Counts], Array], state: Counts) -> Array:
    """The derivatives of a single fold's metric by the hits, rows and predictions of each class."""
    counted, size = np.array([state.hits, state.true, state.predicted]), len(state.label)
    # A class that has no rows, or no predictions, must stay so. It may be without hits by chance.
    steps = _STEP * np.array([state.true, state.true, state.predicted])
    slopes, cells = np.zeros((3, len(state.classes))), np.argwhere(steps)
    for batch in np.array_split(cells, 1 + len(cells) * size // _MOST_NUDGED):
        # Each count is nudged up in one copy of the fold, and down in another.
        (kinds, entries), k = batch.T, 2 * len(batch)
        nudged = np.repeat(counted[:, None], k, axis=1)
        nudged[kinds, np.arange(0, k, 2), entries] += steps[kinds, entries]
        nudged[kinds, np.arange(1, k, 2), entries] -= steps[kinds, entries]
        cells_of_copies = (np.arange(k).repeat(size), np.tile(state.label, k))
        values = value(
            Counts(k, state.classes, state.options, *cells_of_copies, *nudged.reshape(3, -1))
        )
        slopes[kinds, state.label[entries]] = (values[::2] - values[1::2]) / (
            2 * steps[kinds, entries]
        )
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
        code = state.label[np.where(is_chosen, getattr(state, side), np.inf).argmin()]
    name = "the positive class" if code < 0 else f"class {some(state.classes[[code]])}"
    return _rows_among(f"rows {verb} {name}", codes, every_class == code, job, inputs)


def of_counts(
    value: Callable[[Counts], Array], basis: Basis, side: str, job: Job, inputs: Inputs
) -> Influence:
    """`side` names the count, "true" or "predicted", that the metric divides by."""
    state, (truth, predicted) = _with_equal_folds(job), _class_rows(job, inputs)
    if len(state.present) > _MOST_CLASSES:
        raise ValueError(f"Beyond {_MOST_CLASSES} classes, only accuracy has an interval.")
    by_hit, by_truth, by_prediction = _slopes(value, state)

    def read(block: slice) -> Array:
        true, guess = truth[block], predicted[block]
        return by_truth.take(true) + by_prediction.take(guess) + by_hit.take(true) * (true == guess)

    mistakes = by_truth[state.label, None] + by_prediction[state.label]
    np.fill_diagonal(mistakes, 0)
    return Influence(
        float(value(state)[0]),
        _weighted(job, inputs, read),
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
    buckets, wins = Buckets(keys, 2 * k, columns), np.zeros(n)

    def of_fold(fold: int) -> float:
        negatives, positives = buckets.gather(fold), buckets.gather(k + fold)
        if not len(negatives) or not len(positives):
            return np.nan
        locator = Locator(positives)
        slots = [locator.slots(negatives), locator.slots(positives)]
        low, high = (count(own, locator.n_slots) for own in slots)
        beaten_by = 1 - (high.cumsum() - high / 2) / len(positives)
        beats = (low.cumsum() - low / 2) / len(negatives)
        for key, own, shares in zip((fold, k + fold), slots, (beaten_by, beats), strict=True):
            row_kernels.put(buckets.gather(key, 1), shares.take(own), wins)
        return float((beats * high).sum() / len(positives))

    values = np.array(run(of_fold, range(k), threaded=n > 50_000 * k))
    centre, sizes = float(values.mean()), buckets.counts.reshape(2, k)
    weights = np.concatenate([_equal_folds(own) for own in sizes])
    truth = ranking.classes.checked(inputs.part, "y_true")
    positives = Lazy(n, lambda block: clean(truth[block] == ranking.positive, np.float64))
    events = [
        Events("positives", sizes[1], weights[k:], positives),
        Events("negatives", sizes[0], weights[:k], Lazy(n, lambda b: clean(1 - positives[b]))),
    ]
    # A row that the model knows nothing of beats half of the other side.
    reach = 0.5 * weights.reshape(2, k).mean(axis=1).max()
    rows = Lazy(n, lambda block: (wins[block] - centre) * weights.take(keys[block]))
    return Influence(centre, rows, events, centre * reach, (1 - centre) * reach, values=values)
