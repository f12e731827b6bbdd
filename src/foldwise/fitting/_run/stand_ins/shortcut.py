"""Deciding, from the input alone, what the shortcut serves, and carrying that out."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...._messages import counted
from ...._statistics.scatter import Scattering
from ...._statistics.scatter_forms import Form
from ..cuts import Cut, Side, Splits
from ..data import RunData
from ..plan import Plan
from ..worker import Job, Outcome
from .assessing import Assessment
from .batches import MOST_SUBSETS, Batch, Batches, Limits
from .known_steps import UnsuitedError, is_bayes
from .recipes import Recipe, Recipes
from .summaries import Summaries, Target, sklearn_on_threads, statistics_for, unless_input_is_bad
from .together import FittedTogether

# A small fit is mostly scikit-learn's checks, which stand-ins do not spare. So many values of X
# must go unread to repay the overhead of each split, and of the pass. Cutting a row counts as four.
LEAST_ROWS, VALUES_A_SPLIT, VALUES_A_PASS, _VALUES_A_ROW = 1000, 50_000, 200_000, 4
# X is to be this many times the size of its summaries, and this many if subsets are to multiply.
_LEAST_GAIN, _GAIN_TO_MULTIPLY = 1.5, 64
_LEAST_SHARE_FITTED = 0.5
_MOST_MULTIPLIED, _MOST_MULTIPLIED_ON_DASK = 256, 32


class FittedBatch(NamedTuple):
    """The models of each kind, on the splits from `first` on, and the seconds of their pass."""

    kinds: list[FittedTogether]
    cuts: list[Cut]
    first: int
    pass_time: float


def refusal(reason: str) -> ValueError:
    return ValueError(
        "On a Dask collection, only linear models that can be fitted on stand-in rows are "
        f"cross-validated. This one cannot be, because {reason}. Change that, or compute() the "
        "input first: joblib's Dask backend can then fit any model on the cluster."
    )


class Shortcut:
    """For one run. `explain` is told in sentences what is done, and why anything is not."""

    def __init__(
        self,
        plan: Plan,
        data: RunData,
        splits: Splits,
        explain: Callable[[str], None] | None = None,
    ) -> None:
        self._data, self._explain = data, explain or (lambda _: None)
        self._latest: Summaries | None = None
        self._limits = Limits(_MOST_MULTIPLIED_ON_DASK, MOST_SUBSETS)
        self._recipes: list[Recipe] = []
        if data.n_rows < LEAST_ROWS and not data.is_on_dask:
            return
        recipes = Recipes(plan, data)
        for reason in recipes.reasons:
            self._give_up(reason)
        self._weights = recipes.weights
        if self._weights is None and data.is_on_dask:
            self._weights = next(iter(data.score_params.values()), None)
        if recipes.served:
            try:
                with unless_input_is_bad(data):
                    self._target = Target.of(data, recipes.served[0].is_classifier)
                self._recipes = recipes.served
                if not data.is_on_dask:
                    self._keep_those_that_gain(splits)
            except UnsuitedError as reason:
                self._give_up(str(reason))

    def _give_up(self, reason: str) -> None:
        if self._data.is_on_dask:
            raise refusal(reason)
        self._explain(f"No stand-in rows are used, because {reason}.")

    @property
    def served(self) -> set[int]:
        """The numbers of the candidates."""
        return {each.number for recipe in self._recipes for each in recipe.leaf.candidates}

    def _keep_those_that_gain(self, splits: Splits) -> None:
        """Drop the candidates whose summaries would be too large, and set limits for the others."""
        spared = self._data.n_rows * sum(each.front.width + _VALUES_A_ROW for each in self._recipes)
        if spared < VALUES_A_SPLIT + VALUES_A_PASS / splits.n_splits:
            self._recipes = []
            raise UnsuitedError("X is too small to gain from them")
        n_folds = max((len(folds) for folds in splits.columns), default=splits.n_splits + 2)
        kept = [recipe for recipe in self._recipes if self._room([recipe], _LEAST_GAIN) >= n_folds]
        if len(kept) < len(self._recipes):
            self._give_up("X has too few rows for its columns, classes and folds")
        self._recipes = kept
        if kept:
            most = min(max(self._room(kept, _LEAST_GAIN), n_folds), MOST_SUBSETS)
            self._limits = Limits(min(self._room(kept, _GAIN_TO_MULTIPLY), _MOST_MULTIPLIED), most)

    def _room(self, recipes: list[Recipe], gain: float) -> int:
        """For how many subsets."""

        def of(statistic: Scattering) -> int:
            return int(self._data.n_rows * statistic.width / (gain * statistic.n_numbers))

        return min(map(of, statistics_for(recipes, self._target, 1, Form.GRAM).values()))

    def _require_use_of_rows(self, cuts: list[Cut]) -> None:
        n_fitted = len(self._recipes) * sum(cut.n_train for cut in cuts)
        if n_fitted < _LEAST_SHARE_FITTED * self._data.n_rows:
            raise UnsuitedError("the splits train on too little of X to repay a pass over it all")

    def fit(self, batches: Batches) -> Iterator[FittedBatch]:
        """Every batch, or those before one that is unsuited, which is then left in `batches`."""
        try:
            for batch, cuts in batches.within(self._limits):
                yield self._fit(batch, cuts, batches.n_taken)
        except UnsuitedError as reason:
            self._give_up(str(reason))

    def _fit(self, batch: Batch, cuts: list[Cut], first: int) -> FittedBatch:
        started, self._latest = time.perf_counter(), None
        if not self._data.is_on_dask:
            self._require_use_of_rows(cuts)
        with sklearn_on_threads(), unless_input_is_bad(self._data):
            summaries = Summaries.read(
                self._data, self._weights, self._target, self._recipes, batch
            )
            pass_time = time.perf_counter() - started
            fits = summaries.fit(self._recipes, batch.takes[Side.TRAIN])
        self._latest = summaries
        self._explain(
            f"One pass over X serves {counted(len(batch), 'split')} of "
            f"{counted(len(self.served), 'candidate')}, which are fitted on stand-in rows."
        )
        places: dict[object, list[int]] = {}
        for place, recipe in enumerate(self._recipes):
            kind = recipe.source, is_bayes(recipe.example), recipe.dtype
            places.setdefault(kind, []).append(place)
        kinds = [
            FittedTogether(summaries, [[each[i] for i in alike] for each in fits], self._weights)
            for alike in places.values()
        ]
        return FittedBatch(kinds, cuts, first, pass_time)

    def outcomes(self, job: Job, batches: Batches) -> Iterator[Outcome]:
        for kinds, cuts, first, pass_time in self.fit(batches):
            share = pass_time / len(kinds[0].fits) / len(self.served)
            for models in kinds:
                yield from Assessment(models, job, self._data, first, share).outcomes(cuts)

    def refit(self, number: int) -> Any:
        """A candidate fitted on all the rows, or None if it must be in the ordinary way."""
        pairs = ((recipe, each) for recipe in self._recipes for each in recipe.leaf.candidates)
        recipe, candidate = next((pair for pair in pairs if pair[1].number == number), (None, None))
        if self._latest is None or recipe is None or candidate is None:
            return None
        with sklearn_on_threads():
            ((fit,),) = self._latest.fit(
                [recipe], np.ones((1, self._latest.batch.column.n_folds), bool)
            )
        if fit.error is not None:
            raise fit.error
        return fit.finished(candidate.layout)
