"""Ranking all the subsets of a bundle: each row is found among its subset's positives."""

from typing import NamedTuple

import numpy as np

from .._algorithms.search import SlotFinder
from .._blocks import as_kernel_array
from .._columns import count_block, count_in_batches
from .._kernels import bundles as kernels
from .._kernels import rows as row_kernels
from .._typing import Array
from .bundles import Bundle
from .ranking import NEGATIVE, POSITIVE
from .sweeping import SCORES, WEIGHTS

_OUTCOMES = (NEGATIVE, POSITIVE)


class Located(NamedTuple):
    """By outcome: each row's slot and weight, and each slot's total. See `_kernels.bundles`."""

    starts: Array
    slots: list[Array]
    weights: list[Array | None]
    totals: list[Array]

    def squares(self, outcome: int) -> Array:
        """A new array of each slot's sum of squared weights."""
        if (weights := self.weights[outcome]) is None:
            return self.totals[outcome].copy()
        return _slot_sums(self.starts, self.slots[outcome], as_kernel_array(weights**2))


def _slot_sums(starts: Array, slots: Array, amounts: Array | None) -> Array:
    return count_in_batches([(slots, amounts)], 2 * starts[-1], np.float64)


def _slots_in_one_subset(scores: list[Array]) -> tuple[Array, list[Array]]:
    finder = SlotFinder(scores[POSITIVE])
    return np.array([0, len(finder.anchors) + 1]), list(map(finder.slots, scores))


def _slots_in_many_subsets(bundle: Bundle, scores: list[Array]) -> tuple[Array, list[Array]]:
    subsets = [bundle.subsets(outcome) for outcome in _OUTCOMES]
    n_positives = count_block(subsets[POSITIVE], bundle.n_subsets)
    starts = np.zeros(bundle.n_subsets + 1, np.int64)
    np.cumsum(n_positives + 1, out=starts[1:])
    # Dealt to their subsets in the order of their scores, the positives arrive sorted.
    order, anchors = scores[POSITIVE].argsort(), np.full(starts[-1], np.inf)
    dealt = (as_kernel_array(column[POSITIVE].take(order)) for column in (subsets, scores))
    row_kernels.scatter(*dealt, starts[:-1].copy(), np.empty(256, np.int64), anchors)
    first_step = 1 << int(n_positives.max()).bit_length() >> 1
    slots = [np.empty(len(of_outcome), np.uint32) for of_outcome in scores]
    for columns in zip(subsets, scores, slots, strict=True):
        kernels.locate(*columns[:2], starts, anchors, first_step, columns[2])
    return starts, list(map(as_kernel_array, slots))


def locate(bundle: Bundle, is_weighted: bool) -> Located:
    scores = [bundle.column(SCORES, outcome) for outcome in _OUTCOMES]
    if bundle.n_subsets == 1 and len(scores[POSITIVE]):
        starts, slots = _slots_in_one_subset(scores)
    else:
        starts, slots = _slots_in_many_subsets(bundle, scores)
    weights = [bundle.column(WEIGHTS, outcome) if is_weighted else None for outcome in _OUTCOMES]
    totals = [_slot_sums(starts, *of_outcome) for of_outcome in zip(slots, weights, strict=True)]
    return Located(starts, slots, weights, totals)


def rank_bundle(is_weighted: bool, bundle: Bundle) -> Array:
    """The four arrays of `Ranks`, each by subset."""
    starts, _, _, totals = locate(bundle, is_weighted)
    sums = np.empty((4, bundle.n_subsets))
    kernels.sweep_subsets(starts, totals[POSITIVE][1::2].copy(), totals[NEGATIVE], sums)
    return sums
