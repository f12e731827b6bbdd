"""XXH64 of each value of a column, for folds that other systems can reproduce."""

import numbers
from typing import Any

import numpy as np

from .._blocks import ComputedRows, as_kernel_array
from .._kernels import counting, hashing
from .._messages import list_some
from .._typing import Array, Rows
from .containers import CategoryColumn, unwrap
from .encoding import as_kernel_rows, encode
from .errors import refuse_non_finite, refuse_rows
from .text import TextColumn, bytes_of_objects, hash_strings

_REMEDY = "Pass ids that are whole numbers of up to 64 bits, strings or dates."


def hashes(data: Any, name: str, seed: int) -> Rows:
    """The hash of each row, computed as blocks are read."""
    column = unwrap(data, name)
    if isinstance(column, TextColumn):
        return ComputedRows(
            len(column), lambda block: as_kernel_array(hash_strings(column.read(block), seed))
        )
    if isinstance(column, CategoryColumn) or column.dtype == object:
        codes = encode(data, name)
        hash_of_code = _hash_distinct(codes.values, name, seed)
        return ComputedRows(len(codes), lambda block: as_kernel_array(hash_of_code[codes[block]]))
    integers = _as_integers(column, name)

    def read(block: slice) -> Array:
        out = np.empty(block.stop - block.start, np.uint64)
        hashing.hash_integers(integers[block], np.uint64(seed), out)
        return as_kernel_array(out)

    return ComputedRows(len(column), read)


def _fits_a_word(value: Any) -> bool:
    """Whether `value` is a whole number that 64 bits hold, signed or unsigned."""
    is_number = issubclass(type(value), numbers.Real)
    return bool(is_number and -(1 << 63) <= value < 1 << 64 and value % 1 == 0)


def _hash_distinct(values: Array, name: str, seed: int) -> Array:
    """Hash the distinct values of a column of objects or categories."""
    if values.dtype == object and isinstance(values[0], str | bytes):
        return hash_strings(bytes_of_objects(values), seed)
    if values.dtype == object:
        if unfit := [value for value in values if not _fits_a_word(value)]:
            raise ValueError(f"{name} holds {list_some(unfit, 3)}. {_REMEDY}")
        values = np.array([int(value) % (1 << 64) for value in values], np.uint64)
    return hashes(values, name, seed)[0 : len(values)]


def _as_integers(column: Array, name: str) -> Rows:
    """The integers that are hashed for a column of numbers or times."""
    match column.dtype.kind:
        case "i" | "u":
            return as_kernel_rows(column)
        case "b":
            return as_kernel_rows(column, np.uint8)
        case "f":
            return _floats_as_integers(column, name)
        case "m" | "M":
            return _times_as_nanoseconds(column, name)
    raise ValueError(f"{name} has dtype {column.dtype}. {_REMEDY}")


def _floats_as_integers(column: Array, name: str) -> Rows:
    """Refuse, as blocks are read, floats that are not whole or that may have been rounded."""
    greatest_exact = 2.0 ** min(np.finfo(column.dtype).nmant + 1, 53)

    def is_fractional(values: Array) -> Array:
        return values != np.floor(values)

    def is_too_large(values: Array) -> Array:
        return np.abs(values) > greatest_exact

    def read(block: slice) -> Array:
        values = as_kernel_array(column[block], np.float64)
        out = np.empty(block.stop - block.start, np.int64)
        if not counting.to_integers(values, out) or np.abs(values).max() > greatest_exact:
            refuse_non_finite(name, column)
            refuse_rows(name, column, is_fractional, "fractional value", _REMEDY)
            remedy = f"{column.dtype} may have rounded them, so pass the ids as integers."
            refuse_rows(name, column, is_too_large, "very large value", remedy)
        return as_kernel_array(out)

    return ComputedRows(len(column), read)


def _times_as_nanoseconds(column: Array, name: str) -> Rows:
    """Give every unit of time the same integers, refusing times that overflow them."""
    nanoseconds = f"{column.dtype.kind}8[ns]"

    def overflows(values: Array) -> Array:
        # NumPy's own cast wraps or raises, by version, so the product is taken in floats.
        one_tick = np.ones(1, np.int64).view(values.dtype.newbyteorder("="))
        nanoseconds_a_tick = one_tick.astype(nanoseconds).astype(float)
        return np.abs(values.astype(np.int64) * nanoseconds_a_tick) >= 2.0**63

    def read(block: slice) -> Array:
        return as_kernel_array(column[block].astype(nanoseconds).view(np.int64))

    refuse_rows(name, column, np.isnat)
    refuse_rows(name, column, overflows, "far-off time", "Times hash as 64-bit nanoseconds.")
    return ComputedRows(len(column), read)
