"""Rows and columns of the user's containers, by position, in a container of the same kind.

No frame library is imported here: a container's maker is already in ``sys.modules``.

Each library is called directly. narwhals would add 40 to 270 microseconds to each of these calls,
and it refuses repeated pandas column names, Arrow's ``RecordBatch`` and ``Array``, and taking rows
of string views.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ._typing import Array

_ARROW_FRAMES = ("Table", "RecordBatch")
_ARROW_CONTAINERS = ("Array", "ChunkedArray", *_ARROW_FRAMES)


def is_a(data: object, module: str, *classes: str) -> bool:
    """``isinstance`` for the classes of a library that may not be installed."""
    library = sys.modules.get(module)
    if library is None:
        return False
    for name in classes:  # noqa: SIM110 (any() takes twice as long, and every call comes here)
        # The class may be missing while another thread is half way through the import.
        if isinstance(data, getattr(library, name, ())):
            return True
    return False


def frame_columns(data: Any) -> list[Any] | None:
    """The columns of a pandas, polars or Arrow frame, or None for anything else."""
    if is_a(data, "pandas", "DataFrame"):
        return [column for _, column in data.items()]
    if is_a(data, "polars", "DataFrame"):
        return list(data.get_columns())
    if is_a(data, "pyarrow", *_ARROW_FRAMES):
        return list(data.columns)
    return None


def column_names(data: Any) -> list[Any] | None:
    """The names of the columns of a frame or a labelled xarray, or None if it has none."""
    if type(data) is np.ndarray:
        return None
    if is_a(data, "pyarrow", *_ARROW_FRAMES):
        return list(data.column_names)
    if is_a(data, "xarray", "DataArray") and data.ndim == 2 and data.dims[1] in data.indexes:
        return list(data.indexes[data.dims[1]])
    if (
        is_a(data, "pandas", "DataFrame")
        or is_a(data, "polars", "DataFrame")
        or is_a(data, "dask.dataframe", "DataFrame")
    ):
        return list(data.columns)
    return None


def select_columns(container: Any, positions: Sequence[int] | Array) -> Any:
    """The columns at `positions` of a frame, a matrix or a list of rows.

    A sparse matrix becomes CSR, unless it is CSC.
    """
    if isinstance(container, np.ndarray):
        # take() is several times faster, but would first copy an array that has strides.
        is_whole = container.flags.c_contiguous
        return container.take(positions, axis=1) if is_whole else container[:, positions]
    if hasattr(container, "iloc"):
        return container.iloc[:, positions]
    if is_a(container, "pyarrow", *_ARROW_FRAMES):
        return container.select([int(position) for position in positions])
    if isinstance(container, list | tuple):
        return [[row[position] for position in positions] for row in container]
    if sparse.issparse(container) and container.format != "csc":
        container = container.tocsr()
    return container[:, positions]


def slice_rows(container: Any, rows: slice) -> Any:
    """A slice of the rows. A pandas index is kept, and never used to find them."""
    if rows.step not in (None, 1) and is_a(container, "pyarrow", *_ARROW_CONTAINERS):
        # pyarrow's own stepped slice fails on string views.
        return _take_arrow_rows(container, np.arange(*rows.indices(len(container))))
    return getattr(container, "iloc", container)[rows]


def stack_rows(containers: Sequence[Any]) -> Any:
    """Join arrays, sparse matrices or pandas objects end to end. Masks and indexes are kept."""
    if len(containers) == 1:
        return containers[0]
    if hasattr(containers[0], "iloc"):
        return sys.modules["pandas"].concat(containers)
    if sparse.issparse(containers[0]):
        return sparse.vstack(containers, format="csr")
    is_masked = any(np.ma.isMaskedArray(container) for container in containers)
    library = np.ma if is_masked else np
    return library.concatenate(containers)


def take_rows(container: Any, rows: Array) -> Any:
    """The rows at these positions. A sparse matrix becomes CSR, and other sequences a list."""
    if type(container) is np.ndarray:
        # take() is twice as fast on strings, but would first copy an array that has strides.
        return container.take(rows, axis=0) if container.flags.c_contiguous else container[rows]
    if is_a(container, "polars", "DataFrame", "Series"):
        return container[rows]
    if is_a(container, "pyarrow", *_ARROW_CONTAINERS):
        return _take_arrow_rows(container, rows)
    rows = rows.astype(np.intp, copy=False)
    if is_a(container, "pandas", "DataFrame", "Series"):
        return container.take(rows)
    if sparse.issparse(container):
        return container.tocsr()[rows]
    if isinstance(container, list | tuple):
        return np.fromiter(container, object, len(container))[rows].tolist()
    if hasattr(container, "shape"):
        return _take_unknown_array_rows(container, rows)
    return list(map(container.__getitem__, rows.tolist()))


def takes_rows_without_gil(container: Any) -> bool:
    """Whether `take_rows` uses one thread and releases the GIL, so that calls can overlap."""
    return (
        sparse.issparse(container)
        or is_a(container, "pandas", "DataFrame", "Series")
        or is_a(container, "pyarrow", "Array", "ChunkedArray", "Table")
    )


def without_views(arrow_type: Any) -> Any:
    """The Arrow type that holds the same values, and that pyarrow can take rows from."""
    arrow = sys.modules["pyarrow"]
    if arrow.types.is_dictionary(arrow_type):
        value_type = without_views(arrow_type.value_type)
        return arrow.dictionary(arrow_type.index_type, value_type, arrow_type.ordered)
    if arrow.types.is_string_view(arrow_type):
        return arrow.large_string()
    if arrow.types.is_binary_view(arrow_type):
        return arrow.large_binary()
    return arrow_type


def _take_arrow_rows(container: Any, rows: Array) -> Any:
    if hasattr(container, "schema"):
        original = container.schema
        fields = [field.with_type(without_views(field.type)) for field in original]
        viewless = sys.modules["pyarrow"].schema(fields, original.metadata)
    else:
        original = container.type
        viewless = without_views(original)
    if original == viewless:
        return container.take(rows)
    return container.cast(viewless).take(rows).cast(original)


def _take_unknown_array_rows(container: Any, rows: Array) -> Any:
    """Use the array API if it is offered. Otherwise index, having tried that on one row."""
    if hasattr(container, "__array_namespace__") and not isinstance(container, np.ndarray):
        library = container.__array_namespace__()
        return library.take(container, library.asarray(rows, device=container.device), axis=0)
    trial_shape = getattr(container[rows[:1]], "shape", ())
    if trial_shape[:1] != rows[:1].shape:
        raise TypeError(
            f"Indexing a {type(container).__name__} does not give its rows. Convert it to an array "
            "or a frame, or split np.arange(len(data)) and select those rows from it yourself."
        )
    return container[rows]
