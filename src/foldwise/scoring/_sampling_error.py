"""The size and shape of an estimate's error, from the influences of independent rows or groups."""

from dataclasses import dataclass, replace

import numpy as np

from .._blocks import Lazy, clean, reduce, slices
from .._columns import Codes, count
from .._typing import Array, Rows
from ._influence import Events

# Below these, a nominal 95% interval covers markedly less.
_LEAST_EVENTS = 20
_LEAST_GROUPS = 20
_LEAST_EFFECTIVE_GROUPS = 10
# A rare class lies less evenly than the rows do.
_LEAST_EFFECTIVE_GROUPS_OF_A_CLASS = 4


class NoIntervalError(Exception):
    """No interval would cover as it should. The message completes "it is nan, because"."""


@dataclass(frozen=True)
class SamplingError:
    """The standard error of an estimate, and the skewness of its distribution.

    `freedom` says how well `se` itself is known: it is low where a few rows or groups hold most of
    the variance. `group_size` is the mean number of events in a group that holds any.
    """

    se: float
    skewness: float
    freedom: float
    effective_groups: float = np.inf
    group_size: float = 1


def require_events(all_events: list[Events]) -> None:
    for events in all_events:
        if (total := int(events.by_fold.sum())) < _LEAST_EVENTS:
            raise NoIntervalError(
                f"there are only {total} {events.noun}, and it needs {_LEAST_EVENTS}. Use more data"
            )


def _effective_number(shares: Array) -> float:
    """Kish's: the number of equal groups whose mean would vary as much."""
    return float(1 / np.square(shares).sum())


def _leverages(events: Events, folds: Rows, groups: Codes) -> Array:
    """Each group's share of the weight of the events."""

    def read(block: slice) -> Array:
        weights = events.weights.take(folds[block])
        return clean(weights if events.marks is None else weights * events.marks[block])

    sums = count(groups, groups.size, amounts=Lazy(len(groups), read))
    if (holding := np.count_nonzero(sums)) < _LEAST_GROUPS:
        raise NoIntervalError(
            f"only {holding} groups hold {events.noun}, and it needs {_LEAST_GROUPS}. Use more"
        )
    shares = sums / sums.sum()
    least = _LEAST_EFFECTIVE_GROUPS if events.marks is None else _LEAST_EFFECTIVE_GROUPS_OF_A_CLASS
    if _effective_number(shares) < least:
        raise NoIntervalError(
            f"a few groups hold most of the {events.noun}: the largest has {shares.max():.0%} of "
            "their weight. Use more groups, or score the largest on their own"
        )
    return shares


def _of_units(influences: Rows, scale: float) -> SamplingError:
    def power_sums(block: slice) -> Array:
        values = influences[block] / scale
        squares = np.square(values)
        return np.array([squares.sum(), (squares * values).sum(), np.square(squares).sum()])

    n = len(influences)
    second, third, fourth = reduce(power_sums, slices(n, most=1 << 16), np.add).tolist()
    # What is left of equal rows after rounding.
    if second * n < 1e-26:
        return SamplingError(0, 0, 0)
    # Satterthwaite's degrees of freedom, from the variance of the sum of squares.
    freedom = 2 / max(fourth / second**2 - 1 / n, 2 / (n - 1))
    return SamplingError(second**0.5 * scale, third / second**1.5, freedom)


def sampling_error(
    influences: Rows, scale: float, all_events: list[Events], folds: Rows, groups: Codes | None
) -> SamplingError:
    """Sum up the influences, which `scale` brings near 1 so that their powers stay in range."""
    if groups is None:
        error, n = _of_units(influences, scale), len(influences)
        return replace(error, se=error.se * (n / (n - 1)) ** 0.5)
    shares = [_leverages(events, folds, groups) for events in all_events]
    # The centre is drawn towards a large group, which hides that share of its influence.
    by_group = count(groups, groups.size, amounts=influences) / (1 - np.max(shares, axis=0))
    error, n_groups = _of_units(by_group, scale), min(map(_effective_number, shares))
    _, size = min(
        (total := float(events.by_fold.sum()), total / np.count_nonzero(own))
        for events, own in zip(all_events, shares, strict=True)
    )
    freedom = min(error.freedom, n_groups - 1)
    return replace(error, freedom=freedom, effective_groups=n_groups, group_size=size)
