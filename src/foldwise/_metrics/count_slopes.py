"""The derivatives of the formulas for many classes, by each entry's hits, rows and predictions.

Each function also takes its formula's value in each subset, and gives those three rows. Nudging one
class at a time would cost the square of the classes. A slope that is not finite stands for zero.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .._statistics.class_counts import Counts
from .._statistics.options import Options
from .._typing import Array
from .classification import RECALL, Ratio, chosen_entries, n_averaged, of_other_classes

SlopeFormula: TypeAlias = Callable[[Counts, Options, Array], Array]

_BY_TRUTH = 1


def _totals(counts: Counts, amounts: Array) -> Array:
    """For each entry, the sum over its subset."""
    return counts.by_subset(amounts)[counts.subset]


def _of_quotient(ratio: Ratio, values: Array, denominators: Array) -> Array:
    # Both terms of a ratio are linear, so these are their coefficients.
    above, below = ratio.terms(*np.eye(3)[:, :, None])
    return (above - values * below) / denominators


def _of_own_ratios(ratio: Ratio, counts: Counts) -> Array:
    numerators, denominators = ratio.of(counts)
    return _of_quotient(ratio, numerators / denominators, denominators)


def micro(ratio: Ratio, counts: Counts, options: Options, values: Array) -> Array:
    is_chosen, (_, denominators) = chosen_entries(counts, options), ratio.of(counts)
    totals = _totals(counts, denominators * is_chosen)
    return is_chosen * _of_quotient(ratio, values[counts.subset], totals)


def macro(ratio: Ratio, counts: Counts, options: Options, _: Array) -> Array:
    is_chosen, (_, denominators) = chosen_entries(counts, options), ratio.of(counts)
    if options.wants_nan:
        n_classes = counts.by_subset(is_chosen & (denominators > 0))
    else:
        n_classes = n_averaged(counts, options, is_chosen)
    return is_chosen * _of_own_ratios(ratio, counts) / n_classes[counts.subset]


def weighted(ratio: Ratio, counts: Counts, options: Options, values: Array) -> Array:
    numerators, denominators = ratio.of(counts)
    own = np.where(denominators > 0, numerators / denominators, options.zero_over_zero(0))
    is_counted = chosen_entries(counts, options) & ~np.isnan(own)
    slopes = np.where(denominators > 0, counts.true * _of_own_ratios(ratio, counts), 0)
    slopes[_BY_TRUTH] += own - values[counts.subset]
    return is_counted * slopes / _totals(counts, counts.true * is_counted)


def balanced_accuracy(counts: Counts, _: Options, __: Array) -> Array:
    return _of_own_ratios(RECALL, counts) / _totals(counts, counts.true > 0)


def _of_agreement(counts: Counts) -> Array:
    """It comes to all the hits times all the rows, less each class's rows times its predictions."""
    by_truth = _totals(counts, counts.hits) - counts.predicted
    return np.array([_totals(counts, counts.true), by_truth, -counts.true])


def matthews_corrcoef(counts: Counts, _: Options, values: Array) -> Array:
    margins = counts.true, counts.predicted
    others = np.array([of_other_classes(counts, margin) for margin in margins])
    spreads = np.array([_totals(counts, products) for products in others * margins])
    slopes = _of_agreement(counts) / np.sqrt(spreads).prod(axis=0)
    slopes[_BY_TRUTH:] -= values[counts.subset] * others / spreads
    return slopes


def cohen_kappa(counts: Counts, _: Options, values: Array) -> Array:
    others = np.array([of_other_classes(counts, each) for each in (counts.predicted, counts.true)])
    slopes = _of_agreement(counts)
    slopes[_BY_TRUTH:] -= values[counts.subset] * others
    return slopes / _totals(counts, counts.true * others[0])
