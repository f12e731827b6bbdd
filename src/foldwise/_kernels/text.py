"""Loops over strings, held as stretches of one array of eight bytes or more."""

from .._typing import Array
from .hashing import mix
from .intrinsics import load_8, multiply_high
from .jit import i64, inline, kernel, u64

_ODD = u64(0x9E3779B97F4A7C15)


@kernel
def measure_padded(units: Array, lengths: Array) -> None:
    """Measure the rows of a fixed-width string array, less their padding."""
    for i in range(len(units)):
        length = units.shape[1]
        while length > 0 and units[i, u64(length - 1)] == 0:
            length -= 1
        lengths[i] = length


@kernel
def encode_utf8(points: Array, lengths: Array, data: Array, offsets: Array) -> None:
    filled = offsets[0] = 0
    for i in range(len(points)):
        for j in range(lengths[i]):
            point = i64(points[i, j])
            trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
            marker = (0xFF80 >> trailing) & 0xFF if trailing else 0
            data[u64(filled)] = marker | (point >> (6 * trailing))
            for b in range(1, trailing + 1):
                data[u64(filled + b)] = 0x80 | ((point >> (6 * (trailing - b))) & 0x3F)
            filled += trailing + 1
        offsets[i + 1] = filled


@inline
def _word(data: Array, at: int, end: int) -> int:
    """Up to eight bytes, and at least one, from `at` on, without reading past the array."""
    start = min(at, len(data) - 8)
    word = load_8(data, start) >> u64(8 * (at - start) & 63)
    return word << u64(8 * max(8 - (end - at), 0) & 63)


@kernel
def fingerprint(text: tuple[Array, ...], seed: int, out: Array) -> None:
    """A hash that is quicker on short strings than XXH64, and never leaves the process."""
    data, starts, ends = text
    key = mix(seed)
    for i in range(len(starts)):
        at, end = starts[i], ends[i]
        state = key * u64(2 * (end - at) + 1)
        while at < end:
            state ^= _word(data, at, end)
            state, at = state * _ODD ^ multiply_high(state, _ODD), at + 8
        out[i] = state


@kernel
def all_equal(text: tuple[Array, ...], codes: Array, models: tuple[Array, ...]) -> bool:
    """Say whether each string is the model that its code points to."""
    data, starts, ends = text
    model_data, model_starts, model_ends = models
    difference = u64(0)
    for i in range(len(codes)):
        at, end, model_at = starts[i], ends[i], model_starts[codes[i]]
        model_end = model_ends[codes[i]]
        if end - at != model_end - model_at:
            return False
        while at < end:
            difference |= _word(data, at, end) ^ _word(model_data, model_at, model_end)
            at, model_at = at + 8, model_at + 8
    return difference == 0


@kernel
def extend_keys(text: tuple[Array, ...], rows: Array, depth: int, width: int, keys: Array) -> None:
    """Append to each sort key `width` bytes from `depth` on, then four bits of length.

    The length orders a string before itself padded with zero bytes.
    """
    data, starts, ends = text
    for i in range(len(rows)):
        at, key = starts[rows[i]] + depth, keys[i]
        left = ends[rows[i]] - at
        for j in range(width):
            key = (key << u64(8)) | (u64(data[u64(at + j)]) if j < left else u64(0))
        keys[i] = (key << u64(4)) | u64(max(0, min(left, width + 1)))
