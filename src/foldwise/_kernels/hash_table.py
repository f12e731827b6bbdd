"""A hash table that numbers 64-bit words.

It has open addressing and linear probing. Each of its slots is a row of two: a word, and the
word's number from one up. The number zero marks an empty slot.
"""

from .._typing import Array
from .intrinsics import multiply_high, prefetch
from .jit import inline, kernel, u64

# Odd numbers with well-mixed bits.
_FIRST_FACTOR, _SECOND_FACTOR = u64(0x9E3779B185EBCA87), u64(0xC2B2AE3D27D4EB4F)

_WORD, _NUMBER = 0, 1
# A hash table of up to this many slots stays in the cache, and needs no prefetching.
FEW_SLOTS = 1 << 14
_PREFETCH_AHEAD = 24


@inline
def _home_slot(word: int, n_slots: int) -> int:
    """Where the search for `word` starts."""
    word = (word ^ (word >> u64(32))) * _FIRST_FACTOR
    return multiply_high((word ^ (word >> u64(29))) * _SECOND_FACTOR, n_slots)


@inline
def _find_slot(slots: Array, words: Array, i: int) -> int:
    """The slot that holds ``words[i]``, or the empty one where it belongs."""
    n_slots = u64(len(slots))
    if n_slots > u64(FEW_SLOTS) and i + _PREFETCH_AHEAD < len(words):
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
