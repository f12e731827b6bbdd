"""Runs functions over blocks of rows: inline, on threads, on Dask."""

from .rows import Lazy, clean, is_mapped, materialise, slices
from .table import BadRowsError, Part, Table, is_lazy
from .threads import reduce, run

__all__ = [
    "BadRowsError",
    "Lazy",
    "Part",
    "Table",
    "clean",
    "is_lazy",
    "is_mapped",
    "materialise",
    "reduce",
    "run",
    "slices",
]
