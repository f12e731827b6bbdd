"""Tables whose partitions are Dask's. Imported only once a Dask collection has been seen."""

import functools
import itertools
import operator
import sys
from collections.abc import Callable
from typing import Any

import dask
import numpy as np
from numpy.typing import DTypeLike

from .._compat.dask_order import is_dask_frame
from .._typing import Array
from . import series
from .row_labels import index_of, label_digest, reordered_error
from .sources import Source, first_column
from .table import BadRowsError, Partition, Result, Table, Writer, is_dask
from .threads import on_this_thread

_FAN_IN = 8
# Dask's shuffle makes several copies of a partition, so it is given small ones.
_MOST_SHUFFLED = 1 << 21


def _shared(function: Callable[..., Any]) -> Callable[..., Any]:
    """Delay calls of `function`. As a node of its own, it travels once with all that it holds."""
    return functools.partial(dask.delayed(operator.call), dask.delayed(function, traverse=False))


def _rows(container: Any, start: int, stop: int) -> Any:
    return getattr(container, "iloc", container)[start:stop]


def _stack(containers: list[Any]) -> Any:
    if len(containers) == 1:
        return containers[0]
    if hasattr(containers[0], "iloc"):
        return sys.modules["pandas"].concat(containers)
    masked = any(np.ma.isMaskedArray(container) for container in containers)
    return (np.ma if masked else np).concatenate(containers)


def _assemble(
    start: int,
    n: int,
    sources: list[list[tuple[dict[str, Any], int, int]]],
    same_labels: list[tuple[str, str]],
) -> Partition:
    columns = {
        name: _stack([_rows(piece[name], low, high) for piece, low, high in pieces])
        for pieces in sources
        for name in pieces[0][0]
    }
    for first, second in same_labels:
        if not index_of(columns[first]).equals(index_of(columns[second])):
            raise reordered_error(first, second)
    return Partition(start, n, columns)


def _summary(
    function: Callable[..., Result], partition: Partition, *rest: Any
) -> Result | BadRowsError:
    """Bad rows come back as a result, so that they can be counted over all the partitions."""
    # Dask already keeps every core busy.
    with on_this_thread({}):
        try:
            return function(partition, *rest)
        except BadRowsError as error:
            return error.moved(partition.start)


def _merged(merge: Callable[[Any, Any], Any], results: list[Any]) -> Any:
    errors = [result for result in results if isinstance(result, BadRowsError)]
    return functools.reduce(BadRowsError.merge if errors else merge, errors or results)


def _raised(result: Result | BadRowsError) -> Result:
    if isinstance(result, BadRowsError):
        raise result
    return result


def _written(function: Writer, dtype: DTypeLike, partition: Partition, before: Any) -> Array:
    target = np.empty(partition.n, dtype)
    if partition.n:
        _raised(_summary(function, partition, before, target))
    return target


class ClusterTable(Table):
    """Partitions follow the first Dask column. Empty ones are passed over."""

    distributed = True

    def __init__(self, n: int, columns: dict[str, Any], sources: list[Source]) -> None:
        super().__init__(n, columns)
        self._sources = sources

    def only(self, *names: str) -> Table:
        columns = {name: column for name, column in self.columns.items() if name in names}
        sources = [source for source in self._sources if source.columns.keys() & names]
        return ClusterTable(self.n, columns, sources) if sources else Table(self.n, columns)

    def _same_labels(self, local: dict[str, Any]) -> list[tuple[str, str]]:
        """Pairs of columns from different sources whose pandas indexes hold the same labels."""
        digests = {next(iter(source.columns)): source.labels for source in self._sources}
        if all(digest is None for digest in digests.values()):
            return []
        for name, column in local.items():
            digests[name] = None if (index := index_of(column)) is None else label_digest(index)
        pairs = itertools.combinations(digests, 2)
        return [(a, b) for a, b in pairs if digests[a] is not None and digests[a] == digests[b]]

    def _partitions(self, most_rows: int | None = None) -> list[Any]:
        local = {name: column for name, column in self.columns.items() if not is_dask(column)}
        # The columns of one source lie side by side, in whatever order their rows come.
        in_order = bool(local) or len(self._sources) > 1
        checked = [source.checked_pieces(in_order) for source in self._sources]
        same_labels = self._same_labels(local)
        partitions, bounds = [], np.unique(self._sources[0].bounds).tolist()
        step = most_rows or max(self.n, 1)
        starts = [row for pair in itertools.pairwise(bounds) for row in range(*pair, step)]
        for start, stop in itertools.pairwise([*starts, self.n]):
            pieces = [
                [(own[number], low, high) for number, low, high in source.between(start, stop)]
                for source, own in zip(self._sources, checked, strict=True)
            ]
            if local:
                own = {name: _rows(column, start, stop) for name, column in local.items()}
                pieces.append([(dask.delayed(own, traverse=False), 0, stop - start)])
            partitions.append(dask.delayed(_assemble)(start, stop - start, pieces, same_labels))
        return partitions

    def map(self, function: Callable[[Partition], Result]) -> list[Result]:
        return self.reduce(lambda partition: [function(partition)], operator.add)

    def reduce(self, function: Callable[[Partition], Result], merge: Callable[..., Any]) -> Result:
        level = list(map(_shared(functools.partial(_summary, function)), self._partitions()))
        combine = _shared(functools.partial(_merged, merge))
        while len(level) > 1:
            level = [combine(level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        return _raised(level[0].compute())

    def exchange(
        self,
        route: Callable[[Partition], dict[str, Array]],
        dtypes: dict[str, DTypeLike],
        function: Callable[[Partition], Result],
    ) -> list[Result]:
        """Bring together the routed rows that share a "destination", and summarise them."""
        import dask.dataframe as dd
        import pandas as pd

        def send(partition: Partition) -> Any:
            return pd.DataFrame(_raised(_summary(route, partition)), copy=False).astype(dtypes)

        def receive(frame: Any) -> Result:
            partition = Partition(0, len(frame), {name: frame[name].to_numpy() for name in frame})
            return _raised(_summary(function, partition))

        meta = pd.DataFrame({name: np.empty(0, dtype) for name, dtype in dtypes.items()})
        sent = list(map(_shared(send), self._partitions(_MOST_SHUFFLED)))
        routed = dd.from_delayed(sent, meta, verify_meta=False)
        count = 1 + self.n // (2 * _MOST_SHUFFLED)
        received = routed.shuffle("destination", ignore_index=True, npartitions=count).to_delayed()
        return list(dask.compute(*map(_shared(receive), received)))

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
        written = functools.partial(_written, function, dtype)
        by_value = name is not None and summarise is None
        if not by_value:
            table._sources[0].require_fixed_order()
        if not is_dask_frame(column):
            return table._write_array(written, dtype, summarise, reads=name is not None)
        if by_value:
            return series.by_value(column, lead, written, dtype)

        def summary(partition: Partition) -> Any:
            return _raised(_summary(summarise, partition)) if summarise and partition.n else 0

        return series.by_position(first_column(column), lead, written, dtype, summary)

    def _write_array(
        self,
        written: Callable[[Partition, Any], Array],
        dtype: DTypeLike,
        summarise: Callable[[Partition], Array] | None,
        reads: bool,
    ) -> Any:
        import dask.array as da

        partitions, write, chunks = iter(self._partitions()), _shared(written), []
        totals = itertools.accumulate(
            self.map(summarise) if summarise else itertools.repeat(0), initial=0
        )
        for start, stop in itertools.pairwise(self._sources[0].bounds.tolist()):
            partition = (
                next(partitions)
                if reads and stop > start
                else dask.delayed(Partition)(start, stop - start, {})
            )
            chunk = write(partition, next(totals) if stop > start else 0)
            chunks.append(da.from_delayed(chunk, (stop - start,), dtype))
        return da.concatenate(chunks)
