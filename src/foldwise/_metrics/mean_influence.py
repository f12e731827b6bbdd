"""The influence of each row on a mean loss, and on R²."""

from dataclasses import replace

import numpy as np

from .._statistics.moments import ERROR, TRUTH, TargetVariation, Variation
from .._statistics.reading import Block
from .._statistics.statistic import Statistic
from .._statistics.sums import BlockLoss, Means
from .._statistics.value_losses import squared_errors
from .._typing import Array, Rows
from .formulas import row_means
from .influence import OUTSIDE_LARGEST_CLASS, Influence, SegmentFolds, outside_largest


def _row_losses(loss: BlockLoss, block: Block) -> Array:
    return loss(Block.row_by_row(block.data, block.rows))


def of_mean(statistic: Statistic[Means], root: bool, folds: SegmentFolds) -> Influence:
    """A row moves a mean by its distance from it, and a root by that times the root's slope."""
    means = folds.executor.result(statistic)
    of_folds = means.by_output()
    pooled = folds.mean(of_folds)

    def rows(by_fold: Array) -> Rows:
        centres = folds.either(by_fold, of_folds, pooled)
        slopes = np.where(centres > 0, 0.5 / np.sqrt(centres), 0) if root else None

        def within_fold(block: Block) -> Array:
            moves = _row_losses(means.loss, block) - centres.take(block.subsets, axis=0)
            if slopes is not None:
                moves *= slopes.take(block.subsets, axis=0)
            return row_means(moves)

        return folds.on_mean_of_folds(within_fold, of_folds.shape[1])

    return Influence(row_means(np.sqrt(pooled) if root else pooled), rows, [])


def of_score_mean(statistic: Statistic[Means], folds: SegmentFolds) -> Influence:
    """A mean over rows of scores. A row that is badly wrong costs 1, or more."""
    influence, classes = of_mean(statistic, False, folds), folds.facts.scores.classes
    truth, n_rows = folds.data.codes(classes, "y_true"), folds.all_rows.total
    marks = folds.marks_of(truth, outside_largest(folds.class_sizes(truth, len(classes))))
    return replace(
        influence,
        events=[folds.events(OUTSIDE_LARGEST_CLASS, marks)],
        fall=influence.pooled / n_rows,
        rise=np.maximum(1 - influence.pooled, 0) / n_rows,
    )


def _with_equal_folds(variation: Variation, folds: SegmentFolds) -> Variation:
    moments, scales = variation.moments, folds.row_scales.reshape(-1, 1, 1, 1)
    moments = moments._replace(weight=moments.weight * scales, squares=moments.squares * scales)
    return Variation(moments, variation.sizes)


def _terms_of_r2(variation: Variation) -> Array:
    """By subset and output: the mean in its two parts, the variance, and the share unexplained."""
    moments, squares = variation.moments, variation.squares(TRUTH)
    mean = moments.pivot[:, :, 0, TRUTH], moments.offset[:, :, 0, TRUTH]
    unexplained = variation.squares(ERROR, centred=False) / squares
    return np.array([*mean, squares / variation.weights, unexplained])


def of_r2(folds: SegmentFolds) -> Influence:
    """A row lowers R² by its squared error, and raises it by widening the target's variance."""
    of_folds = _with_equal_folds(folds.executor.result(TargetVariation()), folds)
    pooled = of_folds.collapse(folds.n_segments)
    terms, pooled_terms = _terms_of_r2(of_folds), _terms_of_r2(pooled)

    def rows(by_fold: Array) -> Rows:
        # A fold whose target is constant has no R² of its own to move.
        by_fold = by_fold & (folds.least(of_folds.squares(TRUTH).min(axis=1)) > 0)
        pivots, offsets, variances, unexplained = (
            folds.either(by_fold, *pair) for pair in zip(terms, pooled_terms, strict=True)
        )

        def within_fold(block: Block) -> Array:
            subsets, truth = block.subsets, block.numbers("y_true").reshape(block.n_rows, -1)
            deviations = truth - pivots.take(subsets, axis=0) - offsets.take(subsets, axis=0)
            gains = unexplained.take(subsets, axis=0) * deviations**2
            moves = (gains - _row_losses(squared_errors, block)) / variances.take(subsets, axis=0)
            return row_means(moves)

        return folds.on_mean_of_folds(within_fold, pivots.shape[1])

    n_varying = folds.all_rows.total * pooled.squares(TRUTH).all(axis=1)
    varying = replace(folds.all_rows, noun="rows of a varying target", total=n_varying)
    return Influence(1 - row_means(pooled_terms[-1]), rows, [varying])
