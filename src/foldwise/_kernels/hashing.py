"""XXH64, and a hash table of 64-bit words."""

from .._typing import Array
from .intrinsics import load_4, load_8, multiply_high, prefetch
from .jit import i64, inline, kernel, u64

_P1 = u64(0x9E3779B185EBCA87)
_P2 = u64(0xC2B2AE3D27D4EB4F)
_P3 = u64(0x165667B19E3779F9)
_P4 = u64(0x85EBCA77C2B2AE63)
_P5 = u64(0x27D4EB2F165667C5)
_AHEAD = 24


@inline
def _rotate(word: int, bits: int) -> int:
    return (word << u64(bits)) | (word >> u64(64 - bits))


@inline
def _round(state: int, word: int) -> int:
    return _rotate(state + word * _P2, 31) * _P1


@inline
def _absorb(state: int, word: int) -> int:
    return _rotate(state ^ _round(u64(0), word), 27) * _P1 + _P4


@inline
def _avalanche(state: int) -> int:
    state = (state ^ (state >> u64(33))) * _P2
    state = (state ^ (state >> u64(29))) * _P3
    return state ^ (state >> u64(32))


@inline
def _hash_word(word: int, seed: int) -> int:
    return _avalanche(_absorb(seed + _P5 + u64(8), word))


@inline
def mix(word: int) -> int:
    """A well-mixed bijection of 64-bit words, for deriving keys and random choices."""
    return _hash_word(u64(word), u64(0))


@inline
def _hash_bytes(data: Array, at: int, end: int, seed: int) -> int:
    length, state = end - at, seed + _P5
    if length >= 32:
        a, b, c, d = seed + _P1 + _P2, seed + _P2, seed, seed - _P1
        while at + 32 <= end:
            a, b = _round(a, load_8(data, at)), _round(b, load_8(data, at + 8))
            c, d = _round(c, load_8(data, at + 16)), _round(d, load_8(data, at + 24))
            at += 32
        state = _rotate(a, 1) + _rotate(b, 7) + _rotate(c, 12) + _rotate(d, 18)
        for part in (a, b, c, d):
            state = (state ^ _round(u64(0), part)) * _P1 + _P4
    state += u64(length)
    while at + 8 <= end:
        state, at = _absorb(state, load_8(data, at)), at + 8
    if at + 4 <= end:
        state, at = _rotate(state ^ (load_4(data, at) * _P1), 23) * _P2 + _P3, at + 4
    while at < end:
        state, at = _rotate(state ^ (u64(data[u64(at)]) * _P5), 11) * _P1, at + 1
    return _avalanche(state)


@kernel
def hash_integers(values: Array, seed: int, out: Array) -> None:
    for i in range(len(values)):
        out[i] = _hash_word(u64(i64(values[i])), u64(seed))


@kernel
def hash_text(data: Array, starts: Array, ends: Array, seed: int, out: Array) -> None:
    for i in range(len(starts)):
        out[i] = _hash_bytes(data, starts[i], ends[i], u64(seed))


@kernel
def remainders(words: Array, divisor: int, out: Array) -> None:
    """Take words modulo `divisor` with two multiplications in place of a division."""
    modulus = u64(divisor)
    inverse = u64(0xFFFFFFFFFFFFFFFF) // modulus
    for i in range(len(words)):
        rest = words[i] - multiply_high(words[i], inverse) * modulus
        out[i] = min(rest, rest - modulus)


@inline
def _home(word: int, capacity: int) -> int:
    word = (word ^ (word >> u64(32))) * _P1
    return multiply_high((word ^ (word >> u64(29))) * _P2, capacity)


@inline
def _find(table: Array, words: Array, i: int) -> int:
    """The row of `table` that holds ``words[i]``, or the empty one where it belongs.

    A row is a word and its number from one up. Zero marks an empty row.
    """
    capacity = u64(len(table))
    if capacity > u64(1 << 14) and i + _AHEAD < len(words):
        prefetch(table, u64(2) * _home(words[u64(i + _AHEAD)], capacity))
    row = _home(words[i], capacity)
    while table[row, 0] != words[i] and table[row, 1] != 0:
        row = row + u64(1) if row + u64(1) < capacity else u64(0)
    return row


@kernel
def insert_words(words: Array, size: int, table: Array) -> tuple[int, int]:
    """Number new words until the table is half full. Return the words read, and its size."""
    for i in range(len(words)):
        row = _find(table, words, i)
        if table[row, 1] == 0:
            if 2 * size >= len(table):
                return i, size
            size += 1
            table[row, 0], table[row, 1] = words[i], size
    return len(words), size


@kernel
def find_words(words: Array, table: Array, out: Array) -> None:
    """Write each word's number from zero up. All are in the table."""
    for i in range(len(words)):
        out[i] = table[_find(table, words, i), 1] - u64(1)


@kernel
def list_words(table: Array, out: Array) -> None:
    """Write the table's words, in no particular order."""
    filled = 0
    for row in range(len(table)):
        if filled < len(out):
            out[filled] = table[row, 0]
            filled += table[row, 1] != 0
