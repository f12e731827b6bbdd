"""The weight, mean and scatter of the rows of [X, y]: all that a linear model sees of them.

Rows are centred in *cells*, one for each subset and class. Cells that share a scatter form a
*pool*. Summaries merge as in Chan, Golub and LeVeque (1979): their scatters add up, with that of
their means about the common one.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._blocks import as_kernel_array
from .._columns import count_block, pairs
from .._columns.features import Features, as_matrix
from .._frames import slice_rows
from .._kernels import scatter as kernels
from .._typing import Array, Matrix
from .classes import Classes
from .reading import Block
from .scatter_forms import Form
from .statistic import Mergeable, Reads

# A block is read and sorted within the processor's cache.
_BYTES_A_BLOCK = 1 << 22
# Fewer rows in a pool would not repay a call. Yet no block may be much of X.
_LEAST_ROWS_A_POOL, _LEAST_BLOCKS = 128, 4


@dataclass(frozen=True)
class Scatter:
    """By subset, unless one has been picked; then by pool, by cell within it, and by column.

    A mean is a pivot from the data plus an offset, so that a large one costs no precision, and a
    constant column has exactly no scatter. `within` is the pool's scatter about its cells' means.
    """

    form: Form
    counts: Array
    weights: Array
    pivots: Array
    offsets: Array
    within: Array

    def __getitem__(self, subset: int) -> Self:
        arrays = self.counts, self.weights, self.pivots, self.offsets, self.within
        return type(self)(self.form, *(array[subset] for array in arrays))

    @property
    def means(self) -> Array:
        return self.pivots + self.offsets


def merged(parts: Sequence[Scatter]) -> Scatter:
    """The summary of the rows of several, which have one shape."""
    first = parts[0]
    if len(parts) == 1:
        return first
    weights = np.array([part.weights for part in parts])[..., None]
    pivots = np.array([part.pivots for part in parts])
    pivot = np.take_along_axis(pivots, weights.argmax(axis=0, keepdims=True), axis=0)[0]
    offsets = (pivots - pivot) + np.array([part.offsets for part in parts])
    weight = weights.sum(axis=0)
    offset = (weights * offsets).sum(axis=0) / np.where(weight > 0, weight, 1)
    between = np.concatenate(np.sqrt(weights) * (offsets - offset), axis=-2)
    return Scatter(
        first.form,
        sum((part.counts for part in parts[1:]), first.counts),
        weight[..., 0],
        pivot,
        offset,
        first.form.add([part.within for part in parts], between),
    )


def _require_width(matrix: Matrix, width: int, name: str) -> Matrix:
    """Kernels trust the width, which on Dask is only what a collection says of itself."""
    if matrix.width != width:
        raise ValueError(f"A partition of {name} has {matrix.width} columns, and not {width}.")
    return matrix


def read_features(block: Block, transform: Callable[[Any], Any] | None, width: int) -> Matrix:
    """The rows of X, after any `transform`, which gets them in the user's own kind of container."""
    if transform is None:
        return _require_width(block.data.features.read(block.rows, block.scratch), width, "X")
    transformed = Features(transform(slice_rows(block.data.as_given("features"), block.rows)))
    return _require_width(transformed.read(slice(None), block.scratch), width, "X")


def rows_a_block(bytes_a_row: float, least: int) -> int:
    return max(int(_BYTES_A_BLOCK / bytes_a_row), least)


@dataclass(frozen=True)
class Scattering(Mergeable[Scatter]):
    """Of `n_features` columns of X, after any `transform`, and then `n_targets` of y.

    With `classes`, each is a cell, and a pool of its own if they are `kept_apart`.
    """

    form: Form
    n_rows: int
    n_subsets: int
    n_features: int
    n_targets: int
    transform: Callable[[Any], Any] | None
    classes: Classes | None
    kept_apart: bool
    is_weighted: bool

    @property
    def reads(self) -> Reads:  # type: ignore[override]
        if self.classes is not None:
            return Reads(as_given=("features", "y_true"))
        return Reads(numbers=("y_true",), as_given=("features",))

    @property
    def width(self) -> int:
        return self.n_features + self.n_targets

    @property
    def cells(self) -> tuple[int, int, int]:
        """The numbers of subsets, of pools in each, and of cells in each of those."""
        n_classes = 1 if self.classes is None else len(self.classes)
        return (self.n_subsets, n_classes, 1) if self.kept_apart else (self.n_subsets, 1, n_classes)

    @property
    def n_numbers(self) -> int:
        """About how many the summary holds."""
        in_a_pool = math.prod(self.form.shape(self.width)) + 2 * self.cells[2] * self.width
        return math.prod(self.cells[:2]) * in_a_pool

    @property
    def most_rows(self) -> int:  # type: ignore[override]
        _, _, n_in_pool = self.cells
        n_pools = math.prod(self.cells[:2])
        # A merge costs as much as some rows for each column, and most where it factors anew.
        for_merging = {Form.DIAGONAL: 0, Form.GRAM: 1, Form.FACTOR: 4}[self.form] * self.width
        least = n_pools * max(_LEAST_ROWS_A_POOL, n_in_pool, for_merging)
        return rows_a_block(8 * self.width, min(least, self.n_rows // _LEAST_BLOCKS + 1))

    def summarise(self, block: Block) -> Scatter:
        keys, (_, n_pools, n_in_pool) = block.subsets, self.cells
        if self.classes is not None:
            codes = block.codes(self.classes, "y_true")
            keys = pairs(keys, self.n_subsets, codes, len(self.classes))[0 : block.n_rows]
        counts = count_block(keys, math.prod(self.cells))
        ends, places = counts.cumsum(), block.scratch.empty("places", (block.n_rows,), np.int64)
        kernels.find_places(keys, ends - counts, places)
        rows, weights = self._sorted(block, places)

        totals, (pivots, offsets) = np.zeros(len(ends)), np.zeros((2, len(ends), self.width))
        kernels.centre(rows, weights, ends, totals, pivots, offsets)
        if not np.isfinite(offsets).all():
            self._refuse_non_finite(block, self._sorted(block, places)[0][places])
        within = np.zeros((self.n_subsets * n_pools, *self.form.shape(self.width)))
        stops = ends[n_in_pool - 1 :: n_in_pool].tolist()
        with np.errstate(over="ignore", invalid="ignore"):
            for start, stop, out in zip([0, *stops], stops, within, strict=False):
                if stop > start + 1:
                    self.form.write(rows[start:stop], out)
        return Scatter(
            self.form,
            counts.reshape(self.cells),
            totals.reshape(self.cells),
            pivots.reshape(*self.cells, -1),
            offsets.reshape(*self.cells, -1),
            within.reshape(self.n_subsets, n_pools, *within.shape[1:]),
        )

    def _sorted(self, block: Block, places: Array) -> tuple[Array, Array | None]:
        """Copies of the block's rows and their weights, each at its place."""
        features = read_features(block, self.transform, self.n_features)
        rows, weights = block.scratch.empty("rows", (block.n_rows, self.width)), None
        kernels.put_rows(features, places, 0, rows)
        if self.n_targets:
            targets = _require_width(as_matrix(block.numbers("y_true")), self.n_targets, "y")
            kernels.put_rows(targets, places, self.n_features, rows)
        if self.is_weighted and block.weights is not None:
            weights = np.empty((block.n_rows, 1))
            kernels.put_rows(as_matrix(block.weights), places, 0, weights)
        return rows, None if weights is None else as_kernel_array(weights.ravel())

    def _refuse_non_finite(self, block: Block, rows: Array) -> None:
        """Raise for the first NaN or infinity. Sums that overflow are left to the caller."""
        if len(bad := np.argwhere(~np.isfinite(rows))):
            row, column = bad[0].tolist()
            raise ValueError(
                f"{'X' if column < self.n_features else 'y'} has a missing or infinite value in "
                f"row {block.data.partition.start + block.rows.start + row}."
            )

    def merge(self, earlier: Scatter, later: Scatter) -> Scatter:
        with np.errstate(over="ignore", invalid="ignore"):
            return merged([earlier, later])
