"""Showing each fit to the run's assessor, as the worker does, but without copying rows of X."""

import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ...._caching import cached
from ...._typing import Array
from ..cuts import Cut, FoldCut, Side, is_absent
from ..data import RunData, SplitData
from ..fitted import Fitted
from ..steps import Layout
from ..worker import Job, Outcome
from .fits import Fit
from .summaries import sklearn_on_threads
from .together import FittedTogether


@dataclass
class _StandInSteps:
    """The `Steps` of a candidate, which are put together only if they are asked for."""

    fit: Fit
    layout: Layout

    @property
    def last_step(self) -> Any:
        return self.fit.last

    @cached
    def model(self) -> Any:
        return self.fit.finished(self.layout)


@dataclass
class _FittedOnStandIns(Fitted):
    predict: Callable[[str], Any]

    def _predict(self, method: str) -> Any:
        return self.predict(method)


@dataclass
class _Outputs:
    """Those of a few `candidates`. One pass gives all the test sides, or one training side."""

    models: FittedTogether
    candidates: slice
    cuts: Sequence[Cut]
    _held: dict[tuple[str, Side], dict[int, Array]] = field(default_factory=dict)

    def get(self, side: Side, split: int, candidate: int, method: str) -> Any:
        by_split = self._held.setdefault((method, side), {})
        if split not in by_split:
            splits = slice(split, None if side is Side.TEST else split + 1)
            predicting = self.models.predicting(side, splits, self.candidates)
            with sklearn_on_threads():
                outputs = predicting.by_split(self.models.summaries.executor.whole, method)
            by_split.update(enumerate(outputs, split))
        output = by_split[split][candidate - self.candidates.start]
        if not isinstance(cut := self.cuts[split], FoldCut):
            rows, n_rows = cut.rows(side), self.models.summaries.executor.table.n
            if (rows[1:] < rows[:-1]).any():
                output = output[(~is_absent(rows, n_rows)).cumsum()[rows] - 1]
        return self.models.as_sklearns(method, output, split, candidate)

    def forget(self, split: int) -> None:
        for by_split in self._held.values():
            by_split.pop(split, None)


class Assessment:
    """The outcomes of some models, whose splits are numbered from `first` on.

    `pass_time` is each outcome's share of the pass that summarised X.
    """

    def __init__(
        self, models: FittedTogether, job: Job, data: RunData, first: int, pass_time: float
    ) -> None:
        self._models, self._job, self._data = models, job, data
        self._first, self._pass_time = first, pass_time
        for split, fits in enumerate(models.fits, first):
            for fit in fits:
                if fit.error is not None:
                    job.assessor.on_failure(fit.error, split)
        started = time.perf_counter()
        self._scores = {Side.TEST: job.assessor.score_together(models, data, Side.TEST)}
        self._test_time = (time.perf_counter() - started) / len(models.fits) / len(models.fits[0])
        if job.assesses_training:
            self._scores[Side.TRAIN] = job.assessor.score_together(models, data, Side.TRAIN)

    def outcomes(self, cuts: Sequence[Cut]) -> Iterator[Outcome]:
        """On Dask there may be no `cuts`, as every score is known by now."""
        models = self._models
        n_held = models.summaries.counts[Side.TEST].sum()
        if self._job.assesses_training:
            n_held += models.summaries.counts[Side.TRAIN].sum(axis=1).max()
        for turn in models.few_at_a_time(n_held):
            outputs = _Outputs(models, turn, cuts)
            for split in range(len(models.fits)):
                rows = SplitData(self._data, cuts[split] if cuts else Cut(), self._first + split)
                for place in range(models.predictor.n_candidates)[turn]:
                    yield from self._of_fit(rows, split, place, outputs.get)
                outputs.forget(split)

    def _known(self, side: Side, split: int, place: int) -> dict[str, float]:
        """In memory, a score of nan is left to the assessor."""
        scores = {name: float(values[place, split]) for name, values in self._scores[side].items()}
        is_final = self._models.is_on_dask
        return {name: score for name, score in scores.items() if is_final or not np.isnan(score)}

    def _of_fit(
        self, rows: SplitData, split: int, place: int, output: Callable[..., Any]
    ) -> Iterator[Outcome]:
        fit = self._models.fits[split][place]
        candidates = fit.recipe.leaf.candidates
        for candidate in candidates:
            fit_time = self._pass_time + fit.seconds / len(candidates)
            outcome = Outcome(candidate.number, rows.number, fit_time)
            if fit.error is not None:
                outcome.failure = "".join(traceback.format_exception(fit.error))
                yield outcome
                continue
            chain = _StandInSteps(fit, candidate.layout)
            for side in self._job.assessed_sides:
                started, predict = time.perf_counter(), partial(output, side, split, place)
                known = self._known(side, split, place)
                fitted = _FittedOnStandIns(rows, side, chain, predict, known_scores=known)
                outcome.results[side] = self._job.assessor.assess(fitted)
                if side is Side.TEST:
                    outcome.test_time = self._test_time + time.perf_counter() - started
            outcome.model = chain.model if self._job.keeps_models else None
            yield outcome
