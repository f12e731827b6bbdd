"""The units whose influences are added up as if independent: rows, or whole groups.

A row that was tested m times gives m units, whose errors may be one and the same. At worst that
multiplies their variance by m, by Cauchy and Schwarz, and the worst is assumed. So repeats of a
K-fold split give the mean of their variances, where taking them as new rows would divide it by m.
"""

from dataclasses import dataclass

import numpy as np

from .._blocks import ComputedRows, as_kernel_array
from .._columns import Codes, combine, count, encode
from .._typing import Array, Rows


@dataclass(frozen=True)
class Units:
    """`groups` has each prediction's unit, or is None if each is its own.

    `times_tested` has, for each prediction, how many units its row or group gives. `repeats` is its
    mean in each segment, by which any count of rows or groups overstates what is known. A group
    with rows in several segments is a unit in each, and `segment_of_group` then says which.
    """

    repeats: Array
    groups: Codes | None = None
    times_tested: Array | None = None
    segment_of_group: Array | None = None

    def total(self, by_group: Array) -> Array:
        """Add up each segment's groups."""
        if self.segment_of_group is None:
            return by_group.sum(keepdims=True)
        return np.bincount(self.segment_of_group, by_group)

    def for_each_group(self, by_segment: Array) -> Array:
        return by_segment if self.segment_of_group is None else by_segment[self.segment_of_group]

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


def _times_tested(
    groups: Codes | None, source_rows: Array | None
) -> tuple[Codes | None, Array | None]:
    """The groups with each repeat as one of its own, and `Units.times_tested`."""
    if source_rows is None or (counts := np.bincount(source_rows)).max() == 1:
        return groups, None
    times = counts[source_rows]
    if groups is not None:
        of_group = np.zeros(groups.size, np.int64)
        np.maximum.at(of_group, groups[:], times)
        times = groups.translate(of_group)
        groups = combine([groups, encode(_times_before(source_rows, counts), "repeats")])
    return groups, times


def units_of(groups: Codes | None, source_rows: Array | None, segments: Rows | None) -> Units:
    """`source_rows` is as in `FoldColumn`, and `segments` as in `SegmentFolds`."""
    groups, times = _times_tested(groups, source_rows)
    if segments is None:
        return Units(np.array([1.0 if times is None else times.mean()]), groups, times)
    assert isinstance(segments, Codes), "In memory, segments are read as codes."
    repeats = np.ones(segments.size)
    if times is not None:
        repeats = (
            count(segments, segments.size, amounts=as_kernel_array(times, float)) / segments.counts
        )
    if groups is None:
        return Units(repeats, None, times)
    groups = combine([segments, groups])
    segment_of_group = np.empty(groups.size, segments.dtype)
    segment_of_group[groups[:]] = segments[:]
    return Units(repeats, groups, times, as_kernel_array(segment_of_group))
