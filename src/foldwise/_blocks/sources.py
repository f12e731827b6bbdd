"""Dask collections as fixed lists of partitions of known length."""

import functools
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np

from .._typing import Array

# These operations deliver a partition's rows in whatever order they arrive.
_UNORDERED = ("P2PShuffle", "DiskShuffle", "HashJoinP2P")


def is_frame(collection: Any) -> bool:
    return hasattr(collection, "divisions")


def require_fixed_order(collection: Any, name: str) -> None:
    steps = collection.optimize(fuse=False).expr.walk() if is_frame(collection) else ()
    if any(type(step).__name__ in _UNORDERED for step in steps):
        raise ValueError(
            f"{name} comes from a Dask shuffle or merge, which orders its rows anew each time it "
            "is computed. Call persist() on the frame first, or write it out and read it back."
        )


@dataclass
class Source:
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


def _frame_source(columns: dict[str, Any]) -> Source:
    # One graph for all the columns of a frame: one read, and one order of rows.
    first, *others = columns.values()
    meta = _side_by_side(*(column._meta for column in columns.values()))
    joined = first.map_partitions(
        _side_by_side, *others, meta=meta, align_dataframes=False, enforce_metadata=False
    )
    frames = joined.to_delayed()
    pieces = [dask.delayed(_apart)(list(columns), frame) for frame in frames]
    return Source(list(columns), pieces, [dask.delayed(len)(frame) for frame in frames])


def _array_source(name: str, array: Any) -> Source:
    whole_rows = array.rechunk(dict.fromkeys(range(1, array.ndim), -1)) if array.ndim > 1 else array
    chunks = whole_rows.to_delayed(optimize_graph=False).ravel()
    lengths = [
        dask.delayed(len)(chunk) if np.isnan(size) else size
        for chunk, size in zip(chunks, array.chunks[0], strict=True)
    ]
    return Source([name], [dask.delayed(_named)([name], chunk) for chunk in chunks], lengths)


def first_column(collection: Any) -> Any:
    is_wide = is_frame(collection) and collection.ndim == 2
    return collection.iloc[:, [0]] if is_wide else collection


def open_sources(columns: dict[str, Any]) -> list[Source]:
    """Freeze the partitions of Dask collections, and learn their lengths."""
    sources: list[Source] = []
    families: list[dict[str, Any]] = []
    for name, column in columns.items():
        if is_frame(column):
            from dask.dataframe.dask_expr._expr import are_co_aligned

            kin = (
                f for f in families if are_co_aligned(column.expr, *(c.expr for c in f.values()))
            )
            if (family := next(kin, None)) is None:
                families.append(family := {})
            family[name] = first_column(column) if name == "X" else column
        elif hasattr(column, "chunks"):
            sources.append(_array_source(name, column))
        else:
            raise TypeError(f"{name} must be a Dask array, series or frame.")
    sources += map(_frame_source, families)
    for source, lengths in zip(sources, dask.compute(*(s.lengths for s in sources)), strict=True):
        source.lengths = lengths
    return sources
