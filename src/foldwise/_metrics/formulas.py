"""Formulas on mean losses, errors and ranks. Outputs, and classes, are averaged equally."""

import numpy as np
from scipy import special

from .._statistics.baselines import ErrorsAndDeviations, LossAndClasses
from .._statistics.moments import ERROR, TRUTH, Variation
from .._statistics.options import Options
from .._statistics.ranks import Ranks
from .._statistics.statistic import Finished
from .._statistics.sums import Means
from .._statistics.value_losses import Largest
from .._typing import Array


def row_means(values: Array) -> Array:
    """``values.mean(axis=1)``, which alone would take a tenth of a small call."""
    return values[:, 0] if values.shape[1] == 1 else values.mean(axis=1)


def mean(means: Means, _: Options) -> Array:
    return row_means(means.by_output())


def root_mean(means: Means, _: Options) -> Array:
    return row_means(np.sqrt(means.by_output()))


def median(middles: Finished, _: Options) -> Array:
    return row_means(middles.by_subset())


def as_finished(finished: Finished, _: Options) -> Array:
    return finished.by_subset()


def maximum(largest: Largest, _: Options) -> Array:
    return largest.errors


def _share_explained(unexplained: Array, total: Array, is_defined: Array) -> Array:
    # A constant target scores 1 if it is met exactly, and 0 otherwise.
    shares = row_means(np.where(total == 0, unexplained == 0, 1 - unexplained / total))
    return np.where(is_defined, shares, np.nan)


def _share_of_variance(variation: Variation, unexplained: Array, least_rows: int) -> Array:
    is_defined = (variation.weights[:, 0] > 0) & (variation.sizes >= least_rows)
    return _share_explained(unexplained, variation.squares(TRUTH), is_defined)


def r2(variation: Variation, _: Options) -> Array:
    return _share_of_variance(variation, variation.squares(ERROR, centred=False), least_rows=2)


def explained_variance(variation: Variation, _: Options) -> Array:
    return _share_of_variance(variation, variation.squares(ERROR), least_rows=1)


def d2_absolute_error(summary: ErrorsAndDeviations, _: Options) -> Array:
    is_defined = (summary.errors.totals > 0) & (summary.sizes >= 2)
    return _share_explained(summary.errors.sums, summary.deviations, is_defined)


def _class_shares(summary: LossAndClasses) -> Array:
    return summary.class_totals / summary.class_totals.sum(axis=1, keepdims=True)


def _gain_over(baseline: Array, means: Means) -> Array:
    """With one class, the baseline has no loss to improve on."""
    return np.where(baseline > 0, 1 - row_means(means.by_output()) / baseline, np.nan)


def d2_log_loss(summary: LossAndClasses, _: Options) -> Array:
    return _gain_over(special.entr(_class_shares(summary)).sum(axis=1), summary.means)


def d2_brier(summary: LossAndClasses, _: Options) -> Array:
    shares = _class_shares(summary)
    # The Brier score of two classes counts one of them.
    baseline = (shares * (1 - shares)).sum(axis=1) / (2 if shares.shape[1] == 2 else 1)
    return _gain_over(baseline, summary.means)


def _areas(ranks: Ranks) -> Array:
    """The area of each class, or 0 where it has no rows. Weights may round it past 1."""
    return np.minimum(ranks.beaten / ranks.negatives, 1)


def roc_auc(ranks: Ranks, _: Options) -> Array:
    return row_means(np.where(ranks.positives > 0, _areas(ranks), np.nan))


def roc_auc_weighted(ranks: Ranks, _: Options) -> Array:
    return (_areas(ranks) * ranks.positives).sum(axis=1) / ranks.positives.sum(axis=1)


def average_precision(ranks: Ranks, options: Options) -> Array:
    by_class = np.minimum(ranks.precision / ranks.positives, 1)
    values = row_means(np.where(ranks.positives > 0, by_class, options.zero_over_zero(np.nan)))
    return np.where(ranks.positives[:, 0] + ranks.negatives[:, 0] > 0, values, np.nan)
