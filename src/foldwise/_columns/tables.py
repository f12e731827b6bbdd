"""Opening a call's columns as one table, and finding the distinct values of a column in it."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._blocks import Partition, Table, index_of, is_dask, require_one_order
from .._messages import list_some
from .._typing import Array
from .codes import Codes
from .containers import is_a, length
from .encoding import encode, unite


def changed_error(name: str) -> ValueError:
    return ValueError(
        f"{name} changed between two reads of it. Dask computes a collection anew each time, so "
        "persist() one that is random, or whose files are being rewritten."
    )


def _dask_column(data: Any) -> Any:
    """A Dask array, series or frame, from what wraps one or stands for one."""
    if is_a(data, "xarray", "DataArray", "Variable"):
        return data.data
    return data.to_series() if is_a(data, "dask.dataframe", "Index") else data


def open_table(**given: Any) -> Table:
    """Check that the columns that are not None have one length."""
    columns = {name: data for name, data in given.items() if data is not None}
    sizes = {name: length(data, name) for name, data in columns.items() if not is_dask(data)}
    if len(sizes) == len(columns):
        return Table(_common_length(sizes), columns)
    from .._blocks.cluster import ClusterTable
    from .._blocks.sources import open_sources

    lazy = {name: _dask_column(data) for name, data in columns.items() if name not in sizes}
    sources = open_sources(lazy, any(index_of(columns[name]) is not None for name in sizes))
    sizes |= {name: source.length(name) for source in sources for name in source.columns}
    n = _common_length(sizes)
    for source in sources:
        if any(len(set(reading.lengths.values())) > 1 for reading in source.readings):
            raise ValueError(
                f"{' and '.join(source.columns)} come from one Dask frame, but their partitions "
                "differ in length. Take them all from the result of map_partitions."
            )
    return ClusterTable(n, columns | lazy, sources)


def require_aligned(**columns: Any) -> None:
    """Refuse pandas data whose indexes pair the rows otherwise than their positions do."""
    require_one_order({name: index_of(data) for name, data in columns.items()})


def _common_length(sizes: dict[str, int]) -> int:
    if not sizes:
        raise TypeError("There are no rows to split: X, y and groups are all None.")
    shortest = min(sizes.values())
    if shortest != max(sizes.values()):
        listed = ", ".join(f"{name} has {size}" for name, size in sizes.items())
        raise ValueError(
            f"The inputs have inconsistent numbers of samples: {listed}. Row {shortest} is the "
            "first that some lack. Filter or index them all to the same length."
        )
    return shortest


@dataclass
class MergedValueCounts:
    """The distinct values of a column in many partitions, in sorted order."""

    name: str
    values: Array
    counts: Array
    first_rows: Array

    @property
    def size(self) -> int:
        return len(self.counts)

    def merge(self, later: "MergedValueCounts") -> "MergedValueCounts":
        values, places = unite([later.values, self.values], self.name)
        counts, first_rows = np.zeros((2, len(values)), np.int64)
        for summary, place in zip((later, self), places, strict=True):
            counts[place] += summary.counts
            first_rows[place] = summary.first_rows
        return MergedValueCounts(self.name, values, counts, first_rows)


# In one partition, the codes are their own summary.
ValueCounts = Codes | MergedValueCounts


def count_values(table: Table, name: str) -> ValueCounts:
    """Find the distinct values of a column, their counts and their first rows."""
    if not table.distributed or table.n == 0:
        return encode(table.columns[name] if table.n else [], name)

    def summarise(partition: Partition) -> MergedValueCounts:
        codes = encode(partition.columns[name], name)
        return MergedValueCounts(
            name, codes.values, codes.counts, codes.first_rows + partition.start
        )

    return table.only(name).reduce(summarise, MergedValueCounts.merge)


def codes_in(partition: Partition, whole: ValueCounts) -> Codes:
    """Read one partition of a column in the numbering of the whole table."""
    if isinstance(whole, Codes):
        return whole
    codes = encode(partition.columns[whole.name], whole.name)
    union, (_, places) = unite([whole.values, codes.values], whole.name)
    if len(union) != whole.size:
        raise changed_error(whole.name)
    return codes.relabel(places, whole.size, lambda: union)


def fractions_in(values: Array) -> Array:
    """The values that are measurements rather than classes."""
    if values.dtype == object and len(values) and isinstance(values[0], numbers.Number):
        values = values.astype(float)
    return values[values != np.floor(values)] if values.dtype.kind == "f" else values[:0]


def require_class_labels(whole: ValueCounts, name: str, remedy: str) -> None:
    if len(fractions := fractions_in(whole.values)):
        raise ValueError(
            f"{name} must hold class labels, but it is continuous: it has {list_some(fractions, 3)}. "
            + remedy
        )
