"""Opening a call's columns as one table."""

from collections.abc import Mapping
from typing import Any

from .._blocks import Survey, Table, index_of, is_dask, released, require_one_order
from .._frames import is_a
from .containers import length
from .value_counts import MergedValueCounts, ValueCounts, count_values, value_survey


def _dask_column(data: Any) -> Any:
    """A Dask array, series or frame, from what wraps one or stands for one."""
    if is_a(data, "xarray", "DataArray", "Variable"):
        return data.data
    return data.to_series() if is_a(data, "dask.dataframe", "Index") else data


def open_table(surveys: Mapping[str, Survey] | None = None, /, **given: Any) -> Table:
    """Check that the columns that are not None have one length.

    Any Dask columns that have `surveys` are surveyed, in the read that learns the lengths.
    """
    columns, lengths = {}, {}
    for name, data in given.items():
        if data is not None:
            columns[name] = data
            if not is_dask(data):
                lengths[name] = length(data, name)
    if len(lengths) == len(columns):
        return Table(_common_length(lengths), columns)
    from .._blocks.cluster import ClusterTable
    from .._blocks.sources import open_sources

    on_dask = {name: _dask_column(data) for name, data in columns.items() if name not in lengths}
    beside_pandas = any(index_of(columns[name]) is not None for name in lengths)
    sources, outcomes = open_sources(on_dask, beside_pandas, surveys or {})
    lengths |= {name: source.length(name) for source in sources for name in source.columns}
    n = _common_length(lengths)
    for source in sources:
        if any(len(set(reading.lengths.values())) > 1 for reading in source.readings):
            raise ValueError(
                f"{' and '.join(source.columns)} come from one Dask frame, but their partitions "
                "differ in length. Take them all from the result of map_partitions."
            )
    findings = {name: released(outcome) for name, outcome in outcomes.items()}
    return ClusterTable(n, columns | on_dask, sources, findings)


def distinct_values(column: Any, name: str, *, beside_dask: bool = False) -> ValueCounts:
    """Those of one column. If it lies `beside_dask`, it will be read a partition at a time."""
    if beside_dask and not is_dask(column):
        return MergedValueCounts.of(name, column)
    return count_values(open_table({name: value_survey(name)}, **{name: column}), name)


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
