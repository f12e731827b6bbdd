"""Yann Collet's XXH64 hash, and a hash table that numbers 64-bit words.

The hash table has open addressing and linear probing. Each of its slots is a row of two: a word,
and the word's number from one up. The number zero marks an empty slot.
"""

from .._typing import Array
from .intrinsics import load_4, load_8, multiply_high, prefetch
from .jit import i64, inline, kernel, u64

# The five primes of XXH64. Its specification also fixes every rotation and shift in the hash.
_P1 = u64(0x9E3779B185EBCA87)
_P2 = u64(0xC2B2AE3D27D4EB4F)
_P3 = u64(0x165667B19E3779F9)
_P4 = u64(0x85EBCA77C2B2AE63)
_P5 = u64(0x27D4EB2F165667C5)

_WORD, _NUMBER = 0, 1
# A hash table of up to this many slots stays in the cache, and needs no prefetching.
_FEW_SLOTS = 1 << 14
_PREFETCH_AHEAD = 24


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
        out[i] = min(rest, rest - modulus)


@inline
def _home_slot(word: int, n_slots: int) -> int:
    """Where the search for `word` starts."""
    word = (word ^ (word >> u64(32))) * _P1
    return multiply_high((word ^ (word >> u64(29))) * _P2, n_slots)


@inline
def _find_slot(slots: Array, words: Array, i: int) -> int:
    """The slot that holds ``words[i]``, or the empty one where it belongs."""
    n_slots = u64(len(slots))
    if n_slots > u64(_FEW_SLOTS) and i + _PREFETCH_AHEAD < len(words):
        prefetch(slots, u64(2) * _home_slot(words[u64(i + _PREFETCH_AHEAD)], n_slots))
    slot = _home_slot(words[i], n_slots)
    while slots[slot, _WORD] != words[i] and slots[slot, _NUMBER] != 0:
        slot = slot + u64(1) if slot + u64(1) < n_slots else u64(0)
    return slot


@kernel
def insert_words(words: Array, size: int, slots: Array) -> tuple[int, int]:
    """Number new words until half the slots are full. Return the words read, and the new size."""
    for i in range(len(words)):
        slot = _find_slot(slots, words, i)
        if slots[slot, _NUMBER] == 0:
            if 2 * size >= len(slots):
                return i, size
            size += 1
            slots[slot, _WORD] = words[i]
            slots[slot, _NUMBER] = size
    return len(words), size


@kernel
def find_words(words: Array, slots: Array, out: Array) -> None:
    """Write each word's number from zero up. All must have been inserted."""
    for i in range(len(words)):
        out[i] = slots[_find_slot(slots, words, i), _NUMBER] - u64(1)


@kernel
def list_words(slots: Array, out: Array) -> None:
    """Write the words that were inserted, in no particular order."""
    filled = 0
    for slot in range(len(slots)):
        if filled < len(out):
            # The next word overwrites that of an empty slot, which avoids a branch.
            out[filled] = slots[slot, _WORD]
            filled += slots[slot, _NUMBER] != 0
