"""The loops of `_algorithms.solver`: place, move and swap units to even out the parts.

The cost is the sum, over columns and parts, of ``share * excess**2``. Adding a unit to a part
raises it by ``slope + norm / share``, where the slope is twice the dot product of the unit's
amounts with the part's excess. Taking the unit out raises it by ``-slope + norm / share``.
"""

from typing import NamedTuple

from .._typing import Array
from .hashing import mix
from .intrinsics import multiply_high, prefetch
from .jit import f64, i64, inline, kernel, u64

# Chance fills a part this far at most, which leaves small units room to even things out.
_MOST_FILLED_BY_CHANCE = 0.7
# A smaller gain than this, relative to the unit's norm, may be only rounding.
_LEAST_GAIN = 1e-9
_ABOVE_ANY_COST = 1e300
_PREFETCH_AHEAD = 16


class UnitCounts(NamedTuple):
    """The solver's input: a CSR matrix of units by columns, and each unit's number of rows."""

    starts: Array
    columns: Array
    counts: Array
    sizes: Array


class Units(NamedTuple):
    """A CSR matrix of each unit's fraction of each column. The last column is for its rows."""

    starts: Array
    columns: Array
    amounts: Array
    norms: Array  # The sum of each unit's squared amounts.


class Parts(NamedTuple):
    """Where the units are, and how far that leaves each part from its target."""

    shares: Array  # The fraction of every column that each part should get.
    excess: Array  # By column and part: the fraction held, over the share, less one.
    n_members: Array  # The number of units in each part.
    part_of: Array  # The part of each unit.


@kernel
def find_norms(source: UnitCounts, scales: Array, norms: Array) -> None:
    """Write the sum of each unit's squared amounts, which are its counts times their scales."""
    for unit in range(len(norms)):
        norm = 0.0
        for j in range(source.starts[unit], source.starts[unit + 1]):
            amount = source.counts[u64(j)] * scales[u64(source.columns[u64(j)])]
            norm += amount * amount
        amount = source.sizes[unit] * scales[len(scales) - 1]
        norms[unit] = norm + amount * amount


@kernel
def scale_units(source: UnitCounts, scales: Array, order: Array, units: Units) -> None:
    """Fill `units` with the rows of `source` in the given order, each column times its scale."""
    size_column, last = len(scales) - 1, len(order) - 1
    filled = 0
    for unit in range(len(order)):
        # A unit's start must have arrived before its entries can be asked for.
        prefetch(source.starts, order[min(unit + 2 * _PREFETCH_AHEAD, last)])
        upcoming = order[min(unit + _PREFETCH_AHEAD, last)]
        prefetch(source.columns, source.starts[upcoming])
        prefetch(source.counts, source.starts[upcoming])
        prefetch(source.sizes, upcoming)

        original = order[unit]
        for j in range(source.starts[original], source.starts[original + 1]):
            column = source.columns[u64(j)]
            units.columns[u64(filled)] = column
            units.amounts[u64(filled)] = source.counts[u64(j)] * scales[u64(column)]
            filled += 1
        units.columns[filled] = size_column
        units.amounts[filled] = source.sizes[original] * scales[size_column]
        filled += 1
        units.starts[unit + 1] = filled


@inline
def _slope(units: Units, unit: int, parts: Parts, part: int) -> float:
    total = 0.0
    for j in range(units.starts[unit], units.starts[unit + 1]):
        total += units.amounts[u64(j)] * parts.excess[units.columns[u64(j)], part]
    return 2.0 * total


@inline
def _account(units: Units, unit: int, parts: Parts, part: int, sign: int) -> None:
    """Add the unit to a part, or with a `sign` of -1 take it out."""
    factor = sign / parts.shares[part]
    for j in range(units.starts[unit], units.starts[unit + 1]):
        parts.excess[units.columns[u64(j)], u64(part)] += factor * units.amounts[u64(j)]
    parts.n_members[part] += sign
    parts.part_of[unit] = part


@inline
def _move(units: Units, unit: int, parts: Parts, home: int, target: int) -> None:
    _account(units, unit, parts, home, -1)
    _account(units, unit, parts, target, 1)


@inline
def _cheapest_part(
    units: Units, unit: int, parts: Parts, barred: int, slopes: Array
) -> tuple[int, float]:
    """The part, other than `barred`, where adding the unit costs least, and that cost.

    It leaves the unit's slope in each part in `slopes`.
    """
    best, least = 0, _ABOVE_ANY_COST
    for part in range(len(slopes)):
        slopes[part] = _slope(units, unit, parts, part)
        cost = slopes[part] + units.norms[unit] / parts.shares[part]
        if cost < least and part != barred:
            best, least = part, cost
    return best, least


@inline
def _has_room(units: Units, unit: int, parts: Parts, part: int) -> bool:
    """Whether chance may put the unit in this part."""
    fits = True
    for j in range(units.starts[unit], units.starts[unit + 1]):
        excess = parts.excess[units.columns[j], part] + units.amounts[j] / parts.shares[part]
        fits &= excess <= _MOST_FILLED_BY_CHANCE - 1.0
    return fits


@kernel
def place(units: Units, parts: Parts, first: int, drawn_parts: Array, slopes: Array) -> None:
    """Place units from `first` on: in the part drawn if it has room, else where it costs least.

    A unit whose drawn part is -1 always goes where it costs least.
    """
    for unit in range(first, first + len(drawn_parts)):
        part = i64(drawn_parts[unit - first])
        if part < 0 or not _has_room(units, unit, parts, part):
            part, _ = _cheapest_part(units, unit, parts, i64(-1), slopes)
        _account(units, unit, parts, part, 1)


@kernel
def load(units: Units, parts: Parts) -> None:
    """Account for units that already have their parts in `part_of`."""
    for unit in range(len(units.norms)):
        _account(units, unit, parts, i64(parts.part_of[unit]), 1)


@inline
def _swap_cost(
    units: Units, unit: int, partner: int, parts: Parts, slopes: Array, dense_amounts: Array
) -> float:
    """The rise in cost if two units trade parts. `slopes` and `dense_amounts` are of `unit`."""
    home, away = parts.part_of[unit], parts.part_of[partner]
    partner_change = 0.0
    overlap = 0.0
    for j in range(units.starts[partner], units.starts[partner + 1]):
        column, amount = units.columns[u64(j)], units.amounts[u64(j)]
        partner_change += amount * (parts.excess[column, home] - parts.excess[column, away])
        overlap += amount * dense_amounts[column]
    squared_distance = units.norms[unit] + units.norms[partner] - 2.0 * overlap
    curvature = 1.0 / parts.shares[home] + 1.0 / parts.shares[away]
    return slopes[away] - slopes[home] + 2.0 * partner_change + squared_distance * curvature


@inline
def _draw_neighbour(unit: int, n_units: int, key: int) -> int:
    """A random unit within the next 1, 1/4, 1/16, ... or 1/4**7 of all, wrapping round.

    Units are sorted by size, and those of like size make the finest swaps.
    """
    word = mix(u64(key) + u64(unit))
    reach = u64(n_units >> (2 * i64(word & u64(7))))
    return (unit + i64(multiply_high(word, reach))) % n_units


@kernel
def improve(
    units: Units,
    parts: Parts,
    pinned: Array,
    first: int,
    stop: int,
    n_partners: int,
    key: int,
    slopes: Array,
    dense_amounts: Array,
) -> float:
    """Give each unit that is not pinned its best move or swap. Return the fall in cost.

    `slopes` and `dense_amounts` are scratch. The latter must be zeros, and is left so.
    """
    n_units = len(units.norms)
    fall = 0.0
    for unit in range(first, stop):
        if pinned[unit]:
            continue
        home = i64(parts.part_of[unit])
        norm = f64(units.norms[unit])
        target, change = _cheapest_part(units, unit, parts, home, slopes)
        may_leave = parts.n_members[home] > 1
        change = change - slopes[home] + norm / parts.shares[home] if may_leave else 0.0

        for j in range(units.starts[unit], units.starts[unit + 1]):
            dense_amounts[units.columns[u64(j)]] = units.amounts[u64(j)]
        partner = -1
        candidate = _draw_neighbour(unit, n_units, key)
        for _ in range(n_partners):
            candidate = candidate + 1 if candidate + 1 < n_units else 0
            if parts.part_of[candidate] != home and not pinned[candidate]:
                cost = _swap_cost(units, unit, candidate, parts, slopes, dense_amounts)
                if cost < change:
                    partner, change = candidate, cost
        for j in range(units.starts[unit], units.starts[unit + 1]):
            dense_amounts[units.columns[u64(j)]] = 0.0

        if change < -_LEAST_GAIN * norm:
            if partner >= 0:
                target = i64(parts.part_of[partner])
                _move(units, partner, parts, target, home)
            _move(units, unit, parts, home, target)
            fall -= change
    return fall


@kernel
def fill_empty(units: Units, parts: Parts, empty: int) -> None:
    """Move to an empty part the unit that helps most, of those that their parts can spare."""
    best, least = 0, _ABOVE_ANY_COST
    for unit in range(len(units.norms)):
        home = parts.part_of[unit]
        if parts.n_members[home] > 1:
            change = _slope(units, unit, parts, empty) - _slope(units, unit, parts, i64(home))
            curvature = 1.0 / parts.shares[empty] + 1.0 / parts.shares[home]
            cost = change + units.norms[unit] * curvature
            if cost < least:
                best, least = unit, cost
    _move(units, best, parts, i64(parts.part_of[best]), empty)
