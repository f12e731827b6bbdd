"""What `out_of_fold` takes from each fitted model, wherever joblib runs it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..._metrics.functions import one_number
from ..._typing import Array
from .._run.cuts import Side
from .._run.fitted import Assessor, Fitted
from .outputs import aligned
from .scoring import score_outputs
from .spec import FitSpec

WEIGHTS = "sample_weight"


class Assessed(NamedTuple):
    """The outputs of the test rows by method, and the scores that cannot wait, one value each."""

    outputs: dict[str, Any]
    scores: dict[str, Array]


@dataclass(frozen=True)
class Assessing(Assessor):
    """`names` are those of the splits."""

    spec: FitSpec
    names: Array

    def on_failure(self, error: Exception, split: int) -> NoReturn:
        kinds = (ValueError, TypeError, MemoryError)
        kind = next((kind for kind in kinds if isinstance(error, kind)), RuntimeError)
        message = (
            f"The estimator failed in fold {self.names[split]}. {type(error).__name__}: {error}"
        )
        raise kind(message) from error

    def assess(self, fitted: Fitted) -> Assessed:
        try:
            return self._assess(fitted)
        except Exception as error:
            self.on_failure(error, fitted.split.number)

    def _assess(self, fitted: Fitted) -> Assessed:
        spec, split, side = self.spec, fitted.split, fitted.side
        outputs = {
            method: aligned(fitted.output(method), method, fitted.last_step, spec.classes)
            for method in spec.methods
        }

        def weights() -> Any:
            return split.param(split.data.score_params.get(WEIGHTS), side)

        scores = {}
        for name, scorer in spec.scorers.items():
            keywords = {WEIGHTS: weights()} if split.data.score_params else {}
            score = scorer(fitted.chain.model, fitted.X(), split.y(side), **keywords)
            scores[name] = np.array([one_number(score, scorer)])
        if side is Side.TEST:
            return Assessed(outputs, scores)
        # The training rows of the splits overlap, so they are scored here and not kept.
        return Assessed(
            {}, scores | score_outputs(spec, None, split.y(side), outputs, weights()).values
        )
