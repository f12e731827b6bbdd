"""Scores that need no predictions: a linear model's squared error follows from the scatter."""

from collections.abc import Collection, Iterable

import numpy as np

from ...._metrics.table import METRICS
from ...._statistics.moments import ERROR, TRUTH, Moments, TargetVariation, Variation
from ...._statistics.options import Options
from ...._statistics.scatter import Scatter
from ...._statistics.scatter_forms import Form
from ...._statistics.sums import MeanLoss, Means
from ...._statistics.value_losses import squared_errors
from ...._typing import Array
from .predictors import Predictor

# From a Gram matrix, errors are a difference of large terms. Below this share of those, too few of
# their digits are left, and the score is left to the predictions.
_LEAST_SHARE = 1e-5


def _is_of_squares(name: str) -> bool:
    statistic = METRICS[name].statistic
    return isinstance(statistic, MeanLoss) and statistic.loss is squared_errors


def needs_no_predictions(name: str) -> bool:
    return _is_of_squares(name) or isinstance(METRICS[name].statistic, TargetVariation)


def _variation(union: Scatter, predictor: Predictor, split: int) -> tuple[Variation, Array]:
    """With a subset for each candidate. And the least sums of squares that can be trusted."""
    _, slopes, constants = (each[split] for each in predictor.terms)
    n_candidates, n_outputs, n_features = slopes.shape
    pivot, offset, scatter = union.pivots[0, 0], union.offsets[0, 0], union.within[0]
    features, outputs = slice(n_features), slice(n_features, None)
    # A row's error is its product with one of these, but for a constant.
    directions = np.concatenate([-slopes, np.tile(np.eye(n_outputs), (n_candidates, 1, 1))], axis=2)
    diagonal, moments = union.form.diagonal(scatter), np.zeros((4, n_candidates, n_outputs, 1, 2))
    weights, means, _, squares = moments[..., 0, :]
    weights[:] = union.weights[0, 0]
    means[..., TRUTH], squares[..., TRUTH] = union.means[0, 0, outputs], diagonal[outputs]
    shift = slopes @ ((pivot[features] - predictor.origins[split]) + offset[features])
    means[..., ERROR] = (pivot[outputs] - constants) + offset[outputs] - shift
    along = union.form.squares_along(scatter, directions.reshape(-1, len(diagonal)))
    squares[..., ERROR] = np.maximum(along, 0).reshape(n_candidates, n_outputs)
    variation = Variation(Moments(*moments), np.full(n_candidates, union.counts.sum()))
    return variation, directions**2 @ diagonal * _LEAST_SHARE * (union.form is Form.GRAM)


def scores_from_scatter(
    metrics: Collection[str], unions: Iterable[Scatter], predictor: Predictor
) -> dict[str, Array]:
    """By candidate and split, for those of the metrics that come out exact in all of them."""
    variations, floors = zip(
        *(_variation(union, predictor, split) for split, union in enumerate(unions)), strict=True
    )
    moments = Moments(
        *map(np.concatenate, zip(*(each.moments for each in variations), strict=True))
    )
    variation = Variation(moments, np.concatenate([each.sizes for each in variations]))
    errors, floor = variation.squares(ERROR, centred=False), np.concatenate(floors)
    means = Means(errors, variation.weights[:, 0], squared_errors)
    scores = {}
    for name in metrics:
        # A share of the variance is near 1 where the errors are small, and so needs fewer digits.
        summary, size = (
            (means, errors) if _is_of_squares(name) else (variation, variation.squares(TRUTH))
        )
        if (size >= floor).all():
            scores[name] = METRICS[name].values(summary, Options()).reshape(len(floors), -1).T
    return scores
