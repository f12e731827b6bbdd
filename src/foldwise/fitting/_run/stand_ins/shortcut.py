"""Deciding, from the input alone, what the shortcut serves, and carrying that out."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...._messages import counted
from ..cuts import Cut, Side, Splits
from ..data import RunData
from ..plan import Plan
from ..worker import Job, Outcome
from . import gains
from .assessing import Assessment
from .batches import Batch, Batches
from .known_steps import UnsuitedError, is_bayes
from .recipes import Recipe, Recipes
from .summaries import Summaries, sklearn_on_threads, unless_input_is_bad
from .target import Target
from .together import FittedTogether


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
        self._limits = gains.LIMITS_ON_DASK
        self._recipes: list[Recipe] = []
        if data.is_on_dask or data.n_rows >= gains.LEAST_ROWS:
            try:
                self._choose(Recipes(plan, data), splits)
            except UnsuitedError as reason:
                self._give_up(str(reason))

    def _choose(self, recipes: Recipes, splits: Splits) -> None:
        data, served = self._data, recipes.served
        for reason in recipes.reasons:
            self._give_up(reason)
        if not served:
            return
        if not data.is_on_dask:
            gains.require_enough_values(served, data.n_rows, splits.n_splits)
        with unless_input_is_bad(data):
            self._target = Target.of(data, served[0].is_classifier)
        self._weights = recipes.weights
        if data.is_on_dask:
            if self._weights is None:  # The scores can get theirs in no other way.
                self._weights = next(iter(data.score_params.values()), None)
            self._recipes = served
            return
        self._recipes = [each for each in served if gains.has_room(each, self._target, splits)]
        if len(self._recipes) < len(served):
            self._give_up("X has too few rows for its columns, classes and folds")
        if self._recipes:
            self._limits = gains.limits_for(self._recipes, self._target, splits)

    def _give_up(self, reason: str) -> None:
        if self._data.is_on_dask:
            raise refusal(reason)
        self._explain(f"No stand-in rows are used, because {reason}.")

    @property
    def served(self) -> set[int]:
        """The numbers of the candidates."""
        return {each.number for recipe in self._recipes for each in recipe.leaf.candidates}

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
            gains.require_use_of_rows(self._recipes, self._data.n_rows, cuts)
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
            kind = recipe.source, recipe.passes_through_zero, is_bayes(recipe.example), recipe.dtype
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
        found = [
            (recipe, candidate.layout)
            for recipe in self._recipes
            for candidate in recipe.leaf.candidates
            if candidate.number == number
        ]
        if self._latest is None or not found:
            return None
        ((recipe, layout),) = found
        all_subsets = np.ones((1, self._latest.batch.column.n_folds), bool)
        with sklearn_on_threads():
            ((fit,),) = self._latest.fit([recipe], all_subsets)
        if fit.error is not None:
            raise fit.error
        return fit.finished(layout)
