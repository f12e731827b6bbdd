"""The pass that summarises X for a batch of splits, and what each recipe needs from it."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...._blocks import is_dask
from ...._blocks.blas import one_blas_thread
from ...._columns import ValueCounts, distinct_values
from ...._columns.taking import take
from ...._statistics.classes import Classes, find_classes
from ...._statistics.data import ScoringData, open_data
from ...._statistics.executor import Executor, execute
from ...._statistics.options import Options
from ...._statistics.scatter import Scatter, Scattering
from ...._statistics.scatter_forms import Form, condition_of
from ...._typing import Array
from ..cuts import Side
from ..data import RunData
from .batches import Batch, unions
from .fits import Fitter, Source
from .inputs import shape_of_target
from .known_steps import UnsuitedError, is_bayes, solves_on_rows
from .recipes import Recipe
from .rows import StandIns, is_within_range

# Up to here, the rounding of a Gram matrix moves a solution by 1e-11 of itself at most.
_MOST_CONDITION = 1e5


@dataclass(frozen=True)
class Target:
    """y, and the `shape` of one row. A classifier's has `distinct` values, its `classes`."""

    y: Any
    n_rows: int
    shape: tuple[int, ...]
    distinct: ValueCounts | None = None
    classes: Classes | None = None

    @classmethod
    def of(cls, data: RunData, is_classes: bool) -> "Target":
        if not is_classes:
            return cls(data.y, data.n_rows, shape_of_target(data.y))
        distinct = distinct_values(data.y, "y", beside_dask=data.is_on_dask)
        return cls(data.y, data.n_rows, (), distinct, find_classes({"y": distinct}, None))

    @property
    def n_outputs(self) -> int:
        return 0 if self.classes is not None else int(np.prod(self.shape))

    def of_stand_ins(self, rows: StandIns) -> Any:
        if self.distinct is None:
            return rows.values().reshape(-1, *self.shape)
        return self.labels(rows.codes)

    def labels(self, codes: Array) -> Any:
        """They are taken from y itself, so that a model gives its classes the same dtype."""
        assert self.distinct is not None
        if not is_dask(self.y):
            return take(self.y, self.distinct.first_rows[codes])
        dtype = getattr(self.y.dtype, "numpy_dtype", self.y.dtype)
        labels = self.distinct.values[codes]
        return labels.astype(dtype) if isinstance(dtype, np.dtype) else labels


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
        source, model = Source(recipe.front, recipe.last.is_weighted), recipe.example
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
    """Its checks change the warning filters, and on threads may put back the wrong ones."""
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
    by_source: dict[Source, Scatter]

    @classmethod
    def read(
        cls, data: RunData, weights: Any, target: Target, recipes: Sequence[Recipe], batch: Batch
    ) -> "Summaries":
        """In memory, Gram matrices are tried first. On Dask, a second read would cost too much."""
        n_subsets, form = batch.column.n_folds, Form.FACTOR if data.is_on_dask else Form.GRAM
        statistics = statistics_for(recipes, target, n_subsets, form)
        opened = open_data(
            batch.column,
            {"features": data.X, "y_true": target.y, "sample_weight": weights},
            statistics.values(),
            Options(),
            {"y_true": "y"},
        )
        summaries = cls(batch, target, *_compute(opened, statistics))
        summaries._require_enough_rows()
        exact = statistics_for(recipes, target, n_subsets, Form.FACTOR)
        again = {
            source: statistic
            for source, statistic in exact.items()
            if statistic != statistics[source] and not summaries._is_well_conditioned(source)
        }
        if again:
            summaries = replace(
                summaries, by_source=summaries.by_source | _compute(opened, again)[1]
            )
        return summaries

    def counts(self, side: Side) -> Array:
        """The number of rows in each split and class."""
        counts = next(iter(self.by_source.values())).counts
        return np.asarray(self.batch.takes[side] @ counts.reshape(len(counts), -1))

    def _require_enough_rows(self) -> None:
        trained, widest = self.counts(Side.TRAIN), max(s.front.width for s in self.by_source)
        if not self.counts(Side.TEST).any(axis=1).all():
            raise UnsuitedError("a split tests no rows")
        if trained.sum(axis=1).min() <= widest:
            raise UnsuitedError("a split trains on no more rows than X has columns")
        if self.target.classes is not None and np.count_nonzero(trained, axis=1).min() < 2:
            raise UnsuitedError("a split trains on one class alone")
        for summary in self.by_source.values():
            if not (self.batch.takes[Side.TRAIN] @ summary.weights.sum(axis=(1, 2))).all():
                raise UnsuitedError("a split's training rows have no weight")

    def _is_well_conditioned(self, source: Source) -> bool:
        """Whether the features of each pool are, in every training set and in all the rows."""
        trains, features = self.batch.takes[Side.TRAIN], slice(source.front.width)
        takes = np.vstack([trains, np.ones_like(trains[0])])
        return all(
            condition_of(gram[features, features]) <= _MOST_CONDITION
            for union in unions(self.by_source[source], takes)
            for gram in union.within
        )

    def fitters(self, takes: Array) -> Iterator[Fitter]:
        """One for each row of `takes`, which marks subsets."""
        by_source = [unions(summary, takes) for summary in self.by_source.values()]
        for of_sources in zip(*by_source, strict=True):
            yield Fitter(
                dict(zip(self.by_source, of_sources, strict=True)), self.target.of_stand_ins
            )


def _compute(
    data: ScoringData, statistics: dict[Source, Scattering]
) -> tuple[Executor, dict[Source, Scatter]]:
    executor, results = execute(
        data, lambda executor: (executor, executor.compute(list(statistics.values())))
    )
    if executor.facts.weight_exponent is not None or not all(map(is_within_range, results)):
        raise UnsuitedError("X, y or the weights come near the ends of the floats")
    return executor, dict(zip(statistics, results, strict=True))
