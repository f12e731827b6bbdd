"""Loops over many small subsets at once.

`anchors` holds each subset's sorted scores and then an infinity, and `starts` where each subset's
begin. Slot 2i + 1 is anchor i itself, and slot 2i the gap below it.
"""

from .._typing import Array
from .intrinsics import bits_float, float_bits
from .jit import f64, i64, inline, kernel, u64
from .metrics import sweep_from

_EXPONENT_BITS, _TWICE_THE_BIAS = 0x7FF << 52, 2046 << 52


@kernel
def locate(
    subsets: Array, scores: Array, starts: Array, anchors: Array, first_step: int, slots: Array
) -> None:
    """A binary search of each row among its subset's anchors, of which there are under 2 steps."""
    for i in range(len(subsets)):
        slots[i] = starts[subsets[i]]
    # All rows take each step together, so that none waits for its last read or guesses a branch.
    step = first_step
    while step:
        for i in range(len(subsets)):
            place = i64(slots[i])
            probe = min(place + step, starts[u64(subsets[i]) + u64(1)]) - 1
            slots[i] = place + step * (anchors[u64(probe)] < f64(scores[i]))
        step >>= 1
    for i in range(len(subsets)):
        slots[i] = 2 * slots[i] + (anchors[slots[i]] == f64(scores[i]))


@inline
def _near_inverse(value: float) -> float:
    """The power of two that brings a positive float to between 1 and 2."""
    return bits_float(_TWICE_THE_BIAS - (float_bits(value) & _EXPONENT_BITS))


@kernel
def sweep_subsets(starts: Array, positives: Array, negatives: Array, out: Array) -> None:
    """Write the four fields of `Ranks` for each subset, from weights by anchor and by slot."""
    for subset in range(len(starts) - 1):
        first, last = starts[subset], starts[subset + 1] - 1
        total = 0.0
        for anchor in range(first, last):
            total += positives[u64(anchor)]
        scale = _near_inverse(total)
        pairs, precision, false = sweep_from(
            positives[first:last], negatives[2 * first : 2 * last + 1], 0.0, 0.0, scale
        )
        out[0, subset], out[1, subset] = false, total
        out[2, subset], out[3, subset] = pairs / (total * scale) if total else 0.0, precision


@kernel
def pass_marks(
    order: Array, subsets: Array, weights: Array | None, left: Array, out: Array
) -> None:
    """Going through the rows in `order`, note the one that passes each of its subset's marks.

    `left` starts as the weight to go before each mark, by subset and mark.
    """
    for row in order:
        subset = subsets[row]
        for mark in range(left.shape[1]):
            out[subset, mark] = row if left[subset, mark] >= 0.0 else out[subset, mark]
            left[subset, mark] -= 1.0 if weights is None else weights[row]
