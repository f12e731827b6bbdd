"""Counts by two keys, kept sparse so that memory follows what occurs.

With a shape of (2, 3), the pairs (0, 2), (1, 0) and (0, 2) are cells 2 and 3, with sums 2 and 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._blocks import block_slices, map_reduce
from .._columns import count, encode, pairs
from .._kernels import counting
from .._typing import Array, Rows


@dataclass
class Crosstab:
    """The cells that occur, numbered row by row and sorted, with their counts or weights."""

    shape: tuple[int, int]
    cells: Array
    sums: Array

    @classmethod
    def of(
        cls, major: Rows, minor: Rows, shape: tuple[int, int], weights: Rows | None = None
    ) -> "Crosstab":
        """Cells that hold only rows of weight zero are kept."""
        keys, span = pairs(major, shape[0], minor, shape[1]), shape[0] * shape[1]
        if span <= min(max(2 * len(keys), 1 << 12), 1 << 24):
            sums = count(keys, span, amounts=weights)
            occurs = sums > 0
            if weights is not None and not occurs.all():
                occurs = count(keys, span) > 0
            cells = np.flatnonzero(occurs)
            return cls(shape, cells, sums.take(cells))

        def by_sorting(block: slice) -> Crosstab:
            if weights is None:
                cells, sums = np.unique(keys[block], return_counts=True)
            else:
                codes = encode(keys[block], "cells")
                cells, sums = codes.values, count(codes, codes.size, amounts=weights[block])
            return cls(shape, cells.astype(np.int64), sums)

        return map_reduce(by_sorting, block_slices(len(keys), span), cls.merge)

    def merge(self, other: "Crosstab") -> "Crosstab":
        size = len(self.cells) + len(other.cells)
        cells, sums = (
            np.empty(size, np.int64),
            np.empty(size, np.result_type(self.sums, other.sums)),
        )
        size = counting.merge_sums(self.cells, self.sums, other.cells, other.sums, cells, sums)
        return Crosstab(self.shape, cells[:size], sums[:size])

    def coordinates(self) -> tuple[Array, Array]:
        major = self.cells // self.shape[1]
        return major, self.cells - major * self.shape[1]

    def straddling(self) -> Array:
        """The rows with cells in several columns: for groups by folds, the groups that leak."""
        return np.flatnonzero(np.bincount(self.coordinates()[0]) > 1)

    def to_sparse(self) -> sparse.csr_array:
        major, minor = self.coordinates()
        starts = np.append(0, np.bincount(major, minlength=self.shape[0]).cumsum())
        return sparse.csr_array((self.sums, minor, starts), shape=self.shape)

    def to_dense(self) -> Array:
        dense = np.zeros(self.shape, self.sums.dtype)
        dense.ravel()[self.cells] = self.sums
        return dense
