"""Our own copy of the rows, for a metric function of the user's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from .._algorithms.buckets import Buckets
from .._columns import Numbers, columns_of, encode, unwrap
from .._columns.indicators import indicator_matrix
from .._typing import Array
from .executor import Executor
from .facts import Facts
from .statistic import Derived, Reads, Statistic


def _copied(data: Any, name: str) -> Array:
    """A plain array of the column's own values, with none missing. A sparse one stays sparse."""
    if sparse.issparse(data):
        return indicator_matrix(data, name)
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
    """The rows, and their numbers by key. A subset is a run of `keys_a_subset` keys."""

    truth: Array
    output: Array
    weights: Array | None
    by_key: Buckets
    keys_a_subset: int = 1

    def rows_of_subsets(self) -> Iterator[Array]:
        step = self.keys_a_subset
        for first in range(0, len(self.by_key.counts), step):
            rows = self.by_key.gather(slice(first, first + step))
            # A function may depend on the order of its rows, which is then the user's.
            yield rows if step == 1 else np.sort(rows)

    def collapse(self, n_segments: int) -> "Copies":
        return replace(self, keys_a_subset=len(self.by_key.counts) // n_segments)


@dataclass(frozen=True)
class RowCopies(Derived[Copies]):
    """`reads` has the truth and then the model's output, both as given."""

    reads: Reads

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        if facts.distributed:
            raise ValueError(
                "A metric function needs each fold in memory, and foldwise never gathers a Dask "
                "collection unasked. Use a named metric, or compute() the input first."
            )
        return ()

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Copies:
        data, facts, n = executor.whole, executor.facts, executor.facts.n_rows
        truth, output = (
            _copied(data.as_given(role), facts.names[role]) for role in self.reads.as_given
        )
        weights = data.numbers("sample_weight")[0:n].copy() if facts.weighted else None
        by_subset = Buckets.of_row_numbers(data.subsets, facts.n_subsets)
        return Copies(truth, output, weights, by_subset)
