"""Drawing parts of given sizes from the rows."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._blocks import as_kernel_array
from .._columns import Codes
from .._typing import Array
from .balancing import balance_units, fold_counts, no_classes, spread_rare_classes
from .buckets import Buckets, concatenate
from .crosstab import Crosstab
from .indices import split_indices
from .shuffling import permutation, row_dtype, row_numbers, shuffle


class Draw(NamedTuple):
    """The rows of each part, and how many of each class it holds."""

    parts: list[Array]
    class_counts: Array


def random_parts(n: int, sizes: Sequence[int], rng: np.random.RandomState) -> list[Array]:
    """As in scikit-learn, the last part comes from the front of one permutation."""
    rows = permutation(n, rng)
    bounds = itertools.accumulate(reversed(sizes), initial=0)
    return [rows[start:stop] for start, stop in itertools.pairwise(bounds)][::-1]


def _apportion(counts: Array, size: int, rng: np.random.RandomState) -> Array:
    """Share out `size` by largest remainder, drawing among ties as scikit-learn does."""
    exact = counts / counts.sum() * size
    taken = np.floor(exact)
    short, remainders = int(size - taken.sum()), exact - taken
    if short > 0:
        order = np.argsort(-remainders, kind="stable")
        order = order[remainders[order] >= remainders[order[short - 1]]]
        tied = np.diff(np.flatnonzero(np.diff(remainders[order], prepend=2, append=2)))
        shuffle(order, rng, tied)
        taken[order[:short]] += 1
    return taken.astype(np.int64)


def _give_each_part_every_class(quotas: Array) -> None:
    """Trade rows between parts, until each has all the classes with enough rows to go round.

    `quotas` has a row for each part. No part may be smaller than the number of classes.
    """
    for quota in quotas:
        lacking = np.flatnonzero((quota == 0) & (quotas.sum(axis=0) >= len(quotas)))
        if not len(lacking):
            continue
        # The rows given in return are evenly spaced among those that the classes can spare.
        spare = np.maximum(quota - 1, 0).cumsum()
        places = (np.arange(len(lacking)) + 0.5) * (spare[-1] / len(lacking))
        given, donors = spare.searchsorted(places, "right"), quotas[:, lacking].argmax(axis=0)
        quotas[donors, lacking] -= 1
        quota[lacking] += 1
        np.add.at(quotas, (donors, given), 1)
        np.subtract.at(quota, given, 1)


def stratified_parts(
    classes: Codes, sizes: Sequence[int], rng: np.random.RandomState
) -> Iterator[Draw]:
    """Draw parts that each hold every class in proportion, again and again."""
    n = len(classes)
    by_class = Buckets.sort(classes, classes.size, [(row_numbers(n), row_dtype(n))])
    while True:
        quotas = np.zeros((len(sizes), classes.size), np.int64)
        for quota, size in zip(quotas, sizes, strict=True):
            quota[:] = _apportion(classes.counts - quotas.sum(axis=0), size, rng)
        # Two parts are scikit-learn's, whatever they lack.
        if len(sizes) > 2:
            _give_each_part_every_class(quotas)
        rows = by_class.gather(slice(None))
        shuffle(rows, rng, classes.counts)
        starts, parts = classes.counts.cumsum() - classes.counts, []
        for quota in quotas:
            parts.append(concatenate(rows, starts, quota))
            shuffle(parts[-1], rng)
            starts = starts + quota
        yield Draw(parts, quotas)


def grouped_parts(
    groups: Codes, classes: Codes | None, sizes: Sequence[int], rng: np.random.RandomState
) -> Draw:
    """Draw parts of whole groups, as near to the sizes and the class shares as those allow."""
    n = len(groups)
    table = no_classes(groups.size)
    if classes is not None:
        table = Crosstab.of(groups, classes, (groups.size, classes.size)).to_sparse()
    with_unused = [*sizes, n - sum(sizes)] if sum(sizes) < n and groups.size > len(sizes) else sizes
    shares = np.array(with_unused) / sum(with_unused)
    by_group = balance_units(table, groups.counts, shares, rng)
    by_group = spread_rare_classes(table, groups.counts, shares, by_group, len(sizes))
    ids = as_kernel_array(groups.translate(by_group))
    parts = [split_indices(ids, part, row_dtype(n), rest=False)[1] for part in range(len(sizes))]
    for rows in parts:
        shuffle(rows, rng)
    return Draw(parts, fold_counts(table, by_group, len(shares))[: len(sizes)])
