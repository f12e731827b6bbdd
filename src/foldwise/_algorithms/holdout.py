"""Drawing parts of given sizes from the rows."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from .._blocks import clean
from .._columns import Codes
from .._typing import Array
from .buckets import Buckets, concatenate
from .crosstab import Crosstab
from .cutting import cut
from .placing import no_classes, place
from .shuffling import permutation, row_dtype, row_numbers, shuffle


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


def stratified_parts(
    classes: Codes, sizes: Sequence[int], rng: np.random.RandomState
) -> Iterator[list[Array]]:
    """Draw parts that each hold every class in proportion, again and again."""
    n = len(classes)
    by_class = Buckets(classes, classes.size, [(row_numbers(n), row_dtype(n))])
    while True:
        left, quotas = classes.counts, []
        for size in sizes:
            quotas.append(_apportion(left, size, rng))
            left = left - quotas[-1]
        rows = by_class.gather(slice(None))
        shuffle(rows, rng, classes.counts)
        starts, parts = classes.counts.cumsum() - classes.counts, []
        for quota in quotas:
            parts.append(concatenate(rows, starts, quota))
            shuffle(parts[-1], rng)
            starts = starts + quota
        yield parts


def grouped_parts(
    groups: Codes, classes: Codes | None, sizes: Sequence[int], rng: np.random.RandomState
) -> list[Array]:
    """Draw parts of whole groups, as near to the sizes and the class shares as those allow."""
    n = len(groups)
    table = no_classes(groups.size)
    if classes is not None:
        table = Crosstab.of(groups, classes, (groups.size, classes.size)).to_sparse()
    with_unused = [*sizes, n - sum(sizes)] if sum(sizes) < n and groups.size > len(sizes) else sizes
    shares = np.array(with_unused) / sum(with_unused)
    ids = clean(groups.translate(place(table, groups.counts, shares, rng)))
    parts = [cut(ids, part, row_dtype(n), rest=False)[1] for part in range(len(sizes))]
    for rows in parts:
        shuffle(rows, rng)
    return parts
