"""Formulas on the counts of predicted classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._messages import list_some
from .._statistics.class_counts import Counts
from .._statistics.classes import given_labels, positions, positive_class
from .._statistics.confusion import Matrices
from .._statistics.options import Options
from .._statistics.sums import Means
from .._typing import Array

_ONE_AGAINST_REST = "For one class c against the rest, pass y_true == c and y_pred == c."


class Ratio(NamedTuple):
    """`terms` gives a numerator and a denominator, from the hits, the true and the predicted."""

    name: str
    terms: Callable[[Array, Array, Array], tuple[Array, Array]]

    def of(self, counts: Counts) -> tuple[Array, Array]:
        return self.terms(counts.hits, counts.true, counts.predicted)


@dataclass(frozen=True)
class _FTerms:
    beta: float

    def __call__(self, hits: Array, true: Array, predicted: Array) -> tuple[Array, Array]:
        return (1 + self.beta**2) * hits, self.beta**2 * true + predicted


def f_beta(beta: str) -> Ratio:
    return Ratio(f"f{beta}", _FTerms(float(beta)))


PRECISION = Ratio("precision", lambda hits, _, predicted: (hits, predicted))
RECALL = Ratio("recall", lambda hits, true, _: (hits, true))
JACCARD = Ratio("jaccard", lambda hits, true, predicted: (hits, true + predicted - hits))
_MISS_RATE = Ratio("miss rate", lambda hits, true, _: (true - hits, true))


def _divide(numerators: Array, denominators: Array, undefined: float) -> Array:
    return np.where(denominators > 0, numerators / denominators, undefined)


def _nan_where_empty(counts: Counts, values: Array) -> Array:
    totals = counts.by_subset(counts.true) if counts.row_totals is None else counts.row_totals
    return np.where(totals > 0, values, np.nan)


def positive_code(counts: Counts, options: Options) -> int:
    """The code of the positive class, or -1 if no row has it or is predicted as it."""
    place = positive_class(counts.classes[counts.present], options.pos_label)
    return -1 if place < 0 else int(counts.present[place])


def chosen_entries(counts: Counts, options: Options) -> Array:
    """Mark the entries whose class the call's `labels` asks for."""
    # Multilabel counts hold no others.
    if options.labels is None or counts.row_totals is not None:
        return np.ones(len(counts.code), bool)
    return np.isin(counts.code, positions(counts.classes, given_labels(options.labels)))


def confusion_matrix(matrices: Matrices, _: Options) -> Array:
    return matrices.cells


def accuracy(counts: Counts, _: Options) -> Array:
    return counts.by_subset(counts.hits) / counts.by_subset(counts.true)


def balanced_accuracy(counts: Counts, _: Options) -> Array:
    recalls = _divide(counts.hits, counts.true, 0)
    return counts.by_subset(recalls) / counts.by_subset(counts.true > 0)


def _ratio_of_sums(ratio: Ratio, counts: Counts, is_wanted: Array, undefined: float) -> Array:
    numerators, denominators = (counts.by_subset(terms * is_wanted) for terms in ratio.of(counts))
    return _nan_where_empty(counts, _divide(numerators, denominators, undefined))


def _positive_entries(name: str, remedy: str, counts: Counts, options: Options) -> Array:
    if len(counts.present) > 2:
        classes = list_some(counts.classes[counts.present])
        raise ValueError(f"{name} is for two classes, but this is multiclass: {classes}. {remedy}")
    return counts.code == positive_code(counts, options)


def binary(ratio: Ratio, counts: Counts, options: Options) -> Array:
    name = ratio.name
    remedy = f"Use {name}_macro, {name}_micro or {name}_weighted, with labels=[c] for one class."
    is_positive = _positive_entries(name, remedy, counts, options)
    return _ratio_of_sums(ratio, counts, is_positive, options.zero_over_zero(np.nan))


def specificity(counts: Counts, options: Options) -> Array:
    is_positive = _positive_entries("specificity", _ONE_AGAINST_REST, counts, options)
    return _ratio_of_sums(RECALL, counts, ~is_positive, options.zero_over_zero(np.nan))


def likelihood_ratio(of_positive_result: bool, counts: Counts, options: Options) -> Array:
    """How many times as likely a prediction is for a positive row as for a negative one."""
    is_positive = _positive_entries("A likelihood ratio", _ONE_AGAINST_REST, counts, options)
    rates = (RECALL, _MISS_RATE) if of_positive_result else (_MISS_RATE, RECALL)
    of_positives = _ratio_of_sums(rates[0], counts, is_positive, np.nan)
    return _divide(of_positives, _ratio_of_sums(rates[1], counts, ~is_positive, np.nan), np.nan)


def micro(ratio: Ratio, counts: Counts, options: Options) -> Array:
    return _ratio_of_sums(ratio, counts, chosen_entries(counts, options), options.zero_over_zero(0))


def samples(means: Means, options: Options) -> Array:
    """The mean of `RowRatios`. As in `_average`, a `zero_division` of NaN leaves rows out."""
    sums, defined, undefined = means.sums.T
    if options.wants_nan:
        return sums / defined
    return (sums + options.zero_over_zero(0) * undefined) / means.totals


def _average(ratio: Ratio, counts: Counts, options: Options, weights: Array, total: Array) -> Array:
    """Classes with no defined ratio count as `zero_division`, or are left out if that is NaN."""
    numerators, denominators = ratio.of(counts)
    weights = weights * (denominators > 0)
    sums = counts.by_subset(weights * _divide(numerators, denominators, 0))
    defined, undefined = counts.by_subset(weights), options.zero_over_zero(0)
    if np.isnan(undefined):
        return sums / defined
    return (sums + undefined * (total - defined)) / total


def n_averaged(counts: Counts, options: Options, is_chosen: Array) -> Array:
    """By subset, how many classes a macro average is over."""
    if counts.row_totals is not None:
        return np.full(counts.n_subsets, len(counts.classes))
    if options.labels is None:
        return counts.by_subset(is_chosen)
    return np.full(counts.n_subsets, len(given_labels(options.labels)))


def macro(ratio: Ratio, counts: Counts, options: Options) -> Array:
    weights = chosen_entries(counts, options).astype(np.float64)
    n_classes = n_averaged(counts, options, weights)
    return _nan_where_empty(counts, _average(ratio, counts, options, weights, n_classes))


def weighted(ratio: Ratio, counts: Counts, options: Options) -> Array:
    weights = counts.true * chosen_entries(counts, options)
    values = _average(ratio, counts, options, weights, counts.by_subset(weights))
    if not np.isnan(values).any():
        return values
    # Where no class has any weight, scikit-learn weighs them equally.
    return np.where(np.isnan(values), macro(ratio, counts, options), values)


def of_other_classes(counts: Counts, amounts: Array) -> Array:
    """For each entry, the sum over the other entries of its subset."""
    totals = counts.by_subset(amounts)[counts.subset]
    if counts.are_whole:
        return totals - amounts
    # Taking a dominant class from the total would leave only the rounding of the rest.
    is_dominant = amounts > 0.75 * totals
    rest = counts.by_subset(amounts * ~is_dominant)[counts.subset]
    return np.where(is_dominant, rest, totals - amounts)


def _in_safe_range(counts: Counts) -> Counts:
    """Bring each subset's weight near 1, exactly, so that products of weights stay in range."""
    if counts.are_whole:
        return counts
    _, exponents = np.frexp(counts.by_subset(counts.true))
    hits, true, predicted = np.ldexp(
        [counts.hits, counts.true, counts.predicted], -exponents[counts.subset]
    )
    return replace(counts, hits=hits, true=true, predicted=predicted)


def _agreement(counts: Counts, true_of_others: Array) -> Array:
    """The numerator of both MCC and kappa."""
    # Written as a sum of 2 x 2 determinants, no two large products are subtracted.
    missed, false = counts.true - counts.hits, counts.predicted - counts.hits
    return counts.by_subset(counts.hits * (true_of_others - false) - missed * false)


def matthews_corrcoef(counts: Counts, options: Options) -> Array:
    undefined = np.nan if len(counts.present) <= 2 and options.zero_over_zero(np.nan) != 0 else 0
    counts = _in_safe_range(counts)
    true_of_others = of_other_classes(counts, counts.true)
    of_truth = counts.by_subset(counts.true * true_of_others)
    of_predictions = counts.by_subset(counts.predicted * of_other_classes(counts, counts.predicted))
    # The first case keeps a perfect model at exactly 1.
    norm = np.where(
        of_truth == of_predictions, of_truth, np.sqrt(of_truth) * np.sqrt(of_predictions)
    )
    return _nan_where_empty(counts, _divide(_agreement(counts, true_of_others), norm, undefined))


def cohen_kappa(counts: Counts, _: Options) -> Array:
    counts = _in_safe_range(counts)
    by_chance = counts.by_subset(counts.true * of_other_classes(counts, counts.predicted))
    return _divide(_agreement(counts, of_other_classes(counts, counts.true)), by_chance, np.nan)
