"""Stand-in rows: a few weighted rows with the same weight, mean and scatter as a great many.

A linear model sees nothing else of its rows, so scikit-learn's own estimator fits these as it would
them. Say the rows have weight W, mean m and scatter RᵀR. One stand-in is m itself, with weight W.
Then for each row r of R there is one at ``m + F r / √W``, with weight ``W / F²``. Whatever F is,
that adds rᵀr to the scatter. With F at 2⁶⁴, it moves neither the mean nor the weight by a bit, and
r keeps all its digits even where m is huge.
"""

from typing import NamedTuple

import numpy as np

from ...._statistics.scatter import Scatter
from ...._typing import Array

_FAR = 2.0**64
# Beyond these, the squares of stand-ins would leave the range of floats.
_LEAST_VALUE, _MOST_SQUARES = 1e-100, 1e200


class StandIns(NamedTuple):
    """Rows of [X, y], their weights, and the code of each one's class.

    The rows are `deviations` from an `origin`. Adding the two rounds a huge mean, so that waits
    until a scaler has had its chance to make it small.
    """

    origin: Array
    deviations: Array
    weights: Array
    codes: Array

    def values(self) -> Array:
        return self.origin + self.deviations

    def columns(self, chosen: slice) -> "StandIns":
        return self._replace(origin=self.origin[chosen], deviations=self.deviations[:, chosen])

    def by_column(self) -> "StandIns":
        """Just two rows, with the same mean and variance in each column."""
        total = self.weights.sum()
        mean = self.weights @ self.deviations / total
        spread = np.sqrt(self.weights @ (self.deviations - mean) ** 2 / total)
        weights = np.array([total, total / _FAR**2])
        return StandIns(self.origin, np.array([mean, mean + _FAR * spread]), weights, np.zeros(2))

    def variances(self) -> Array:
        mean, far = self.by_column().deviations
        return np.asarray(((far - mean) / _FAR) ** 2)


def is_within_range(summary: Scatter) -> bool:
    sizes = np.abs(summary.pivots) + np.abs(summary.offsets)
    is_ordinary = (sizes == 0) | ((sizes > _LEAST_VALUE) & (sizes < _MOST_SQUARES**0.5))
    with np.errstate(over="ignore"):
        squares = summary.form.diagonal(summary.within)
    return bool(is_ordinary.all() and (squares < _MOST_SQUARES).all())


def stand_ins(union: Scatter) -> StandIns:
    """For the summary of one set of rows. A class that it has no rows of gets none."""
    heaviest = np.unravel_index(union.weights.argmax(), union.weights.shape)
    origin = union.means[heaviest]
    means, pieces = (union.pivots - origin) + union.offsets, []
    for pool in np.flatnonzero(union.counts.any(axis=1)):
        weights, first_code = union.weights[pool], pool * union.counts.shape[1]
        # Each mean comes as two halves, or scikit-learn may warn that classes are too many.
        cells = np.flatnonzero(union.counts[pool]).repeat(2)
        pieces.append((means[pool, cells], weights[cells] / 2, first_code + cells))
        total, anchor = weights.sum(), cells[weights[cells].argmax()]
        far = union.form.as_rows(union.within[pool]) * (_FAR / np.sqrt(total or 1))
        far += means[pool, anchor]
        pieces.append(
            (far, np.full(len(far), total / _FAR**2), np.full(len(far), first_code + anchor))
        )
    return StandIns(origin, *map(np.concatenate, zip(*pieces, strict=True)))
