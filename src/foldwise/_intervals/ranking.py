"""Putting models in order, and allowing for the luck of the one that comes first."""

import math

import numpy as np

from .._typing import Array


def best_first(estimates: Array, lower_is_better: bool) -> Array:
    """Their places. Ties keep their order, and nan comes last."""
    return np.argsort(estimates if lower_is_better else -estimates, kind="stable")


def with_choice_allowed_for(p_values: Array) -> Array:
    """Adjust a p-value for each model, against the best, by Šidák's rule (1967).

    Any model could have been the best, so it is over all pairs, and not only those with the best.
    For two-sided tests of normal estimates, the rule holds however they are correlated.
    """
    n_pairs = max(math.comb(len(p_values), 2), 1)
    with np.errstate(divide="ignore"):
        return 0 - np.expm1(n_pairs * np.log1p(-p_values))
