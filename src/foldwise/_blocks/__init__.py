"""Runs functions over blocks of rows: inline, on threads, on Dask."""

from .row_labels import index_of, is_default, require_one_order
from .rows import ComputedRows, as_kernel_array, is_mapped, materialise, slices
from .table import BadRowsError, Partition, Table, is_dask
from .threads import reduce, run

__all__ = [
    "BadRowsError",
    "ComputedRows",
    "Partition",
    "Table",
    "as_kernel_array",
    "index_of",
    "is_dask",
    "is_default",
    "is_mapped",
    "materialise",
    "reduce",
    "require_one_order",
    "run",
    "slices",
]
