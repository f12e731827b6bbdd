"""Runs functions over blocks of rows: inline, on threads, on Dask."""

from .bad_rows import BadRowsError, released
from .row_labels import index_of, is_default, require_one_order
from .rows import USUAL_ROWS, ComputedRows, as_kernel_array, block_slices, is_mapped, materialise
from .scratch import Scratch
from .table import Partition, Survey, Table, is_dask
from .threads import map_reduce, run

__all__ = [
    "USUAL_ROWS",
    "BadRowsError",
    "ComputedRows",
    "Partition",
    "Scratch",
    "Survey",
    "Table",
    "as_kernel_array",
    "block_slices",
    "index_of",
    "is_dask",
    "is_default",
    "is_mapped",
    "map_reduce",
    "materialise",
    "released",
    "require_one_order",
    "run",
]
