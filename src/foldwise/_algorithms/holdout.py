"""Drawing the parts of a hold-out, of given sizes, from the rows.

Random and stratified draws of two parts give the rows of scikit-learn's `ShuffleSplit` and
`StratifiedShuffleSplit`. Grouped draws use `balancing`.

>>> [part.tolist() for part in random_parts(5, [3, 2], np.random.RandomState(0))]
[[1, 3, 4], [2, 0]]
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._blocks import as_kernel_array
from .._columns import Codes
from .._typing import Array
from .balancing import balance_units, cover_rare_classes, fold_counts, no_classes
from .buckets import Buckets, concatenate
from .crosstab import Crosstab
from .indices import split_indices
from .shuffling import permutation, row_dtype, shuffle


class Draw(NamedTuple):
    """The rows of each part, and how many of each class it holds."""

    parts: list[Array]
    class_counts: Array


def random_parts(n: int, sizes: Sequence[int], rng: np.random.RandomState) -> list[Array]:
    """Cut the parts from one permutation. As in scikit-learn, the last comes from its front."""
    rows = permutation(n, rng)
    bounds = itertools.accumulate(reversed(sizes), initial=0)
    last_to_first = [rows[start:stop] for start, stop in itertools.pairwise(bounds)]
    return last_to_first[::-1]


def stratified_parts(
    classes: Codes, sizes: Sequence[int], rng: np.random.RandomState
) -> Iterator[Draw]:
    """Draw parts that each hold every class in proportion, again and again."""
    by_class = Buckets.of_row_numbers(classes, classes.size)
    while True:
        quotas = np.zeros((len(sizes), classes.size), np.int64)
        for part, size in enumerate(sizes):
            quotas[part] = _apportion(classes.counts - quotas.sum(axis=0), size, rng)
        # Two parts are scikit-learn's, whatever they lack.
        if len(sizes) > 2:
            _give_each_part_every_class(quotas)

        rows = by_class.gather(slice(None))
        shuffle(rows, rng, classes.counts)
        first_untaken = classes.counts.cumsum() - classes.counts
        parts = []
        for quota in quotas:
            part_rows = concatenate(rows, first_untaken, quota)
            shuffle(part_rows, rng)
            parts.append(part_rows)
            first_untaken = first_untaken + quota
        yield Draw(parts, quotas)


def grouped_parts(
    groups: Codes, classes: Codes | None, sizes: Sequence[int], rng: np.random.RandomState
) -> Draw:
    """Draw parts of whole groups, as near to the sizes and the class shares as those allow."""
    n, n_parts = len(groups), len(sizes)
    if classes is None:
        counts = no_classes(groups.size)
    else:
        counts = Crosstab.of(groups, classes, (groups.size, classes.size)).to_sparse()

    # Rows that no part wants make up one part more, if there is a group to spare for it.
    n_unused = n - sum(sizes)
    all_sizes = [*sizes, n_unused] if n_unused > 0 and groups.size > n_parts else sizes
    shares = np.array(all_sizes) / sum(all_sizes)
    part_of_group = balance_units(counts, groups.counts, shares, rng)
    part_of_group = cover_rare_classes(counts, groups.counts, shares, part_of_group, n_parts)

    part_of_row = as_kernel_array(groups.translate(part_of_group))
    parts = []
    for part in range(n_parts):
        _, rows = split_indices(part_of_row, part, row_dtype(n), rest=False)
        shuffle(rows, rng)
        parts.append(rows)
    return Draw(parts, fold_counts(counts, part_of_group, len(shares))[:n_parts])


def _apportion(counts: Array, size: int, rng: np.random.RandomState) -> Array:
    """Share out `size` by largest remainder, drawing among ties as scikit-learn does."""
    exact = counts / counts.sum() * size
    quota = exact.astype(np.int64)
    shortfall = size - int(quota.sum())
    if shortfall > 0:
        # The remainders are negated, so that the largest come first.
        order = (quota - exact).argsort(kind="stable")
        remainders = (quota - exact)[order]
        contenders = order[: remainders.searchsorted(remainders[shortfall - 1], "right")]
        if len(contenders) > 1:
            tie_starts = remainders.searchsorted(remainders[: len(contenders)])
            tie_sizes = np.bincount(tie_starts)
            shuffle(contenders, rng, tie_sizes[tie_sizes > 0])
        quota[contenders[:shortfall]] += 1
    return quota


def _give_each_part_every_class(quotas: Array) -> None:
    """Trade rows between parts, until each has all the classes with enough rows to go round.

    `quotas` has a row for each part. No part may be smaller than the number of classes.
    """
    for quota in quotas:
        goes_round = quotas.sum(axis=0) >= len(quotas)
        lacking = np.flatnonzero((quota == 0) & goes_round)
        if not len(lacking):
            continue
        donors = quotas[:, lacking].argmax(axis=0)
        # The rows given in return are evenly spaced among those that the classes can spare.
        running_spare = np.maximum(quota - 1, 0).cumsum()
        positions = (np.arange(len(lacking)) + 0.5) * (running_spare[-1] / len(lacking))
        returned = running_spare.searchsorted(positions, "right")
        quotas[donors, lacking] -= 1
        quota[lacking] += 1
        np.add.at(quotas, (donors, returned), 1)
        np.subtract.at(quota, returned, 1)
