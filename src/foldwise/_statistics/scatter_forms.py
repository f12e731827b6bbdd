"""Three ways to hold the scatter of some rows A, which is the matrix AᵀA.

Each method takes any number of leading axes, except where it says otherwise.
"""

import enum
import functools
from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from .._typing import Array


class Form(enum.IntEnum):
    """From the quickest to the most exact. Each can serve in place of those before it."""

    # The sum of squares of each column.
    DIAGONAL = enum.auto()
    # AᵀA itself. Rounding blurs any direction in which the rows hardly vary.
    GRAM = enum.auto()
    # The triangle R of A = QR, which is as exact as the rows. It takes three times as long.
    FACTOR = enum.auto()

    def shape(self, width: int) -> tuple[int, ...]:
        return (width,) if self is Form.DIAGONAL else (width, width)

    def write(self, rows: Array, out: Array) -> None:
        """Put the scatter of one matrix of `rows` into `out`, which holds zeros."""
        if self is Form.DIAGONAL:
            np.einsum("ij,ij->j", rows, rows, out=out)
        elif self is Form.GRAM:
            # Unlike matmul, dot lets other threads run even if its result is small.
            np.dot(rows.T, rows, out=out)
        else:
            # NumPy's own qr takes three times as long.
            factored, *_ = lapack.dgeqrf(rows, lwork=64 * len(out))
            out[: len(rows)] = np.triu(factored[: len(out)])

    def add(self, scatters: Sequence[Array], rows: Array) -> Array:
        """The scatter of all their rows together, and of some more."""
        if self is Form.FACTOR:
            stacked, total = np.concatenate([*scatters, rows], axis=-2), np.zeros_like(scatters[0])
            for index in np.ndindex(total.shape[:-2]):
                self.write(stacked[index], total[index])
            return total
        if self is Form.DIAGONAL:
            total = np.square(rows).sum(axis=-2)
        else:
            # Given one array twice, NumPy would compute half the product and be slow to mirror it.
            total = rows.swapaxes(-1, -2).copy() @ rows
        return functools.reduce(lambda a, b: np.add(a, b, out=a), scatters, total)

    def diagonal(self, scatter: Array) -> Array:
        if self is Form.FACTOR:
            return np.square(scatter).sum(axis=-2)
        return scatter if self is Form.DIAGONAL else scatter.diagonal(axis1=-2, axis2=-1)

    def squares_along(self, scatter: Array, directions: Array) -> Array:
        """The sum of squares of A @ v, for each row v of `directions`, from one whole scatter."""
        assert self is not Form.DIAGONAL
        product = directions @ scatter.T
        return np.einsum("ij,ij->i", product, product if self is Form.FACTOR else directions)

    def as_rows(self, scatter: Array) -> Array:
        """Rows that have this one scatter: one row for a diagonal, and else one for each column."""
        if self is Form.DIAGONAL:
            return np.sqrt(scatter)[None]
        return scatter if self is Form.FACTOR else _root(scatter)


def _correlations(gram: Array) -> tuple[Array, Array]:
    """The matrix scaled to have ones on its diagonal, or zeros, and the scale of each column."""
    scales = np.sqrt(gram.diagonal())
    divisors = np.where(scales > 0, scales, 1)
    return gram / divisors[:, None] / divisors, scales


def _root(gram: Array) -> Array:
    """Cholesky's factor, with pivoting, since collinear and constant columns make it singular."""
    correlations, scales = _correlations(gram)
    factor, pivots, rank, _ = lapack.dpstrf(correlations.T, np.finfo(float).eps, overwrite_a=True)
    factor[rank:] = 0
    return np.triu(factor).take(pivots.argsort(), axis=1) * scales


def condition_of(gram: Array) -> float:
    """About how many times a solution magnifies the rounding of a Gram matrix.

    Neither the scale of a column counts, nor a constant one, which is held exactly.
    """
    correlations, _ = _correlations(gram)
    np.fill_diagonal(correlations, 1)
    factor, failure = lapack.dpotrf(correlations)
    reciprocal = 0 if failure else lapack.dpocon(factor, np.linalg.norm(correlations, 1))[0]
    return float(1 / reciprocal) if reciprocal else np.inf
