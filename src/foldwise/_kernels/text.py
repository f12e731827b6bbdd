"""Loops over strings, held as stretches of one byte array."""

from .._typing import Array
from .intrinsics import load_8
from .jit import i64, kernel, u64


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


@kernel
def all_equal(text: tuple[Array, ...], codes: Array, models: tuple[Array, ...]) -> bool:
    """Say whether each string is the model that its code points to."""
    data, starts, ends = text
    model_data, model_starts, model_ends = models
    difference = u64(0)
    for i in range(len(codes)):
        at, model_at, length = starts[i], model_starts[codes[i]], ends[i] - starts[i]
        if length != model_ends[codes[i]] - model_at:
            return False
        for j in range(0, length if length >= 8 else 0, 8):
            offset = min(j, length - 8)
            difference |= load_8(data, at + offset) ^ load_8(model_data, model_at + offset)
        for j in range(length if length < 8 else 0):
            difference |= u64(data[u64(at + j)] ^ model_data[u64(model_at + j)])
    return difference == 0  # type: ignore[no-any-return]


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
