"""From any column to dense codes."""

import contextlib
import itertools
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._blocks import ComputedRows, as_kernel_array, block_slices, is_mapped, materialise, run
from .._kernels import text as text_kernels
from .._kernels.text import Strings
from .._typing import Array, Rows
from .codes import Codes, pairs
from .containers import CategoryColumn, as_array, columns_of, unwrap
from .errors import refuse_non_finite, refuse_rows
from .integers import NotFiniteError, encode_integers, encode_words
from .objects import encode_objects
from .text import FEW_STRINGS, TextColumn, bytes_of_objects, fingerprints, sort_order
from .time_units import checked_times


def as_kernel_rows(values: Array, dtype: DTypeLike | None = None) -> Rows:
    """Give `values` the layout that kernels take: at once if that is free, or else by block."""
    flags = values.flags
    if flags.c_contiguous and flags.aligned and values.dtype.isnative and dtype is None:
        return as_kernel_array(values)
    return ComputedRows(
        len(values), lambda block: as_kernel_array(values[block], dtype), is_mapped(values)
    )


def _with_values(codes: Codes, values: Array) -> Codes:
    """The same codes, standing for other values."""
    return codes.relabel(np.arange(codes.size), codes.size, lambda: values)


def encode(data: Any, name: str) -> Codes:
    """Number the distinct values of a column in sorted order, refusing missing ones."""
    column = unwrap(data, name)
    if len(column) == 0:
        no_keys = as_kernel_array(np.empty(0, np.uint8))
        return Codes(no_keys, np.empty(0, np.int64), lambda: np.empty(0))
    if isinstance(column, CategoryColumn):
        return _encode_categories(column, name)
    if isinstance(column, TextColumn):
        if len(column) <= FEW_STRINGS:
            return encode_objects(column.to_numpy(), name)
        return _encode_text(column)
    match column.dtype.kind:
        case "i" | "u":
            return encode_integers(as_kernel_rows(column))
        case "b":
            # A cast, not a view: any byte but zero means True.
            codes = encode_integers(as_kernel_rows(column, np.uint8))
            return _with_values(codes, codes.values.astype(bool))
        case "m" | "M":
            return _encode_times(column, name)
        case "f" if column.itemsize <= 8:
            with contextlib.suppress(NotFiniteError):
                return encode_words(as_kernel_rows(column))
            refuse_non_finite(name, column)
        case "f" | "O":
            return _encode_object_array(column, name)
    raise ValueError(f"{name} has dtype {column.dtype}. Pass numbers, strings or dates.")


def _encode_times(column: Array, name: str) -> Codes:
    ticks = column.view(np.dtype(np.int64).newbyteorder(column.dtype.byteorder))
    codes = encode_integers(as_kernel_rows(ticks))
    times = codes.values.view(column.dtype.newbyteorder("="))
    # NaT is the least integer, so it would come first.
    if np.isnat(times[0]):
        refuse_rows(name, column, np.isnat)
    return _with_values(codes, times)


def _encode_object_array(objects: Array, name: str) -> Codes:
    """Encode objects, or long doubles, by a faster route if they hold strings or integers."""
    if isinstance(objects[0], str | bytes) and len(objects) > FEW_STRINGS:
        with contextlib.suppress(TypeError):
            return _encode_text(TextColumn(objects, bytes_of_objects))
    if objects.dtype == object and isinstance(objects[0], numbers.Real):
        with contextlib.suppress(ValueError):
            plain = as_array(objects.tolist(), name)
            if plain.dtype.kind in "biu":
                return encode(plain, name)
    # NumPy's times wrap round when they are compared across units.
    if all(isinstance(item, np.datetime64) for item in objects):
        return encode(objects.tolist(), name)
    return encode_objects(objects, name)


def _encode_categories(column: CategoryColumn, name: str) -> Codes:
    """Encode the keys, then renumber them in the sorted order of the categories in use."""
    used = encode_integers(as_kernel_rows(column.keys))
    categories = column.decode(used)
    plain = unwrap(categories, name)
    if isinstance(plain, np.ndarray) and plain.dtype.kind == "f" and not np.isfinite(plain).all():
        refuse_non_finite(name, ComputedRows(len(used), lambda block: plain[used[block]]))
    ranks = encode(categories, name)
    return used.relabel(ranks[:], ranks.size, lambda: ranks.values)


def _encode_text(column: TextColumn) -> Codes:
    """Encode the strings' hashes, check that no two strings shared one, then sort."""
    n = len(column)
    mapped = is_mapped(column.container)
    # Each block is read twice. Its bytes are kept, unless the column may not fit in memory.
    kept: dict[int, Strings] = {}

    def strings(block: slice) -> Strings:
        if block.stop == 0:
            # An empty block is read only for its dtype, but some containers need a row.
            return column.read(slice(0, 1))
        if mapped:
            return column.read(block)
        if block.start not in kept:
            kept[block.start] = column.read(block)
        return kept[block.start]

    def encode_hashes(seed: int) -> Codes:
        hashes = ComputedRows(
            n, lambda block: as_kernel_array(fingerprints(strings(block), seed)), mapped
        )
        return encode_words(hashes if mapped else as_kernel_array(materialise(hashes, np.uint64)))

    def has_collision(codes: Codes, examples: Strings) -> bool:
        _, starts, ends = examples
        if (ends - starts).max() < text_kernels.WORD_BYTES:
            return False

        def matches(block: slice) -> bool:
            return text_kernels.all_equal(strings(block), codes[block], examples)

        return not all(run(matches, block_slices(n)))

    for seed in itertools.count():
        codes = encode_hashes(seed)
        distinct = column.take(codes.first_rows)
        examples = distinct.read(slice(None))
        if not has_collision(codes, examples):
            break
    order = sort_order(examples)
    ranks = np.empty(codes.size, codes.dtype)
    ranks[order] = np.arange(codes.size)
    return codes.relabel(ranks, codes.size, lambda: distinct.to_numpy()[order].astype(object))


class UnitedValues(NamedTuple):
    """The sorted union of some arrays, and for each array where its items are in the union."""

    values: Array
    places: list[Array]


def unite(columns: Sequence[Array], name: str) -> UnitedValues:
    """Merge arrays of values, which may differ in dtype."""
    present = [values for values in columns if len(values)] or [columns[0]]
    kinds = {values.dtype.kind for values in present}
    # NumPy would round large integers, or turn numbers into text, to find a common type.
    has_exact_dtype = len(kinds) == 1 or kinds <= {"b", "i"} or kinds <= {"b", "u"}
    joined = np.concatenate(present, dtype=None if has_exact_dtype else object)
    codes = encode(checked_times(present, joined, name), name)
    ends = np.cumsum([len(values) for values in columns])
    return UnitedValues(codes.values, np.split(codes[:].astype(np.intp), ends[:-1]))


def encode_columns(data: Any, name: str) -> list[Codes]:
    """Encode one column, or each column of a frame or a two-dimensional array."""
    return [encode(column, name) for column in columns_of(data, name) or [data]]


def combine(columns: Sequence[Codes]) -> Codes:
    """One code for each combination that occurs, ordered by the first column, then the next."""
    combined = columns[0]
    if len(columns) == 1:
        return combined
    for codes in columns[1:]:
        if combined.size == len(combined):  # No rows are left to tell apart.
            break
        keys: Rows = pairs(combined, combined.size, codes, codes.size)
        if not is_mapped(keys):
            keys = as_kernel_array(materialise(keys, keys[0:0].dtype))
        combined = encode_integers(keys)

    def combinations() -> Array:
        rows = combined.first_rows.tolist()
        by_column = (codes.values[codes[:][rows]].tolist() for codes in columns)
        return np.fromiter(zip(*by_column, strict=True), object, len(rows))

    return combined.relabel(np.arange(combined.size), combined.size, combinations)
