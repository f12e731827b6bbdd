"""How much each row moves its fold's value of a metric.

A fold's error is about the sum of its rows' influences, so their spread gives its variance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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
from ._moments import ERROR, TRUTH, spreads
from ._ranks import binary_ranking
from ._regression import squared_errors, targets

_MOST_CLASSES = 1000
_STEP = 1e-5


@dataclass
class Events:
    """Rows that the metric is conditional on, of which there must be enough."""

    noun: str
    by_fold: Array
    marks: Rows | None = None
    in_each_fold: bool = True


@dataclass
class Influence:
    """`values` are the metric's, if finding the influence gave them. `discrete` ones count rows."""

    rows: Rows
    events: list[Events]
    discrete: bool = False
    values: Array | None = None


def _marks(codes: Rows, code: int) -> Lazy:
    return Lazy(len(codes), lambda block: clean(codes[block] == code, np.float64))


def _row_losses(summer: Summer, inputs: Inputs, block: slice) -> Array:
    n = block.stop - block.start
    return summer(inputs, block, clean(np.arange(n, dtype=np.uint32)), n)


def of_mean(
    loss: Callable[[Job], Summer], needs: str, root: bool, job: Job, inputs: Inputs
) -> Influence:
    state, summer = job.once(means, loss), job.once(loss)
    centres = state.by_output()
    slopes = (np.where(centres > 0, 0.5 / np.sqrt(centres), 0) if root else 1) / state.totals[
        :, None
    ]

    def read(block: slice) -> Array:
        folds = inputs.folds[block]
        deviations = _row_losses(summer, inputs, block) - centres.take(folds, axis=0)
        return (deviations * slopes.take(folds, axis=0)).mean(axis=1)

    events = []
    if needs == "y_score":
        classes = job.once(scored_classes)
        truth = classes.checked(inputs.part, "y_true")
        largest = count(truth, len(classes)).argmax()
        rest = Lazy(inputs.n, lambda block: clean(truth[block] != largest, np.float64))
        events = [
            Events(
                "rows outside the largest class",
                count(inputs.folds, job.k, amounts=rest),
                rest,
                False,
            )
        ]
    return Influence(Lazy(inputs.n, read), events)


def of_r2(job: Job, inputs: Inputs) -> Influence:
    state, summer, truth = job.once(spreads), squared_errors(job), targets(inputs)[0]
    whole, centre = state.of(TRUTH), (state.moments.pivot, state.moments.offset)
    tables = (
        *(own[:, :, 0, TRUTH] for own in centre),
        state.of(ERROR, centred=False) / whole,
        whole,
    )

    def read(block: slice) -> Array:
        pivot, offset, ratio, squares = (
            table.take(inputs.folds[block], axis=0) for table in tables
        )
        deviations = truth[block].reshape(pivot.shape) - pivot - offset
        return ((ratio * deviations**2 - _row_losses(summer, inputs, block)) / squares).mean(axis=1)

    varied = job.folds.sizes * (whole > 0).all(axis=1)
    return Influence(Lazy(inputs.n, read), [Events("rows of a varying target", varied)])


def _class_rows(job: Job, inputs: Inputs) -> list[Rows]:
    classes = job.once(predicted_classes)
    return [classes.checked(inputs.part, job.name(role)) for role in ("y_true", "y_pred")]


def of_accuracy(job: Job, inputs: Inputs) -> Influence:
    state, (truth, predicted) = job.once(counts), _class_rows(job, inputs)
    sizes = state.by_fold(state.true)
    shares = state.by_fold(state.hits) / sizes

    def read(block: slice) -> Array:
        folds = inputs.folds[block]
        return ((truth[block] == predicted[block]) - shares.take(folds)) / sizes.take(folds)

    return Influence(Lazy(inputs.n, read), [], discrete=True)


def _slopes(value: Callable[[Counts], Array], state: Counts, field: str) -> Array:
    """The metric's derivative by one kind of count, for each fold and class."""
    slopes, own = np.zeros((state.k, len(state.classes))), getattr(state, field)
    for code in state.present:
        # Relative steps leave zeros, and so the classes that a fold lacks, as they are.
        steps = _STEP * own * (state.label == code)
        up, down = (value(state.moved(field, own + sign * steps)) for sign in (1, -1))
        width = 2 * state.by_fold(steps)
        slopes[:, code] = np.where(width > 0, (up - down) / width, 0)
    return slopes.ravel()


def of_counts(
    value: Callable[[Counts], Array], sides: tuple[str, ...], binary: bool, job: Job, inputs: Inputs
) -> Influence:
    """`sides` names the counts, "true" or "predicted", that the metric divides by."""
    state, (truth, predicted) = job.once(counts), _class_rows(job, inputs)
    if len(state.present) > _MOST_CLASSES:
        raise ValueError(f"Beyond {_MOST_CLASSES} classes, only accuracy has an interval.")
    by_hit, by_truth, by_prediction = (
        _slopes(value, state, field) for field in ("hits", "true", "predicted")
    )

    def read(block: slice) -> Array:
        first = inputs.folds[block].astype(np.intp) * len(state.classes)
        true, guess = first + truth[block].astype(np.intp), first + predicted[block].astype(np.intp)
        return by_truth[true] + by_prediction[guess] + by_hit[true] * (true == guess)

    events = []
    for side in sides:
        table = np.zeros((state.k, len(state.classes)))
        table[state.fold, state.label] = getattr(state, side)
        codes = np.unique(state.label[state.chosen[0] & (state.true > 0)])
        code = state.positive if binary else int(codes[table[:, codes].min(axis=0).argmin()])
        noun = (
            f"rows {'of' if side == 'true' else 'predicted as'} class {some(state.classes[[code]])}"
        )
        events.append(
            Events(
                noun,
                table[:, code] * (code >= 0),
                _marks(truth if side == "true" else predicted, code),
            )
        )
    return Influence(Lazy(inputs.n, read), events, discrete=True)


def of_roc_auc(job: Job, inputs: Inputs) -> Influence:
    """LeDell, Petersen and van der Laan (2015): the share of the other side that a row beats."""
    ranking, k, n = binary_ranking(job), job.k, inputs.n
    columns: list[tuple[Rows, Any]] = [
        (ranking.scores(inputs), inputs.numbers("y_score").dtype),
        (row_numbers(n), row_dtype(n)),
    ]
    buckets, out = Buckets(ranking.keys(inputs), 2 * k, columns), np.zeros(n)

    def of_fold(fold: int) -> float:
        negatives, positives = buckets.gather(fold), buckets.gather(k + fold)
        if not len(negatives) or not len(positives):
            return np.nan
        locator = Locator(positives)
        slots = [locator.slots(negatives), locator.slots(positives)]
        shares = [count(own, locator.n_slots) / len(own) for own in slots]
        beaten_by, beats = (
            1 - shares[1].cumsum() + shares[1] / 2,
            shares[0].cumsum() - shares[0] / 2,
        )
        area = float((beats * shares[1]).sum())
        for key, own, wins in zip((fold, k + fold), slots, (beaten_by, beats), strict=True):
            row_kernels.put(buckets.gather(key, 1), ((wins - area) / len(own)).take(own), out)
        return area

    values = np.array(run(of_fold, range(k), threaded=n > 50_000 * k))
    truth = ranking.classes.checked(inputs.part, "y_true")
    events = [
        Events("positives", buckets.counts[k:], _marks(truth, ranking.positive)),
        Events("negatives", buckets.counts[:k], _marks(truth, 1 - ranking.positive)),
    ]
    return Influence(out, events, values=values)
