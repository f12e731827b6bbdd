"""The influence of each row on a mean loss, and on R²."""

from dataclasses import replace

import numpy as np

from .._columns import count
from .._statistics.executor import Executor
from .._statistics.moments import ERROR, TRUTH, TargetVariation, Variation
from .._statistics.reading import Block
from .._statistics.statistic import Statistic
from .._statistics.sums import BlockLoss, Means
from .._statistics.value_losses import squared_errors
from .._typing import Array, Rows
from .formulas import row_means
from .influence import (
    OUTSIDE_LARGEST_CLASS,
    Influence,
    all_rows,
    for_each_fold,
    marks_of,
    on_mean_of_folds,
)


def _row_losses(loss: BlockLoss, block: Block) -> Array:
    return loss(Block.row_by_row(block.data, block.rows))


def of_mean(statistic: Statistic[Means], root: bool, executor: Executor) -> Influence:
    """A row moves a mean by its distance from it, and a root by that times the root's slope."""
    means = executor.result(statistic)
    of_folds = means.by_output()
    pooled = of_folds.sum(axis=0, keepdims=True) / len(of_folds)

    def rows(by_fold: bool) -> Rows:
        centres = for_each_fold(executor, of_folds if by_fold else pooled)
        slopes = np.where(centres > 0, 0.5 / np.sqrt(centres), 0) if root else None

        def within_fold(block: Block) -> Array:
            moves = _row_losses(means.loss, block) - centres.take(block.subsets, axis=0)
            if slopes is not None:
                moves *= slopes.take(block.subsets, axis=0)
            return row_means(moves)

        return on_mean_of_folds(executor, within_fold)

    return Influence(row_means(np.sqrt(pooled) if root else pooled).item(), rows, [])


def of_score_mean(statistic: Statistic[Means], executor: Executor) -> Influence:
    """A mean over rows of scores. A row that is badly wrong costs 1, or more."""
    influence, facts = of_mean(statistic, False, executor), executor.facts
    truth = executor.whole.codes(facts.scores.classes, "y_true")
    class_sizes = count(truth, len(facts.scores.classes))
    marks = marks_of(truth, np.arange(len(class_sizes)) != class_sizes.argmax())
    by_fold = count(executor.whole.subsets, facts.n_subsets, amounts=marks)
    return replace(
        influence,
        events=[
            replace(all_rows(executor), noun=OUTSIDE_LARGEST_CLASS, by_fold=by_fold, marks=marks)
        ],
        fall=influence.pooled / facts.n_rows,
        rise=max(1 - influence.pooled, 0) / facts.n_rows,
    )


def _with_equal_folds(variation: Variation) -> Variation:
    moments, per_row = variation.moments, 1 / variation.sizes.reshape(-1, 1, 1, 1)
    moments = moments._replace(weight=moments.weight * per_row, squares=moments.squares * per_row)
    return Variation(moments, variation.sizes)


def _unexplained(variation: Variation) -> Array:
    return variation.squares(ERROR, centred=False) / variation.squares(TRUTH)


def of_r2(executor: Executor) -> Influence:
    """A row lowers R² by its squared error, and raises it by widening the target's variance."""
    of_folds = _with_equal_folds(executor.result(TargetVariation()))
    pooled = of_folds.collapse()

    def rows(by_fold: bool) -> Rows:
        # A fold whose target is constant has no R² of its own to move.
        variation = of_folds if by_fold and of_folds.squares(TRUTH).all() else pooled
        pivots = for_each_fold(executor, variation.moments.pivot[:, :, 0, TRUTH])
        offsets = for_each_fold(executor, variation.moments.offset[:, :, 0, TRUTH])
        variances = for_each_fold(executor, variation.squares(TRUTH) / variation.weights)
        unexplained = for_each_fold(executor, _unexplained(variation))

        def within_fold(block: Block) -> Array:
            folds, truth = block.subsets, block.numbers("y_true").reshape(block.n_rows, -1)
            deviations = truth - pivots.take(folds, axis=0) - offsets.take(folds, axis=0)
            gains = unexplained.take(folds, axis=0) * deviations**2
            moves = (gains - _row_losses(squared_errors, block)) / variances.take(folds, axis=0)
            return row_means(moves)

        return on_mean_of_folds(executor, within_fold)

    varying = replace(
        all_rows(executor),
        noun="rows of a varying target",
        by_fold=of_folds.sizes * pooled.squares(TRUTH).all(),
    )
    return Influence(1 - row_means(_unexplained(pooled)).item(), rows, [varying])
