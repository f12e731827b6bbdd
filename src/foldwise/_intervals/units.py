"""The units whose influences are added up as if independent: rows, or whole groups.

A row that was tested m times gives m units, whose errors may be one and the same. At worst that
multiplies their variance by m, by Cauchy and Schwarz, and the worst is assumed. So repeats of a
K-fold split give the mean of their variances, where taking them as new rows would divide it by m.
"""

from dataclasses import dataclass

import numpy as np

from .._blocks import ComputedRows, as_kernel_array
from .._columns import Codes, combine, encode
from .._typing import Array, Rows


@dataclass(frozen=True)
class Units:
    """`groups` has each prediction's unit, or is None if each is its own.

    `times_tested` has, for each prediction, how many units its row or group gives. `repeats` is the
    mean of that, by which any count of rows or groups overstates what is known.
    """

    groups: Codes | None = None
    times_tested: Array | None = None
    repeats: float = 1

    def inflated(self, influences: Rows) -> Rows:
        if (times := self.times_tested) is None:
            return influences
        return ComputedRows(
            len(times), lambda block: as_kernel_array(influences[block] * np.sqrt(times[block]))
        )


def _times_before(rows: Array, counts: Array) -> Array:
    """For each prediction, how many earlier ones are of the same row."""
    before = np.empty(len(rows), np.int64)
    before[np.argsort(rows, kind="stable")] = np.arange(len(rows)) - (
        counts.cumsum() - counts
    ).repeat(counts)
    return before


def units_of(groups: Codes | None, source_rows: Array | None) -> Units:
    """`source_rows` is as in `FoldColumn`."""
    if source_rows is None or (counts := np.bincount(source_rows)).max() == 1:
        return Units(groups)
    times = counts[source_rows]
    if groups is not None:
        of_group = np.zeros(groups.size, np.int64)
        np.maximum.at(of_group, groups[:], times)
        times = groups.translate(of_group)
        groups = combine([groups, encode(_times_before(source_rows, counts), "repeats")])
    return Units(groups, times, float(times.mean()))
