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
from .._statistics.executor import Executor
from .._statistics.options import Options
from .._statistics.reading import Block
from .._statistics.statistic import PREDICTED_CLASSES
from .._statistics.totals import RowTotals
from .._typing import Array, Rows
from .classification import accuracy, chosen_entries, cohen_kappa, positive_code
from .influence import (
    OUTSIDE_LARGEST_CLASS,
    Events,
    Influence,
    all_rows,
    for_each_fold,
    marks_of,
    on_mean_of_folds,
)
from .metric import Formula

_MOST_CLASSES = 1000
_STEP = 1e-5
_MOST_NUDGED = 1 << 15
# The slopes of every fold cost the folds times the square of the classes.
_MOST_SLOPES_BY_FOLD = 1 << 22


class Basis(enum.Enum):
    """Which rows a metric is a share of, and so needs enough of for an interval."""

    POSITIVE_CLASS = enum.auto()
    RAREST_CLASS = enum.auto()
    CHOSEN_CLASSES = enum.auto()
    SMALLER_CLASSES = enum.auto()


class _Slopes(NamedTuple):
    """A metric's derivatives by the share of hits, rows and predictions, by fold and class."""

    by_hit: Array
    by_truth: Array
    by_prediction: Array


def _shares_of_folds(executor: Executor) -> Counts:
    counts = executor.result(ClassCounts())
    sizes = executor.result(RowTotals())[counts.subset]
    return replace(
        counts,
        hits=counts.hits / sizes,
        true=counts.true / sizes,
        predicted=counts.predicted / sizes,
        are_whole=False,
    )


def _truth_and_predictions(block: Block) -> list[Array]:
    return [block.codes(block.facts.classes, role) for role in PREDICTED_CLASSES.classes]


def of_accuracy(executor: Executor) -> Influence:
    of_folds = accuracy(executor.result(ClassCounts()), executor.facts.options)
    pooled, n_rows = float(of_folds.sum() / len(of_folds)), executor.facts.n_rows

    def rows(by_fold: bool) -> Rows:
        centres = of_folds if by_fold else np.full(len(of_folds), pooled)

        def within_fold(block: Block) -> Array:
            truth, predicted = _truth_and_predictions(block)
            return (truth == predicted) - centres.take(block.subsets)

        return on_mean_of_folds(executor, within_fold)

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


def _basis_classes(
    basis: Basis, by_model: bool, counts: Counts, pooled: Counts, options: Options
) -> tuple[str, Array]:
    """What to call the rows of a basis, and the codes of their classes."""
    if basis is Basis.SMALLER_CLASSES:
        largest = np.bincount(counts.code, counts.true).argmax()
        return OUTSIDE_LARGEST_CLASS, pooled.code[pooled.code != largest]
    rows = "rows predicted as" if by_model else "rows of"
    is_chosen = chosen_entries(pooled, options)
    if basis is Basis.CHOSEN_CLASSES:
        return f"{rows} the chosen classes", pooled.code[is_chosen]
    if basis is Basis.POSITIVE_CLASS:
        code = positive_code(pooled, options)
    else:
        divisors = pooled.predicted if by_model else pooled.true
        code = pooled.code[np.where(is_chosen & (pooled.true > 0), divisors, np.inf).argmin()]
    name = "the positive class" if code < 0 else f"class {list_some(pooled.classes[[code]])}"
    return f"{rows} {name}", np.array([code])


def _basis_events(executor: Executor, basis: Basis, divides_by: str, pooled: Counts) -> Events:
    facts, counts = executor.facts, executor.result(ClassCounts())
    by_model = divides_by == "predicted" and basis is not Basis.SMALLER_CLASSES
    noun, wanted = _basis_classes(basis, by_model, counts, pooled, facts.options)
    is_wanted = np.isin(np.arange(len(facts.classes)), wanted)
    codes = executor.whole.codes(facts.classes, "y_pred" if by_model else "y_true")
    amounts = counts.predicted if by_model else counts.true
    return Events(
        noun,
        counts.by_subset(amounts * is_wanted[counts.code]),
        all_rows(executor).weights,
        marks_of(codes, is_wanted),
        # A fold that lacks the class averages over the others, which is another metric.
        in_each_fold=basis is Basis.RAREST_CLASS,
        depend_on_model=by_model,
    )


def of_counts(formula: Formula, basis: Basis, divides_by: str, executor: Executor) -> Influence:
    """`divides_by` names the count, "true" or "predicted", that the metric is a share of."""
    facts, of_folds = executor.facts, _shares_of_folds(executor)
    pooled = of_folds.collapse()
    if len(pooled.present) > _MOST_CLASSES:
        raise ValueError(f"Beyond {_MOST_CLASSES} classes, only accuracy has an interval.")

    def metric(counts: Counts) -> Array:
        return formula(counts, facts.options)

    pooled_slopes = _slopes(metric, pooled)

    def rows(by_fold: bool) -> Rows:
        is_quick = facts.n_subsets * len(pooled.present) ** 2 <= _MOST_SLOPES_BY_FOLD
        slopes = _slopes(metric, of_folds) if by_fold and is_quick else pooled_slopes
        by_hit, by_truth, by_prediction = (for_each_fold(executor, kind) for kind in slopes)

        def within_fold(block: Block) -> Array:
            out, columns = np.empty(block.n_rows), (block.subsets, *_truth_and_predictions(block))
            kernels.add_slopes(columns, by_hit, by_truth, by_prediction, out)
            return out

        return on_mean_of_folds(executor, within_fold)

    by_hit, by_truth, by_prediction = (kind[0] for kind in pooled_slopes)
    by_mistake = by_truth[pooled.code, None] + by_prediction[pooled.code]
    np.fill_diagonal(by_mistake, 0)
    return Influence(
        float(metric(pooled)[0]),
        rows,
        [_basis_events(executor, basis, divides_by, pooled)],
        fall=-by_mistake.min() / facts.n_rows,
        rise=(by_hit + by_truth + by_prediction).max() / facts.n_rows,
        discrete=True,
    )


def of_kappa(executor: Executor) -> Influence:
    if executor.facts.options.labels is not None:
        raise ValueError("The interval for cohen_kappa is over all the classes. Leave labels out.")
    return of_counts(cohen_kappa, Basis.SMALLER_CLASSES, "true", executor)
