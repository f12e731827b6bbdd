"""From an estimate and its sampling error to the bounds of an interval.

The core is Wilson's score interval, for any mean. Where influences are skewed, the variance grows
as the true value moves towards their long tail, so the bound on that side lies further out. With
few errors among many rows, this gives the usual interval for a rare event.

A sample may also have missed what is rare. Three allowances are for that: for a longer tail than
was seen, for the skew of a few large groups, and for events of which none was seen. Their constants
were chosen on the grid of simulations that the benchmarks run, and leave easy input as it is.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from .._caching import cached
from .._typing import Array
from .sampling_error import SamplingError

# An unbounded loss whose mean has this skewness or more has probably not shown its whole tail.
_TAIL_BEGINS, _TAIL_FACTOR, _MOST_FOR_TAIL = 0.13, 8, 1.2
# Among few rows, even the squares of normal errors pass that. This is their skewness.
_NORMAL_SQUARES = 8**0.5
# With fewer groups than this, their skewness cannot be measured, so some is assumed.
_FEW_GROUPS, _GROUP_SKEWNESS = 70, 3
# A bound moves in by at most this many standard errors on the side of the short tail.
# A difference gets half of it, or its own skewness would make it significant too often.
_MOST_NARROWING = 0.2
# A bias of up to this many standard errors moves the whole interval. Any more widens it.
_HARMLESS_BIAS = 0.15
# Below these degrees of freedom, a difference rests on a handful of rows.
_FEW_DISAGREEMENTS = 10
# The normal tail beyond this is not a float.
_LARGEST_Z = 37


@dataclass
class Estimate:
    """A metric or a difference of two: each segment's mean over folds, and its error.

    `bias` is what may be due to the size of the folds. It may instead be a real difference between
    them, so the interval holds the values that are likely either way. `limits` are the least
    and the most that the metric can be.
    """

    mean: Array
    bias: Array
    error: SamplingError
    fall: Array
    rise: Array
    discrete: bool
    limits: tuple[float, float]
    is_difference: bool

    @cached
    def _open_side(self) -> Array:
        """The side on which the variance is larger: away from zero, or from the nearer limit."""
        if self.is_difference:
            return np.sign(self.mean)
        return np.where(self.limits[1] - self.mean < self.mean - self.limits[0], -1, 1)

    @cached
    def _skewness(self) -> dict[int, Array]:
        return {side: self._skewness_towards(side) for side in (-1, 1)}

    def _skewness_towards(self, side: int) -> Array:
        """The skewness towards one side, 1 or -1, with the allowances for what was not seen."""
        error, is_open = self.error, side == self._open_side
        skewness, n_groups = side * error.skewness, error.effective_groups
        if any(map(math.isinf, self.limits)):
            of_rows = np.where(np.isinf(n_groups), _NORMAL_SQUARES / error.n_units**0.5, 0)
            excess = np.maximum(skewness - np.maximum(_TAIL_BEGINS * error.evenness, of_rows), 0)
            # Under uneven weights, only the heavy rows' part of the tail has really been seen.
            for_tail = np.minimum(_TAIL_FACTOR * excess, _MOST_FOR_TAIL / error.evenness**0.5)
            skewness = skewness + for_tail * (is_open | (not self.is_difference))
        assumed = np.maximum(skewness, 0) + _GROUP_SKEWNESS * (n_groups**-0.5 - _FEW_GROUPS**-0.5)
        return np.where(is_open & (n_groups < _FEW_GROUPS), assumed, skewness)

    def _unseen(self, side: int, z: float) -> Array:
        """The rule of three: at 95%, an event that was not seen may be due three times."""
        due = -math.log(2) - special.log_ndtr(-z)
        if self.is_difference:
            # Scores that differ a little on many rows have no one event to miss, unless those
            # rows are light and the heavy ones few.
            n_differing = self.error.freedom * self.error.evenness
            by_events = self.discrete | (n_differing < _FEW_DISAGREEMENTS)
            return due * np.maximum(self.fall, self.rise) * by_events
        step, limit = (self.rise, self.limits[0]) if side > 0 else (self.fall, self.limits[1])
        # The event may be a whole group, so no metric is known to be nearer its limit than that.
        by_groups = due * step * self.error.group_size - abs(self.mean - limit)
        return np.maximum(due * step, by_groups)

    def _reach(self, side: int, z: float) -> Array:
        """How far the bound lies from the mean, at the level of the normal quantile `z`."""
        error, unseen = self.error, self._unseen(side, z)
        t = -special.stdtrit(np.maximum(error.freedom, 1), special.ndtr(-z))
        shift = z * z / 2 * self._skewness[side]
        narrowing = np.minimum(_MOST_NARROWING / (2 if self.is_difference else 1), t / 2)
        in_errors = np.where(
            shift > 0, shift + np.hypot(t, shift), t + np.maximum(shift, -narrowing)
        )
        harmless = _HARMLESS_BIAS * error.se * np.minimum(t, 1)
        around_mean = np.maximum(in_errors * np.maximum(error.se, error.se_of_mean), unseen)
        return np.maximum(
            around_mean - side * np.minimum(np.maximum(self.bias, -harmless), harmless),
            np.maximum(in_errors * error.se, unseen) - side * self.bias,
        )

    def bounds(self, level: float) -> tuple[Array, Array]:
        z, (least, most) = -special.ndtri((1 - level) / 2), self.limits
        if self.is_difference:
            least, most = least - most, most - least
        low, high = self.mean - self._reach(-1, z), self.mean + self._reach(1, z)
        return np.maximum(low, least), np.minimum(high, most)

    def p_value(self) -> float:
        """One less the level at which the first segment's interval of a difference reaches zero."""
        mean = float(self.mean[0])

        def shortfall(z: float) -> float:
            return min(float(self._reach(-1 if mean > 0 else 1, z)[0]) / abs(mean), 2) - 1

        if mean == 0 or shortfall(1e-12) >= 0:
            return 1.0
        upper = 1.0
        while shortfall(upper) < 0:
            if upper == _LARGEST_Z:
                return 0.0
            upper = min(2 * upper, _LARGEST_Z)
        return float(2 * special.ndtr(-optimize.brentq(shortfall, 1e-12, upper)))
