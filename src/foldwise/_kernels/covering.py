"""Moving units between parts, so that each part holds every column.

`rows` and `holders` are ``(starts, items)``: the columns of each unit, and the units of each column
from the smallest up. `state` is ``(part_of, members, held, room)``: each unit's part, each part's
number of units, its number of holders of each column, and the rows that it may still be given.
"""

from typing import TypeAlias

from .._typing import Array
from .hashing import mix
from .jit import i64, inline, kernel, u64

Arrays: TypeAlias = tuple[Array, ...]

_MOST_CANDIDATES = 64


@inline
def _gain(rows: Arrays, unit: int, part: int, state: Arrays, weights: Array) -> int:
    """The weight of the gaps that moving `unit` to `part` fills, less that of those it opens."""
    (starts, columns), (part_of, _, held, _) = rows, state
    home, gain = part_of[unit], 0
    for j in range(starts[unit], starts[unit + 1]):
        column = columns[j]
        gain += weights[column, part] * (held[column, part] == 0)
        gain -= weights[column, home] * (held[column, home] == 1)
    return gain


@inline
def _move(rows: Arrays, unit: int, part: int, size: float, state: Arrays) -> None:
    (starts, columns), (part_of, members, held, room) = rows, state
    home = part_of[unit]
    for j in range(starts[unit], starts[unit + 1]):
        held[columns[j], home] -= 1
        held[columns[j], part] += 1
    members[home], members[part] = members[home] - 1, members[part] + 1
    room[part], part_of[unit] = room[part] - size, part


@kernel
def fill_gaps(
    gaps: Array,
    rows: Arrays,
    holders: Arrays,
    sizes: Array,
    state: Arrays,
    weights: Array,
    key: int,
) -> None:
    """Try to fill each (column, part) gap. One that stays open weighs more from then on."""
    (starts, units), (part_of, members, held, room) = holders, state
    for gap in range(len(gaps)):
        column, part = gaps[gap, 0], gaps[gap, 1]
        if held[column, part] > 0:
            continue
        best, most = -1, 0
        count = min(starts[column + 1] - starts[column], _MOST_CANDIDATES)
        # The first round prefers small units. Later ones start elsewhere, to get out of cycles.
        first = i64(mix(u64(key) + u64(gap)) % u64(count)) if key else 0
        for j in range(count):
            unit = units[starts[column] + (first + j) % count]
            if sizes[unit] <= room[part] and members[part_of[unit]] > 1:
                gain = _gain(rows, unit, part, state, weights)
                if gain > most:
                    best, most = unit, gain
        if best >= 0:
            _move(rows, best, part, sizes[best], state)
        else:
            weights[column, part] += 1
