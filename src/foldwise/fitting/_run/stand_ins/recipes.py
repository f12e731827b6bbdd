"""Finding the leaves of a plan that stand-in rows can serve, and why the others cannot be."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...._caching import cached
from ..._estimators import full_name, is_among, kind_of
from ..data import RunData, is_per_row, is_same_column
from ..plan import Leaf, Node, Plan, Prefix
from ..steps import Step
from .inputs import Front, shape_of_target
from .known_steps import (
    ASK_FOR_FLOATS,
    MODELS,
    ROW_STEPS,
    SCALERS,
    Allowed,
    UnsuitedError,
    require_known,
)

_NOT_A_MODEL = "is none of " + ", ".join(name.partition(".")[2] for name in MODELS)
_NOT_A_ROW_STEP = "is not a StandardScaler just before the model, nor known to treat each row alone"


@dataclass(frozen=True, eq=False)
class Estimator:
    """A step, as an `example` that is never fitted, and whether it is given the weights."""

    example: Any
    is_weighted: bool

    def make(self) -> Any:
        """One to fit. Known steps never write to their parameters, so it need not be a clone."""
        return copy.copy(self.example)


class Source(NamedTuple):
    """The rows that a step is fitted on: X after a front, with the run's weights or without."""

    front: Front
    is_weighted: bool


@dataclass(frozen=True, eq=False)
class Recipe:
    """The path to one leaf. Recipes that share a front or a scaler hold the same one."""

    front: Front
    scaler: Estimator | None
    last: Estimator
    leaf: Leaf

    @property
    def example(self) -> Any:
        return self.last.example

    @property
    def source(self) -> Source:
        return Source(self.front, self.last.is_weighted)

    @property
    def passes_through_zero(self) -> bool:
        """Whether a row of zeros must give exactly zero, which may decide its class."""
        is_centred = self.scaler is not None and self.scaler.example.with_mean
        return not (is_centred or getattr(self.example, "fit_intercept", True))

    @cached
    def is_classifier(self) -> bool:
        return kind_of(self.example) == "classifier"

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of its coefficients and its outputs."""
        asks_for_floats = self.scaler is not None or full_name(type(self.example)) in ASK_FOR_FLOATS
        return self.front.float_dtype(asks_for_floats)


def _paths(nodes: list[Node], before: tuple[Node, ...] = ()) -> Iterator[tuple[Node, ...]]:
    for node in nodes:
        if isinstance(node, Prefix):
            yield from _paths(node.children, (*before, node))
        else:
            yield (*before, node)


class Recipes:
    """Those of a plan that are `served`, with the one column of `weights` that they may take.

    `reasons` say why other leaves are not. Unless the data is on Dask, where every model needs
    the shortcut, they leave out models that are not linear at all.
    """

    def __init__(self, plan: Plan, data: RunData) -> None:
        self.served: list[Recipe] = []
        self.reasons: dict[str, None] = {}
        self.weights: Any = None
        self._data = data
        self._fronts: dict[int, Front] = {}
        self._scalers: dict[Step, Estimator] = {}
        for *before, leaf in _paths(plan.roots):
            assert isinstance(leaf, Leaf)
            if data.is_on_dask or is_among(leaf.step.estimator, MODELS):
                try:
                    self.served.append(self._recipe(before, leaf))
                except UnsuitedError as reason:
                    self.reasons[str(reason)] = None

    @cached
    def _target_shape(self) -> tuple[int, ...]:
        return shape_of_target(self._data.y)

    def _recipe(self, before: list[Node], leaf: Leaf) -> Recipe:
        last, scaler = self._estimator(leaf.step, "fit", MODELS, _NOT_A_MODEL), None
        if before and is_among(before[-1].step.estimator, SCALERS):
            step = before.pop().step
            if step not in self._scalers:
                self._scalers[step] = self._estimator(step, "fit_transform", SCALERS, "")
            scaler = self._scalers[step]
        recipe = Recipe(self._front(before), scaler, last, leaf)
        if self._target_shape and recipe.is_classifier:
            raise UnsuitedError("a classifier's y has two dimensions")
        if self.served and self.served[0].is_classifier != recipe.is_classifier:
            raise UnsuitedError("the candidates mix classifiers and regressors")
        return recipe

    def _front(self, nodes: list[Node]) -> Front:
        key = id(nodes[-1] if nodes else None)
        if key in self._fronts:
            return self._fronts[key]
        if not nodes:
            return self._fronts.setdefault(key, Front.before(self._data.X))
        step, model = nodes[-1].step, nodes[-1].step.make()
        require_known(model, ROW_STEPS, _NOT_A_ROW_STEP)
        if any(step.keywords.values()):
            raise UnsuitedError(f"{step.name} is given a parameter of fit")
        return self._fronts.setdefault(key, self._front(nodes[:-1]).then(model))

    def _estimator(
        self, step: Step, method: str, table: Mapping[str, Allowed], otherwise: str
    ) -> Estimator:
        require_known(example := step.make(), table, otherwise)
        keywords = dict(step.keywords.get(method, {}))
        weights = self._data.fit_params.get(keywords.pop("sample_weight", ""))
        if keywords:
            raise UnsuitedError(f"fit is given {', '.join(keywords)}")
        if weights is not None:
            if not is_per_row(weights, self._data.n_rows) or shape_of_target(weights):
                raise UnsuitedError("sample_weight is not one column with a weight for each row")
            if self.weights is not None and not is_same_column(weights, self.weights):
                raise UnsuitedError("the steps are given different weights")
            self.weights = weights if self.weights is None else self.weights
        return Estimator(example, weights is not None)
