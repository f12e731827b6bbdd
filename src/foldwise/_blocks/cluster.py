"""Tables whose partitions are Dask's. Imported only once a Dask collection has been seen."""

import functools
import itertools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
from numpy.typing import DTypeLike

from .._typing import Array
from .table import Part, Result, Table, Writer, is_lazy
from .threads import inline

_FAN_IN = 8
# These operations deliver a partition's rows in whatever order they arrive.
_UNORDERED = ("P2PShuffle", "DiskShuffle", "HashJoinP2P")


def _is_frame(collection: Any) -> bool:
    return hasattr(collection, "divisions")


def _require_fixed_order(collection: Any, name: str) -> None:
    steps = collection.optimize(fuse=False).expr.walk() if _is_frame(collection) else ()
    if any(type(step).__name__ in _UNORDERED for step in steps):
        raise ValueError(
            f"{name} comes from a Dask shuffle or merge, which orders its rows anew each time it "
            "is computed. Call persist() on the frame first, or write it out and read it back."
        )


@dataclass
class _Source:
    """Columns that are computed together. Each piece is a dictionary of their containers."""

    names: list[str]
    pieces: list[Any]
    lengths: Sequence[Any]

    @functools.cached_property
    def bounds(self) -> Array:
        return np.cumsum([0, *self.lengths], dtype=np.int64)

    def between(self, start: int, stop: int) -> list[tuple[Any, int, int]]:
        """The pieces that hold these rows, each with the range to take from it."""
        bounds = self.bounds
        first = min(int(np.searchsorted(bounds, start, "right")), len(self.pieces)) - 1
        last = max(int(np.searchsorted(bounds, stop, "left")), first + 1)
        return [
            (self.pieces[i], int(max(start - bounds[i], 0)), int(stop - bounds[i]))
            for i in range(first, last)
        ]


def _named(names: list[str], *pieces: Any) -> dict[str, Any]:
    return dict(zip(names, pieces, strict=True))


def _side_by_side(*pieces: Any) -> Any:
    """Join partitions by position, as one frame whose columns are (input, column) pairs."""
    frames = [piece if piece.ndim == 2 else piece.to_frame() for piece in pieces]
    frames = [f.set_axis(range(f.shape[1]), axis=1).reset_index(drop=True) for f in frames]
    return sys.modules["pandas"].concat(frames, axis=1, keys=range(len(frames)))


def _apart(names: list[str], frame: Any) -> dict[str, Any]:
    return {name: frame[position] for position, name in enumerate(names)}


def _frame_source(columns: dict[str, Any]) -> _Source:
    # One graph for all the columns of a frame: one read, and one order of rows.
    first, *others = columns.values()
    meta = _side_by_side(*(column._meta for column in columns.values()))
    joined = first.map_partitions(
        _side_by_side, *others, meta=meta, align_dataframes=False, enforce_metadata=False
    )
    frames = joined.to_delayed()
    pieces = [dask.delayed(_apart)(list(columns), frame) for frame in frames]
    return _Source(list(columns), pieces, [dask.delayed(len)(frame) for frame in frames])


def _array_source(name: str, array: Any) -> _Source:
    whole_rows = array.rechunk(dict.fromkeys(range(1, array.ndim), -1)) if array.ndim > 1 else array
    chunks = whole_rows.to_delayed(optimize_graph=False).ravel()
    lengths = [
        dask.delayed(len)(chunk) if np.isnan(size) else size
        for chunk, size in zip(chunks, array.chunks[0], strict=True)
    ]
    return _Source([name], [dask.delayed(_named)([name], chunk) for chunk in chunks], lengths)


def _first_column(collection: Any) -> Any:
    is_wide = _is_frame(collection) and collection.ndim == 2
    return collection.iloc[:, [0]] if is_wide else collection


def open_sources(columns: dict[str, Any]) -> list[_Source]:
    """Freeze the partitions of Dask collections, and learn their lengths."""
    sources: list[_Source] = []
    families: list[dict[str, Any]] = []
    for name, column in columns.items():
        if _is_frame(column):
            from dask.dataframe.dask_expr._expr import are_co_aligned

            kin = (
                f for f in families if are_co_aligned(column.expr, *(c.expr for c in f.values()))
            )
            if (family := next(kin, None)) is None:
                families.append(family := {})
            family[name] = _first_column(column) if name == "X" else column
        elif hasattr(column, "chunks"):
            sources.append(_array_source(name, column))
        else:
            raise TypeError(f"{name} must be a Dask array, series or frame.")
    sources += map(_frame_source, families)
    for source, lengths in zip(sources, dask.compute(*(s.lengths for s in sources)), strict=True):
        source.lengths = lengths
    return sources


def _rows(container: Any, start: int, stop: int) -> Any:
    return getattr(container, "iloc", container)[start:stop]


def _stack(containers: list[Any]) -> Any:
    if len(containers) == 1:
        return containers[0]
    if hasattr(containers[0], "iloc"):
        return sys.modules["pandas"].concat(containers)
    masked = any(np.ma.isMaskedArray(container) for container in containers)
    return (np.ma if masked else np).concatenate(containers)


def _on_worker(function: Callable[..., Result], part: Part, *arguments: Any) -> Result:
    # Dask already keeps every core busy with partitions.
    with inline({}):
        try:
            return function(part, *arguments)
        except ValueError as error:
            if type(error) is not ValueError or not part.start:
                raise
            where = f"Rows are counted within the partition that starts at row {part.start}."
            raise ValueError(f"{error} {where}") from error


def _assemble(start: int, n: int, sources: list[list[tuple[dict[str, Any], int, int]]]) -> Part:
    columns = {
        name: _stack([_rows(piece[name], low, high) for piece, low, high in pieces])
        for pieces in sources
        for name in pieces[0][0]
    }
    if any(len(column) != n for column in columns.values()):
        raise ValueError("A Dask partition changed its length between two reads. persist() it.")
    return Part(start, n, columns)


def _written(function: Writer, dtype: DTypeLike, part: Part, before: Any) -> Array:
    target = np.empty(part.n, dtype)
    if part.n:
        _on_worker(function, part, before, target)
    return target


@dataclass
class _Running:
    """A running total that pandas will carry as one opaque item."""

    rows: int
    summary: Any

    def __add__(self, other: "_Running") -> "_Running":
        return _Running(self.rows + other.rows, self.summary + other.summary)


class ClusterTable(Table):
    """Partitions follow the first Dask column. Empty ones are passed over."""

    distributed = True

    def __init__(self, n: int, columns: dict[str, Any], sources: list[_Source]) -> None:
        super().__init__(n, columns)
        self._sources = sources

    def only(self, *names: str) -> Table:
        columns = {name: column for name, column in self.columns.items() if name in names}
        sources = [source for source in self._sources if set(source.names) & set(names)]
        return ClusterTable(self.n, columns, sources) if sources else Table(self.n, columns)

    def _parts(self) -> list[Any]:
        local = {name: column for name, column in self.columns.items() if not is_lazy(column)}
        if local or len(self._sources) > 1:
            for name, column in self.columns.items():
                _require_fixed_order(column, name)
        parts = []
        for start, stop in itertools.pairwise(np.unique(self._sources[0].bounds).tolist()):
            pieces = [source.between(start, stop) for source in self._sources]
            if local:
                own = {name: _rows(column, start, stop) for name, column in local.items()}
                pieces.append([(dask.delayed(own, traverse=False), 0, stop - start)])
            parts.append(dask.delayed(_assemble)(start, stop - start, pieces))
        return parts

    def _calls(self, function: Callable[[Part], Any]) -> list[Any]:
        # As a node of its own, the function and all that it holds travel once.
        shared = dask.delayed(functools.partial(_on_worker, function), traverse=False)
        return [dask.delayed(_call)(shared, part) for part in self._parts()]

    def map(self, function: Callable[[Part], Result]) -> list[Result]:
        return list(dask.compute(*self._calls(function)))

    def reduce(
        self, function: Callable[[Part], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        level, combine = self._calls(function), dask.delayed(functools.reduce)
        while len(level) > 1:
            level = [combine(merge, level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        return level[0].compute()  # type: ignore[no-any-return]

    def exchange(
        self,
        route: Callable[[Part], dict[str, Array]],
        dtypes: dict[str, DTypeLike],
        function: Callable[[Part], Result],
    ) -> list[Result]:
        """Bring together the routed rows that share a "destination", and summarise them."""
        import dask.dataframe as dd
        import pandas as pd

        meta = pd.DataFrame({name: np.empty(0, dtype) for name, dtype in dtypes.items()})
        routed = self._calls(lambda part: pd.DataFrame(route(part)).astype(dtypes))
        shuffled = dd.from_delayed(routed, meta, verify_meta=False).shuffle(
            "destination", ignore_index=True
        )

        def summarise(frame: Any) -> Result:
            return _on_worker(
                function, Part(0, len(frame), {c: frame[c].to_numpy() for c in frame})
            )

        shared = dask.delayed(summarise, traverse=False)
        return list(dask.compute(*(dask.delayed(_call)(shared, f) for f in shuffled.to_delayed())))

    def write(
        self,
        name: str | None,
        function: Writer,
        dtype: DTypeLike,
        out: Array | None = None,
        summarise: Callable[[Part], Array] | None = None,
    ) -> Any:
        lead = name or next(name for name, column in self.columns.items() if is_lazy(column))
        table = self.only(lead)
        if not isinstance(table, ClusterTable):
            return table.write(name, function, dtype, out)
        if out is not None:
            raise ValueError("out= cannot take a Dask result. Store folds.ids with Dask instead.")
        written = functools.partial(_written, function, dtype)
        if not _is_frame(self.columns[lead]):
            return table._write_array(name, written, dtype, summarise)
        by_position = name is None or summarise is not None
        if by_position:
            _require_fixed_order(self.columns[lead], lead)
        series = self.columns[lead] if name else _first_column(self.columns[lead])
        return _write_series(series, lead, written, dtype, summarise, by_position)

    def _write_array(
        self,
        name: str | None,
        written: Callable[[Part, Any], Array],
        dtype: DTypeLike,
        summarise: Callable[[Part], Array] | None,
    ) -> Any:
        import dask.array as da

        parts = iter(self._parts())
        totals = (
            itertools.accumulate(self.map(summarise), initial=0)
            if summarise
            else itertools.repeat(0)
        )
        shared, chunks = dask.delayed(written, traverse=False), []
        for start, stop in itertools.pairwise(self._sources[0].bounds.tolist()):
            part: Any = dask.delayed(Part)(start, stop - start, {})
            if stop > start and name:
                part = next(parts)
            chunk = dask.delayed(_call)(shared, part, next(totals) if stop > start else 0)
            chunks.append(da.from_delayed(chunk, (stop - start,), dtype))
        return da.concatenate(chunks)


def _call(function: Callable[..., Result], *arguments: Any) -> Result:
    return function(*arguments)


def _write_series(
    series: Any,
    name: str,
    written: Callable[[Part, Any], Array],
    dtype: DTypeLike,
    summarise: Callable[[Part], Array] | None,
    by_position: bool,
) -> Any:
    """Derive a series that its source frame will take as a column.

    Dask's optimiser merges a frame's partitions differently for each query. So what precedes a
    partition cannot be worked out beforehand: it is a cumulative sum in the same graph.
    """
    import pandas as pd

    def own_total(piece: Any) -> _Running:
        part = Part(0, len(piece), {name: piece})
        return _Running(part.n, _on_worker(summarise, part) if summarise and part.n else 0)

    def write(function: Any, piece: Any, own: Any = None, upto: Any = None) -> Any:
        start, before = 0, 0
        if own is not None:
            own, upto = own.iloc[0], upto.iloc[0]
            start, before = upto.rows - own.rows, upto.summary - own.summary
        ids = function(Part(start, len(piece), {name: piece}), before)
        return pd.Series(ids, piece.index, name="fold")

    totals = []
    if by_position:
        own = series.map_partitions(
            lambda piece: pd.Series([own_total(piece)]), meta=(None, object), enforce_metadata=False
        )
        totals = [own, own.cumsum()]
    return series.map_partitions(
        lambda piece, function, *rest: write(function, piece, *rest),
        dask.delayed(written, traverse=False),
        *totals,
        meta=("fold", dtype),
        align_dataframes=False,
    )
