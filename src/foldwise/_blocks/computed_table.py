"""A table whose rows are computed from another's, one block at a time, and then forgotten."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from .rows import as_kernel_array
from .table import AnyParcel, Partition, Result, Summary, Table
from .threads import map_reduce


class BlockComputer(Protocol):
    """Computes new rows from one partition of a table. A block may give any number of them."""

    def blocks(self) -> Sequence[slice]: ...

    def compute(self, block: slice) -> Partition: ...


def _merge_present(merge: Callable[..., Any], earlier: Any, later: Any) -> Any:
    if earlier is None or later is None:
        return later if earlier is None else earlier
    return merge(earlier, later)


def _reduce_blocks(
    open_partition: Callable[[Partition], BlockComputer],
    function: Callable[[Partition], Result],
    merge: Callable[..., Any],
    source: Partition,
) -> Result | None:
    computer = open_partition(source)

    def of_block(block: slice) -> Result | None:
        partition = computer.compute(block)
        return function(partition) if partition.n else None

    return map_reduce(of_block, computer.blocks(), partial(_merge_present, merge))


def _send_blocks(
    open_partition: Callable[[Partition], BlockComputer],
    send: Callable[[Partition], tuple[AnyParcel, Summary]],
    merge: Callable[[Summary, Summary], Summary],
    source: Partition,
) -> tuple[AnyParcel, Summary]:
    computer = open_partition(source)
    (first, summary), *others = (send(computer.compute(block)) for block in computer.blocks())
    for _, later in others:
        summary = merge(summary, later)
    return first.join(*(parcel for parcel, _ in others)), summary


class ComputedTable(Table):
    """Each block of the `source` gives one partition, so it is read as a table on Dask is."""

    distributed = True

    def __init__(
        self,
        source: Table,
        open_partition: Callable[[Partition], BlockComputer],
        n: int,
        names: Sequence[str],
        findings: Mapping[str, Any],
    ) -> None:
        super().__init__(n, dict.fromkeys(names), findings)
        self._source, self._open_partition = source, open_partition

    def reduce(self, function: Callable[[Partition], Result], merge: Callable[..., Any]) -> Result:
        of_source = partial(_reduce_blocks, self._open_partition, function, merge)
        result = self._source.reduce(of_source, partial(_merge_present, merge))
        assert result is not None
        return result

    def n_destinations(self, bytes_a_row: int) -> int:
        return self._source.n_destinations(-(-bytes_a_row * self.n // self._source.n))

    def exchange(
        self,
        send: Callable[[Partition], tuple[AnyParcel, Summary]],
        merge: Callable[[Summary, Summary], Summary],
        receive: Callable[[AnyParcel, int, Summary], Result],
        bounds: Sequence[int],
    ) -> tuple[Summary, list[Result]]:
        of_source = partial(_send_blocks, self._open_partition, send, merge)
        return self._source.exchange(of_source, merge, receive, bounds)

    def materialised(self) -> Table:
        """All the rows as a table in memory, for work that would compute them several times."""
        pieces = self.map(operator.attrgetter("columns"))
        # Each column's pieces are let go as soon as they have been copied.
        columns = {
            name: as_kernel_array(np.concatenate([piece.pop(name) for piece in pieces]))
            for name in self.columns
        }
        return Table(self.n, columns)
