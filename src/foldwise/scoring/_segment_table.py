"""What the results of a call with `by` have in common."""

from collections.abc import Collection, Mapping

import numpy as np

from .._caching import cached
from .._display import Grid, RowTable, abridged
from .._messages import counted
from .._typing import Array


class SegmentTable(RowTable):
    """A result that has a value of each `by` column for each segment.

    A column whose title is `taken`, by a metric for instance, gets "by_" in front.
    """

    def __init__(self, by: Mapping[str, Array], taken: Collection[str]) -> None:
        self._by = {"by_" * (title in taken) + title: values for title, values in by.items()}

    @cached
    def segments(self) -> Array:
        columns = list(self._by.values())
        if len(columns) == 1:
            return columns[0]
        # As Python objects, times in nanoseconds would be bare integers.
        items = (column if column.dtype.kind in "mM" else column.tolist() for column in columns)
        return np.fromiter(zip(*items, strict=True), object, len(columns[0]))

    def _grid_of(self, columns: Mapping[str, Array], notes: list[str]) -> Grid:
        """A row for each segment: its values of `by`, and then these `columns`."""
        cells = [*self._by.values(), *columns.values()]
        rows = abridged(*cells)
        if len(rows) < len(cells[0]):
            notes = [f"All {counted(len(cells[0]), 'segment')} are in to_dict().", *notes]
        return Grid([*self._by, *columns], rows, notes)
