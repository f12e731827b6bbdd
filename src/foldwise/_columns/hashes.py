"""XXH64 of each value of a column, for folds that other systems can reproduce."""

import numbers
from typing import Any

import numpy as np

from .._blocks import ComputedRows, as_kernel_array
from .._kernels import counting, hashing
from .._messages import list_some
from .._typing import Array, Rows
from .containers import Keyed, unwrap
from .encoding import as_kernel_rows, encode
from .errors import refuse_non_finite, refuse_rows
from .text import Text, expose_objects, hash_strings

_REMEDY = "Pass ids that are whole numbers of up to 64 bits, strings or dates."


def hashes(data: Any, name: str, seed: int) -> Rows:
    column = unwrap(data, name)
    if isinstance(column, Text):
        return ComputedRows(
            len(column), lambda block: as_kernel_array(hash_strings(column.read(block), seed))
        )
    if isinstance(column, Keyed) or column.dtype == object:
        codes = encode(data, name)
        words = _hash_distinct(codes.values, name, seed)
        return ComputedRows(len(codes), lambda block: as_kernel_array(words[codes[block]]))
    integers = _integers(column, name)

    def read(block: slice) -> Array:
        out = np.empty(block.stop - block.start, np.uint64)
        hashing.hash_integers(integers[block], np.uint64(seed), out)
        return as_kernel_array(out)

    return ComputedRows(len(column), read)


def _fits_a_word(value: Any) -> bool:
    is_number = issubclass(type(value), numbers.Real)
    return bool(is_number and -(1 << 63) <= value < 1 << 64 and value % 1 == 0)


def _hash_distinct(values: Array, name: str, seed: int) -> Array:
    if values.dtype == object and isinstance(values[0], str | bytes):
        return hash_strings(expose_objects(values), seed)
    if values.dtype == object:
        if unfit := [value for value in values if not _fits_a_word(value)]:
            raise ValueError(f"{name} holds {list_some(unfit, 3)}. {_REMEDY}")
        values = np.array([int(value) % (1 << 64) for value in values], np.uint64)
    return hashes(values, name, seed)[0 : len(values)]


def _integers(column: Array, name: str) -> Rows:
    def from_floats(block: slice) -> Array:
        values, out = (
            as_kernel_array(column[block], np.float64),
            np.empty(block.stop - block.start, np.int64),
        )
        if not counting.to_integers(values, out) or np.abs(values).max() > exact:
            refuse_non_finite(name, column)
            refuse_rows(name, column, lambda v: v != np.floor(v), "fractional value", _REMEDY)
            remedy = f"{column.dtype} may have rounded them, so pass the ids as integers."
            refuse_rows(name, column, lambda v: np.abs(v) > exact, "very large value", remedy)
        return as_kernel_array(out)

    def nanoseconds(values: Array) -> Array:
        return values.astype(f"{column.dtype.kind}8[ns]")

    def overflows(values: Array) -> Array:
        # One tick is about `size` nanoseconds. NumPy's own cast wraps or raises, by version.
        size = nanoseconds(np.ones(1, np.int64).view(values.dtype.newbyteorder("="))).astype(float)
        return np.abs(values.astype(np.int64) * size) >= 2.0**63

    match column.dtype.kind:
        case "i" | "u":
            return as_kernel_rows(column)
        case "b":
            return as_kernel_rows(column, np.uint8)
        case "f":
            exact = 2.0 ** min(np.finfo(column.dtype).nmant + 1, 53)
            return ComputedRows(len(column), from_floats)
        case "m" | "M":
            refuse_rows(name, column, np.isnat)
            refuse_rows(
                name, column, overflows, "far-off time", "Times hash as 64-bit nanoseconds."
            )
            return ComputedRows(
                len(column),
                lambda block: as_kernel_array(nanoseconds(column[block]).view(np.int64)),
            )
    raise ValueError(f"{name} has dtype {column.dtype}. {_REMEDY}")
