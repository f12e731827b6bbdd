"""Placing units into parts so that every column is shared out as asked.

`units` is ``(starts, columns, amounts, norms)``: sparse rows that give each unit's share of each
column, and their squared lengths. `parts` is ``(shares, excess, members, part_of)``, where
``excess[column, part]`` is what the part holds over its target share, relative to that share. The
cost is the sum of ``share * excess**2``.
"""

from typing import TypeAlias

from .._typing import Array
from .hashing import mix
from .intrinsics import multiply_high
from .jit import f64, i64, inline, kernel, u64

Arrays: TypeAlias = tuple[Array, ...]

# Chance fills a part this far at most, which leaves small units room to even things out.
_BY_CHANCE = 0.7


@kernel
def reorder(matrix: Arrays, scales: Array, order: Array, units: Arrays) -> None:
    """Copy scaled rows of counts in the given order. Each gains a last column for its rows."""
    old_starts, old_columns, counts, sizes = matrix
    starts, columns, amounts, norms = units
    last, filled = len(scales) - 1, 0
    for u in range(len(order)):
        norm = 0.0
        for j in range(old_starts[order[u]], old_starts[order[u] + 1]):
            amount = counts[u64(j)] * scales[u64(old_columns[u64(j)])]
            columns[u64(filled)], amounts[u64(filled)] = old_columns[u64(j)], amount
            norm, filled = norm + amount * amount, filled + 1
        amount = sizes[order[u]] * scales[last]
        columns[filled], amounts[filled] = last, amount
        filled += 1
        starts[u + 1], norms[u] = filled, norm + amount * amount


@inline
def _pull(units: Arrays, u: int, excess: Array, pulls: Array) -> None:
    """Twice the product of unit `u` with each part's excess."""
    starts, columns, amounts, _ = units
    for part in range(len(pulls)):
        total = 0.0
        for j in range(starts[u], starts[u + 1]):
            total += amounts[u64(j)] * excess[columns[u64(j)], part]
        pulls[part] = 2.0 * total


@inline
def _shift(units: Arrays, u: int, parts: Arrays, part: int, sign: int) -> None:
    starts, columns, amounts, _ = units
    shares, excess, members, part_of = parts
    factor = sign / shares[part]
    for j in range(starts[u], starts[u + 1]):
        excess[columns[u64(j)], u64(part)] += factor * amounts[u64(j)]
    members[part] += sign
    part_of[u] = part


@inline
def _cheapest(pulls: Array, norm: float, shares: Array, barred: int) -> tuple[int, float]:
    best, least = 0, 1e300
    for part in range(len(pulls)):
        cost = pulls[part] + norm / shares[part]
        if cost < least and part != barred:
            best, least = part, cost
    return best, least


@kernel
def place(units: Arrays, first: int, wishes: Array, parts: Arrays, pulls: Array) -> None:
    """Place units from `first` on: where they wish if there is room, else where it costs least."""
    starts, columns, amounts, norms = units
    shares, excess, _, _ = parts
    for u in range(first, first + len(wishes)):
        part = i64(wishes[u - first])
        fits = part >= 0
        for j in range(starts[u], starts[u + 1] if fits else 0):
            fits &= excess[columns[j], part] + amounts[j] / shares[part] <= _BY_CHANCE - 1.0
        if not fits:
            _pull(units, u, excess, pulls)
            part = _cheapest(pulls, norms[u], shares, -1)[0]
        _shift(units, u, parts, part, 1)


@kernel
def load(units: Arrays, parts: Arrays) -> None:
    """Account for units that already have their parts."""
    for u in range(len(units[3])):
        _shift(units, u, parts, i64(parts[3][u]), 1)


@inline
def _swap_cost(units: Arrays, u: int, v: int, parts: Arrays, pulls: Array, dense: Array) -> float:
    starts, columns, amounts, norms = units
    shares, excess, _, part_of = parts
    a, b = part_of[u], part_of[v]
    back = overlap = 0.0
    for j in range(starts[v], starts[v + 1]):
        column, amount = columns[u64(j)], amounts[u64(j)]
        back += amount * (excess[column, a] - excess[column, b])
        overlap += amount * dense[column]
    distance = norms[u] + norms[v] - 2.0 * overlap
    return pulls[b] - pulls[a] + 2.0 * back + distance * (1.0 / shares[a] + 1.0 / shares[b])


@kernel
def improve(
    units: Arrays,
    first: int,
    stop: int,
    n_partners: int,
    key: int,
    parts: Arrays,
    work: Array,
    pinned: Array,
) -> float:
    """Give each free unit its best move, or swap with some partners. Return the fall in cost."""
    starts, columns, amounts, norms = units
    shares, excess, members, part_of = parts
    pulls, dense, n, fall = work[: len(shares)], work[len(shares) :], len(norms), 0.0
    for u in range(first, stop):
        if pinned[u]:
            continue
        home = i64(part_of[u])
        _pull(units, u, excess, pulls)
        target, change = _cheapest(pulls, norms[u], shares, home)
        change = change - pulls[home] + norms[u] / shares[home] if members[home] > 1 else 0.0
        for j in range(starts[u], starts[u + 1]):
            dense[columns[u64(j)]] = amounts[u64(j)]
        # Units of like size make the finest swaps, so partners are drawn from near and far alike.
        draw = mix(u64(key) + u64(u))
        reach = u64(n >> i64(draw & u64(7)) * 2)
        partner, v = -1, (u + i64(multiply_high(draw, reach))) % n
        for _ in range(n_partners):
            v = v + 1 if v + 1 < n else 0
            if part_of[v] != home and not pinned[v]:
                cost = _swap_cost(units, u, v, parts, pulls, dense)
                if cost < change:
                    partner, change = v, cost
        for j in range(starts[u], starts[u + 1]):
            dense[columns[u64(j)]] = 0.0
        if change < -1e-9 * f64(norms[u]):
            if partner >= 0:
                target = i64(part_of[partner])
                _shift(units, partner, parts, target, -1)
                _shift(units, partner, parts, home, 1)
            _shift(units, u, parts, home, -1)
            _shift(units, u, parts, target, 1)
            fall -= change
    return fall


@kernel
def fill(units: Arrays, empty: int, parts: Arrays, pulls: Array) -> None:
    """Move to an empty part the unit that helps most, of those that their parts can spare."""
    norms, (shares, excess, members, part_of) = units[3], parts
    best, least = 0, 1e300
    for u in range(len(norms)):
        home = part_of[u]
        if members[home] > 1:
            _pull(units, u, excess, pulls)
            cost = (
                pulls[empty] - pulls[home] + norms[u] * (1.0 / shares[empty] + 1.0 / shares[home])
            )
            if cost < least:
                best, least = u, cost
    _shift(units, best, parts, i64(part_of[best]), -1)
    _shift(units, best, parts, empty, 1)
