"""A fitted candidate, as the one who scores it sees it."""

import contextlib
import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ..._caching import cached
from .cuts import Side
from .data import SplitData
from .sharing import Shared
from .steps import Layout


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

    `call` takes a method's name and X. It is the last step's own, but for a nested size.
    """

    split: SplitData
    side: Side
    chain: FittedChain
    call: Callable[[str, Any], Any]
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
            self._outputs[method] = self.call(method, self.transformed())
        return self._outputs[method]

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
