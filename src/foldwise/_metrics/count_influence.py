"""The influence of each row on a metric of predicted classes.

A row adds to its true class's rows, its predicted class's predictions and perhaps to the hits. So
its influence is a sum of the metric's slopes, which are found numerically, for any formula.
"""

import enum
import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._kernels import influence as kernels
from .._messages import list_some
from .._statistics.class_counts import ClassCounts, Counts
from .._statistics.classes import WrongGuessError
from .._statistics.reading import Block
from .._statistics.statistic import PREDICTED_CLASSES
from .._typing import Array, Rows
from .classification import accuracy, chosen_entries, cohen_kappa, positive_code
from .influence import OUTSIDE_LARGEST_CLASS, Events, Influence, SegmentFolds, outside_largest
from .metric import Formula

_MOST_CLASSES = 1000
_STEP = 1e-5
_MOST_NUDGED = 1 << 15
# The slopes of every fold cost the folds times the square of the classes.
_MOST_SLOPES_BY_FOLD = 1 << 22
_MOST_SLOPES = 1 << 25


class Basis(enum.Enum):
    """Which rows a metric is a share of, and so needs enough of for an interval."""

    POSITIVE_CLASS = enum.auto()
    NEGATIVE_CLASS = enum.auto()
    RAREST_CLASS = enum.auto()
    CHOSEN_CLASSES = enum.auto()
    SMALLER_CLASSES = enum.auto()


class _Slopes(NamedTuple):
    """A metric's derivatives by the share of hits, rows and predictions, by subset and class."""

    by_hit: Array
    by_truth: Array
    by_prediction: Array


def _shares_of_folds(folds: SegmentFolds) -> Counts:
    counts = folds.executor.result(ClassCounts())
    sizes = folds.totals[counts.subset]
    return replace(
        counts,
        hits=counts.hits / sizes,
        true=counts.true / sizes,
        predicted=counts.predicted / sizes,
        are_whole=False,
    )


def _truth_and_predictions(block: Block) -> list[Array]:
    return [block.codes(block.facts.classes, role) for role in PREDICTED_CLASSES.classes]


def of_accuracy(folds: SegmentFolds) -> Influence:
    of_folds = accuracy(folds.executor.result(ClassCounts()), folds.facts.options)
    pooled, n_rows = folds.mean(of_folds), folds.all_rows.total

    def rows(by_fold: Array) -> Rows:
        centres = folds.either(by_fold, of_folds, pooled)

        def within_fold(block: Block) -> Array:
            truth, predicted = _truth_and_predictions(block)
            return (truth == predicted) - centres.take(block.subsets)

        return folds.on_mean_of_folds(within_fold)

    return Influence(pooled, rows, [], pooled / n_rows, (1 - pooled) / n_rows, discrete=True)


def _slopes(metric: Callable[[Counts], Array], counts: Counts) -> _Slopes:
    """Central differences. Many nudged copies of the folds go through `metric` at once."""
    k, n_entries = counts.n_subsets, len(counts.code)
    amounts = np.array([counts.hits, counts.true, counts.predicted])
    # A class that has no rows, or no predictions, must stay so. It may be without hits by chance.
    steps = _STEP * np.array([counts.true, counts.true, counts.predicted])
    slopes, totals = np.zeros((3, k, len(counts.classes))), counts.by_subset(counts.true)
    targets = np.array(list(itertools.product(range(3), np.unique(counts.code))))
    n_batches = min(1 + len(targets) * n_entries // _MOST_NUDGED, len(targets))
    for batch in np.array_split(targets, n_batches):
        # Each (kind of amount, class) is nudged up in one copy of the folds, and down in another.
        kinds, labels = batch.T
        size = len(batch)
        nudges = np.zeros((3, size, n_entries))
        nudges[kinds, np.arange(size)] = steps[kinds] * (counts.code == labels[:, None])
        nudged = amounts[:, None] + np.concatenate([nudges, -nudges], axis=1)
        hits, true, predicted = nudged.reshape(3, -1)
        copies = replace(
            counts,
            n_subsets=2 * size * k,
            subset=(k * np.arange(2 * size)[:, None] + counts.subset).ravel(),
            code=np.tile(counts.code, 2 * size),
            hits=hits,
            true=true,
            predicted=predicted,
        )
        up, down = metric(copies).reshape(2, size, k)
        raised = copies.subset[: size * n_entries]
        widths = 2 * np.bincount(raised, nudges.sum(axis=0).ravel(), size * k).reshape(size, k)
        slopes[kinds, :, labels] = np.where(widths > 0, (up - down) / widths * totals, 0)
    return _Slopes(*slopes)


def _by_class(pooled: Counts, is_marked: Array | bool) -> Array:
    """Turn marks of entries into marks by segment and class."""
    marks = np.zeros((pooled.n_subsets, len(pooled.classes)), bool)
    marks[pooled.subset, pooled.code] = is_marked
    return marks


def _basis_classes(
    basis: Basis, by_model: bool, folds: SegmentFolds, codes: Rows, pooled: Counts
) -> tuple[str, Array]:
    """What to call the rows of a basis, and by segment and class, which they are."""
    options, n_classes = folds.facts.options, len(pooled.classes)
    if basis is Basis.SMALLER_CLASSES:
        return OUTSIDE_LARGEST_CLASS, outside_largest(folds.class_sizes(codes, n_classes))
    rows = "rows predicted as" if by_model else "rows of"
    is_chosen = chosen_entries(pooled, options)
    if basis is Basis.CHOSEN_CLASSES:
        return f"{rows} the chosen classes", _by_class(pooled, is_chosen)
    if basis is Basis.RAREST_CLASS:
        counts_as_class = _by_class(pooled, is_chosen & (pooled.true > 0))
        rarest = np.where(counts_as_class, folds.class_sizes(codes, n_classes), np.inf).argmin(1)
        is_one = (rarest == rarest[0]).all()
        name = f"class {list_some(pooled.classes[rarest[:1]])}" if is_one else "the rarest class"
        return f"{rows} {name}", np.arange(n_classes) == rarest[:, None]
    code = positive_code(pooled, options)
    if basis is Basis.NEGATIVE_CLASS:
        return "negatives", _by_class(pooled, pooled.code != code)
    name = "the positive class" if code < 0 else f"class {list_some(pooled.classes[[code]])}"
    return f"{rows} {name}", _by_class(pooled, pooled.code == code)


def _basis_events(folds: SegmentFolds, basis: Basis, divides_by: str, pooled: Counts) -> Events:
    facts, counts = folds.facts, folds.executor.result(ClassCounts())
    by_model = divides_by == "predicted" and basis is not Basis.SMALLER_CLASSES
    codes = folds.data.codes(facts.classes, "y_pred" if by_model else "y_true")
    noun, is_wanted = _basis_classes(basis, by_model, folds, codes, pooled)
    amounts = counts.predicted if by_model else counts.true
    sums = counts.by_subset(amounts * is_wanted[counts.subset // facts.n_folds, counts.code])
    return replace(
        folds.events(noun, folds.marks_of(codes, is_wanted), sums),
        # A fold that lacks the class averages over the others, which is another metric.
        in_each_fold=basis is Basis.RAREST_CLASS,
        depend_on_model=by_model,
    )


def _worst_mistake(slopes: _Slopes, pooled: Counts) -> Array:
    """By segment, the most that a row could cost by being of one class and predicted as another."""
    occurs = _by_class(pooled, True)
    by_truth, by_prediction = (np.where(occurs, kind, np.inf) for kind in slopes[1:])
    is_worst = np.arange(occurs.shape[1]) == by_prediction.argmin(axis=1, keepdims=True)
    worst = by_prediction.min(axis=1, keepdims=True)
    second_worst = np.where(is_worst, np.inf, by_prediction).min(axis=1, keepdims=True)
    return -(by_truth + np.where(is_worst, second_worst, worst)).min(axis=1, initial=0)


def _require_few_classes(folds: SegmentFolds, pooled: Counts) -> None:
    facts = folds.facts
    if len(pooled.present) > _MOST_CLASSES:
        raise ValueError(f"Beyond {_MOST_CLASSES} classes, only accuracy has an interval.")
    if facts.n_subsets * len(facts.classes) > _MOST_SLOPES:
        if facts.classes.guessed:
            raise WrongGuessError
        raise ValueError(
            f"With {len(facts.classes):,} classes in {facts.n_subsets:,} folds or cells, only "
            "accuracy has an interval. Use fewer folds, or coarser segments."
        )


def of_counts(formula: Formula, basis: Basis, divides_by: str, folds: SegmentFolds) -> Influence:
    """`divides_by` names the count, "true" or "predicted", that the metric is a share of."""
    facts, of_folds = folds.facts, _shares_of_folds(folds)
    pooled = of_folds.collapse(folds.n_segments)
    _require_few_classes(folds, pooled)

    def metric(counts: Counts) -> Array:
        return formula(counts, facts.options)

    pooled_slopes = _slopes(metric, pooled)

    def rows(by_fold: Array) -> Rows:
        if by_fold.any() and facts.n_folds * len(pooled.present) ** 2 <= _MOST_SLOPES_BY_FOLD:
            kinds = zip(_slopes(metric, of_folds), pooled_slopes, strict=True)
            slopes = [np.ascontiguousarray(folds.either(by_fold, *kind)) for kind in kinds]
        else:
            slopes = list(map(folds.for_each_fold, pooled_slopes))

        def within_fold(block: Block) -> Array:
            out, columns = np.empty(block.n_rows), (block.subsets, *_truth_and_predictions(block))
            kernels.add_slopes(columns, *slopes, out)
            return out

        return folds.on_mean_of_folds(within_fold)

    return Influence(
        metric(pooled),
        rows,
        [_basis_events(folds, basis, divides_by, pooled)],
        fall=_worst_mistake(pooled_slopes, pooled) / folds.all_rows.total,
        rise=np.sum(pooled_slopes, axis=0).max(axis=1) / folds.all_rows.total,
        discrete=True,
    )


def of_kappa(folds: SegmentFolds) -> Influence:
    if folds.facts.options.labels is not None:
        raise ValueError("The interval for cohen_kappa is over all the classes. Leave labels out.")
    return of_counts(cohen_kappa, Basis.SMALLER_CLASSES, "true", folds)
