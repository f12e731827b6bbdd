"""Named columns of one length, in one partition or in many."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .._messages import counted
from .._typing import Array

Result = TypeVar("Result")


def is_dask(data: Any) -> bool:
    """Whether Dask has yet to compute `data`. xarray has its methods either way."""
    return hasattr(type(data), "__dask_graph__") and (
        "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(data))
    )


class BadRowsError(ValueError):
    """Its arguments are a column's name, a count, a noun, the first such row and a remedy."""

    def __str__(self) -> str:
        name, count, what, first, remedy = self.args
        return f"{name} has {counted(count, what)}, the first at row {first}. {remedy}"

    def moved(self, start: int) -> "BadRowsError":
        name, count, what, first, remedy = self.args
        return BadRowsError(name, count, what, start + first, remedy)

    def merge(self, later: object) -> "BadRowsError":
        name, count, what, first, remedy = self.args
        if isinstance(later, BadRowsError) and later.args[0:3:2] == (name, what):
            count += later.args[1]
        return BadRowsError(name, count, what, first, remedy)


@dataclass
class Partition:
    """Consecutive rows of a table, as the user's own containers."""

    start: int
    n: int
    columns: dict[str, Any]


# Takes a partition, the sum of the summaries of those before it, and the array to fill.
Writer: TypeAlias = Callable[[Partition, Any, Array], object]


class Table:
    """A table in this process: one partition. `cluster.ClusterTable` has the same methods.

    Jobs are written against this interface, as: summarise each partition, merge, write each.
    """

    distributed = False

    def __init__(self, n: int, columns: dict[str, Any]) -> None:
        self.n, self.columns = n, columns

    def require_in_memory(self, what: str, alternative: str) -> None:
        if self.distributed:
            raise ValueError(
                f"{what} cannot be distributed, and foldwise never gathers a Dask collection "
                f"unasked. Use {alternative}, or compute() the input first."
            )

    def only(self, *names: str) -> "Table":
        """The same rows, without the columns that a job does not read."""
        return self

    def map(self, function: Callable[[Partition], Result]) -> list[Result]:
        return [function(Partition(0, self.n, self.columns))]

    def reduce(self, function: Callable[[Partition], Result], merge: Callable[..., Any]) -> Result:
        return self.map(function)[0]

    def write(
        self,
        name: str | None,
        function: Writer,
        dtype: DTypeLike,
        out: Array | None = None,
        summarise: Callable[[Partition], Array] | None = None,
    ) -> Any:
        """Make a new column from the column `name`, or from row numbers alone."""
        target = np.empty(self.n, dtype) if out is None else out
        function(Partition(0, self.n, self.columns), 0, target)
        return target
