"""The size and shape of an estimate's error, from the influences of independent rows or groups."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._blocks import ComputedRows, as_kernel_array, block_slices, map_reduce
from .._columns import Codes, count, look_up
from .._kernels import influence as kernels
from .._metrics.influence import Events
from .._typing import Array, Rows
from .units import Units

# Below these, a nominal 95% interval covers markedly less.
_LEAST_EVENTS = 20
_LEAST_GROUPS = 20
_LEAST_EFFECTIVE_GROUPS = 10
# A rare class lies less evenly than the rows do.
_LEAST_EFFECTIVE_GROUPS_OF_A_CLASS = 4
_MOST_LEVERAGE = _LEAST_EFFECTIVE_GROUPS_OF_A_CLASS**-0.5
# A fold is large if it has this many events, and this many groups that hold them.
_LARGE_FOLD = 30


class NoIntervalError(Exception):
    """No interval would cover as it should. The message completes "it is nan, because"."""


@dataclass(frozen=True)
class SamplingError:
    """The standard error of an estimate, and the skewness of its distribution.

    `freedom` says how well `se` itself is known: it is low where a few rows or groups hold most of
    the variance. `group_size` is the mean number of events in a group that holds any.
    `most_bias` is how far the size of the folds alone could move their mean. If `se` is the pooled
    value's, `se_of_mean` is that mean's.
    """

    se: float
    skewness: float
    freedom: float
    n_units: int
    most_bias: float = np.inf
    se_of_mean: float = 0
    effective_groups: float = np.inf
    group_size: float = 1


def require_events(all_events: list[Events], repeats: float) -> None:
    """Raise `NoIntervalError` if there are too few of any kind."""
    for events in all_events:
        if (total := int(events.by_fold.sum() / repeats)) < _LEAST_EVENTS:
            raise NoIntervalError(
                f"there are only {total} {events.noun}, and it needs {_LEAST_EVENTS}. Use more data"
            )
        if events.in_each_fold and not events.by_fold.all():
            raise NoIntervalError(f"some fold has no {events.noun}. Use stratified or fewer folds")


def _effective_number(shares: Array, repeats: float) -> float:
    """Kish's: the number of equal groups whose mean would vary as much."""
    return float(1 / np.square(shares).sum() / repeats)


def _leverages(events: Events, folds: Rows, groups: Codes, repeats: float) -> Array:
    """Each group's share of the weight of the events."""

    def read(block: slice) -> Array:
        weights = look_up(folds[block], events.weights)
        return as_kernel_array(weights if events.marks is None else weights * events.marks[block])

    sums = count(groups, groups.size, amounts=ComputedRows(len(groups), read))
    if (holding := int(np.count_nonzero(sums) / repeats)) < _LEAST_GROUPS:
        raise NoIntervalError(
            f"only {holding} groups hold {events.noun}, and it needs {_LEAST_GROUPS}. Use more"
        )
    shares = sums / sums.sum()
    least = _LEAST_EFFECTIVE_GROUPS if events.marks is None else _LEAST_EFFECTIVE_GROUPS_OF_A_CLASS
    if _effective_number(shares, repeats) < least:
        raise NoIntervalError(
            f"a few groups hold most of the {events.noun}: the largest has "
            f"{min(shares.max() * repeats, 1):.0%} of their weight. Use more groups, or score the "
            "largest on their own"
        )
    return shares


def _of_units(influences: Rows, scale: float, repeats: float) -> SamplingError:
    """From the influences of independent *units*: rows, or whole groups."""

    def power_sums(block: slice) -> Array:
        return np.array(kernels.power_sums(as_kernel_array(influences[block]), float(scale)))

    n = len(influences)
    second, third, fourth = map_reduce(power_sums, block_slices(n, most=1 << 16), np.add).tolist()
    # What is left of equal rows after rounding.
    if second * n < 1e-26:
        return SamplingError(0, 0, 0, n)
    # Satterthwaite's degrees of freedom, from the variance of the sum of squares.
    freedom = 2 / max(fourth / second**2 - 1 / n, 2 / (n - 1))
    skewness = third / second**1.5 * repeats**0.5
    return SamplingError(second**0.5 * scale, skewness, freedom / repeats, round(n / repeats))


def _unevenness(events: Events) -> float:
    """The error of the mean over that of the pooled value, as folds differ in their events."""
    shares = events.by_fold * events.weights
    pooled_variance = (shares * events.weights).sum() / shares.sum() ** 2
    variance_of_mean = np.mean(1 / np.maximum(events.by_fold, 1)) / len(shares)
    return float(np.sqrt(max(variance_of_mean / pooled_variance, 1)))


def _of_groups(
    influences: Rows,
    scale: float,
    all_events: list[Events],
    groups: Codes,
    shares: list[Array],
    repeats: float,
) -> SamplingError:
    # The estimate is drawn towards a large group, which hides that share of its influence.
    leverages = np.minimum(np.max(shares, axis=0) * repeats, _MOST_LEVERAGE)
    error = _of_units(
        count(groups, groups.size, amounts=influences) / (1 - leverages), scale, repeats
    )
    n_groups = min(_effective_number(of_groups, repeats) for of_groups in shares)
    totals = [float(events.by_fold.sum()) for events in all_events]
    rarest = int(np.argmin(totals))
    return replace(
        error,
        freedom=min(error.freedom, n_groups - 1),
        effective_groups=n_groups,
        group_size=totals[rarest] / np.count_nonzero(shares[rarest]),
    )


def sampling_error(
    influences: Callable[[bool], Rows],
    scale: float,
    all_events: list[Events],
    folds: Rows,
    units: Units,
) -> SamplingError:
    """Sum up the influences, which `scale` brings near 1 so that their powers stay in range.

    `influences` is as `Influence.rows`. The first of `all_events` is all the rows.
    """
    groups, repeats = units.groups, units.repeats
    k, n = len(all_events[0].by_fold) / repeats, len(folds) / repeats
    shares = (
        [] if groups is None else [_leverages(each, folds, groups, repeats) for each in all_events]
    )
    per_fold = min(events.by_fold.min() for events in all_events)
    for of_groups in shares:
        per_fold = min(per_fold, _effective_number(of_groups, repeats) / k)
    is_large = per_fold >= _LARGE_FOLD
    inflated = units.inflated(influences(is_large))
    if groups is None:
        error = _of_units(inflated, scale, repeats)
        error = replace(error, se=error.se * (n / (n - (k if is_large else 1))) ** 0.5)
    else:
        error = _of_groups(inflated, scale, all_events, groups, shares, repeats)
    if is_large:
        # Bias falls as 1 / a fold's size. For R², the worst, it is a few times this many errors.
        return replace(error, most_bias=4 * error.se * (k / per_fold) ** 0.5)
    return replace(error, se_of_mean=error.se * max(map(_unevenness, all_events)))
