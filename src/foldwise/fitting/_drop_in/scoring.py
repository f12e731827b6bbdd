"""Scoring each fitted candidate as scikit-learn would, with each prediction method called once."""

import copy
import numbers
import traceback
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

from ..._messages import warn
from ..._typing import Array
from .._estimators import is_routing
from .._outputs import OUTPUT_METHODS
from .._run.cuts import Side
from .._run.data import RunData
from .._run.fitted import Assessor, Fitted
from .._run.stand_ins.together import FittedTogether
from .joint_scores import joint_scores
from .kernel_scores import kernel_scores
from .scorers import ONLY_SCORE, Needs, Scorer, metric_of_own_score


class _Replay:
    """Passes for a fitted model, and answers from the outputs that it has already given."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The model's, which is the one that scikit-learn's messages should name."""
        return type(self._fitted.last_step)

    def __getattr__(self, name: str) -> Any:
        own = getattr(self._fitted.last_step, name)
        if name not in OUTPUT_METHODS:
            return own

        def replay(_: Any) -> Any:
            # A user's metric may write to what it is given.
            return copy.deepcopy(self._fitted.output(name))

        replay.__name__ = name
        return replay


def _as_number(score: Any, name: str) -> Any:
    if getattr(score, "size", None) == 1 or getattr(score, "shape", None) == ():
        score = score.item()
    if not isinstance(score, numbers.Number):
        raise ValueError(
            f"scoring must return a number, but {name!r} is a {type(score).__name__}: {score!r}."
        )
    return score


@dataclass(frozen=True)
class Scoring(Assessor):
    """The assessor of `cross_validate` and the searches.

    `keywords` has, for each scorer, each keyword's name among the run's `score_params`.
    """

    scorers: Mapping[str, Scorer]
    keywords: Mapping[str, Mapping[str, str]]
    is_several: bool
    error_score: Any
    will_be_ranked: bool
    is_of_pipeline: bool

    def needs(self, name: str) -> Needs:
        needs = self.scorers[name].needs
        # A pipeline's own score method routes its keywords on, to any of its steps.
        is_routed_on = needs is Needs.LAST_STEP and self.keywords.get(name) and is_routing()
        return Needs.MODEL if is_routed_on and self.is_of_pipeline else needs

    @property
    def reads_outputs(self) -> bool:
        return any(self.needs(name) is not Needs.MODEL for name in self.scorers)

    def on_failure(self, error: Exception, split: int) -> None:
        if self.error_score == "raise":
            raise error

    def assess(self, fitted: Fitted) -> Any:
        """A score for each name, or one number if there is only one."""
        found = {**fitted.known_scores, **self._by_kernels(fitted)}
        scores: dict[str, Any] = {
            name: found[name] if name in found else self._by_scorer(name, fitted)
            for name in self.scorers
        }
        if not self.is_several:
            if not isinstance(scores[ONLY_SCORE], dict):
                return _as_number(scores[ONLY_SCORE], ONLY_SCORE)
            scores = scores[ONLY_SCORE]
        return {name: _as_number(score, name) for name, score in scores.items()}

    def _cut(self, source: str, fitted: Fitted) -> Any:
        return fitted.split.param(fitted.split.data.score_params[source], fitted.side)

    def _in_table(
        self, model: Any, skipped: Container[str] = ()
    ) -> dict[str | None, dict[str, str]]:
        """The metric of our table behind each score that has one, by the source of its weights."""
        by_weights: dict[str | None, dict[str, str]] = {}
        for name, scorer in self.scorers.items():
            is_own_score = self.needs(name) is Needs.LAST_STEP
            metric = metric_of_own_score(model) if is_own_score else scorer.metric
            keywords = self.keywords.get(name, {})
            if metric and name not in skipped and keywords.keys() <= {"sample_weight"}:
                by_weights.setdefault(keywords.get("sample_weight"), {})[name] = metric
        return by_weights

    def require_in_table(self, model: Any, known: Container[str] | None = None) -> None:
        """On Dask, refuse any score that is not, or that is not among those that became `known`."""
        if known is None:
            known = {name for metrics in self._in_table(model).values() for name in metrics}
        for name, scorer in self.scorers.items():
            if name not in known:
                raise ValueError(
                    f"{scorer.metric or scorer.call} cannot be computed on a Dask collection for "
                    f"this {type(model).__name__}. As scoring, name a metric of fold_scores that "
                    "suits the model and its classes, such as 0 and 1, and give it the weights of "
                    "the fit or none. Or compute() the input first."
                )

    def score_together(self, models: FittedTogether, data: RunData, side: Side) -> dict[str, Array]:
        scores: dict[str, Array] = {}
        for source, metrics in self._in_table(models.example).items():
            weights = None if source is None else data.score_params[source]
            found = joint_scores(
                set(metrics.values()), models, side, weights, will_be_ranked=self.will_be_ranked
            )
            scores |= {name: found[metric] for name, metric in metrics.items() if metric in found}
        if data.is_on_dask:
            self.require_in_table(models.example, scores)
        return scores

    def _by_kernels(self, fitted: Fitted) -> dict[str, float]:
        scores: dict[str, float] = {}
        for source, metrics in self._in_table(fitted.last_step, fitted.known_scores).items():
            weights = None if source is None else self._cut(source, fitted)
            found = kernel_scores(
                set(metrics.values()), fitted, weights, will_be_ranked=self.will_be_ranked
            )
            scores |= {name: found[metric] for name, metric in metrics.items() if metric in found}
        return scores

    def _by_scorer(self, name: str, fitted: Fitted) -> Any:
        try:
            return self._call(name, fitted)
        except Exception:
            if self.error_score == "raise":
                raise
            warn(
                f"Scoring failed. {name!r} is taken as {self.error_score} for this candidate and "
                f"split.\n{traceback.format_exc()}"
            )
            return self.error_score

    def _call(self, name: str, fitted: Fitted) -> Any:
        call, needs = self.scorers[name].call, self.needs(name)
        y = fitted.split.y(fitted.side)
        targets = () if y is None else (y,)
        keywords = {
            keyword: self._cut(source, fitted)
            for keyword, source in self.keywords.get(name, {}).items()
        }
        if needs is Needs.MODEL:
            return call(fitted.chain.model, fitted.X(), *targets, **keywords)
        if needs is Needs.OUTPUTS:
            return call(_Replay(fitted), None, *targets, **keywords)
        if metric_of_own_score(fitted.last_step):
            return fitted.last_step.score.__func__(_Replay(fitted), None, *targets, **keywords)
        return fitted.last_step.score(fitted.transformed(), *targets, **keywords)
