"""A fitted candidate, as the one who scores it sees it."""

import contextlib
import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..._caching import cached
from ..._typing import Array
from .._estimators import package_of, with_attributes
from .cuts import Side
from .data import RunData, SplitData
from .sharing import Shared
from .steps import Layout

if TYPE_CHECKING:
    from .stand_ins.together import FittedTogether

_BUILT_ON = ("decision_function", "predict_proba")
_LEAST_ROWS_TO_REUSE = 1000


class FittedStep(NamedTuple):
    """A transformer. It `is_fragile` if other candidates share it, and using it may change it."""

    model: Any
    is_fragile: bool

    def for_one_candidate(self) -> Any:
        if self.is_fragile:
            with contextlib.suppress(TypeError):  # It holds a lock, a session or the like.
                return copy.deepcopy(self.model)
        return self.model


@dataclass
class FittedChain:
    """One candidate's fitted steps. A `last_step` with nested sizes is of the largest."""

    transformers: list[FittedStep]
    last_step: Any
    layout: Layout

    @cached
    def model(self) -> Any:
        """The whole model, as fitting the candidate on its own would have made it."""
        steps = [step.for_one_candidate() for step in self.transformers]
        return self.layout.assemble(iter([*steps, self.last_step]))


class Steps(Protocol):
    """A candidate's fitted `last_step`, and its whole `model`."""

    @property
    def last_step(self) -> Any: ...

    @property
    def model(self) -> Any: ...


@dataclass
class Fitted:
    """A candidate, and one side of a split. `known_scores` are from `Assessor.score_together`."""

    split: SplitData
    side: Side
    chain: Steps
    is_pairwise: bool = field(default=False, kw_only=True)
    known_scores: Mapping[str, float] = field(default_factory=dict, kw_only=True)
    _outputs: dict[str, Any] = field(default_factory=dict, init=False)

    @property
    def last_step(self) -> Any:
        return self.chain.last_step

    def X(self) -> Any:
        """What the whole model takes as X."""
        return self.split.X(self.side, is_pairwise=self.is_pairwise)

    def transformed(self) -> Any:
        """What the last step takes as X, for a ``score`` method of its own."""
        raise NotImplementedError

    def output(self, method: str) -> Any:
        """What a method such as ``predict`` gives. It is called once, so do not write to this."""
        if method not in self._outputs:
            self._outputs[method] = self._predict(method)
        return self._outputs[method]

    def _predict(self, method: str) -> Any:
        raise NotImplementedError


@dataclass
class FittedOnRows(Fitted):
    """Its `inputs` are the side as the steps before its last have transformed it.

    `at_size` takes a method's name and X, if the candidate is a smaller size of the last step.
    """

    at_size: Callable[[str, Any], Any] | None
    inputs: Shared | None
    may_write: bool

    def transformed(self) -> Any:
        assert self.inputs is not None
        return self.inputs.get(may_write=self.may_write)

    def _predict(self, method: str) -> Any:
        return (self.at_size or self._call)(method, self.transformed())

    def _call(self, method: str, X: Any) -> Any:
        """scikit-learn's methods build on each other, so they too are given what is known."""
        model, shape = self.last_step, getattr(X, "shape", None) or (0,)
        if (
            shape[0] >= _LEAST_ROWS_TO_REUSE
            and not self.may_write
            and package_of(model) == "sklearn"
        ):
            others = (name for name in _BUILT_ON if name != method and hasattr(model, name))
            model = with_attributes(
                model, **{name: partial(self._reuse, name, X) for name in others}
            )
        return getattr(model, method)(X)

    def _reuse(self, method: str, known: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if X is known and not args and not kwargs:
            return copy.deepcopy(self.output(method))
        return getattr(self.last_step, method)(X, *args, **kwargs)


class Assessor:
    """What a run does with each fitted candidate. It travels to joblib's workers."""

    @property
    def reads_outputs(self) -> bool:
        """Whether it may use `Fitted.output` or `Fitted.transformed`."""
        return True

    def assess(self, fitted: Fitted) -> Any:
        """Predict or score one side."""
        raise NotImplementedError

    def on_failure(self, error: Exception, split: int) -> None:
        """Raise if a failed fit is to end the run."""
        raise error

    def score_together(
        self, models: "FittedTogether", data: RunData, side: Side
    ) -> Mapping[str, Array]:
        """Any scores that can be had for all these models at once, by candidate and split."""
        return {}
