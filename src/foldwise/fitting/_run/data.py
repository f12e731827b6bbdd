"""The data of a run, and the part of it that one split's models see."""

import sys
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from ..._blocks import is_dask
from ..._columns import length, open_table
from ..._frames import select_columns
from .cuts import Cut, Side

Value = TypeVar("Value")


def is_per_row(value: Any, n_rows: int) -> bool:
    try:
        return is_dask(value) or length(value, "a parameter") == n_rows
    except TypeError:
        return False


def is_same_column(first: Any, second: Any) -> bool:
    """Whether they hold the same values. ``is`` will not do: each ``frame["w"]`` is new."""
    if first is second or first is None or second is None:
        return first is second
    if is_dask(first) or is_dask(second):
        tokenize = sys.modules["dask.base"].tokenize
        return is_dask(first) and is_dask(second) and bool(tokenize(first) == tokenize(second))
    return np.array_equal(first, second)


def count_rows(X: Any, y: Any, **others: Any) -> int:
    """Check that the columns that are not None have one length.

    A Dask X is costly to read, so its length is left for the pass that must read it anyway.
    """
    table = open_table(X=None if is_dask(X) and y is not None else X, y=y, **others)
    if not (is_dask(X) or is_dask(y)):
        table.require_in_memory("A fit on X and y in memory", "X and y on Dask too")
    return table.n


def by_rows(data: Any) -> Any:
    """A sparse matrix as CSR, converted once and not for each split. Anything else as it is."""
    return data.tocsr() if sparse.issparse(data) else data


@dataclass
class RunData:
    """X, y and the keyword arguments, by name, that may go to ``fit`` and to scorers."""

    n_rows: int
    X: Any
    y: Any
    fit_params: Mapping[str, Any]
    score_params: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.X, self.y = by_rows(self.X), by_rows(self.y)

    @property
    def is_on_dask(self) -> bool:
        return is_dask(self.X) or is_dask(self.y)

    def require_no_gathering(self) -> None:
        """Cutting a Dask parameter beside rows in memory would compute it for every fit."""
        values = [*self.fit_params.values(), *self.score_params.values()]
        if not self.is_on_dask and any(map(is_dask, values)):
            raise ValueError(
                "A parameter such as sample_weight is a Dask collection, but X and y are in "
                "memory. compute() it first."
            )

    def require_square(self) -> None:
        if (shape := getattr(self.X, "shape", None)) != (self.n_rows, self.n_rows):
            found = f"a {type(self.X).__name__}" if shape is None else f"of shape {shape}"
            raise ValueError(
                f"A precomputed kernel or distance matrix must be square, and an array or a sparse "
                f"matrix, but X is {found}."
            )


class SplitData:
    """Cuts the data for one split. Each call gives a new copy, which its receiver may change."""

    def __init__(self, data: RunData, cut: Cut, number: int) -> None:
        self.data, self._cut, self.number = data, cut, number
        self._remembered: dict[Hashable, Any] = {}

    def X(self, side: Side, *, is_pairwise: bool) -> Any:
        rows = self._cut.take(self.data.X, side)
        if not is_pairwise:
            return rows
        # Every side of a precomputed kernel keeps only the columns of the training rows.
        return select_columns(rows, self._cut.rows(Side.TRAIN))

    def y(self, side: Side) -> Any:
        return self._cut.take(self.data.y, side)

    def param(self, value: Any, side: Side) -> Any:
        """One side of a parameter that has an entry for each row, or else all of it."""
        return self._cut.take(value, side) if is_per_row(value, self.data.n_rows) else value

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute something once for all the candidates."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]
