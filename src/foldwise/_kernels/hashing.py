"""Yann Collet's XXH64 hash."""

from .._typing import Array
from .intrinsics import lesser, load_4, load_8, multiply_high
from .jit import i64, inline, kernel, u64

# The five primes of XXH64. Its specification also fixes every rotation and shift in the hash.
_P1 = u64(0x9E3779B185EBCA87)
_P2 = u64(0xC2B2AE3D27D4EB4F)
_P3 = u64(0x165667B19E3779F9)
_P4 = u64(0x85EBCA77C2B2AE63)
_P5 = u64(0x27D4EB2F165667C5)


@inline
def _rotate(word: int, bits: int) -> int:
    return (word << u64(bits)) | (word >> u64(64 - bits))


@inline
def _round(state: int, word: int) -> int:
    return _rotate(state + word * _P2, 31) * _P1


@inline
def _absorb(state: int, word: int) -> int:
    """Take in eight bytes that are not part of a 32-byte stripe."""
    return _rotate(state ^ _round(u64(0), word), 27) * _P1 + _P4


@inline
def _avalanche(state: int) -> int:
    """The last step, after which every bit depends on every other."""
    state = (state ^ (state >> u64(33))) * _P2
    state = (state ^ (state >> u64(29))) * _P3
    return state ^ (state >> u64(32))


@inline
def _hash_word(word: int, seed: int) -> int:
    """XXH64 of the eight bytes of `word`."""
    return _avalanche(_absorb(seed + _P5 + u64(8), word))


@inline
def mix(word: int) -> int:
    """A well-mixed bijection of 64-bit words, for deriving keys and random choices."""
    return _hash_word(u64(word), u64(0))


@inline
def _hash_bytes(data: Array, at: int, end: int, seed: int) -> int:
    """XXH64 of ``data[at:end]``."""
    length = end - at
    state = seed + _P5
    if length >= 32:
        # Four accumulators each take eight bytes of every 32-byte stripe.
        a = seed + _P1 + _P2
        b = seed + _P2
        c = seed
        d = seed - _P1
        while at + 32 <= end:
            a = _round(a, load_8(data, at))
            b = _round(b, load_8(data, at + 8))
            c = _round(c, load_8(data, at + 16))
            d = _round(d, load_8(data, at + 24))
            at += 32
        state = _rotate(a, 1) + _rotate(b, 7) + _rotate(c, 12) + _rotate(d, 18)
        for accumulator in (a, b, c, d):
            state = (state ^ _round(u64(0), accumulator)) * _P1 + _P4
    state += u64(length)
    while at + 8 <= end:
        state = _absorb(state, load_8(data, at))
        at += 8
    if at + 4 <= end:
        state = _rotate(state ^ (load_4(data, at) * _P1), 23) * _P2 + _P3
        at += 4
    while at < end:
        state = _rotate(state ^ (u64(data[u64(at)]) * _P5), 11) * _P1
        at += 1
    return _avalanche(state)


@kernel
def hash_integers(values: Array, seed: int, out: Array) -> None:
    """Write XXH64 of each value as an int64, so that its dtype does not matter."""
    for i in range(len(values)):
        out[i] = _hash_word(u64(i64(values[i])), u64(seed))


@kernel
def hash_text(data: Array, starts: Array, ends: Array, seed: int, out: Array) -> None:
    """Write XXH64 of each string's bytes."""
    for i in range(len(starts)):
        out[i] = _hash_bytes(data, starts[i], ends[i], u64(seed))


@kernel
def remainders(words: Array, divisor: int, out: Array) -> None:
    """Take words modulo `divisor` with two multiplications in place of a division."""
    modulus = u64(divisor)
    inverse = u64(0xFFFFFFFFFFFFFFFF) // modulus
    for i in range(len(words)):
        rest = words[i] - multiply_high(words[i], inverse) * modulus
        # The quotient may be one short. Where it is not, this difference wraps round.
        out[i] = lesser(rest, rest - modulus)
