"""The three stages of `_algorithms.shuffling`: random words, swap targets, swaps.

Several segments of one array are shuffled in turn. Segment s is ``bounds[s]:bounds[s + 1]``. A
`cursor` carries, from call to call, the current segment and the position in it to swap next.
"""

from .._typing import Array
from .intrinsics import lesser, prefetch
from .jit import i64, inline, kernel, u32, u64

# These, and the masks and shifts below, define MT19937 (Matsumoto and Nishimura, 1998).
_MT_WORDS, _MT_LAG = 624, 397
_PREFETCH_AHEAD = 48

_SEGMENT, _POSITION = 0, 1
CURSOR_AT_START = (-1, 0)


@inline
def _twisted(word: int, following: int, lagged: int) -> int:
    joined = u32((word & u32(0x80000000)) | (following & u32(0x7FFFFFFF)))
    return u32(lagged ^ (joined >> u32(1)) ^ (u32(0x9908B0DF) if joined & u32(1) else u32(0)))


@inline
def _regenerate(state: Array) -> None:
    """Replace all the words. The loop is cut where indices wrap round, so that it vectorises."""
    for i in range(_MT_WORDS - _MT_LAG):
        state[i] = _twisted(state[i], state[i + 1], state[i + _MT_LAG])
    for i in range(_MT_WORDS - _MT_LAG, _MT_WORDS - 1):
        state[i] = _twisted(state[i], state[i + 1], state[i + _MT_LAG - _MT_WORDS])
    state[_MT_WORDS - 1] = _twisted(state[_MT_WORDS - 1], state[0], state[_MT_LAG - 1])


@inline
def _tempered(word: int) -> int:
    word = u32(word ^ (word >> u32(11)))
    word = u32(word ^ ((word << u32(7)) & u32(0x9D2C5680)))
    word = u32(word ^ ((word << u32(15)) & u32(0xEFC60000)))
    return word ^ (word >> u32(18))


@kernel
def mersenne_words(state: Array, out: Array) -> None:
    """Continue an MT19937 stream. `state` is its 624 words and then its position."""
    position = i64(state[_MT_WORDS])
    filled = 0
    while filled < len(out):
        if position >= _MT_WORDS:
            _regenerate(state)
            position = 0
        n = lesser(_MT_WORDS - position, len(out) - filled)
        for i in range(n):
            out[u64(filled + i)] = _tempered(state[u64(position + i)])
        position += n
        filled += n
    state[_MT_WORDS] = position


@inline
def _next_swap(bounds: Array, segment: int, position: int) -> tuple[int, int]:
    """Move on, if this segment is done, to the last position of the next that has two items."""
    while position <= 0:
        segment += 1
        position = bounds[segment + 1] - bounds[segment] - 1
    return segment, position


@inline
def _covering_mask(position: int) -> int:
    """The least number of the form ``2**bits - 1`` that is not below a 32-bit position."""
    mask = position | position >> 1
    mask |= mask >> 2
    mask |= mask >> 4
    mask |= mask >> 8
    return mask | mask >> 16


@kernel
def choose_targets(words: Array, bounds: Array, cursor: Array) -> int:
    """Overwrite `words` with the swap targets that they yield, and return how many those are.

    As in NumPy, a word is masked to the position's width, and rejected if it is still too large.
    """
    segment, position = cursor[_SEGMENT], cursor[_POSITION]
    n_read = 0
    n_kept = 0
    while n_read < len(words):
        segment, position = _next_swap(bounds, segment, position)
        mask = _covering_mask(position)
        while position > mask >> 1 and n_read < len(words):
            # So few words cannot take the position below this mask's range.
            n = lesser(position - (mask >> 1), len(words) - n_read)
            # Each target kept lowers the position by one, so this sum stays the same.
            kept_plus_position = n_kept + position
            for i in range(n_read, n_read + n):
                target = u64(words[u64(i)]) & u64(mask)
                # The next target overwrites a rejected one, which avoids a branch.
                words[u64(kept_plus_position - position)] = target
                position -= target <= u64(position)
            n_read += n
            n_kept = kept_plus_position - position
    cursor[_SEGMENT], cursor[_POSITION] = segment, position
    return n_kept


@kernel
def swap(targets: Array, bounds: Array, cursor: Array, items: Array) -> None:
    """Swap the item at each position, from the cursor down, with the one at its target."""
    segment, position = cursor[_SEGMENT], cursor[_POSITION]
    last = len(targets) - 1
    done = 0
    while done <= last:
        segment, position = _next_swap(bounds, segment, position)
        segment_items = items[bounds[segment] :]
        n = lesser(position, len(targets) - done)
        for i in range(done, done + n):
            prefetch(segment_items, targets[u64(lesser(i + _PREFETCH_AHEAD, last))])
            here, there = u64(position), targets[u64(i)]
            segment_items[here], segment_items[there] = segment_items[there], segment_items[here]
            position -= 1
        done += n
    cursor[_SEGMENT], cursor[_POSITION] = segment, position
