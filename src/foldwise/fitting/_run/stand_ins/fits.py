"""Fitting scikit-learn's estimators on stand-in rows, and leaving them as a fit on X would."""

import contextlib
import copy
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn.utils.validation import validate_data

from ...._compat.sklearn_names import validate_parameters
from ...._statistics.scatter import Scatter
from ...._typing import Array
from ..steps import Layout
from .known_steps import is_bayes
from .recipes import Estimator, Recipe, Source
from .rows import StandIns, stand_ins


@dataclass(frozen=True)
class Fit:
    """One recipe on one set of rows, in float64. `origin` is where to measure new rows from.

    If it failed, `error` is set and there is no `last` step.
    """

    recipe: Recipe
    seconds: float
    scaler: Any = None
    last: Any = None
    origin: Array | None = None
    error: Exception | None = None

    def finished(self, layout: Layout) -> Any:
        """The whole model, with the names and dtypes that it would have taken from X."""
        front, last = self.recipe.front, copy.deepcopy(self.last)
        steps, head = copy.deepcopy(list(front.steps)), front.head
        if self.scaler is not None:
            steps.append(copy.deepcopy(self.scaler))
            validate_data(steps[-1], head, skip_check_array=True)
            head = steps[-1].transform(head, copy=True)
        validate_data(last, head, skip_check_array=True)
        for name, value in vars(last).items():
            is_learnt = name.endswith("_") and name != "classes_"
            if is_learnt and getattr(value, "dtype", None) == np.float64:
                setattr(last, name, value.astype(self.recipe.dtype, copy=False))
        return layout.assemble(iter([*steps, last]))


def shift_and_scale(scaler: Any) -> tuple[Any, Any]:
    """What a fitted scaler, or None, subtracts from each column, and then divides it by."""
    if scaler is None:
        return 0.0, 1.0
    return scaler.mean_ if scaler.with_mean else 0.0, scaler.scale_ if scaler.with_std else 1.0


@contextlib.contextmanager
def _set_for_now(model: Any, name: str, value: Any) -> Iterator[None]:
    validate_parameters(model)
    own = getattr(model, name)
    setattr(model, name, value)
    try:
        yield
    finally:
        setattr(model, name, own)


class Fitter:
    """Fits recipes on one set of rows. `target` makes a y of its stand-ins' last columns."""

    def __init__(self, unions: Mapping[Source, Scatter], target: Callable[[StandIns], Any]) -> None:
        self._unions, self._target = unions, target
        # Threads do not inherit it. Routing would refuse the weights of stand-ins.
        self._config = sklearn.get_config() | {
            "assume_finite": True,
            "enable_metadata_routing": False,
        }
        self._scalers: dict[Estimator, Any] = {}
        self._rows: dict[tuple[Source, Estimator | None], StandIns] = {}

    def fit(self, recipe: Recipe) -> Fit:
        started = time.perf_counter()
        source = recipe.source
        try:
            with sklearn.config_context(**self._config):
                scaler, last = self._scaler(recipe), self._fit_last(recipe, source)
        except Exception as error:
            return Fit(recipe, time.perf_counter() - started, error=error)
        origin = self._features(source).origin
        origin = np.zeros_like(origin) if recipe.passes_through_zero else origin
        return Fit(recipe, time.perf_counter() - started, scaler, last, origin)

    def _stand_ins(self, source: Source) -> StandIns:
        if (source, None) not in self._rows:
            self._rows[source, None] = stand_ins(self._unions[source])
        return self._rows[source, None]

    def _features(self, source: Source, recipe: Recipe | None = None) -> StandIns:
        """The stand-ins without their y, and after the scaler of any `recipe`."""
        rows = self._stand_ins(source).columns(slice(source.front.width))
        if recipe is None or recipe.scaler is None:
            return rows
        if (source, recipe.scaler) not in self._rows:
            shift, scale = shift_and_scale(self._scaler(recipe))
            self._rows[source, recipe.scaler] = rows._replace(
                origin=(rows.origin - shift) / scale, deviations=rows.deviations / scale
            )
        return self._rows[source, recipe.scaler]

    def _scaler(self, recipe: Recipe) -> Any:
        if recipe.scaler is None:
            return None
        if recipe.scaler not in self._scalers:
            is_weighted = recipe.scaler.is_weighted
            source = Source(recipe.front, is_weighted)
            rows = self._features(source).by_column()
            scaler = recipe.scaler.make().fit(rows.values(), sample_weight=rows.weights)
            if scaler.mean_ is None:  # With nothing to learn, it counts rows and not their weight.
                n_rows = self._unions[source].counts.sum()
                scaler.n_samples_seen_ = n_rows.astype(recipe.dtype) if is_weighted else n_rows
            self._scalers[recipe.scaler] = scaler
        return self._scalers[recipe.scaler]

    def _fit_last(self, recipe: Recipe, source: Source) -> Any:
        model, rows = recipe.last.make(), self._features(source, recipe)
        X, weights, codes = rows.values(), rows.weights, rows.codes
        y = self._target(self._stand_ins(source).columns(slice(source.front.width, None)))
        # Two settings count rows whatever their weights, so what they mean is worked out here.
        if is_bayes(model):
            with _set_for_now(model, "var_smoothing", 0.0):
                model.fit(X, y, sample_weight=weights)
            unweighted = self._features(source._replace(is_weighted=False), recipe)
            model.epsilon_ = model.var_smoothing * unweighted.variances().max()
            model.var_ += model.epsilon_
        elif isinstance(asked := getattr(model, "class_weight", None), str) and asked == "balanced":
            counts = self._unions[source].counts.ravel()
            balanced = weights * (counts.sum() / (np.count_nonzero(counts) * counts[codes]))
            with _set_for_now(model, "class_weight", None):
                model.fit(X, y, sample_weight=balanced)
        else:
            model.fit(X, y, sample_weight=weights)
        return model
