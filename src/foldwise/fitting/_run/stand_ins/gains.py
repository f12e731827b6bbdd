"""Whether the shortcut would be quicker than ordinary fits, as far as sizes alone can tell."""

from collections.abc import Sequence

from ...._statistics.scatter_forms import Form
from ..cuts import Cut, Splits
from .batches import MOST_SUBSETS, Limits
from .known_steps import UnsuitedError
from .recipes import Recipe
from .summaries import statistics_for
from .target import Target

# A small fit is mostly scikit-learn's checks, which stand-ins do not spare.
LEAST_ROWS = 1000
# The shortcut must spare reading so many values of X to repay its work for each split, and for the
# pass. Each row counts as a few values more than it has.
VALUES_A_SPLIT, VALUES_A_PASS, _VALUES_A_ROW = 50_000, 200_000, 4
# X must be this many times the size of its summaries: to take the shortcut at all, and to cross the
# subsets of several splits so that they share a pass.
_LEAST_RATIO, _RATIO_TO_MULTIPLY = 1.5, 64
_MOST_MULTIPLIED = 256
_LEAST_SHARE_FITTED = 0.5
# On Dask there is no ordinary fit to fall back on, and each partition holds a summary of its own.
LIMITS_ON_DASK = Limits(cheap=32, most=MOST_SUBSETS)


def require_enough_values(recipes: Sequence[Recipe], n_rows: int, n_splits: int) -> None:
    spared = n_rows * sum(recipe.front.width + _VALUES_A_ROW for recipe in recipes)
    if spared < VALUES_A_SPLIT + VALUES_A_PASS / n_splits:
        raise UnsuitedError("X is too small to gain from them")


def require_use_of_rows(recipes: Sequence[Recipe], n_rows: int, cuts: Sequence[Cut]) -> None:
    if len(recipes) * sum(cut.n_train for cut in cuts) < _LEAST_SHARE_FITTED * n_rows:
        raise UnsuitedError("the splits train on too little of X to repay a pass over it all")


def _room(recipes: Sequence[Recipe], target: Target, ratio: float) -> int:
    """For how many subsets, if X is to be `ratio` times the size of their summaries."""
    of_one_subset = statistics_for(recipes, target, 1, Form.GRAM).values()
    return min(int(target.n_rows * each.width / (ratio * each.n_numbers)) for each in of_one_subset)


def _n_subsets(splits: Splits) -> int:
    """Splits that are not folds may add the rows that are always, or never, trained on."""
    return max(map(len, splits.columns), default=splits.n_splits + 2)


def has_room(recipe: Recipe, target: Target, splits: Splits) -> bool:
    return _room([recipe], target, _LEAST_RATIO) >= _n_subsets(splits)


def limits_for(recipes: Sequence[Recipe], target: Target, splits: Splits) -> Limits:
    most = max(_room(recipes, target, _LEAST_RATIO), _n_subsets(splits))
    cheap = _room(recipes, target, _RATIO_TO_MULTIPLY)
    return Limits(min(cheap, _MOST_MULTIPLIED), min(most, MOST_SUBSETS))
