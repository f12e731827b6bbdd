"""Named columns of one length, in one partition or in many."""

import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .._memory import require_room
from .._typing import Array

Result = TypeVar("Result")
Summary = TypeVar("Summary")


def is_dask(data: Any) -> bool:
    """Whether Dask has yet to compute `data`. xarray has its methods either way."""
    return hasattr(type(data), "__dask_graph__") and (
        "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(data))
    )


@dataclass
class Partition:
    """The `n` rows of a table from row `start` on, as the user's own containers."""

    start: int
    n: int
    columns: dict[str, Any]


class Survey(NamedTuple):
    """Something to learn of a Dask column, in the same read that learns its length.

    `summarise` takes one partition's container. `merge` takes an earlier finding, a later one,
    and the number of rows that the earlier one covers.
    """

    summarise: Callable[[Any], Any]
    merge: Callable[[Any, Any, int], Any]
    needs_every_row: bool = True


class Parcel(Protocol):
    """Rows that each have a small integer key, as they travel in `Table.exchange`."""

    def split(self, bounds: Sequence[int]) -> list[Self]:
        """A parcel for the keys between each bound and the next, which it numbers from zero."""

    def join(self, *others: Self) -> Self:
        """One parcel with the rows of all."""


AnyParcel = TypeVar("AnyParcel", bound=Parcel)
Writer: TypeAlias = Callable[[Partition, Any, Array], object]


class Table:
    """A table in this process, which is one partition. `ClusterTable` has the same methods.

    Work that is written against these methods runs in memory and on Dask alike. `findings` has,
    by column, the result of any `Survey` that was made when the table was opened.
    """

    distributed = False

    def __init__(
        self, n: int, columns: dict[str, Any], findings: Mapping[str, Any] | None = None
    ) -> None:
        self.n, self.columns, self.findings = n, columns, findings or {}

    def require_in_memory(self, what: str, alternative: str) -> None:
        if self.distributed:
            raise ValueError(
                f"{what} cannot be distributed, and foldwise never gathers a Dask collection "
                f"unasked. Use {alternative}, or compute() the input first."
            )

    def only(self, *names: str) -> "Table":
        """The same rows, for a pass that reads no other columns than these."""
        return self

    def map(self, function: Callable[[Partition], Result]) -> list[Result]:
        return self.reduce(lambda partition: [function(partition)], operator.add)

    def reduce(self, function: Callable[[Partition], Result], merge: Callable[..., Any]) -> Result:
        """Summarise each partition, and merge the summaries in the order of their rows."""
        return function(Partition(0, self.n, self.columns))

    def n_destinations(self, bytes_a_row: int) -> int:
        """How many tasks should share the rows that an `exchange` moves."""
        return 1

    def exchange(
        self,
        send: Callable[[Partition], tuple[AnyParcel, Summary]],
        merge: Callable[[Summary, Summary], Summary],
        receive: Callable[[AnyParcel, int, Summary], Result],
        bounds: Sequence[int],
    ) -> tuple[Summary, list[Result]]:
        """Bring together the rows whose keys lie between each of `bounds` and the next.

        `send` keys a partition's rows, and summarises them. `receive` gets one destination's rows,
        its first key, and the merged summary, which is returned too.
        """
        parcel, summary = send(Partition(0, self.n, self.columns))
        return summary, [receive(parcel, 0, summary)]

    def write(
        self,
        name: str | None,
        function: Writer,
        dtype: DTypeLike,
        out: Array | None = None,
        summarise: Callable[[Partition], Array] | None = None,
    ) -> Any:
        """Make a new column from the column `name`, or from row numbers alone.

        `function` is called with a partition, a summary of the rows before it, and the array to
        fill. That summary is the sum of `summarise` over the earlier partitions, or else 0.
        """
        if out is None:
            remedy = "Pass a memory map as assign's out."
            require_room(np.dtype(dtype).itemsize, "The folds of {} rows", remedy, self.n)
        target = np.empty(self.n, dtype) if out is None else out
        function(Partition(0, self.n, self.columns), 0, target)
        return target
