"""Walking down some ranges of scores, adding up what ROC AUC and average precision need.

Within a range and a subset, only the positives are sorted, and the negatives are counted into the
slots between them. All that a range needs of the higher ones is their total weight.
"""

import numpy as np

from .._algorithms.buckets import Buckets
from .._algorithms.search import SlotFinder
from .._blocks import run
from .._columns import count_in_batches
from .._kernels import metrics
from .._typing import Array
from .ranking import NEGATIVE, POSITIVE

# The columns of the buckets. The second is there only if the call has weights.
SCORES, WEIGHTS = 0, 1
# With fewer rows than this for each walk, and this in all, threads cost more than they save.
_FEW_ROWS_A_WALK, _FEW_ROWS = 10_000, 50_000


def _slot_totals(finder: SlotFinder, buckets: Buckets, keys: slice) -> Array:
    """The weight that the rows with these keys have in each slot."""
    all_scores, is_weighted = buckets.views(keys, SCORES), len(buckets.columns) > WEIGHTS
    fits_32_bits = not is_weighted and sum(map(len, all_scores)) < 1 << 32
    all_weights = buckets.views(keys, WEIGHTS) if is_weighted else [None] * len(all_scores)
    batches = zip(map(finder.slots, all_scores), all_weights, strict=True)
    return count_in_batches(batches, finder.n_slots, np.uint32 if fits_32_bits else np.float64)


def _around_positives(buckets: Buckets, negative: slice, positive: slice) -> tuple[Array, Array]:
    """The weight of the positives at each of their scores, and of the negatives in each slot."""
    finder = SlotFinder(buckets.gather(positive, SCORES))
    positives = finder.counts
    if len(buckets.columns) > WEIGHTS:
        positives = _slot_totals(finder, buckets, positive)[1::2].copy()
    return positives, _slot_totals(finder, buckets, negative)


def _around_one_score(totals: Array) -> tuple[Array, Array]:
    """The same for a range of tied rows, where no negative lies below the score or above it."""
    return np.array([totals[POSITIVE]]), np.array([0, totals[NEGATIVE], 0])


def _totals_above(totals: Array) -> Array:
    """For each range, the sum of `totals` over the higher ones."""
    from_the_top = totals[::-1].cumsum(axis=0)[::-1]
    return np.concatenate([from_the_top[1:], np.zeros_like(totals[:1])])


def sweep(buckets: Buckets, first_range: int, totals: Array, n_merged: int) -> Array:
    """Sweep the ranges that `buckets` holds, from `first_range` on.

    Return what they add to `Ranks.beaten` and to `Ranks.precision`, each by subset.
    `totals` is the weight of the whole input by range, `NEGATIVE` or `POSITIVE`, and subset. Each
    run of `n_merged` subsets is taken as one.
    """
    n_subsets = totals.shape[2]
    if n_merged > 1:
        totals = totals.reshape(*totals.shape[:2], -1, n_merged).sum(axis=3)
    above = _totals_above(totals)
    # Dividing by the positives' weight takes two steps. The first, by a power of two, keeps
    # products in range without rounding, so that a perfect ranking scores exactly 1.
    mantissas, exponents = np.frexp(totals[:, POSITIVE].sum(axis=0))
    scales = np.ldexp(1.0, -exponents)

    def keys_of(score_range: int, outcome: int, subset: int) -> slice:
        first = (2 * (score_range - first_range) + outcome) * n_subsets + subset * n_merged
        return slice(first, first + n_merged)

    def walk(range_and_subset: tuple[int, int]) -> tuple[float, float]:
        score_range, subset = range_and_subset
        if score_range % 2:
            positives, negatives = _around_one_score(totals[score_range, :, subset])
        else:
            keys = (keys_of(score_range, outcome, subset) for outcome in (NEGATIVE, POSITIVE))
            positives, negatives = _around_positives(buckets, *keys)
        higher = above[score_range, :, subset].copy()
        return metrics.sweep(positives, negatives, higher, scales[subset])

    n_ranges = len(buckets.counts) // (2 * n_subsets)
    ranges, subsets = np.nonzero(totals[first_range : first_range + n_ranges].any(axis=1))
    walks = list(zip((first_range + ranges).tolist(), subsets.tolist(), strict=True))
    is_large = int(buckets.counts.sum()) > _FEW_ROWS_A_WALK * len(walks) + _FEW_ROWS
    by_walk = np.reshape(run(walk, walks, threaded=is_large), (-1, 2))
    pairs, precision = (np.bincount(subsets, sums, len(scales)) for sums in by_walk.T)
    return np.array([pairs / np.where(mantissas > 0, mantissas, 1), precision])
