"""Dask collections as fixed lists of pieces of known length.

A *source* is one Dask array, or the columns of one Dask frame, which are computed together. Its
*pieces* are Dask's own chunks or partitions of it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed
from dask.task_spec import TaskRef

from .._caching import cached
from .._compat.dask_order import (
    has_fixed_order,
    has_separate_inputs,
    is_dask_frame,
    origin_of,
    runs_user_code,
    unfixed_order_error,
)
from .._frames import column_names, select_columns, slice_rows
from .._messages import list_some
from .._typing import Array
from .bad_rows import BadRowsError, held, merge_held
from .graph import Graph
from .row_labels import index_of, label_digest, require_one_order
from .table import Survey

_ROWS_SAMPLED = 1 << 14
# Two names of columns have a meaning here. Splitters only count the rows of "X", so
# one column of it is read. A model's "features" are the costliest to cut up and join, so the
# partitions follow their pieces.
_ONLY_COUNTED, _LEADING = "X", "features"


class Reading(NamedTuple):
    """What the first read of a piece saw. The digests are None where they are not wanted."""

    lengths: dict[str, int]
    samples: dict[str, str] | None = None
    labels: int | None = None


class Overlap(NamedTuple):
    """The rows of a source's piece that fall within a partition of the table."""

    piece: int
    rows: slice


def _containers(piece: Any, names: Mapping[str, Any]) -> dict[str, Any]:
    """A frame's piece is a dictionary of its columns. An array's is the bare chunk."""
    return piece if type(piece) is dict else dict.fromkeys(names, piece)


def _n_rows(container: Any) -> int:
    # A sparse chunk has no len().
    return int(np.shape(container)[0])


def _sample_digest(container: Any) -> str:
    step = 1 + _n_rows(container) // _ROWS_SAMPLED
    sample = slice_rows(container, slice(None, None, step)).copy()
    # A threaded model's predictions vary in their last bits, with no row having moved.
    dtypes = sample.dtypes if hasattr(sample, "columns") else [sample.dtype]
    if all(dtype == np.float64 for dtype in dtypes):
        with np.errstate(over="ignore"):
            sample = sample.astype(np.float32)
    return str(tokenize(sample))


def _first_read(piece: Any, names: dict[str, None], sampled: bool, labelled: bool) -> Reading:
    containers = _containers(piece, names)
    indexes = {name: index_of(container) for name, container in containers.items()}
    require_one_order(indexes)
    return Reading(
        {name: _n_rows(container) for name, container in containers.items()},
        {name: _sample_digest(column) for name, column in containers.items()} if sampled else None,
        label_digest(next(iter(indexes.values()))) if labelled else None,
    )


def read_again(piece: Any, first: Reading, in_order: bool) -> dict[str, Any]:
    """A piece's columns, checked against its first read. If `in_order`, no row may have moved."""
    containers = _containers(piece, first.lengths)
    for name, container in containers.items():
        if _n_rows(container) != first.lengths[name]:
            raise ValueError(
                f"A Dask partition of {name} changed its length between two reads. persist() it."
            )
        if in_order and first.samples and _sample_digest(container) != first.samples[name]:
            raise unfixed_order_error(name)
    return containers


def _check_order(piece: Any, first: Reading) -> None:
    read_again(piece, first, in_order=True)


@dataclass
class Source:
    """`readings` has an entry for each piece, or none until `open_sources` has read them."""

    columns: dict[str, Any]
    pieces: list[Delayed]
    readings: list[Reading]
    is_sampled: bool = False
    is_labelled: bool = False

    def pieces_in(self, graph: Graph) -> list[TaskRef]:
        # An array that is sampled may have been made from a frame.
        is_plain = not (self.is_sampled or any(map(is_dask_frame, self.columns.values())))
        return graph.adopt(self.pieces, are_plain_arrays=is_plain)

    def length(self, name: str) -> int:
        return sum(reading.lengths[name] for reading in self.readings)

    @cached
    def bounds(self) -> Array:
        """The first row of each piece, and then the number of rows."""
        name = next(iter(self.columns))
        return np.cumsum([0, *(reading.lengths[name] for reading in self.readings)], dtype=np.int64)

    @property
    def labels(self) -> int | None:
        """The digest of the whole pandas index, if it was asked for."""
        if not self.is_labelled:
            return None
        return sum(reading.labels or 0 for reading in self.readings) % (1 << 64)

    @cached
    def _unordered(self) -> list[str]:
        return [name for name, column in self.columns.items() if not has_fixed_order(column)]

    def refuse_steps_that_move_rows(self) -> None:
        if self._unordered:
            raise unfixed_order_error(self._unordered[0])

    def require_fixed_order(self) -> None:
        """Refuse such steps, and spend a read on any function of the user's that may be one."""
        self.refuse_steps_that_move_rows()
        if self.is_sampled:
            graph = Graph()
            pairs = zip(self.pieces_in(graph), self.readings, strict=True)
            graph.compute([graph.call(_check_order, *pair) for pair in pairs])

    def overlaps(self, start: int, stop: int) -> Iterator[Overlap]:
        bounds = self.bounds
        first = min(int(np.searchsorted(bounds, start, "right")), len(self.pieces)) - 1
        end = max(int(np.searchsorted(bounds, stop, "left")), first + 1)
        for piece, offset in enumerate(bounds[first:end].tolist(), first):
            yield Overlap(piece, slice(max(start - offset, 0), stop - offset))


def _as_declared(container: Any, name: str, declared: list[Any] | None) -> Any:
    """Dask lines up a frame's columns by name when it gathers them, so partitions may differ."""
    found = column_names(container)
    if declared is None or found is None or found == declared:
        return container
    if len(set(found)) == len(declared) == len(found) and set(found) == set(declared):
        return container[declared]
    if set(found) & set(declared):
        raise ValueError(
            f"A Dask partition of {name} has the columns {list_some(found)}, where the frame has "
            f"{list_some(declared)}. Select the same from each."
        )
    return container


def _named(*containers: Any, names: tuple[str, ...], declared: tuple[Any, ...]) -> dict[str, Any]:
    by_name = zip(names, containers, declared, strict=True)
    return {name: _as_declared(container, name, columns) for name, container, columns in by_name}


def _frame_source(columns: dict[str, Any], is_labelled: bool) -> Source:
    # One graph for all the columns of a frame: one read, and one order of rows.
    first, *others = columns.values()
    joined = first.map_partitions(
        _named,
        *others,
        names=tuple(columns),
        declared=tuple(map(column_names, columns.values())),
        meta=("columns", object),
        align_dataframes=False,
        enforce_metadata=False,
    )
    is_sampled = any(map(runs_user_code, columns.values()))
    source = Source(columns, joined.to_delayed(), [], is_sampled, is_labelled)
    # The optimiser may give each column a shuffle of its own.
    if others and has_separate_inputs(joined):
        source.refuse_steps_that_move_rows()
    return source


def _array_source(name: str, array: Any) -> Source:
    whole_rows = array.rechunk(dict.fromkeys(range(1, array.ndim), -1)) if array.ndim > 1 else array
    pieces = list(whole_rows.to_delayed(optimize_graph=False).ravel())
    if runs_user_code(array):
        return Source({name: array}, pieces, [], is_sampled=True)
    return Source({name: array}, pieces, [Reading({name: size}) for size in array.chunks[0]])


def first_column(collection: Any) -> Any:
    """A Dask frame narrowed to one column, which has the same rows. Anything else as it is."""
    is_wide = is_dask_frame(collection) and collection.ndim == 2
    return select_columns(collection, [0]) if is_wide else collection


def _sources_of(columns: dict[str, Any], beside_pandas: bool) -> list[Source]:
    arrays: list[Source] = []
    by_origin: dict[str, dict[str, Any]] = {}
    for name, column in columns.items():
        if is_dask_frame(column):
            family = by_origin.setdefault(origin_of(column), {})
            family[name] = first_column(column) if name == _ONLY_COUNTED else column
        elif hasattr(column, "chunks"):
            arrays.append(_array_source(name, column))
        else:
            raise TypeError(f"{name} must be a Dask array, series or frame.")
    is_labelled = beside_pandas or len(by_origin) > 1
    sources = arrays + [_frame_source(family, is_labelled) for family in by_origin.values()]
    # Partitions follow the first source.
    return sorted(sources, key=lambda source: _LEADING not in source.columns)


class _Surveyed(NamedTuple):
    """What a survey found in `n_rows` consecutive rows: None if there are none."""

    n_rows: int
    finding: Any


def _survey_piece(survey: Survey, name: str, piece: Any) -> _Surveyed:
    container = _containers(piece, {name: None})[name]
    n_rows = _n_rows(container)
    return _Surveyed(n_rows, held(0, survey.summarise, container) if n_rows else None)


def _merge_surveyed(survey: Survey, earlier: _Surveyed, later: _Surveyed) -> _Surveyed:
    if not (earlier.n_rows and later.n_rows):
        return earlier if earlier.n_rows else later
    offset, finding = earlier.n_rows, later.finding
    if isinstance(finding, BadRowsError):
        finding = finding.moved(offset)
    merged = merge_held(lambda a, b: survey.merge(a, b, offset), earlier.finding, finding)
    return _Surveyed(offset + later.n_rows, merged)


def _survey(graph: Graph, source: Source, name: str, survey: Survey) -> TaskRef:
    pieces = source.pieces_in(graph)
    if source.readings and not survey.needs_every_row:
        pieces = [pieces[next(source.overlaps(0, 1)).piece]]
    by_piece = [graph.call(_survey_piece, survey, name, piece) for piece in pieces]
    return graph.merge(partial(_merge_surveyed, survey), by_piece)


def _read_pieces(graph: Graph, source: Source) -> TaskRef:
    settings = (dict.fromkeys(source.columns), source.is_sampled, source.is_labelled)
    pieces = source.pieces_in(graph)
    return graph.gather([graph.call(_first_read, piece, *settings) for piece in pieces])


def open_sources(
    columns: dict[str, Any], beside_pandas: bool, surveys: Mapping[str, Survey]
) -> tuple[list[Source], dict[str, Any]]:
    """Freeze the pieces of Dask collections. In one read, learn their lengths and survey them.

    A column's finding is a `BadRowsError` if its survey raised one.
    """
    sources, graph = _sources_of(columns, beside_pandas), Graph()
    unread = [source for source in sources if not source.readings]
    surveyed = {
        name: _survey(graph, source, name, surveys[name])
        for source in sources
        for name in source.columns
        if name in surveys
    }
    wanted = [*(_read_pieces(graph, source) for source in unread), *surveyed.values()]
    results = iter(graph.compute(wanted) if wanted else [])
    for source in unread:
        source.readings = next(results)
    return sources, {name: next(results).finding for name in surveyed}
