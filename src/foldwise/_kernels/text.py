"""Loops over strings, held as slices of one array of eight bytes or more."""

from typing import TypeAlias

from .._typing import Array
from .intrinsics import greater, lesser, load_8, multiply_high
from .jit import i64, inline, kernel, u64

# The bytes, and where each string starts and ends in them.
Strings: TypeAlias = tuple[Array, Array, Array]

# 2**64 over the golden ratio: an odd multiplier with no pattern in its bits.
_GOLDEN = u64(0x9E3779B97F4A7C15)
_LENGTH_BITS = 4
WORD_BYTES = 8


@kernel
def measure_padded(characters: Array, lengths: Array) -> None:
    """Measure the rows of a fixed-width string array, less their padding."""
    for i in range(len(characters)):
        length = characters.shape[1]
        while length > 0 and characters[i, u64(length - 1)] == 0:
            length -= 1
        lengths[i] = length


@kernel
def encode_utf8(points: Array, lengths: Array, data: Array, offsets: Array) -> None:
    """Encode rows of code points, so that string i is ``data[offsets[i] : offsets[i + 1]]``."""
    offsets[0] = 0
    filled = 0
    for i in range(len(points)):
        for j in range(lengths[i]):
            point = i64(points[i, j])
            # Trailing bytes hold six bits each. The first byte opens with 0, 110, 1110 or 11110.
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
    if at + 8 <= len(data):
        word = load_8(data, at)
    else:
        word = load_8(data, len(data) - 8) >> u64((8 * (at + 8 - len(data))) & 63)
    return word << u64((8 * greater(8 - (end - at), 0)) & 63)


@kernel
def fingerprint(text: Strings, seed: int, out: Array) -> None:
    """A hash that is quicker on short strings than XXH64, and never leaves the process.

    A string of fewer than `WORD_BYTES` shares its hash with no other: it is its own bytes, and
    below them its length. The hash of a longer one has a bit set that no such length has.
    """
    data, starts, ends = text
    key = _GOLDEN * u64(2 * seed + 1)
    for i in range(len(starts)):
        at, end = starts[i], ends[i]
        if end - at < WORD_BYTES:
            out[i] = _word(data, at, end) | u64(end - at) if at < end else u64(0)
            continue
        state = key * u64(2 * (end - at) + 1)
        while at < end:
            state ^= _word(data, at, end)
            state = (state * _GOLDEN) ^ multiply_high(state, _GOLDEN)
            at += 8
        out[i] = state | u64(WORD_BYTES)


@kernel
def all_equal(text: Strings, codes: Array, distinct: Strings) -> bool:
    """Say whether each string equals the one of `distinct` that its code points to."""
    data, starts, ends = text
    other_data, other_starts, other_ends = distinct
    difference = u64(0)
    for i in range(len(codes)):
        at, end = starts[i], ends[i]
        other_at, other_end = other_starts[codes[i]], other_ends[codes[i]]
        if end - at != other_end - other_at:
            return False
        while at < end:
            difference |= _word(data, at, end) ^ _word(other_data, other_at, other_end)
            at += 8
            other_at += 8
    return difference == 0


@kernel
def extend_keys(text: Strings, rows: Array, depth: int, width: int, keys: Array) -> None:
    """Append to each sort key `width` bytes from `depth` on, then four bits of length.

    The length orders a string before itself padded with zero bytes.
    """
    data, starts, ends = text
    for i in range(len(rows)):
        key = keys[i]
        at = starts[rows[i]] + depth
        n_left = ends[rows[i]] - at
        for j in range(width):
            key = (key << u64(8)) | (u64(data[u64(at + j)]) if j < n_left else u64(0))
        keys[i] = (key << u64(_LENGTH_BITS)) | u64(greater(0, lesser(n_left, width + 1)))
