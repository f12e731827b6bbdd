"""Fitted models as arrays, so that one kernel predicts for every candidate and split.

A linear model gives ``constant + sum(slope * x)``, and naive Bayes ``constant + sum(slope * (x -
centre)²)`` for each class. Here x is measured from an origin among the training rows, so that a
huge mean costs no precision, or from zero if the model has no intercept. A scaler only changes the
slopes and the centres.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...._blocks import as_kernel_array
from ...._columns import code_dtype
from ...._kernels import predicting as kernels
from ...._typing import Array, Matrix
from ..._outputs import PREDICTIONS, PROBABILITIES
from .fits import Fit, shift_and_scale
from .known_steps import is_bayes

# Features by rows, within the fastest cache. A power of two would crowd one part of that.
_TILE = (24, 136)


class _Terms(NamedTuple):
    """By line, which is an output or a class, and the first two by feature."""

    centres: Array
    slopes: Array
    constants: Array


def _terms(fit: Fit, origin: Array) -> _Terms:
    model, (shift, scale) = fit.last, shift_and_scale(fit.scaler)
    scaled_origin = (origin - shift) / scale
    if is_bayes(model):
        constants = np.log(model.class_prior_) - np.log(2 * np.pi * model.var_).sum(axis=1) / 2
        return _Terms(
            (model.theta_ - scaled_origin) * scale, -0.5 / (model.var_ * scale**2), constants
        )
    coefficients = np.atleast_2d(model.coef_)
    return _Terms(
        np.zeros(1), coefficients / scale, coefficients @ scaled_origin + model.intercept_
    )


def _log_of_total(logs: Array) -> Array:
    """``logsumexp`` over the lines."""
    if logs.shape[1] == 2:
        return np.asarray(np.logaddexp(logs[:, :1], logs[:, 1:]))
    top = logs.max(axis=1, keepdims=True)
    return np.asarray(np.log(np.exp(logs - top).sum(axis=1, keepdims=True)) + top)


@dataclass(frozen=True)
class Predictor:
    """Models that were fitted on the same rows, and are of one kind.

    The terms are by split, by candidate, by line and by feature.

    There is a line for each output, or for each of `n_classes`; but a linear classifier of two has
    one. A class that a model never saw has a constant of minus infinity.
    """

    origins: Array
    terms: _Terms
    n_classes: int
    is_bayes: bool
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, fits: Sequence[Sequence[Fit]], n_outputs: int, seen: Array | None) -> "Predictor":
        """`fits` are by split and candidate. `seen` marks the classes that each split trains on."""
        recipe, n_classes = fits[0][0].recipe, 0 if seen is None else seen.shape[1]
        has_squares = is_bayes(recipe.example)
        n_lines = n_outputs if seen is None else n_classes - (n_classes == 2 and not has_squares)
        shape = (len(fits), len(fits[0]), n_lines)
        centres, slopes = np.zeros((2, *shape, recipe.front.width))
        terms = _Terms(centres, slopes, np.zeros(shape))
        origins = np.zeros((len(fits), recipe.front.width))
        for split, candidate in np.ndindex(shape[:2]):
            if (fit := fits[split][candidate]).error is not None:
                continue
            origins[split] = fit.origin
            with np.errstate(divide="ignore", invalid="ignore"):
                own, lines = _terms(fit, origins[split]), np.ones(n_lines, bool)
            if seen is not None and n_lines == n_classes:
                lines, terms.constants[split, candidate] = seen[split], -np.inf
                if len(own.slopes) == 1 and not has_squares:  # It saw two of the classes.
                    signs = np.array([-1.0, 1.0])
                    own = _Terms(own.centres, signs[:, None] * own.slopes, signs * own.constants)
            for target, values in zip(terms, own, strict=True):
                target[split, candidate, lines] = values
        return cls(origins, terms, n_classes, has_squares, recipe.dtype)

    @property
    def n_candidates(self) -> int:
        return int(self.terms.constants.shape[1])

    @property
    def n_lines(self) -> int:
        return int(self.terms.constants.shape[2])

    def only(self, splits: slice, candidates: slice) -> "Predictor":
        terms = _Terms(*(np.ascontiguousarray(each[splits, candidates]) for each in self.terms))
        return replace(self, origins=self.origins[splits], terms=terms)

    def sums(self, matrix: Matrix, rows: Array, ends: Array) -> Array:
        """By candidate, line and row. Each split's `rows` stop at its entry of `ends`."""
        out = np.empty((self.n_candidates * self.n_lines, len(rows)))
        by_line = (each.reshape(len(ends), len(out), *each.shape[3:]) for each in self.terms)
        terms = tuple(map(as_kernel_array, (self.origins, *by_line)))
        kernels.add_terms(matrix, rows, ends, terms, self.is_bayes, np.empty(_TILE), out)
        return out.reshape(self.n_candidates, self.n_lines, len(rows))

    def output(self, method: str, sums: Array, lines: slice = slice(None)) -> Array:
        """By candidate, line and row, but a classifier's predictions are one line of codes."""
        if method == PREDICTIONS and self.n_classes > 2:
            return sums.argmax(axis=1, keepdims=True).astype(code_dtype(self.n_classes))
        if method == PREDICTIONS and self.n_classes:
            return np.greater(sums[:, -1:], sums[:, :1] if self.is_bayes else 0).view(np.uint8)
        output = sums[:, lines]
        if self.is_bayes:
            # This order of operations is scikit-learn's, so probabilities reach 1 where its do.
            with np.errstate(invalid="ignore"):
                output = output - _log_of_total(sums)
        if method == PROBABILITIES:
            np.exp(output, out=output)
        elif self.n_classes > 2:
            output = np.maximum(output, np.finfo(self.dtype).min)
        return output.astype(self.dtype, copy=False)
