"""Runs functions over blocks of rows: inline, on threads, on Dask."""

from .row_labels import index_of, is_default, require_one_order
from .rows import Lazy, clean, is_mapped, materialise, slices
from .table import BadRowsError, Part, Table, is_lazy
from .threads import reduce, run

__all__ = [
    "BadRowsError",
    "Lazy",
    "Part",
    "Table",
    "clean",
    "index_of",
    "is_default",
    "is_lazy",
    "is_mapped",
    "materialise",
    "reduce",
    "require_one_order",
    "run",
    "slices",
]
