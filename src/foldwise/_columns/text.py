"""String columns as stretches of bytes, whatever holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._blocks import as_kernel_array, block_slices, run
from .._frames import take_rows
from .._kernels import hashing, text
from .._kernels.text import Strings
from .._typing import Array

# Up to here, a dictionary of Python strings is done before the kernels have been set up.
FEW_STRINGS = 2048


@dataclass
class TextColumn:
    """A container of strings, and the function that gives the bytes of a block of it."""

    container: Any
    to_bytes: Callable[[Any], Strings]

    def __len__(self) -> int:
        return len(self.container)

    def read(self, block: slice) -> Strings:
        return self.to_bytes(self.container[block])

    def take(self, rows: Array) -> "TextColumn":
        return TextColumn(take_rows(self.container, rows), self.to_bytes)

    def to_numpy(self) -> Array:
        # polars would give NumPy fixed-width strings, which drop trailing NULs.
        if hasattr(self.container, "to_list"):
            return np.array(self.container.to_list(), object)
        return np.asarray(self.container)


def _strings(buffer: bytes | Array, starts: Array, ends: Array) -> Strings:
    data = np.frombuffer(buffer, np.uint8)
    if len(data) < 8:
        # The kernels read eight bytes at a time.
        data = np.append(data, np.zeros(8, np.uint8))
    return as_kernel_array(data), as_kernel_array(starts, np.int64), as_kernel_array(ends, np.int64)


def _end_to_end(buffer: bytes, lengths: Array) -> Strings:
    """Strings that follow one another with nothing between them."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    np.cumsum(offsets, out=offsets)
    return _strings(buffer, offsets[:-1], offsets[1:])


def _n_strings(strings: Strings) -> int:
    _, starts, _ = strings
    return len(starts)


def bytes_of_fixed_width(values: Array) -> Strings:
    """For NumPy's ``U`` and ``S`` arrays. Text becomes UTF-8."""
    unit = np.dtype(np.uint32 if values.dtype.kind == "U" else np.uint8)
    n = len(values)
    width = values.itemsize // unit.itemsize
    characters = as_kernel_array(values).view(unit).reshape(n, width)
    lengths = np.empty(n, np.int64)
    text.measure_padded(characters, lengths)
    is_a_byte_each = unit == np.uint8 or characters.max(initial=0) < 0x80
    if is_a_byte_each:
        starts = np.arange(0, n * width, width)
        ends = np.add(starts, lengths, out=lengths)
        return _strings(characters.astype(np.uint8, copy=False), starts, ends)
    data = np.empty(4 * lengths.sum(), np.uint8)
    offsets = np.empty(n + 1, np.int64)
    text.encode_utf8(characters, lengths, data, offsets)
    return _strings(data, offsets[:-1], offsets[1:])


def bytes_of_objects(values: Array) -> Strings:
    """For object arrays. Raise `TypeError` unless all are `str`, or all are `bytes`."""
    items = values.tolist()
    are_bytes = isinstance(items[0], bytes)
    # Joining and then finding the separators spares a Python call for each string.
    data = b"\0".join(items) if are_bytes else "\0".join(items).encode(errors="surrogatepass")
    separators = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
    if len(separators) == len(items) - 1:
        return _strings(data, np.append(0, separators + 1), np.append(separators, len(data)))
    # Some string holds the separator.
    if not are_bytes:
        items = [item.encode(errors="surrogatepass") for item in items]
    return _end_to_end(b"".join(items), np.fromiter(map(len, items), np.int64, len(items)))


def bytes_of_arrow(array: Any) -> Strings:
    """For ``large_string`` and ``large_binary`` arrays."""
    _, offsets, data = array.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
    return _strings(data or b"", offsets[:-1], offsets[1:])


def bytes_of_polars(series: Any) -> Strings:
    """For polars series of strings."""
    # polars lends its buffers only through pyarrow, which its users need not have.
    return _end_to_end(series.str.join("").item().encode(), series.str.len_bytes().to_numpy())


def hash_strings(strings: Strings, seed: int) -> Array:
    """The XXH64 of each string."""
    hashes = np.empty(_n_strings(strings), np.uint64)
    hashing.hash_text(*strings, np.uint64(seed), hashes)
    return hashes


def fingerprints(strings: Strings, seed: int) -> Array:
    """A quicker hash of each string, for use within one call."""
    hashes = np.empty(_n_strings(strings), np.uint64)
    text.fingerprint(strings, seed, hashes)
    return hashes


def sort_order(strings: Strings) -> Array:
    """Order distinct strings by their bytes, which for UTF-8 is the order of code points.

    Each round sorts one 64-bit key for each string that is still tied with another. The key holds
    the number of its run of ties, then its next few bytes, then four bits of length.
    """
    order = np.arange(_n_strings(strings))
    tied_places = order.copy()
    keys = np.zeros(len(order), np.uint64)
    depth = 0
    while len(tied_places):
        rows = order[tied_places]
        depth += _extend_keys(strings, rows, depth, keys)
        if len(keys) > 1 and keys.min() == keys.max():
            # These bytes are a prefix that all share, so there is nothing to sort.
            keys[:] = 0
            continue
        by_key = np.argsort(keys)
        order[tied_places] = rows[by_key]
        keys = keys[by_key]
        starts_run = np.append(True, keys[1:] != keys[:-1])
        ends_run = np.append(starts_run[1:], True)
        is_tied = ~(starts_run & ends_run)
        tied_places = tied_places[is_tied]
        keys = np.cumsum(starts_run[is_tied], dtype=np.uint64)
    return order


def _extend_keys(strings: Strings, rows: Array, depth: int, keys: Array) -> int:
    """Append to ascending `keys` as many bytes from `depth` on as fit, and return how many."""
    n_bytes = (60 - int(keys[-1]).bit_length()) // 8
    run(
        lambda block: text.extend_keys(strings, rows[block], depth, n_bytes, keys[block]),
        block_slices(len(rows)),
    )
    return n_bytes
