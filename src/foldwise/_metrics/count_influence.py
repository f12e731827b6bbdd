"""The influence of each row on a metric of predicted classes.

A row adds to its true class's rows, its predicted class's predictions and perhaps to the hits. So
its influence is a sum of the metric's slopes. `count_slopes` has those of the formulas for many
classes, and any others are found numerically.
"""

import enum
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._kernels import influence as kernels
from .._memory import require_room
from .._messages import list_some
from .._statistics.class_counts import ClassCounts, Counts
from .._statistics.classes import WrongGuessError
from .._statistics.options import Options
from .._statistics.reading import Block
from .._statistics.statistic import PREDICTED_CLASSES
from .._typing import Array, Rows
from . import count_slopes
from .classification import accuracy, chosen_entries, cohen_kappa, positive_code
from .count_slopes import SlopeFormula
from .influence import OUTSIDE_LARGEST_CLASS, Events, Influence, SegmentFolds, outside_largest
from .metric import Formula

_MOST_CLASSES = 1000
_STEP = 1e-5
_MOST_GUESSED_SLOPES = 1 << 20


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


def _room_to_move(counts: Counts) -> Array:
    """A class that has no rows, or no predictions, must stay so. It may lack hits by chance."""
    return np.array([counts.true, counts.true, counts.predicted])


def nudged_slopes(formula: Formula, counts: Counts, options: Options, _: Array) -> Array:
    """A `SlopeFormula` for any `formula`, by central differences. It suits few classes."""
    k, n_entries = counts.n_subsets, len(counts.code)
    amounts = np.array([counts.hits, counts.true, counts.predicted])
    steps, slopes = _STEP * _room_to_move(counts), np.zeros_like(amounts)
    # Each kind of amount is nudged up in one copy of the subsets, and down in another.
    signs = np.hstack([np.eye(3), -np.eye(3)])[:, :, None]
    subset, codes = (k * np.arange(6)[:, None] + counts.subset).ravel(), np.tile(counts.code, 6)
    copies = replace(counts, n_subsets=6 * k, subset=subset, code=codes)
    for code in np.flatnonzero(np.bincount(counts.code)):
        is_nudged = counts.code == code
        nudged = amounts[:, None] + signs * (steps * is_nudged)[:, None]
        hits, true, predicted = nudged.reshape(3, 6 * n_entries)
        values = formula(replace(copies, hits=hits, true=true, predicted=predicted), options)
        up, down = values.reshape(2, 3, k)
        np.copyto(slopes, (up - down).take(counts.subset, axis=1) / (2 * steps), where=is_nudged)
    return slopes


def _slopes(of_entries: SlopeFormula, counts: Counts, options: Options, values: Array) -> _Slopes:
    found = of_entries(counts, options, values)
    found = np.where(np.isfinite(found), found, 0) + 0 * values[counts.subset]
    found *= counts.by_subset(counts.true)[counts.subset]
    slopes = np.zeros((3, counts.n_subsets, len(counts.classes)))
    slopes[:, counts.subset, counts.code] = np.where(_room_to_move(counts) > 0, found, 0)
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
    # Labels such as 0 and 9,999 would make huge tables for two classes.
    if facts.classes.guessed and facts.n_subsets * len(facts.classes) > _MOST_GUESSED_SLOPES:
        raise WrongGuessError


def _require_room(counts: Counts) -> None:
    what = "An interval over {} classes in {} folds or segments"
    remedy = "Use accuracy, fewer folds, or coarser segments."
    require_room(24, what, remedy, len(counts.classes), counts.n_subsets)


def of_counts(
    formula: Formula,
    slope_formula: SlopeFormula | None,
    basis: Basis,
    divides_by: str,
    folds: SegmentFolds,
) -> Influence:
    """`divides_by` names the count, "true" or "predicted", that the metric is a share of."""
    options, of_folds = folds.facts.options, _shares_of_folds(folds)
    pooled = of_folds.collapse(folds.n_segments)
    _require_few_classes(folds, pooled)
    _require_room(pooled)
    of_entries, value = slope_formula or partial(nudged_slopes, formula), formula(pooled, options)
    pooled_slopes = _slopes(of_entries, pooled, options, value)

    def rows(by_fold: Array) -> Rows:
        _require_room(of_folds)
        if by_fold.any():
            own = _slopes(of_entries, of_folds, options, formula(of_folds, options))
            kinds = zip(own, pooled_slopes, strict=True)
            slopes = [np.ascontiguousarray(folds.either(by_fold, *kind)) for kind in kinds]
        else:
            slopes = list(map(folds.for_each_fold, pooled_slopes))

        def within_fold(block: Block) -> Array:
            out, columns = np.empty(block.n_rows), (block.subsets, *_truth_and_predictions(block))
            kernels.add_slopes(columns, *slopes, out)
            return out

        return folds.on_mean_of_folds(within_fold)

    return Influence(
        value,
        rows,
        [_basis_events(folds, basis, divides_by, pooled)],
        fall=_worst_mistake(pooled_slopes, pooled) / folds.all_rows.total,
        rise=np.sum(pooled_slopes, axis=0).max(axis=1) / folds.all_rows.total,
        discrete=True,
    )


def of_kappa(folds: SegmentFolds) -> Influence:
    if folds.facts.options.labels is not None:
        raise ValueError("The interval for cohen_kappa is over all the classes. Leave labels out.")
    return of_counts(cohen_kappa, count_slopes.cohen_kappa, Basis.SMALLER_CLASSES, "true", folds)
