"""From class counts to metrics."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from .._messages import list_some
from .._typing import Array
from ._counts import Counts

# A numerator and a denominator for each entry.
Ratio: TypeAlias = Callable[[Counts], tuple[Array, Array]]

RATIOS: dict[str, Ratio] = {
    "precision": lambda c: (c.hits, c.predicted),
    "recall": lambda c: (c.hits, c.true),
    "f1": lambda c: (2 * c.hits, c.true + c.predicted),
    "jaccard": lambda c: (c.hits, c.true + c.predicted - c.hits),
}


def _divide(above: Array, below: Array, undefined: float) -> Array:
    return np.where(below > 0, above / below, undefined)


def _where_rows(counts: Counts, values: Array) -> Array:
    return np.where(counts.by_fold(counts.true) > 0, values, np.nan)


def accuracy(counts: Counts) -> Array:
    return counts.by_fold(counts.hits) / counts.by_fold(counts.true)


def balanced_accuracy(counts: Counts) -> Array:
    return counts.by_fold(_divide(counts.hits, counts.true, 0)) / counts.by_fold(counts.true > 0)


def _of_entries(name: str, counts: Counts, mask: Array, undefined: float) -> Array:
    above, below = (counts.by_fold(side * mask) for side in RATIOS[name](counts))
    return _where_rows(counts, _divide(above, below, counts.options.undefined(undefined)))


def binary(name: str, counts: Counts) -> Array:
    if len(counts.present) > 2:
        classes = list_some(counts.classes[counts.present])
        raise ValueError(
            f"{name} is for two classes, but this is multiclass: {classes}. "
            f"Use {name}_macro, {name}_micro or {name}_weighted, with labels=[c] for one class."
        )
    return _of_entries(name, counts, counts.label == counts.positive, np.nan)


def micro(name: str, counts: Counts) -> Array:
    return _of_entries(name, counts, counts.chosen[0], 0)


def _average(name: str, counts: Counts, weights: Array, total: Array) -> Array:
    """Classes with no defined ratio count as `zero_division`, or are left out if that is NaN."""
    above, below = RATIOS[name](counts)
    weights = weights * (counts.chosen[0] & (below > 0))
    sums, defined = counts.by_fold(weights * _divide(above, below, 0)), counts.by_fold(weights)
    undefined = counts.options.undefined(0)
    if np.isnan(undefined):
        return sums / defined
    return (sums + undefined * (total - defined)) / total


def macro(name: str, counts: Counts) -> Array:
    return _where_rows(counts, _average(name, counts, np.ones(len(counts.fold)), counts.chosen[1]))


def weighted(name: str, counts: Counts) -> Array:
    values = _average(name, counts, counts.true, counts.by_fold(counts.true * counts.chosen[0]))
    # Where no class has any weight, scikit-learn weighs them equally.
    return (
        np.where(np.isnan(values), macro(name, counts), values)
        if np.isnan(values).any()
        else values
    )


def _others(counts: Counts, amounts: Array) -> Array:
    """For each entry, the sum over the other classes of its fold."""
    totals = counts.by_fold(amounts)[counts.fold]
    # Taking a dominant class from the total would leave only the rounding of the rest.
    is_dominant = amounts > 0.75 * totals
    rest = counts.by_fold(amounts * ~is_dominant)[counts.fold]
    return np.where(is_dominant, rest, totals - amounts)


def _as_shares(counts: Counts) -> Counts:
    """Bring each fold's total near 1, exactly, so that products of counts stay in range."""
    exponents = -np.frexp(counts.by_fold(counts.true))[1][counts.fold]
    fields = ("hits", "true", "predicted")
    return replace(counts, **{name: np.ldexp(getattr(counts, name), exponents) for name in fields})


def _agreement(counts: Counts) -> Array:
    # Written as a sum of 2 x 2 determinants, no two large products are subtracted.
    missed, false = counts.true - counts.hits, counts.predicted - counts.hits
    return counts.by_fold(counts.hits * (_others(counts, counts.true) - false) - missed * false)


def matthews_corrcoef(counts: Counts) -> Array:
    undefined = np.nan if len(counts.present) <= 2 and counts.options.undefined(np.nan) != 0 else 0
    shares = _as_shares(counts)
    true, predicted = (
        shares.by_fold(own * _others(shares, own)) for own in (shares.true, shares.predicted)
    )
    spread = np.where(true == predicted, true, np.sqrt(true) * np.sqrt(predicted))
    return _where_rows(counts, _divide(_agreement(shares), spread, undefined))


def cohen_kappa(counts: Counts) -> Array:
    shares = _as_shares(counts)
    by_chance = shares.by_fold(shares.true * _others(shares, shares.predicted))
    return _divide(_agreement(shares), by_chance, np.nan)
