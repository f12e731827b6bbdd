"""Formulas on mean losses, errors and ranks. Outputs, and classes, are averaged equally."""

import numpy as np

from .._statistics.medians import Middles
from .._statistics.moments import ERROR, TRUTH, Variation
from .._statistics.options import Options
from .._statistics.ranks import Ranks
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


def median(middles: Middles, _: Options) -> Array:
    return middles.values().mean(axis=(0, 2))


def maximum(largest: Largest, _: Options) -> Array:
    return largest.errors


def _share_explained(variation: Variation, unexplained: Array, least_rows: int) -> Array:
    total = variation.squares(TRUTH)
    # A constant target scores 1 if it is met exactly, and 0 otherwise.
    shares = row_means(np.where(total == 0, unexplained == 0, 1 - unexplained / total))
    is_defined = (variation.weights[:, 0] > 0) & (variation.sizes >= least_rows)
    return np.where(is_defined, shares, np.nan)


def r2(variation: Variation, _: Options) -> Array:
    return _share_explained(variation, variation.squares(ERROR, centred=False), least_rows=2)


def explained_variance(variation: Variation, _: Options) -> Array:
    return _share_explained(variation, variation.squares(ERROR), least_rows=1)


def _areas(ranks: Ranks) -> Array:
    """The area of each class, or 0 where it has no rows. Weights may round it past 1."""
    return np.minimum(ranks.beaten / ranks.negatives, 1)


def roc_auc(ranks: Ranks, _: Options) -> Array:
    return np.where(ranks.positives > 0, _areas(ranks), np.nan).mean(axis=1)


def roc_auc_weighted(ranks: Ranks, _: Options) -> Array:
    return (_areas(ranks) * ranks.positives).sum(axis=1) / ranks.positives.sum(axis=1)


def average_precision(ranks: Ranks, options: Options) -> Array:
    by_class = np.minimum(ranks.precision / ranks.positives, 1)
    values = np.where(ranks.positives > 0, by_class, options.zero_over_zero(np.nan)).mean(axis=1)
    return np.where(ranks.positives[:, 0] + ranks.negatives[:, 0] > 0, values, np.nan)
