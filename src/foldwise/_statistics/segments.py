"""The `by` argument: one column or several, whose distinct values are the *segments*."""

import datetime
import functools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.crosstab import Crosstab
from .._blocks import Partition, Table, as_kernel_array, is_dask, materialise
from .._columns import Codes, changed_error, codes_in, columns_of, count_values, encode, pairs
from .._columns.times import declared_places, time_zone
from .._frames import column_names
from .._typing import Array, Rows


class SegmentColumn(NamedTuple):
    """One column of `by`. `title` heads it in a result, and `name` is for tables and errors."""

    title: str
    name: str
    container: Any


def _own_title(column: Any) -> str | None:
    name = getattr(column, "name", None)
    # A Dask array's name is that of its tasks.
    return name if isinstance(name, str) and not hasattr(type(column), "chunks") else None


def _titled_columns(by: Any) -> list[tuple[Any, Any]]:
    if isinstance(by, Mapping):
        return list(by.items())
    first = by[0] if isinstance(by, list | tuple) and by else None
    # As in pandas' groupby, a list of tuples has an item for each row.
    is_array = len(getattr(first, "shape", ())) > 0 or hasattr(first, "to_pylist")
    if is_array or isinstance(first, list):
        return [(_own_title(column), column) for column in by]
    titles = column_names(by)
    if not is_dask(by):
        columns = columns_of(by, "by")
    elif titles is not None:
        columns = [by[title] for title in titles]
    else:
        columns = [by[:, i] for i in range(by.shape[1])] if getattr(by, "ndim", 1) == 2 else None
    if columns is None:
        return [(_own_title(by), by)]
    return list(zip(titles or [None] * len(columns), columns, strict=True))


def segment_columns(by: Any) -> list[SegmentColumn]:
    """Take apart a frame, a matrix, or a list or dict of columns. None gives no column."""
    if by is None:
        return []
    columns = _titled_columns(by)
    if not columns:
        raise ValueError("by has no columns. Pass one or more, or leave it out.")
    if len(columns) == 1:
        ((title, column),) = columns
        return [
            SegmentColumn(title if isinstance(title, str) and title else "segment", "by", column)
        ]
    titles = [title for title, _ in columns]
    are_named = all(isinstance(title, str) and title for title in titles)
    if not are_named or len(set(titles)) < len(titles):
        titles = [f"segment_{place}" for place in range(len(columns))]
    return [
        SegmentColumn(title, f"by[{title!r}]", column)
        for title, (_, column) in zip(titles, columns, strict=True)
    ]


class Segments(NamedTuple):
    """The combinations of values that occur, sorted by the first column and then by the next.

    `values` has, by title, each segment's value in that column. `read` gives a partition's
    segments as codes, from the table's `columns`. `sizes` are numbers of rows.
    """

    values: dict[str, Array]
    columns: tuple[str, ...]
    read: Callable[[Partition], Rows]
    sizes: Array


def _as_shown(values: Array, column: Any) -> Array:
    """Times are compared in UTC, but a day in Tokyo must not be labelled as the day before."""
    if values.dtype.kind != "M" or (zone := time_zone(column)) is None:
        return values
    in_utc = (time.replace(tzinfo=datetime.UTC) for time in values.astype("M8[us]").tolist())
    return np.array([time.astimezone(zone) for time in in_utc], object)


def _of_one_column(table: Table, column: SegmentColumn) -> Segments:
    distinct = count_values(table, column.name)
    values, sizes = _as_shown(distinct.values, column.container), distinct.counts
    read = partial(codes_in, distinct=distinct)
    places = declared_places(column.container, values, lambda: distinct.first_rows)
    if places is None:
        return Segments({column.title: values}, (column.name,), read, sizes)
    order = places.argsort(kind="stable")
    ranks, values = order.argsort(), values[order]

    def read_in_order(partition: Partition) -> Rows:
        return read(partition).relabel(ranks, len(ranks), lambda: values)

    return Segments({column.title: values}, (column.name,), read_in_order, sizes[order])


def _among(
    occurring: Array, pair_codes: Callable[[Partition], Codes], partition: Partition
) -> Rows:
    codes = pair_codes(partition)
    cells = codes.values.astype(np.int64)
    places = occurring.searchsorted(cells)
    if (occurring.take(places, mode="clip") != cells).any():
        raise changed_error("by")
    return codes.relabel(places, len(occurring), lambda: occurring)


def _combined(table: Table, major: Segments, minor: Segments) -> Segments:
    read_major, read_minor = major.read, minor.read
    n_major, n_minor = len(major.sizes), len(minor.sizes)
    columns = major.columns + minor.columns

    def pair_codes(partition: Partition) -> Codes:
        keys = pairs(read_major(partition), n_major, read_minor(partition), n_minor)
        return encode(as_kernel_array(materialise(keys, keys[0:0].dtype)), "by")

    def pair_counts(partition: Partition) -> Crosstab:
        return Crosstab.of(read_major(partition), read_minor(partition), (n_major, n_minor))

    read: Callable[[Partition], Rows]
    if table.distributed:
        crosstab = table.reduce(pair_counts, Crosstab.merge)
        occurring, sizes = crosstab.cells, crosstab.sums
        read = partial(_among, occurring, pair_codes)
    else:
        (codes,) = table.map(pair_codes)
        occurring, sizes, read = codes.values, codes.counts, partial(codes_in, distinct=codes)
    in_major, in_minor = np.divmod(occurring.astype(np.int64), n_minor)
    values = {title: of_column[in_major] for title, of_column in major.values.items()}
    values |= {title: of_column[in_minor] for title, of_column in minor.values.items()}
    return Segments(values, columns, read, sizes)


def find_segments(table: Table, columns: Sequence[SegmentColumn]) -> Segments:
    """On Dask, each column after the first takes a pass, to learn which combinations occur."""
    each_alone = [_of_one_column(table, column) for column in columns]
    return functools.reduce(partial(_combined, table), each_alone)
