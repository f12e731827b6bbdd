"""The worker, which fits some of a plan on one split, depth first, with one path in memory."""

import time
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

from .cuts import Side
from .data import SplitData
from .early_stopping import FitArguments, fit_until_no_better
from .fitted import Assessor, FittedChain, FittedOnRows, FittedStep
from .plan import Candidate, Leaf, Node, Prefix
from .sharing import Computed, Failed, Recut, Shared, transforms_as_it_fits
from .sizes import Shortener
from .steps import Step
from .thread_pools import without_idle_threads

# A step is fitted on the last one's fit_transform, and predicts each `Side` from its transform.
_FIT_X, _FIT_Y = "X to fit on", "y to fit on"
Inputs: TypeAlias = dict[Side | str, Shared]


@dataclass(frozen=True)
class Job:
    """What is done with every candidate. If it `stops_early`, its cuts have a validation side."""

    assessor: Assessor
    assesses_training: bool = False
    keeps_models: bool = False
    stops_early: bool = False

    @property
    def assessed_sides(self) -> list[Side]:
        return [Side.TEST, Side.TRAIN] if self.assesses_training else [Side.TEST]

    @property
    def transformed_sides(self) -> list[Side]:
        assessed = self.assessed_sides if self.assessor.reads_outputs else []
        return [Side.VALIDATION] * self.stops_early + assessed


@dataclass
class Outcome:
    """One candidate on one split: the assessor's result by side, or the traceback of its fit.

    The times are this candidate's share of each step that it used.
    """

    candidate: int
    split: int
    fit_time: float
    test_time: float = 0
    results: dict[Side, Any] = field(default_factory=dict)
    failure: str | None = None
    model: Any = None


@dataclass
class _Path:
    """The transformers fitted so far, and each candidate's share of their times.

    It `is_alone` if no later candidate reads any of the data on it. A step's output may be its
    input, so only then may a step write to what it is given.
    """

    is_pairwise: bool
    is_alone: bool
    transformers: list[FittedStep] = field(default_factory=list)
    fit_time: float = 0
    test_time: float = 0


def _candidates_under(node: Node) -> list[Candidate]:
    if isinstance(node, Leaf):
        return node.candidates
    assert isinstance(node, Prefix)
    return [candidate for child in node.children for candidate in _candidates_under(child)]


def fit(model: Any, X: Any, y: Any, keywords: dict[str, Any]) -> None:
    """Pass y only if there is one, since an unsupervised estimator's ``fit`` need not take it."""
    if y is None:
        model.fit(X, **keywords)
    else:
        model.fit(X, y, **keywords)


class Worker:
    def __init__(self, job: Job, split: SplitData) -> None:
        self._job, self._split = job, split

    def work(self, roots: Sequence[Node]) -> Iterator[Outcome]:
        for is_pairwise in (False, True):
            if alike := [root for root in roots if root.is_pairwise == is_pairwise]:
                yield from self._visit(alike, self._cut(is_pairwise), _Path(is_pairwise, True))

    def _cut(self, is_pairwise: bool) -> Inputs:
        inputs: Inputs = {
            side: Recut(partial(self._split.X, side, is_pairwise=is_pairwise)) for side in Side
        }
        return inputs | {
            _FIT_X: inputs[Side.TRAIN],
            _FIT_Y: Recut(partial(self._split.y, Side.TRAIN)),
        }

    def _visit(self, nodes: Sequence[Node], inputs: Inputs, path: _Path) -> Iterator[Outcome]:
        for node in nodes:
            is_last = node is nodes[-1]
            own_path = replace(path, is_alone=path.is_alone and is_last)
            if isinstance(node, Leaf):
                yield from self._end_in(node, inputs, own_path)
                continue
            assert isinstance(node, Prefix)
            started = time.perf_counter()
            try:
                outputs, own_path = self._pass_through(node, inputs, own_path)
            except Exception as error:
                yield from self._fail(error, _candidates_under(node), path, started)
                continue
            if is_last:
                inputs.clear()
            yield from self._visit(node.children, outputs, own_path)
            outputs.clear()

    def _fail(
        self, error: Exception, candidates: Sequence[Candidate], path: _Path, started: float
    ) -> list[Outcome]:
        self._job.assessor.on_failure(error, self._split.number)
        seconds = path.fit_time + (time.perf_counter() - started) / len(candidates)
        failure = "".join(traceback.format_exception(error))
        return [
            Outcome(candidate.number, self._split.number, seconds, failure=failure)
            for candidate in candidates
        ]

    def _keywords(self, step: Step, method: str, side: Side = Side.TRAIN) -> dict[str, Any]:
        params = self._split.data.fit_params
        return {
            keyword: self._split.param(params[name], side)
            for keyword, name in step.keywords.get(method, {}).items()
        }

    def _to_fit_on(self, node: Node, inputs: Inputs, path: _Path) -> tuple[Any, Any]:
        is_last_use = path.is_alone and not self._job.assesses_training
        X = inputs[_FIT_X].get(may_write=node.may_write, is_last_use=is_last_use)
        return X, inputs[_FIT_Y].get(may_write=node.may_write, is_last_use=path.is_alone)

    def _pass_through(self, prefix: Prefix, inputs: Inputs, path: _Path) -> tuple[Inputs, _Path]:
        """Fit a transformer, and transform every side that will be read."""
        step, model, started = prefix.step, prefix.step.make(), time.perf_counter()
        X, y = self._to_fit_on(prefix, inputs, path)
        if hasattr(model, "fit_transform"):
            X = model.fit_transform(X, y, **self._keywords(step, "fit_transform"))
        else:
            fitted = model.fit(X, y, **self._keywords(step, "fit"))
            X = fitted.transform(X, **self._keywords(step, "transform"))
        outputs: Inputs = {_FIT_X: Computed(X), _FIT_Y: Computed(y)}
        fit_time, test_time = time.perf_counter() - started, 0.0

        for side in self._job.transformed_sides:
            is_same_input = inputs[side] is inputs[_FIT_X]
            if is_same_input and not prefix.may_write and transforms_as_it_fits(model):
                outputs[side] = outputs[_FIT_X]
                continue
            started = time.perf_counter()
            try:
                X = inputs[side].get(may_write=prefix.may_write, is_last_use=path.is_alone)
                outputs[side] = Computed(model.transform(X))
            except Exception as error:
                outputs[side] = Failed(error)
            if side is Side.TEST:
                test_time = time.perf_counter() - started

        n_sharing = prefix.n_candidates
        return outputs, replace(
            path,
            transformers=[
                *path.transformers,
                FittedStep(model, prefix.may_write and n_sharing > 1),
            ],
            fit_time=path.fit_time + fit_time / n_sharing,
            test_time=path.test_time + test_time / n_sharing,
        )

    def _fit_last(
        self, leaf: Leaf, step: Step, inputs: Inputs, path: _Path
    ) -> tuple[Any, Shortener | None]:
        model, keywords = step.make(), self._keywords(step, "fit")
        if shortener := leaf.nesting and leaf.nesting.shortener(model):
            keywords |= shortener.fit_keywords()
        X, y = self._to_fit_on(leaf, inputs, path)
        with without_idle_threads(model, X, y):
            if self._job.stops_early:
                validation = FitArguments(
                    inputs[Side.VALIDATION].get(
                        may_write=leaf.may_write, is_last_use=path.is_alone
                    ),
                    self._split.y(Side.VALIDATION),
                    self._keywords(step, "fit", Side.VALIDATION),
                )
                fit_until_no_better(model, FitArguments(X, y, keywords), validation)
            elif step.name:  # A pipeline passes y even if it is None.
                model.fit(X, y, **keywords)
            else:
                fit(model, X, y, keywords)
        return model, shortener

    def _end_in(self, leaf: Leaf, inputs: Inputs, path: _Path) -> Iterator[Outcome]:
        """Fit a last step, and assess each candidate that ends in it."""
        candidates = sorted(leaf.candidates, key=lambda candidate: candidate.size or 1)
        largest, started = candidates[-1].size, time.perf_counter()
        is_nested = candidates[0].size != largest
        try:
            step = leaf.step if largest is None else leaf.at_size(largest)
            # After a failure, the smaller sizes need the data again.
            own_path = replace(path, is_alone=False) if is_nested else path
            model, shortener = self._fit_last(leaf, step, inputs, own_path)
        except Exception as error:
            failed = [candidate for candidate in candidates if candidate.size == largest]
            yield from self._fail(error, failed, path, started)
            if is_nested:
                smaller = replace(leaf, candidates=candidates[: -len(failed)])
                yield from self._end_in(smaller, inputs, path)
            return
        seconds_a_member = (time.perf_counter() - started) / sum(c.size or 1 for c in candidates)

        for candidate in candidates:
            chain = FittedChain(path.transformers, model, candidate.layout)
            fit_time = path.fit_time + seconds_a_member * (candidate.size or 1)
            outcome = Outcome(candidate.number, self._split.number, fit_time)
            for side in self._job.assessed_sides:
                started, at_size = time.perf_counter(), None
                if shortener and candidate.size and candidate.size != largest:
                    at_size = partial(shortener.call, candidate.size, side)
                outcome.results[side] = self._job.assessor.assess(
                    FittedOnRows(
                        self._split,
                        side,
                        chain,
                        at_size,
                        inputs.get(side),
                        leaf.may_write,
                        is_pairwise=path.is_pairwise,
                    )
                )
                if side is Side.TEST:
                    outcome.test_time = path.test_time + time.perf_counter() - started
            outcome.model = chain.model if self._job.keeps_models else None
            yield outcome
