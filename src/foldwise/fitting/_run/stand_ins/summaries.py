"""The pass that summarises X for a batch of splits, and what each recipe needs from it."""

import contextlib
import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...._blocks import run
from ...._blocks.blas import one_blas_thread
from ...._blocks.threads import n_threads
from ...._caching import cached
from ...._statistics.data import open_data
from ...._statistics.executor import Executor, execute
from ...._statistics.options import Options
from ...._statistics.scatter import Scatter, Scattering
from ...._statistics.scatter_forms import Form, condition_of
from ...._typing import Array
from ..cuts import Side
from ..data import RunData
from .batches import Batch, unions
from .fits import Fit, Fitter
from .known_steps import UnsuitedError, is_bayes, solves_on_rows
from .recipes import Recipe, Source
from .rows import is_within_range
from .target import Target

# Up to here, the rounding of a Gram matrix moves a solution by 1e-11 of itself at most.
_MOST_CONDITION = 1e5
# From this many columns, a fit is mostly BLAS, which other threads need not wait for.
_LEAST_WIDTH_FOR_THREADS = 128


def statistics_for(
    recipes: Iterable[Recipe], target: Target, n_subsets: int, form_on_rows: Form
) -> dict[Source, Scattering]:
    """The least that serves them all. `form_on_rows` is for solvers that work on the rows."""
    statistics: dict[Source, Scattering] = {}

    def need(source: Source, form: Form, kept_apart: bool) -> None:
        if known := statistics.get(source):
            form, kept_apart = max(form, known.form), kept_apart or known.kept_apart
        statistics[source] = Scattering(
            form,
            target.n_rows,
            n_subsets,
            source.front.width,
            target.n_outputs,
            source.front.transform,
            target.classes,
            kept_apart,
            source.is_weighted,
        )

    for recipe in recipes:
        source, model = recipe.source, recipe.example
        if is_bayes(model):
            need(source, Form.DIAGONAL, kept_apart=True)
            need(source._replace(is_weighted=False), Form.DIAGONAL, kept_apart=False)
        else:
            form = form_on_rows if solves_on_rows(model) else Form.GRAM
            need(source, form, kept_apart=getattr(model, "class_weight", None) is not None)
        if recipe.scaler is not None:
            need(Source(recipe.front, recipe.scaler.is_weighted), Form.DIAGONAL, kept_apart=False)
    return statistics


@contextlib.contextmanager
def sklearn_on_threads() -> Iterator[None]:
    """A context in which our threads may call scikit-learn and BLAS.

    scikit-learn's checks change the warning filters, and on threads may put back the wrong ones.
    """
    with warnings.catch_warnings(), one_blas_thread():
        yield


@contextlib.contextmanager
def unless_input_is_bad(data: RunData) -> Iterator[None]:
    """In memory, bad input is left to an ordinary fit, which raises scikit-learn's own error."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if data.is_on_dask:
            raise
        first_sentence = str(error).partition("\n")[0].partition(". ")[0]
        raise UnsuitedError(first_sentence.rstrip(".")) from error


@dataclass(frozen=True)
class Summaries:
    """The scatter of each source in a batch's subsets. The `executor` can read the rows again."""

    batch: Batch
    target: Target
    executor: Executor
    statistics: dict[Source, Scattering]
    by_source: dict[Source, Scatter]

    @classmethod
    def read(
        cls, data: RunData, weights: Any, target: Target, recipes: Sequence[Recipe], batch: Batch
    ) -> "Summaries":
        """In memory, Gram matrices are tried first. On Dask, a second read would cost too much."""
        form = Form.FACTOR if data.is_on_dask else Form.GRAM
        statistics = statistics_for(recipes, target, batch.column.n_folds, form)
        columns = {"features": data.X, "y_true": target.y, "sample_weight": weights}
        opened = open_data(batch.column, columns, statistics.values(), Options(), {"y_true": "y"})

        def summarise(executor: Executor) -> "Summaries":
            return cls(batch, target, executor, statistics, _compute(executor, statistics))

        summaries = execute(opened, summarise)
        summaries._require_enough_rows()
        return summaries

    def fit(self, recipes: Sequence[Recipe], takes: Array) -> list[list[Fit]]:
        """On the subsets that each row of `takes` marks, and then by recipe."""
        self._ensure_exact(takes, ((each.source, each.example) for each in recipes))
        fits = list(self._fit_each(recipes, takes))
        # A ridge may have fallen back on SVD. The other solvers on rows have been seen to.
        unchecked = (fit for own in fits for fit in own if not solves_on_rows(fit.recipe.example))
        if self._ensure_exact(takes, ((fit.recipe.source, fit.last) for fit in unchecked)):
            return list(self._fit_each(recipes, takes))
        return fits

    def _ensure_exact(self, takes: Array, models: Iterable[tuple[Source, Any]]) -> bool:
        """Replace Gram matrices that are too rough for these models, and say if there were any."""
        on_rows = dict.fromkeys(source for source, model in models if solves_on_rows(model))
        again = {
            source: replace(self.statistics[source], form=Form.FACTOR)
            for source in on_rows
            if self.by_source[source].form is Form.GRAM
            and not self._is_well_conditioned(source, takes)
        }
        if again:
            self.by_source.update(_compute(self.executor, again))
        return bool(again)

    def _fit_each(self, recipes: Sequence[Recipe], takes: Array) -> Iterator[list[Fit]]:
        def fit_all(fitter: Fitter) -> list[Fit]:
            return [fitter.fit(recipe) for recipe in recipes]

        by_source = [unions(summary, takes) for summary in self.by_source.values()]
        fitters = (
            Fitter(dict(zip(self.by_source, of_sources, strict=True)), self.target.of_stand_ins)
            for of_sources in zip(*by_source, strict=True)
        )
        is_wide = any(source.front.width >= _LEAST_WIDTH_FOR_THREADS for source in self.by_source)
        while some := list(itertools.islice(fitters, n_threads() if is_wide else 1)):
            yield from run(fit_all, some)

    @cached
    def counts(self) -> dict[Side, Array]:
        """The number of rows by side, split and class."""
        counts = next(iter(self.by_source.values())).counts
        by_class = counts.reshape(len(counts), -1)
        return {side: takes @ by_class for side, takes in self.batch.takes.items()}

    def _require_enough_rows(self) -> None:
        trained, widest = self.counts[Side.TRAIN], max(s.front.width for s in self.by_source)
        if not self.counts[Side.TEST].any(axis=1).all():
            raise UnsuitedError("a split tests no rows")
        if trained.sum(axis=1).min() <= widest:
            raise UnsuitedError("a split trains on no more rows than X has columns")
        if self.target.classes is not None and np.count_nonzero(trained, axis=1).min() < 2:
            raise UnsuitedError("a split trains on one class alone")
        for summary in self.by_source.values():
            if not (self.batch.takes[Side.TRAIN] @ summary.weights.sum(axis=(1, 2))).all():
                raise UnsuitedError("a split's training rows have no weight")

    def _is_well_conditioned(self, source: Source, takes: Array) -> bool:
        features = slice(source.front.width)
        return all(
            condition_of(gram[features, features]) <= _MOST_CONDITION
            for union in unions(self.by_source[source], takes)
            for gram in union.within
        )


def _compute(executor: Executor, statistics: dict[Source, Scattering]) -> dict[Source, Scatter]:
    results = executor.compute(list(statistics.values()))
    if executor.facts.weight_exponent is not None or not all(map(is_within_range, results)):
        raise UnsuitedError("X, y or the weights come near the ends of the floats")
    return dict(zip(statistics, results, strict=True))
