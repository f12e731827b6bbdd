"""Losses of predicted probabilities, and hits among the highest scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from .._blocks import as_kernel_array
from .._columns import Numbers, refuse_rows
from .._columns.codes import add_lanes, lane_bits
from .._kernels import metrics
from .._typing import Array
from .classes import WrongGuessError
from .executor import Executor
from .facts import Facts
from .reading import FEW_ROWS, Block
from .statistic import CLASS_SCORES, Derived, Mergeable, Statistic
from .sums import MeanLoss, Means, sum_by_subset

_FLOAT32_EPSILON = 2.0**-23
_TILE = 256


def _refuse_improbable(column: Numbers) -> None:
    column.refuse_non_finite()
    remedy = "Probabilities lie between 0 and 1: pass those of predict_proba, not decision values."
    refuse_rows(column.name, column, lambda p: (p < 0) | (p > 1), "impossible value", remedy)


def true_class_chances(block: Block) -> Array:
    """A new array of the probability that each row was given of its true class."""
    scores, column = block.facts.scores, block.data.numbers("y_score")
    truth, given = block.codes(scores.classes, "y_true"), block.numbers("y_score")
    chances = np.empty(block.n_rows)
    if scores.width == 1:
        are_valid = metrics.pick_binary_chances(truth, scores.positive, given, chances)
        gap_from_one = 0.0 if are_valid else np.nan
    else:
        gap_from_one = metrics.pick_chances(truth, given, chances)
    if np.isnan(gap_from_one):
        _refuse_improbable(column)
    # Probabilities made in float32 often arrive widened, so that precision is always allowed for.
    if gap_from_one > max(column.epsilon, _FLOAT32_EPSILON) ** 0.5:
        block.warn(
            f"The rows of {column.name} do not sum to one, so they may not be probabilities of "
            "all the classes. They were scored as they are."
        )
    return chances


def log_losses(block: Block) -> Array:
    scores, column = block.facts.scores, block.data.numbers("y_score")
    if block.weights is not None or block.facts.n_rows <= FEW_ROWS:
        logs = true_class_chances(block)
        metrics.clipped_logs(column.epsilon, logs)
        return 0.0 - sum_by_subset(block, logs)
    # Without weights, a sum of logarithms is the logarithm of a product, which is far cheaper.
    if scores.width == 1:
        truth, positive = block.unchecked_codes(scores.classes, "y_true"), scores.positive
        chances = block.numbers("y_score")
    else:
        truth, positive = as_kernel_array(np.ones(block.n_rows, np.uint8)), 1
        chances = as_kernel_array(true_class_chances(block))
    bits = lane_bits(block.n_subsets, block.n_rows)
    products, logs = np.ones(block.n_subsets << bits), np.zeros(block.n_subsets << bits)
    if not metrics.multiply_likelihoods(
        (block.subsets, truth, chances),
        positive,
        column.epsilon,
        bits,
        products,
        logs,
        np.empty(_TILE),
    ):
        _refuse_improbable(column)
        raise WrongGuessError
    return add_lanes(0.0 - logs - np.log(products), bits)[:, None]


def brier_losses(block: Block) -> Array:
    width, losses = block.facts.scores.width, true_class_chances(block)
    if width == 1:
        np.square(np.subtract(1, losses, out=losses), out=losses)
    else:
        metrics.squared_distances(block.numbers("y_score"), losses)
    # As in scikit-learn, a binary score lies in [0, 1], and a multiclass one in [0, 2].
    return sum_by_subset(block, losses) / (2 if width == 2 else 1)


@dataclass(frozen=True)
class _TopHits:
    """A `BlockLoss` of 1 for a hit. One column of scores is positive above the `threshold`."""

    threshold: float

    def __call__(self, block: Block) -> Array:
        scores, k = block.facts.scores, block.facts.options.top_k
        truth, given = block.codes(scores.classes, "y_true"), block.numbers("y_score")
        if k >= (n_classes := max(scores.width, 2)):
            message = f"top_k_accuracy is always 1, since k={k} covers all {n_classes} classes."
            block.warn(message, UndefinedMetricWarning)
        hits = np.empty(block.n_rows)
        if scores.width == 1:
            is_positive = truth == scores.positive
            hits[:] = True if k > 1 else (given > self.threshold) == is_positive
            are_finite = np.isfinite(given).all()
        else:
            are_finite = metrics.among_top(truth, given, k, hits)
        if not are_finite:
            block.data.numbers("y_score").refuse_non_finite()
        return sum_by_subset(block, hits)


@dataclass(frozen=True)
class _AreProbabilities(Mergeable[bool]):
    reads = CLASS_SCORES

    def summarise(self, block: Block) -> bool:
        return bool(abs(block.numbers("y_score") - 0.5).max() <= 0.5)

    def merge(self, earlier: bool, later: bool) -> bool:
        return earlier and later


@dataclass(frozen=True)
class TopHits(Derived[Means]):
    """The share of rows whose true class is among the k highest scores."""

    reads = CLASS_SCORES

    def ingredients(self, facts: Facts) -> Sequence[Statistic[Any]]:
        as_decisions = MeanLoss(_TopHits(threshold=0.0), CLASS_SCORES)
        if facts.scores.width > 1 or facts.options.top_k > 1:
            return (as_decisions,)
        # Which threshold applies is known only after the pass, so both are counted.
        return as_decisions, MeanLoss(_TopHits(threshold=0.5), CLASS_SCORES), _AreProbabilities()

    def finish(self, executor: Executor, ingredients: Sequence[Any]) -> Means:
        if len(ingredients) == 1:
            return ingredients[0]
        as_decisions, as_probabilities, are_probabilities = ingredients
        return as_probabilities if are_probabilities else as_decisions
