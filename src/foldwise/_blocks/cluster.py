"""Tables whose partitions are Dask's. Imported only once a Dask collection has been seen."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import TaskRef
from numpy.typing import DTypeLike

from .._compat.dask_order import is_dask_frame
from .._frames import slice_rows, stack_rows
from .._typing import Array
from . import exchange, series
from .bad_rows import BadRowsError, held, merge_held, released
from .graph import Graph
from .row_labels import index_of, label_digest, reordered_error
from .sources import Reading, Source, first_column, read_again
from .table import AnyParcel, Partition, Result, Summary, Table, Writer, is_dask


class _Excerpt(NamedTuple):
    """The rows to take from a piece, and its first reading, unless it was in memory all along."""

    rows: slice
    reading: Reading | None


@dataclass(frozen=True)
class _Assembly:
    """How to put a partition together from the pieces of the sources."""

    start: int
    n: int
    excerpts: list[_Excerpt]
    in_order: bool
    same_labels: list[tuple[str, str]]

    def assemble(self, pieces: Sequence[Any]) -> Partition:
        by_name: dict[str, list[Any]] = {}
        for piece, (rows, reading) in zip(pieces, self.excerpts, strict=True):
            found = piece if reading is None else read_again(piece, reading, self.in_order)
            for name, container in found.items():
                by_name.setdefault(name, []).append(slice_rows(container, rows))
        columns = {name: stack_rows(containers) for name, containers in by_name.items()}
        for first, second in self.same_labels:
            if not index_of(columns[first]).equals(index_of(columns[second])):
                raise reordered_error(first, second)
        return Partition(self.start, self.n, columns)


def _summarise_partition(
    function: Callable[[Partition], Result], assembly: _Assembly, *pieces: Any
) -> Result | BadRowsError:
    return held(assembly.start, function, assembly.assemble(pieces))


def _of_partition(
    function: Callable[[Partition], Result], assembly: _Assembly, *pieces: Any
) -> Result:
    return released(_summarise_partition(function, assembly, *pieces))


def _receive_parcels(
    receive: Callable[[AnyParcel, int, Summary], Result],
    first_key: int,
    summary: Summary,
    first: AnyParcel,
    *others: AnyParcel,
) -> Result:
    return released(held(0, lambda: receive(first.join(*others), first_key, summary)))


def _written(function: Writer, dtype: DTypeLike, partition: Partition, before: Any) -> Array:
    target = np.empty(partition.n, dtype)
    if partition.n:
        released(held(partition.start, function, partition, before, target))
    return target


def _write_partition(
    write: series.Written, before: Any, assembly: _Assembly, *pieces: Any
) -> Array:
    return write(assembly.assemble(pieces), before)


class ClusterTable(Table):
    """Partitions follow the pieces of the first source. Empty ones are passed over."""

    distributed = True

    def __init__(
        self, n: int, columns: dict[str, Any], sources: list[Source], findings: Mapping[str, Any]
    ) -> None:
        super().__init__(n, columns, findings)
        self._sources = sources

    def only(self, *names: str) -> Table:
        columns = {name: column for name, column in self.columns.items() if name in names}
        sources = [source for source in self._sources if source.columns.keys() & names]
        if not sources:
            return Table(self.n, columns)
        return ClusterTable(self.n, columns, sources, self.findings)

    def _same_labels(self, local: dict[str, Any]) -> list[tuple[str, str]]:
        """Pairs of columns from different sources whose pandas indexes hold the same labels."""
        digests = {next(iter(source.columns)): source.labels for source in self._sources}
        if all(digest is None for digest in digests.values()):
            return []
        for name, column in local.items():
            digests[name] = None if (index := index_of(column)) is None else label_digest(index)
        pairs = itertools.combinations(digests, 2)
        return [(a, b) for a, b in pairs if digests[a] is not None and digests[a] == digests[b]]

    def _partitions(
        self, graph: Graph, *, in_order: bool = False
    ) -> list[tuple[_Assembly, list[TaskRef]]]:
        """Each partition's assembly, and the pieces that it takes. `in_order`, no row may move."""
        local = {name: column for name, column in self.columns.items() if not is_dask(column)}
        # The columns of one source lie side by side, in whatever order their rows come.
        in_order |= bool(local) or len(self._sources) > 1
        for source in self._sources if in_order else []:
            source.refuse_steps_that_move_rows()
        same_labels = self._same_labels(local)
        adopted = [(source, source.pieces_in(graph)) for source in self._sources]
        partitions = []
        for start, stop in itertools.pairwise(np.unique(self._sources[0].bounds).tolist()):
            excerpts, pieces = [], []
            for source, references in adopted:
                for overlap in source.overlaps(start, stop):
                    excerpts.append(_Excerpt(overlap.rows, source.readings[overlap.piece]))
                    pieces.append(references[overlap.piece])
            if local:
                rows = slice(start, stop)
                excerpts.append(_Excerpt(slice(None), None))
                pieces.append(
                    graph.constant({name: slice_rows(local[name], rows) for name in local})
                )
            partitions.append(
                (_Assembly(start, stop - start, excerpts, in_order, same_labels), pieces)
            )
        return partitions

    def _for_each_partition(
        self, graph: Graph, task: Callable[..., Any], function: Callable[[Partition], Any]
    ) -> list[TaskRef]:
        shared = graph.constant(function)
        return [
            graph.call(task, shared, assembly, *pieces)
            for assembly, pieces in self._partitions(graph)
        ]

    def reduce(self, function: Callable[[Partition], Result], merge: Callable[..., Any]) -> Result:
        graph = Graph()
        summaries = self._for_each_partition(graph, _summarise_partition, function)
        (merged,) = graph.compute([graph.merge(partial(merge_held, merge), summaries)])
        return released(merged)

    def n_destinations(self, bytes_a_row: int) -> int:
        return exchange.n_destinations(self.n * bytes_a_row)

    def exchange(
        self,
        send: Callable[[Partition], tuple[AnyParcel, Summary]],
        merge: Callable[[Summary, Summary], Summary],
        receive: Callable[[AnyParcel, int, Summary], Result],
        bounds: Sequence[int],
    ) -> tuple[Summary, list[Result]]:
        graph = Graph()
        sent = self._for_each_partition(graph, _of_partition, send)
        summary, arrivals = exchange.route(graph, sent, merge, bounds)
        shared = graph.constant(receive)
        received = [
            graph.call(_receive_parcels, shared, first_key, summary, *parcels)
            for first_key, parcels in zip(bounds[:-1], arrivals, strict=True)
        ]
        merged, *results = graph.compute([summary, *received])
        return merged, results

    def write(
        self,
        name: str | None,
        function: Writer,
        dtype: DTypeLike,
        out: Array | None = None,
        summarise: Callable[[Partition], Array] | None = None,
    ) -> Any:
        lead = name or next(name for name, column in self.columns.items() if is_dask(column))
        table, column = self.only(lead), self.columns[lead]
        if not isinstance(table, ClusterTable):
            return table.write(name, function, dtype, out)
        if out is not None:
            raise ValueError("out= cannot take a Dask result. Store folds.ids with Dask instead.")
        written = partial(_written, function, dtype)
        by_value = name is not None and summarise is None
        if not by_value:
            table._sources[0].require_fixed_order()
        if not is_dask_frame(column):
            return table._write_array(written, dtype, summarise, reads=name is not None)
        if by_value:
            return series.by_value(column, lead, written, dtype)

        def summary(partition: Partition) -> Any:
            return released(held(0, summarise, partition)) if summarise and partition.n else 0

        return series.by_position(first_column(column), lead, written, dtype, summary)

    def lazy_array(
        self, function: Callable[[Partition], Array], dtype: DTypeLike, row_shape: tuple[int, ...]
    ) -> Any:
        """A Dask array of what `function` gives for each partition, a row for each row."""
        graph = Graph()
        # An array has no index, so only their order says which rows its own are.
        shared, partitions = graph.constant(function), self._partitions(graph, in_order=True)
        calls = [(shared, assembly, *pieces) for assembly, pieces in partitions]
        lengths = [assembly.n for assembly, _ in partitions]
        return graph.array(_of_partition, calls, lengths, dtype, row_shape)

    def _write_array(
        self,
        written: series.Written,
        dtype: DTypeLike,
        summarise: Callable[[Partition], Array] | None,
        reads: bool,
    ) -> Any:
        """A Dask array with the chunks of the first source. Unless it `reads`, it needs no rows."""
        graph, bounds = Graph(), self._sources[0].bounds.tolist()
        partitions, shared = iter(self._partitions(graph)), graph.constant(written)
        summaries = self.map(summarise) if summarise else itertools.repeat(0)
        totals, calls = itertools.accumulate(summaries, initial=0), []
        for start, stop in itertools.pairwise(bounds):
            pieces: list[TaskRef] = []
            assembly = _Assembly(start, stop - start, [], in_order=False, same_labels=[])
            if reads and stop > start:
                assembly, pieces = next(partitions)
            before = next(totals) if stop > start else 0
            calls.append((shared, before, assembly, *pieces))
        return graph.array(_write_partition, calls, np.diff(bounds).tolist(), dtype)
