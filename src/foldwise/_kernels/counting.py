"""Counting, summing and translating by small integer keys."""

from .._typing import Array
from .intrinsics import count_bits, lesser, match_32
from .jit import f64, i64, inline, kernel, u64


@inline
def lane(key: int, row: int, lane_bits: int) -> int:
    """The cell for this row, of the ``2**lane_bits`` that each key has.

    Rows take turns among them, so that a run of one key need not wait on one address.
    """
    first_cell = i64(key) << lane_bits
    return u64(first_cell + (row & ((1 << lane_bits) - 1)))


@kernel
def count_equal(keys: Array, value: int) -> int:
    """Count the keys that equal `value`, 32 at a time."""
    tail = len(keys) // 32 * 32
    total = 0
    for i in range(0, tail, 32):
        total += count_bits(match_32(keys, i, value))
    for i in range(tail, len(keys)):
        total += i64(keys[i]) == value
    return total


@kernel
def add_by_key(keys: Array, low: int, amounts: Array | None, lane_bits: int, sums: Array) -> None:
    """Add each row's amount, or one, to the sum of ``key - low``."""
    for i in range(len(keys)):
        cell = lane(i64(keys[i]) - low, i, lane_bits)
        if amounts is None:
            sums[cell] += 1
        else:
            sums[cell] += amounts[i]


@kernel
def look_up(keys: Array, low: int, value_of_key: Array, out: Array) -> None:
    """Write ``value_of_key[keys - low]``."""
    for i in range(len(keys)):
        out[i] = value_of_key[u64(i64(keys[i]) - low)]


@kernel
def pair_up(major: Array, minor: Array, n_minor: int, out: Array) -> None:
    """Write one key for each pair of codes, ordered by `major` first."""
    for i in range(len(major)):
        out[i] = i64(major[i]) * n_minor + i64(minor[i])


@kernel
def note_first_rows(codes: Array, start: int, n_unseen: int, first_rows: Array) -> int:
    """Record where codes first appear, until `n_unseen` have. Return how many did not.

    `first_rows` is negative for the codes that are sought. Rows are numbered from `start`.
    """
    for i in range(len(codes)):
        if first_rows[codes[i]] < 0:
            first_rows[codes[i]] = start + i
            n_unseen -= 1
            if n_unseen == 0:
                break
    return n_unseen


@kernel
def to_integers(values: Array, out: Array) -> bool:
    """Convert floats, and say whether all were whole numbers that `out` can hold."""
    limit = 2.0 ** (8 * out.itemsize - 1)
    is_exact = True
    for i in range(len(values)):
        value = f64(values[i])
        out[i] = value if -limit <= value < limit else 0.0
        is_exact &= f64(out[i]) == value
    return is_exact


@kernel
def merge_sums(a: Array, a_sums: Array, b: Array, b_sums: Array, keys: Array, sums: Array) -> int:
    """Merge two sorted lists of distinct keys, adding the sums of any in both. Return how many."""
    i = j = n_merged = 0
    while i < len(a) and j < len(b):
        first, second = a[u64(i)], b[u64(j)]
        in_a, in_b = first <= second, second <= first
        keys[u64(n_merged)] = lesser(first, second)
        sums[u64(n_merged)] = a_sums[u64(i)] * in_a + b_sums[u64(j)] * in_b
        i, j, n_merged = i + in_a, j + in_b, n_merged + 1
    for rest in range(i, len(a)):
        keys[n_merged], sums[n_merged] = a[rest], a_sums[rest]
        n_merged += 1
    for rest in range(j, len(b)):
        keys[n_merged], sums[n_merged] = b[rest], b_sums[rest]
        n_merged += 1
    return n_merged
