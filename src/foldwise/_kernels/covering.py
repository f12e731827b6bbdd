"""One round of `_algorithms.covering`: move units so that each part holds every column."""

from typing import NamedTuple

from .._typing import Array
from .hashing import mix
from .jit import i64, inline, kernel, u64

_MOST_CANDIDATES = 64


class Holdings(NamedTuple):
    """Which units hold which columns, listed both ways round as in CSR and CSC matrices."""

    unit_starts: Array
    columns: Array  # The columns of each unit.
    column_starts: Array
    holders: Array  # The units of each column, from the smallest up.
    sizes: Array  # The number of rows in each unit.


class Placement(NamedTuple):
    """Where the units are, and what that gives each part."""

    part_of: Array  # The part of each unit.
    n_members: Array  # The number of units in each part.
    n_holders: Array  # By column and part: the number of units there that hold the column.
    room: Array  # The number of rows that each part may still be given.


@kernel
def count_holders(unit_starts: Array, columns: Array, part_of: Array, n_holders: Array) -> None:
    """Add each unit to `n_holders`, under its part, for each column that it holds."""
    for unit in range(len(part_of)):
        for j in range(unit_starts[unit], unit_starts[unit + 1]):
            n_holders[u64(columns[u64(j)]), u64(part_of[unit])] += 1


@inline
def _gain(holdings: Holdings, placement: Placement, unit: int, part: int, weights: Array) -> int:
    """The weight of the gaps that moving `unit` to `part` fills, less that of those it opens."""
    home = placement.part_of[unit]
    gain = 0
    for j in range(holdings.unit_starts[unit], holdings.unit_starts[unit + 1]):
        column = holdings.columns[j]
        gain += weights[column, part] * (placement.n_holders[column, part] == 0)
        gain -= weights[column, home] * (placement.n_holders[column, home] == 1)
    return gain


@inline
def _move(holdings: Holdings, placement: Placement, unit: int, part: int) -> None:
    home = placement.part_of[unit]
    for j in range(holdings.unit_starts[unit], holdings.unit_starts[unit + 1]):
        placement.n_holders[holdings.columns[j], home] -= 1
        placement.n_holders[holdings.columns[j], part] += 1
    placement.n_members[home] -= 1
    placement.n_members[part] += 1
    placement.room[part] -= holdings.sizes[unit]
    placement.part_of[unit] = part


@kernel
def fill_gaps(
    gaps: Array,
    holdings_fields: tuple[Array, ...],
    placement_fields: tuple[Array, ...],
    weights: Array,
    key: int,
) -> None:
    """Try to fill each (column, part) gap. One that stays open weighs more from then on.

    This runs hundreds of times on few gaps, and Numba dispatches faster on plain tuples.
    """
    holdings = Holdings(*holdings_fields)
    placement = Placement(*placement_fields)
    for gap in range(len(gaps)):
        column, part = gaps[gap, 0], gaps[gap, 1]
        if placement.n_holders[column, part] > 0:
            continue
        start = holdings.column_starts[column]
        n_candidates = min(holdings.column_starts[column + 1] - start, _MOST_CANDIDATES)
        # Key 0 prefers small units. Other keys start elsewhere, to get out of cycles.
        offset = i64(mix(u64(key) + u64(gap)) % u64(n_candidates)) if key else 0
        best, best_gain = -1, 0
        for j in range(n_candidates):
            unit = holdings.holders[start + (offset + j) % n_candidates]
            fits = holdings.sizes[unit] <= placement.room[part]
            if fits and placement.n_members[placement.part_of[unit]] > 1:
                gain = _gain(holdings, placement, unit, part, weights)
                if gain > best_gain:
                    best, best_gain = unit, gain
        if best >= 0:
            _move(holdings, placement, best, part)
        else:
            weights[column, part] += 1
