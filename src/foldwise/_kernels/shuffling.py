"""``RandomState.shuffle`` in three stages: random words, swap targets, swaps.

Several stretches of one array are shuffled in turn. Stretch s is ``bounds[s]:bounds[s + 1]``, and a
`place` holds the current stretch and the position in it that is swapped next.
"""

from .._typing import Array
from .intrinsics import prefetch
from .jit import i64, inline, kernel, u32, u64

MT_WORDS = 624
_LAG = 397
_AHEAD = 48


@inline
def _twisted(word: int, following: int, lagged: int) -> int:
    joined = u32((word & u32(0x80000000)) | (following & u32(0x7FFFFFFF)))
    return u32(lagged ^ (joined >> u32(1)) ^ (u32(0x9908B0DF) if joined & u32(1) else u32(0)))


@kernel
def mersenne_words(state: Array, out: Array) -> None:
    """Continue an MT19937 stream. `state` is its 624 words and then its position."""
    position, done = i64(state[MT_WORDS]), 0
    while done < len(out):
        if position >= MT_WORDS:
            for i in range(MT_WORDS - _LAG):
                state[i] = _twisted(state[i], state[i + 1], state[i + _LAG])
            for i in range(MT_WORDS - _LAG, MT_WORDS - 1):
                state[i] = _twisted(state[i], state[i + 1], state[i + _LAG - MT_WORDS])
            state[MT_WORDS - 1] = _twisted(state[MT_WORDS - 1], state[0], state[_LAG - 1])
            position = 0
        n = min(MT_WORDS - position, len(out) - done)
        source, target = state[position:], out[done:]
        for i in range(n):
            word = u32(source[i] ^ (source[i] >> u32(11)))
            word = u32(word ^ ((word << u32(7)) & u32(0x9D2C5680)))
            word = u32(word ^ ((word << u32(15)) & u32(0xEFC60000)))
            target[i] = word ^ (word >> u32(18))
        position, done = position + n, done + n
    state[MT_WORDS] = position


@inline
def _next_swap(bounds: Array, stretch: int, position: int) -> tuple[int, int]:
    while position <= 0:
        stretch += 1
        position = bounds[stretch + 1] - bounds[stretch] - 1
    return stretch, position


@kernel
def choose_targets(words: Array, bounds: Array, place: Array) -> int:
    """Overwrite `words` with the swap targets that they yield, and return how many those are.

    As in NumPy, a word is masked to the position's width, and rejected if it is still too large.
    """
    stretch, position = place[0], place[1]
    used = kept = 0
    while used < len(words):
        stretch, position = _next_swap(bounds, stretch, position)
        mask = position
        for shift in (1, 2, 4, 8, 16):
            mask |= mask >> shift
        while position > mask >> 1 and used < len(words):
            # So few words cannot take the position below this mask's range.
            n = min(position - (mask >> 1), len(words) - used)
            origin = kept + position
            for i in range(used, used + n):
                target = u64(words[u64(i)]) & u64(mask)
                words[u64(origin - position)] = target
                position -= target <= u64(position)
            used, kept = used + n, origin - position
    place[0], place[1] = stretch, position
    return kept


@kernel
def swap(targets: Array, bounds: Array, place: Array, items: Array) -> None:
    stretch, position = place[0], place[1]
    done, last = 0, len(targets) - 1
    while done <= last:
        stretch, position = _next_swap(bounds, stretch, position)
        own = items[bounds[stretch] :]
        n = min(position, len(targets) - done)
        for i in range(done, done + n):
            prefetch(own, targets[u64(min(i + _AHEAD, last))])
            here, there = u64(position), targets[u64(i)]
            own[here], own[there] = own[there], own[here]
            position -= 1
        done += n
    place[0], place[1] = stretch, position
