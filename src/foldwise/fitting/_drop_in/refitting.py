"""Fitting a search's best candidate on all the rows."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sklearn.base import clone

from .._run.cuts import Side
from .._run.data import RunData
from .._run.worker import Outcome, fit


class Refitted(NamedTuple):
    model: Any
    seconds: float


class Refitter:
    """`score_name` is the one to choose by, where there are several."""

    def __init__(
        self,
        estimator: Any,
        candidates: Sequence[Mapping[str, Any]],
        data: RunData,
        score_name: Any,
    ) -> None:
        self._estimator, self._candidates, self._data = estimator, candidates, data
        self._score_name = score_name
        self._done: dict[int, Refitted] = {}

    def refit(self, candidate: int, shortcut: Callable[[int], Any] = lambda _: None) -> Refitted:
        """`shortcut` gives the model, unless it takes an ordinary fit."""
        if candidate not in self._done:
            self._done.clear()
            started = time.perf_counter()
            if (model := shortcut(candidate)) is None:
                settings = clone(self._candidates[candidate], safe=False)
                model = clone(self._estimator).set_params(**settings)
                fit(model, self._data.X, self._data.y, dict(self._data.fit_params))
            self._done[candidate] = Refitted(model, time.perf_counter() - started)
        return self._done[candidate]

    def start_on_leader(self, outcomes: Sequence[Outcome]) -> None:
        """Refit the candidate that leads so far. If the last splits overtake it, that is wasted."""
        # Whatever goes wrong here will do so again, when it matters.
        with contextlib.suppress(Exception):
            totals: Counter[int] = Counter()
            for outcome in outcomes:
                score = outcome.results[Side.TEST]
                totals[outcome.candidate] += (
                    score[self._score_name] if isinstance(score, dict) else score
                )
            self.refit(max(sorted(totals), key=totals.__getitem__))
