"""A user's own metric function, called fold by fold on our own copy of the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._algorithms.buckets import Buckets
from .._algorithms.shuffling import row_dtype, row_numbers
from .._columns import Numbers, columns_of, encode, unwrap
from .._columns.taking import take
from .._typing import Array
from ._job import Job, mass


def _copied(data: Any, name: str) -> Array:
    """A plain array of the column's own values, with none missing."""
    columns = columns_of(data, name)
    if columns is not None and len(columns) != 1:
        return np.column_stack([_copied(column, name) for column in columns])
    column = unwrap(data, name)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        Numbers(column, name).require_finite()
        return column.copy()
    codes = encode(data, name)
    return codes.values[codes[0 : len(codes)]]


@dataclass
class Copies:
    arguments: list[Array]
    keywords: dict[str, Array]
    folds: Buckets | None

    def pooled(self) -> "Copies":
        return Copies(self.arguments, self.keywords, None)


def copies(job: Job) -> Copies:
    if job.local is None:
        raise ValueError(
            "A metric function needs each fold in memory, and foldwise never gathers a Dask "
            "collection unasked. Use a named metric, or compute() the input first."
        )
    columns, n = job.table.columns, job.table.n
    names = ["y_true", "y_pred" if "y_pred" in columns else "y_score"]
    keywords = {}
    if job.weighted:
        job.once(mass)
        keywords["sample_weight"] = job.local.numbers("sample_weight")[0:n].copy()
    folds = Buckets(job.local.folds, job.k, [(row_numbers(n), row_dtype(n))])
    return Copies([_copied(columns[name], name) for name in names], keywords, folds)


def call(function: Callable[..., Any], state: Copies) -> Array:
    def on(rows: Array) -> float:
        if not len(rows):
            return np.nan
        keywords = {name: take(column, rows) for name, column in state.keywords.items()}
        value = function(*(take(column, rows) for column in state.arguments), **keywords)
        if np.ndim(value) or value is None:
            raise TypeError(
                f"A metric function must return one number, but {function!r} gave {value!r}."
            )
        return float(value)

    if state.folds is None:
        return np.array([on(np.arange(len(state.arguments[0])))])
    return np.array([on(state.folds.gather(fold)) for fold in range(len(state.folds.counts))])
