"""A fitted candidate, as the one who scores it sees it."""

import contextlib
import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

from ..._caching import cached
from .._estimators import package_of, with_attributes
from .cuts import Side
from .data import SplitData
from .sharing import Shared
from .steps import Layout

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


@dataclass
class Fitted:
    """A candidate, and one side of a split as the steps before its last have transformed it.

    `at_size` takes a method's name and X, if the candidate is a smaller size of the last step.
    """

    split: SplitData
    side: Side
    chain: FittedChain
    at_size: Callable[[str, Any], Any] | None
    inputs: Shared | None
    may_write: bool
    is_pairwise: bool
    _outputs: dict[str, Any] = field(default_factory=dict)

    @property
    def last_step(self) -> Any:
        return self.chain.last_step

    def transformed(self) -> Any:
        """What the last step takes as X."""
        assert self.inputs is not None
        return self.inputs.get(may_write=self.may_write)

    def output(self, method: str) -> Any:
        """What a method such as ``predict`` gives. It is called once, so do not write to this."""
        if method not in self._outputs:
            self._outputs[method] = (self.at_size or self._call)(method, self.transformed())
        return self._outputs[method]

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

    def X(self) -> Any:
        """What the whole model takes as X."""
        return self.split.X(self.side, is_pairwise=self.is_pairwise)


class Assessor(Protocol):
    """What a run does with each fitted candidate. It travels to joblib's workers."""

    @property
    def reads_outputs(self) -> bool:
        """Whether it may use `Fitted.output` or `Fitted.transformed`."""

    def assess(self, fitted: Fitted) -> Any:
        """Predict or score one side."""

    def on_failure(self, error: Exception, split: int) -> None:
        """Raise if a failed fit is to end the run."""
