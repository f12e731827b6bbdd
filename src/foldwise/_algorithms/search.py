"""``np.searchsorted`` in nearly constant time a value, which also tells ties apart.

The sorted values that are searched are the anchors. With anchors 10 and 20 there are five slots:
below 10, at 10, between the two, at 20, and above 20.

>>> SlotFinder(np.array([20.0, 10.0])).slots(np.array([5.0, 10.0, 15.0, 20.0, 25.0])).tolist()
[0, 1, 2, 3, 4]
"""

import numpy as np

from .._blocks import ComputedRows, as_kernel_array, is_mapped
from .._kernels import search as kernels
from .._typing import Array, Rows

# Both keep what the kernel reads for every value in the fastest cache.
_MOST_CELL_BITS = 12
_TILE = 256


class SlotFinder:
    """Sorts values into slots: slot 2i + 1 is anchor i itself, and slot 2i the gap below it."""

    def __init__(self, values: Array) -> None:
        """Take the distinct `values` as `anchors`, with how often each comes as `counts`."""
        padded = np.empty(len(values) + kernels.PADDING)
        ordered = padded[: len(values)]
        ordered[:] = values
        ordered.sort()
        counts = np.empty(len(values))
        n_anchors = kernels.drop_repeats(ordered, counts)
        padded[n_anchors:] = np.nan

        self.anchors = padded[:n_anchors]
        self.counts = counts[:n_anchors]
        self.n_slots = 2 * n_anchors + 1

        cell_bits = min(n_anchors.bit_length() + 2, _MOST_CELL_BITS)
        self._padded_anchors = padded[: n_anchors + kernels.PADDING]
        self._first_bucket = np.zeros((1 << cell_bits) + 1, np.uint32)
        self._first_anchor = np.zeros(kernels.BUCKETS_PER_ANCHOR * n_anchors + 2, np.uint32)
        self._grid = kernels.build_index(
            self._padded_anchors, cell_bits, self._first_bucket, self._first_anchor
        )

    def slots(self, values: Array) -> Array:
        """The slot of each value."""
        slots = np.empty(len(values), np.uint32)
        kernels.locate(
            as_kernel_array(values),
            self._padded_anchors,
            self._grid,
            self._first_bucket,
            self._first_anchor,
            np.empty(_TILE, np.uint64),
            slots,
        )
        return as_kernel_array(slots)

    def rows(self, values: Rows) -> ComputedRows:
        """The slots of a column, found as each block is read."""
        return ComputedRows(len(values), lambda block: self.slots(values[block]), is_mapped(values))
