"""From any column to dense codes."""

import contextlib
import itertools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._blocks import ComputedRows, as_kernel_array, block_slices, is_mapped, materialise, run
from .._kernels import text as text_kernels
from .._typing import Array, Rows
from .codes import Codes, pairs
from .containers import Keyed, as_array, columns_of, unwrap
from .errors import refuse_non_finite, refuse_rows
from .integers import NotFiniteError, encode_integers, encode_words
from .objects import encode_objects
from .text import FEW_STRINGS, Strings, Text, expose_objects, fingerprints, sort_order
from .time_units import join_times


def as_kernel_rows(values: Array, dtype: Any = None) -> Rows:
    """Clean `values` as they are read, unless that is free."""
    flags = values.flags
    if flags.c_contiguous and flags.aligned and values.dtype.isnative and dtype is None:
        return as_kernel_array(values)
    return ComputedRows(
        len(values), lambda block: as_kernel_array(values[block], dtype), is_mapped(values)
    )


def _decoded(codes: Codes, values: Array) -> Codes:
    return codes.relabel(np.arange(codes.size), codes.size, lambda: values)


def encode(data: Any, name: str) -> Codes:
    """Number the distinct values of a column in sorted order, refusing missing ones."""
    column = unwrap(data, name)
    if len(column.keys if isinstance(column, Keyed) else column) == 0:
        return Codes(
            as_kernel_array(np.empty(0, np.uint8)), np.empty(0, np.int64), lambda: np.empty(0)
        )
    if isinstance(column, Keyed):
        return _encode_keyed(column, name)
    if isinstance(column, Text):
        few = len(column) <= FEW_STRINGS
        return encode_objects(column.to_numpy(), name) if few else _encode_text(column)
    match column.dtype.kind:
        case "i" | "u":
            return encode_integers(as_kernel_rows(column))
        case "b":
            # A cast, not a view: any byte but zero means True.
            codes = encode_integers(as_kernel_rows(column, np.uint8))
            return _decoded(codes, codes.values.astype(bool))
        case "m" | "M":
            ticks = column.view(np.dtype(np.int64).newbyteorder(column.dtype.byteorder))
            codes = encode_integers(as_kernel_rows(ticks))
            times = codes.values.view(column.dtype.newbyteorder("="))
            if np.isnat(times[0]):
                refuse_rows(name, column, np.isnat)
            return _decoded(codes, times)
        case "f" if column.itemsize <= 8:
            with contextlib.suppress(NotFiniteError):
                return encode_words(as_kernel_rows(column))
            refuse_non_finite(name, column)
        case "f" | "O":
            return _encode_boxed(column, name)
    raise ValueError(f"{name} has dtype {column.dtype}. Pass numbers, strings or dates.")


def _encode_boxed(objects: Array, name: str) -> Codes:
    if isinstance(objects[0], str | bytes) and len(objects) > FEW_STRINGS:
        with contextlib.suppress(TypeError):
            return _encode_text(Text(objects, expose_objects))
    if objects.dtype == object and isinstance(objects[0], numbers.Real):
        with contextlib.suppress(ValueError):
            if (plain := as_array(objects.tolist(), name)).dtype.kind in "biu":
                return encode(plain, name)
    # NumPy's times wrap round when they are compared across units.
    if all(isinstance(item, np.datetime64) for item in objects):
        return encode(objects.tolist(), name)
    return encode_objects(objects, name)


def _encode_keyed(column: Keyed, name: str) -> Codes:
    used = encode_integers(as_kernel_rows(column.keys))
    categories = column.decode(used)
    plain = unwrap(categories, name)
    if isinstance(plain, np.ndarray) and plain.dtype.kind == "f" and not np.isfinite(plain).all():
        refuse_non_finite(name, ComputedRows(len(used), lambda block: plain[used[block]]))
    ranks = encode(categories, name)
    return used.relabel(ranks[:], ranks.size, lambda: ranks.values)


def _encode_text(column: Text) -> Codes:
    """Encode the strings' hashes, check that no two strings shared one, then sort."""
    n, mapped = len(column), is_mapped(column.container)
    kept: dict[int, Strings] = {}

    def strings(block: slice) -> Strings:
        if mapped or block.stop == 0:
            return column.read(slice(block.start, max(block.stop, 1)))
        if block.start not in kept:
            kept[block.start] = column.read(block)
        return kept[block.start]

    def attempt(seed: int) -> Codes | None:
        hashes: Rows = ComputedRows(
            n, lambda block: as_kernel_array(fingerprints(strings(block), seed)), mapped
        )
        codes = encode_words(hashes if mapped else as_kernel_array(materialise(hashes, np.uint64)))
        distinct = column.take(codes.first_rows)
        models = distinct.read(slice(None))
        if not all(
            run(lambda b: text_kernels.all_equal(strings(b), codes[b], models), block_slices(n))
        ):
            return None
        order = sort_order(models)
        ranks = np.empty(codes.size, codes.dtype)
        ranks[order] = np.arange(codes.size)
        return codes.relabel(ranks, codes.size, lambda: distinct.to_numpy()[order].astype(object))

    return next(codes for codes in map(attempt, itertools.count()) if codes is not None)


def unite(columns: Sequence[Array], name: str) -> tuple[Array, list[Array]]:
    """Merge arrays of values. Return the sorted union, and where each array's items are in it."""
    present = [values for values in columns if len(values)] or [columns[0]]
    kinds = {values.dtype.kind for values in present}
    # NumPy would round large integers, or turn numbers into text, to find a common type.
    exact = len(kinds) == 1 or kinds <= {"b", "i"} or kinds <= {"b", "u"}
    joined = np.concatenate(present, dtype=None if exact else object)
    codes = encode(join_times(present, joined, name), name)
    ends = np.cumsum([len(values) for values in columns])
    return codes.values, np.split(codes[:].astype(np.intp), ends[:-1])


def encode_columns(data: Any, name: str) -> list[Codes]:
    """Encode one column, or each column of a frame or a two-dimensional array."""
    return [encode(column, name) for column in columns_of(data, name) or [data]]


def combine(columns: Sequence[Codes]) -> Codes:
    """One code for each combination that occurs, ordered by the first column, then the next."""
    result = columns[0]
    for codes in columns[1:]:
        keys: Rows = pairs(result, result.size, codes, codes.size)
        if not is_mapped(keys):
            keys = as_kernel_array(materialise(keys, keys[0:0].dtype))
        result = encode_integers(keys)
    if len(columns) == 1:
        return result
    combined = result

    def combinations() -> Array:
        rows = combined.first_rows.tolist()
        values = (codes.values[codes[0 : len(codes)][rows]].tolist() for codes in columns)
        return np.fromiter(zip(*values, strict=True), object, len(rows))

    return combined.relabel(np.arange(combined.size), combined.size, combinations)
