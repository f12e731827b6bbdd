"""The size and shape of an estimate's error, from the influences of independent rows or groups."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._blocks import ComputedRows, as_kernel_array, block_slices, map_reduce
from .._columns import Codes, count, look_up
from .._kernels import influence as kernels
from .._metrics.influence import Events, SegmentFolds, product
from .._typing import Array, Rows
from .refusals import Refusals
from .units import Units

# Below these, a nominal 95% interval covers markedly less.
_LEAST_EVENTS = 20
_LEAST_GROUPS = 20
_LEAST_HEAVY_ROWS = 40
_LEAST_EFFECTIVE_GROUPS = 10
# A rare class lies less evenly than the rows do.
_LEAST_EFFECTIVE_GROUPS_OF_A_CLASS = 4
_MOST_LEVERAGE = _LEAST_EFFECTIVE_GROUPS_OF_A_CLASS**-0.5
# A fold is large if it has this many events, and this many groups that hold them.
_LARGE_FOLD = 30
# Equal weights must count as so many rows, in spite of rounding.
_ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class SamplingError:
    """The standard error of an estimate, and the skewness of its distribution, by segment.

    `freedom` says how well `se` itself is known: it is low where a few rows or groups hold most of
    the variance. `group_size` is the mean number of events in a group that holds any.
    `most_bias` is how far the size of the folds alone could move their mean. If `se` is the pooled
    value's, `se_of_mean` is that mean's. `evenness` is that of the weights, as in `SegmentFolds`.
    """

    se: Array
    skewness: Array
    freedom: Array
    n_units: Array
    most_bias: Any = np.inf
    se_of_mean: Any = 0
    effective_groups: Any = np.inf
    group_size: Any = 1
    evenness: Any = 1


def require_events(events: Events, folds: SegmentFolds, units: Units, refusals: Refusals) -> None:
    """Refuse the segments that have too few."""
    totals = np.floor(events.total / units.repeats * _ROUNDING)
    there_are = "the weights leave the equal of" if folds.facts.weighted else "there are"
    refusals.add(
        totals < _LEAST_EVENTS,
        lambda segment: (
            f"{there_are} only {totals[segment]:.0f} {events.noun}, and it needs "
            f"{_LEAST_EVENTS}. Use more data"
        ),
    )
    if events.in_each_fold:
        refusals.add(
            folds.least(events.sums) == 0,
            lambda _: f"some fold has no {events.noun}. Use stratified or fewer folds",
        )


@dataclass(frozen=True)
class _Leverages:
    """Each group's share of the weight of some events. By segment, how many groups hold any."""

    shares: Array
    n_holding: Array
    effective_groups: Array


def _leverages(
    events: Events, folds: SegmentFolds, groups: Codes, units: Units, refusals: Refusals
) -> _Leverages:
    subsets, repeats = folds.data.subsets, units.repeats
    scales = ComputedRows(len(groups), lambda block: look_up(subsets[block], events.scales))
    sums = count(groups, groups.size, amounts=product(scales, events.amounts))
    n_holding = units.total(sums > 0)
    refusals.add(
        n_holding / repeats < _LEAST_GROUPS,
        lambda segment: (
            f"only {int((n_holding / repeats)[segment])} groups hold {events.noun}, "
            f"and it needs {_LEAST_GROUPS}. Use more"
        ),
    )
    shares = sums / units.for_each_group(units.total(sums))
    effective = 1 / units.total(np.square(shares)) / repeats

    def why_few(segment: int) -> str:
        is_within = units.for_each_group(np.arange(folds.n_segments)) == segment
        largest = (shares * units.for_each_group(repeats)).max(where=is_within, initial=0)
        return (
            f"a few groups hold most of the {events.noun}: the largest has {min(largest, 1):.0%} "
            "of their weight. Use more groups, or score the largest on their own"
        )

    is_of_all = events.amounts is folds.all_rows.amounts
    least = _LEAST_EFFECTIVE_GROUPS if is_of_all else _LEAST_EFFECTIVE_GROUPS_OF_A_CLASS
    refusals.add(effective < least, why_few)
    return _Leverages(shares, n_holding, effective)


def _of_units(
    influences: Rows, segments: Rows | None, n: Array, scale: Array, repeats: Array
) -> SamplingError:
    """From the influences of independent *units*, rows or whole groups, of which there are `n`."""

    def power_sums(block: slice) -> Array:
        sums = np.zeros((len(n), 3))
        keys = None if segments is None else segments[block]
        kernels.power_sums(as_kernel_array(influences[block]), keys, scale, sums)
        return sums

    blocks = block_slices(len(influences), len(n), most=1 << 16)
    second, third, fourth = map_reduce(power_sums, blocks, np.add).T
    # Satterthwaite's degrees of freedom, from the variance of the sum of squares.
    freedom = 2 / np.maximum(fourth / second**2 - 1 / n, 2 / (n - 1))
    skewness = third / second**1.5 * repeats**0.5
    # What is left of equal rows after rounding.
    is_flat = second * n < 1e-26
    se, skewness, freedom = np.where(is_flat, 0, [second**0.5 * scale, skewness, freedom / repeats])
    return SamplingError(se, skewness, freedom, np.round(n / repeats))


def _unevenness(events: Events, folds: SegmentFolds) -> Array:
    """The error of the mean over that of the pooled value, as folds differ in their events."""
    pooled_variance = (
        folds.total(events.squares * events.scales * events.scales)
        / folds.total(events.sums * events.scales) ** 2
    )
    variance_of_mean = folds.mean(1 / np.maximum(events.by_fold, 1)) / folds.n_held
    return np.sqrt(np.maximum(variance_of_mean / pooled_variance, 1))


def _of_rows(
    influences: Rows,
    scale: Array,
    all_events: list[Events],
    folds: SegmentFolds,
    n_centres: Array,
    repeats: Array,
    refusals: Refusals,
) -> SamplingError:
    n_rows = all_events[0].total
    error, n = _of_units(influences, folds.segments, n_rows, scale, repeats), n_rows / repeats
    # A few heavy rows are as hard to learn from as a few large groups. Equal ones are not.
    per_group = repeats * np.maximum(1 - folds.evenness * _ROUNDING, 0)
    refusals.add(
        n_rows < _LEAST_HEAVY_ROWS * per_group,
        lambda segment: (
            "a few rows hold most of the weight, which leaves the equal of only "
            f"{n[segment]:.0f} rows. Use more data, or cap the weights"
        ),
    )
    n_groups = np.min([events.total for events in all_events], axis=0) / per_group
    return replace(
        error,
        se=error.se * (n / (n - n_centres)) ** 0.5,
        freedom=np.minimum(error.freedom, n_groups - 1),
        effective_groups=n_groups,
    )


def _of_groups(
    influences: Rows,
    scale: Array,
    all_events: list[Events],
    leverages: list[_Leverages],
    groups: Codes,
    units: Units,
) -> SamplingError:
    # The estimate is drawn towards a large group, which hides that share of its influence.
    shares = np.max([each.shares for each in leverages], axis=0) * units.for_each_group(
        units.repeats
    )
    sums = count(groups, groups.size, amounts=influences) / (1 - np.minimum(shares, _MOST_LEVERAGE))
    error = _of_units(sums, units.segment_of_group, leverages[0].n_holding, scale, units.repeats)
    n_groups = np.min([each.effective_groups for each in leverages], axis=0)
    totals = np.array([events.total for events in all_events])
    sizes = totals / [each.n_holding for each in leverages]
    return replace(
        error,
        freedom=np.minimum(error.freedom, n_groups - 1),
        effective_groups=n_groups,
        group_size=np.take_along_axis(sizes, totals.argmin(axis=0)[None], axis=0)[0],
    )


def sampling_error(
    influences: Callable[[Array], Rows],
    scale: Array,
    all_events: list[Events],
    folds: SegmentFolds,
    units: Units,
    refusals: Refusals,
) -> SamplingError:
    """Sum up the influences, which `scale` brings near 1 so that their powers stay in range.

    `influences` is as `Influence.rows`. The first of `all_events` is all the rows.
    """
    groups, repeats = units.groups, units.repeats
    k, leverages = folds.n_held / repeats, []
    if groups is not None:
        leverages = [_leverages(events, folds, groups, units, refusals) for events in all_events]
    counts = [folds.least(events.by_fold) for events in all_events]
    per_fold = np.min(counts + [each.effective_groups / k for each in leverages], axis=0)
    is_large = per_fold * _ROUNDING >= _LARGE_FOLD
    inflated = units.inflated(influences(is_large))
    if groups is None:
        error = _of_rows(
            inflated, scale, all_events, folds, np.where(is_large, k, 1), repeats, refusals
        )
    else:
        error = _of_groups(inflated, scale, all_events, leverages, groups, units)
    unevenness = np.max([_unevenness(events, folds) for events in all_events], axis=0)
    return replace(
        error,
        # Bias falls as 1 / a fold's size. For R², the worst, it is a few times this many errors.
        most_bias=np.where(is_large, 4 * error.se * (k / per_fold) ** 0.5, np.inf),
        se_of_mean=np.where(is_large, 0, error.se * unevenness),
        evenness=folds.evenness,
    )
