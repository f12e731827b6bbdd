"""The distinct values of a column of a table, in one partition or over many."""

import numbers
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._blocks import Partition, Survey, Table
from .._messages import list_some
from .._typing import Array
from .codes import Codes
from .encoding import encode, unite


def changed_error(name: str) -> ValueError:
    return ValueError(
        f"{name} changed between two reads of it. Dask computes a collection anew each time, so "
        "persist() one that is random, or whose files are being rewritten."
    )


@dataclass
class MergedValueCounts:
    """The distinct values of the column `name` in many partitions, in sorted order."""

    name: str
    values: Array
    counts: Array
    first_rows: Array

    @classmethod
    def of(cls, name: str, container: Any, start: int = 0) -> "MergedValueCounts":
        codes = encode(container, name)
        return cls(name, codes.values, codes.counts, codes.first_rows + start)

    @property
    def size(self) -> int:
        return len(self.counts)

    def merge(self, later: "MergedValueCounts", offset: int = 0) -> "MergedValueCounts":
        """`offset` is to be added to the row numbers of `later`."""
        values, (later_places, places) = unite([later.values, self.values], self.name)
        counts, first_rows = np.zeros((2, len(values)), np.int64)
        counts[later_places] = later.counts
        counts[places] += self.counts
        first_rows[later_places] = later.first_rows + offset
        first_rows[places] = self.first_rows
        return MergedValueCounts(self.name, values, counts, first_rows)


# Both have `values`, `counts`, `first_rows` and `size`.
ValueCounts = Codes | MergedValueCounts


def value_survey(name: str) -> Survey:
    """Lets `count_values` answer for a Dask column without a read of its own."""
    return Survey(partial(MergedValueCounts.of, name), MergedValueCounts.merge)


def count_values(table: Table, name: str) -> ValueCounts:
    """Find the distinct values of a column, their counts and their first rows."""
    if not table.distributed or table.n == 0:
        return encode(table.columns[name] if table.n else [], name)
    if name in table.findings:
        return table.findings[name]
    return table.only(name).reduce(
        lambda partition: MergedValueCounts.of(name, partition.columns[name], partition.start),
        MergedValueCounts.merge,
    )


def codes_in(partition: Partition, distinct: ValueCounts) -> Codes:
    """Read one partition of a column in the numbering of the whole table."""
    if isinstance(distinct, Codes):
        # Only a table in memory gives these, and its one partition is all of its rows.
        return distinct
    codes = encode(partition.columns[distinct.name], distinct.name)
    union, (_, places) = unite([distinct.values, codes.values], distinct.name)
    if len(union) != distinct.size:
        raise changed_error(distinct.name)
    return codes.relabel(places, distinct.size, lambda: union)


def fractions_in(values: Array) -> Array:
    """The values that are measurements rather than classes."""
    if values.dtype == object and len(values) and isinstance(values[0], numbers.Number):
        values = values.astype(float)
    return values[values != np.floor(values)] if values.dtype.kind == "f" else values[:0]


def require_class_labels(distinct: ValueCounts, name: str, remedy: str) -> None:
    if len(fractions := fractions_in(distinct.values)):
        raise ValueError(
            f"{name} must hold class labels, but it is continuous: it has "
            f"{list_some(fractions, 3)}. {remedy}"
        )
