"""Dask collections as fixed lists of partitions of known length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.base import tokenize

from .._caching import cached
from .._compat.dask_order import (
    has_fixed_order,
    has_separate_inputs,
    is_dask_frame,
    origin_of,
    runs_user_code,
    unfixed_order_error,
)
from .._typing import Array
from .row_labels import index_of, label_digest, require_one_order

_ROWS_SAMPLED = 1 << 14


class Reading(NamedTuple):
    """What the first read of a partition saw. The digests are None where they are not wanted."""

    lengths: dict[str, int]
    samples: dict[str, str] | None = None
    labels: int | None = None


def _sample_digest(container: Any) -> str:
    sample = getattr(container, "iloc", container)[:: 1 + len(container) // _ROWS_SAMPLED].copy()
    # A threaded model's predictions vary in their last bits, with no row having moved.
    dtypes = sample.dtypes if hasattr(sample, "columns") else [sample.dtype]
    if all(dtype == np.float64 for dtype in dtypes):
        with np.errstate(over="ignore"):
            sample = sample.astype(np.float32)
    return str(tokenize(sample))


def _read(piece: dict[str, Any], sampled: bool, labelled: bool) -> Reading:
    indexes = {name: index_of(container) for name, container in piece.items()}
    require_one_order(indexes)
    return Reading(
        {name: len(container) for name, container in piece.items()},
        {name: _sample_digest(container) for name, container in piece.items()} if sampled else None,
        label_digest(next(iter(indexes.values()))) if labelled else None,
    )


def _unchanged(piece: dict[str, Any], first: Reading, in_order: bool) -> dict[str, Any]:
    for name, container in piece.items():
        if len(container) != first.lengths[name]:
            raise ValueError(
                f"A Dask partition of {name} changed its length between two reads. persist() it."
            )
        if in_order and first.samples and _sample_digest(container) != first.samples[name]:
            raise unfixed_order_error(name)
    return piece


@dataclass
class Source:
    """Columns that are computed together. Each piece is a dictionary of their containers."""

    columns: dict[str, Any]
    pieces: list[Any]
    readings: Sequence[Any]

    def length(self, name: str) -> int:
        return sum(reading.lengths[name] for reading in self.readings)

    @cached
    def bounds(self) -> Array:
        name = next(iter(self.columns))
        return np.cumsum([0, *(reading.lengths[name] for reading in self.readings)], dtype=np.int64)

    @property
    def labels(self) -> int | None:
        digests = [reading.labels for reading in self.readings]
        return None if None in digests else sum(digests) % (1 << 64)

    @cached
    def unordered(self) -> list[str]:
        return [name for name, column in self.columns.items() if not has_fixed_order(column)]

    def checked_pieces(self, in_order: bool) -> list[Any]:
        """The pieces, each checked against its first read. `in_order` ones must not move rows."""
        if in_order and self.unordered:
            raise unfixed_order_error(self.unordered[0])
        return [
            dask.delayed(_unchanged)(piece, dask.delayed(reading, traverse=False), in_order)
            for piece, reading in zip(self.pieces, self.readings, strict=True)
        ]

    def require_fixed_order(self) -> None:
        pieces = self.checked_pieces(in_order=True)
        if self.readings[0].samples:
            dask.compute(*map(dask.delayed(len), pieces))

    def between(self, start: int, stop: int) -> list[tuple[int, int, int]]:
        """The numbers of the pieces that hold these rows, each with the range to take from it."""
        bounds = self.bounds
        first = min(int(np.searchsorted(bounds, start, "right")), len(self.pieces)) - 1
        last = max(int(np.searchsorted(bounds, stop, "left")), first + 1)
        return [
            (i, int(max(start - bounds[i], 0)), int(stop - bounds[i])) for i in range(first, last)
        ]


def _named(*containers: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return dict(zip(names, containers, strict=True))


def _frame_source(columns: dict[str, Any], labelled: bool) -> Source:
    # One graph for all the columns of a frame: one read, and one order of rows.
    first, *others = columns.values()
    joined = first.map_partitions(
        _named,
        *others,
        names=tuple(columns),
        meta=("columns", object),
        align_dataframes=False,
        enforce_metadata=False,
    )
    pieces, sampled = joined.to_delayed(), any(map(runs_user_code, columns.values()))
    source = Source(columns, pieces, [dask.delayed(_read)(p, sampled, labelled) for p in pieces])
    # The optimiser may give each column a shuffle of its own.
    if others and has_separate_inputs(joined) and source.unordered:
        raise unfixed_order_error(source.unordered[0])
    return source


def _array_source(name: str, array: Any) -> Source:
    whole_rows = array.rechunk(dict.fromkeys(range(1, array.ndim), -1)) if array.ndim > 1 else array
    chunks = whole_rows.to_delayed(optimize_graph=False).ravel()
    pieces = [dask.delayed(_named)(chunk, names=(name,)) for chunk in chunks]
    if runs_user_code(array):
        readings = [dask.delayed(_read)(piece, True, False) for piece in pieces]
    else:
        readings = [Reading({name: size}) for size in array.chunks[0]]
    return Source({name: array}, pieces, readings)


def first_column(collection: Any) -> Any:
    is_wide = is_dask_frame(collection) and collection.ndim == 2
    return collection.iloc[:, [0]] if is_wide else collection


def open_sources(columns: dict[str, Any], beside_pandas: bool) -> list[Source]:
    """Freeze the partitions of Dask collections, and learn their lengths."""
    sources: list[Source] = []
    by_origin: dict[str, dict[str, Any]] = {}
    for name, column in columns.items():
        if is_dask_frame(column):
            family = by_origin.setdefault(origin_of(column), {})
            family[name] = first_column(column) if name == "X" else column
        elif hasattr(column, "chunks"):
            sources.append(_array_source(name, column))
        else:
            raise TypeError(f"{name} must be a Dask array, series or frame.")
    labelled = beside_pandas or len(by_origin) > 1
    sources += [_frame_source(family, labelled) for family in by_origin.values()]
    unread = [source for source in sources if not isinstance(source.readings[0], Reading)]
    for source, readings in zip(unread, dask.compute(*(s.readings for s in unread)), strict=True):
        source.readings = readings
    return sources
