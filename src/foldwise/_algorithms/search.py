"""A threaded stand-in for ``np.searchsorted`` that also tells ties apart."""

import numpy as np

from .._blocks import ComputedRows, as_kernel_array, is_mapped
from .._kernels import search
from .._typing import Array, Rows


class SlotFinder:
    """Sorts values into slots: slot 2i + 1 is anchor i itself, and slot 2i the gap below it."""

    def __init__(self, values: Array) -> None:
        """Take the distinct `values` as anchors, and count how often each comes."""
        padded = np.empty(len(values) + search.PADDING)
        padded[: len(values)] = values
        padded[: len(values)].sort()
        counts = np.empty(len(values))
        size = search.squeeze(padded[: len(values)], counts)
        padded[size:] = np.nan
        self.anchors, self.counts, self.n_slots = padded[:size], counts[:size], 2 * size + 1
        cell_bits = min(size.bit_length() + 2, 12)
        cells = np.zeros((1 << cell_bits) + 1, np.uint32)
        buckets = np.zeros(search.BUCKETS_PER_ANCHOR * size + 2, np.uint32)
        self._index = (padded[: size + search.PADDING], cells, buckets)
        self._grid = search.build_index(self._index, cell_bits)

    def slots(self, values: Array) -> Array:
        out, tile = np.empty(len(values), np.uint32), np.empty(256, np.uint64)
        search.locate(as_kernel_array(values), self._index, self._grid, tile, out)
        return as_kernel_array(out)

    def rows(self, values: Rows) -> ComputedRows:
        return ComputedRows(len(values), lambda block: self.slots(values[block]), is_mapped(values))
