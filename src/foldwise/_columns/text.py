"""String columns as stretches of bytes, whatever holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._blocks import as_kernel_array, block_slices, run
from .._frames import take_rows
from .._kernels import hashing, text
from .._typing import Array

# Up to here, a dictionary of Python strings is done before the kernels have been set up.
FEW_STRINGS = 2048
# The bytes, and where each string starts and ends in them.
Strings: TypeAlias = tuple[Array, Array, Array]


@dataclass
class Text:
    """A container of strings, and the function that exposes the bytes of a piece of it."""

    container: Any
    expose: Callable[[Any], Strings]

    def __len__(self) -> int:
        return len(self.container)

    def read(self, block: slice) -> Strings:
        return self.expose(self.container[block])

    def take(self, rows: Array) -> "Text":
        return Text(take_rows(self.container, rows), self.expose)

    def to_numpy(self) -> Array:
        # polars would give NumPy fixed-width strings, which drop trailing NULs.
        listed = hasattr(self.container, "to_list")
        return np.array(self.container.to_list(), object) if listed else np.asarray(self.container)


def _strings(data: Any, starts: Array, ends: Array) -> Strings:
    data = np.frombuffer(data, np.uint8)
    data = data if len(data) >= 8 else np.append(data, np.zeros(8, np.uint8))
    return as_kernel_array(data), as_kernel_array(starts, np.int64), as_kernel_array(ends, np.int64)


def _joined(data: Any, lengths: Array) -> Strings:
    ends = np.cumsum(lengths, dtype=np.int64)
    return _strings(data, ends - lengths, ends)


def expose_fixed_width(values: Array) -> Strings:
    unit = np.dtype(np.uint32 if values.dtype.kind == "U" else np.uint8)
    n, width = len(values), values.itemsize // unit.itemsize
    units = as_kernel_array(values).view(unit).reshape(n, width)
    lengths = np.empty(n, np.int64)
    text.measure_padded(units, lengths)
    if unit == np.uint8 or units.max(initial=0) < 0x80:
        starts = np.arange(0, n * width, width)
        return _strings(units.astype(np.uint8, copy=False), starts, starts + lengths)
    data, offsets = np.empty(4 * lengths.sum(), np.uint8), np.empty(n + 1, np.int64)
    text.encode_utf8(units, lengths, data, offsets)
    return _strings(data, offsets[:-1], offsets[1:])


def expose_objects(values: Array) -> Strings:
    """Raise `TypeError` unless all are `str`, or all are `bytes`."""
    items = values.tolist()
    as_bytes = isinstance(items[0], bytes)
    data = b"\0".join(items) if as_bytes else "\0".join(items).encode(errors="surrogatepass")
    ends = np.append(np.flatnonzero(np.frombuffer(data, np.uint8) == 0), len(data))
    if len(ends) == len(items):
        return _strings(data, np.append(0, ends[:-1] + 1), ends)
    # Some string holds the separator.
    items = items if as_bytes else [item.encode(errors="surrogatepass") for item in items]
    return _joined(b"".join(items), np.fromiter(map(len, items), np.int64, len(items)))


def expose_arrow(array: Any) -> Strings:
    """For ``large_string`` and ``large_binary`` arrays."""
    _, offsets, data = array.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
    return _strings(data or b"", offsets[:-1], offsets[1:])


def expose_polars(series: Any) -> Strings:
    # polars lends its buffers only through pyarrow, which its users need not have.
    return _joined(series.str.join("").item().encode(), series.str.len_bytes().to_numpy())


def hash_strings(strings: Strings, seed: int) -> Array:
    words = np.empty(len(strings[1]), np.uint64)
    hashing.hash_text(*strings, np.uint64(seed), words)
    return words


def fingerprints(strings: Strings, seed: int) -> Array:
    words = np.empty(len(strings[1]), np.uint64)
    text.fingerprint(strings, seed, words)
    return words


def sort_order(strings: Strings) -> Array:
    """Order distinct strings by their bytes, which for UTF-8 is the order of code points.

    Each round sorts one word a string: the run of ties that it is in, then its next few bytes.
    """
    order = np.arange(len(strings[1]))
    tied, keys, depth = order.copy(), np.zeros(len(order), np.uint64), 0
    while len(tied):
        width = (60 - int(keys[-1]).bit_length()) // 8
        rows = order[tied]
        run(
            lambda b: text.extend_keys(strings, rows[b], depth, width, keys[b]),  # noqa: B023
            block_slices(len(rows)),
        )
        depth += width
        if len(keys) > 1 and keys.min() == keys.max():
            keys[:] = 0
            continue
        by_key = np.argsort(keys)
        order[tied], keys = rows[by_key], keys[by_key]
        is_new = np.append(True, keys[1:] != keys[:-1])
        still = ~(is_new & np.append(is_new[1:], True))
        tied, keys = tied[still], np.cumsum(is_new[still], dtype=np.uint64)
    return order
