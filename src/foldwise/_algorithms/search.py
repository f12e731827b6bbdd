"""``np.searchsorted`` in nearly constant time a value, which also tells ties apart.

The sorted values that are searched are the anchors. With anchors 10 and 20 there are five slots:
below 10, at 10, between the two, at 20, and above 20.

>>> SlotFinder(np.array([20.0, 10.0])).slots(np.array([5.0, 10.0, 15.0, 20.0, 25.0])).tolist()
[0, 1, 2, 3, 4]
"""

import numpy as np

from .._blocks import ComputedRows, as_kernel_array, is_mapped
from .._caching import cached
from .._kernels import search as kernels
from .._typing import Array, Rows

# Both keep what the kernel reads for every value in the fastest cache.
_MOST_CELL_BITS = 12
_TILE = 256
# So few repay neither the index nor the compile of its kernels.
_FEW_VALUES = 1024


class SlotFinder:
    """Sorts values into slots: slot 2i + 1 is anchor i itself, and slot 2i the gap below it."""

    def __init__(self, values: Array) -> None:
        """Take the distinct `values` as `anchors`, with how often each comes as `counts`."""
        padded = np.empty(len(values) + kernels.PADDING)
        ordered = padded[: len(values)]
        if values.dtype == np.float32:  # These sort twice as fast before they are widened.
            ordered[:] = np.sort(values)
        else:
            ordered[:] = values
            ordered.sort()
        counts = np.empty(len(values))
        n_anchors = kernels.drop_repeats(ordered, counts)
        padded[n_anchors:] = np.nan

        self.anchors = padded[:n_anchors]
        self.counts = counts[:n_anchors]
        self.n_slots = 2 * n_anchors + 1
        self._padded_anchors = padded[: n_anchors + kernels.PADDING]

    @cached
    def _index(self) -> tuple[kernels.Grid, Array, Array]:
        cell_bits = min(len(self.anchors).bit_length() + 2, _MOST_CELL_BITS)
        first_bucket = np.zeros((1 << cell_bits) + 1, np.uint32)
        first_anchor = np.zeros(kernels.BUCKETS_PER_ANCHOR * len(self.anchors) + 2, np.uint32)
        tile = np.empty(_TILE, np.uint64)
        grid = kernels.build_index(
            self._padded_anchors, cell_bits, tile, first_bucket, first_anchor
        )
        return grid, first_bucket, first_anchor

    def slots(self, values: Array) -> Array:
        """The slot of each value."""
        if len(values) <= _FEW_VALUES:
            below = self.anchors.searchsorted(values)
            return as_kernel_array(2 * below + (self._padded_anchors[below] == values), np.uint32)
        slots, tile = np.empty(len(values), np.uint32), np.empty(_TILE, np.uint64)
        kernels.locate(as_kernel_array(values), self._padded_anchors, *self._index, tile, slots)
        return as_kernel_array(slots)

    def rows(self, values: Rows) -> ComputedRows:
        """The slots of a column, found as each block is read."""
        return ComputedRows(len(values), lambda block: self.slots(values[block]), is_mapped(values))
