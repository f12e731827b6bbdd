"""The `scoring` argument, and how much of a fitted model each scorer needs."""

import enum
import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names

from ..._compat.sklearn_names import unbundled
from ..._metrics.table import METRICS

# The name of the one score, unless `scoring` gives several.
ONLY_SCORE = "score"


class Needs(enum.Enum):
    OUTPUTS = "the outputs of predict and the like"
    LAST_STEP = "the last step, whose own score method is called"
    MODEL = "the whole model"


@dataclass(frozen=True)
class Scorer:
    """One of scikit-learn's, or any function. `metric` is its name in our table, if it has one."""

    call: Any
    needs: Needs
    metric: str | None = None


@functools.cache
def _scorers_in_table() -> dict[str, Any]:
    return {name: get_scorer(name) for name in get_scorer_names() if name in METRICS}


def _read_one(estimator: Any, scoring: Any) -> Scorer:
    in_table = _scorers_in_table()
    call = check_scoring(estimator, scoring)
    if scoring is None:
        return Scorer(call, Needs.LAST_STEP)
    if type(call) is not type(in_table["accuracy"]):
        return Scorer(call, Needs.MODEL)
    # make_scorer(f1_score, average="macro") is "f1_macro" only if no attribute tells them apart.
    # What it asks of metadata routing decides only which keywords it gets.
    own = {key: value for key, value in vars(call).items() if not key.endswith("_request")}
    same = (name for name, known in in_table.items() if vars(known) == own)
    return Scorer(call, Needs.OUTPUTS, next(same, None))


def is_several(scoring: Any) -> bool:
    scoring = unbundled(scoring)
    return (
        isinstance(scoring, Collection) and not isinstance(scoring, str) and not callable(scoring)
    )


def read_scoring(estimator: Any, scoring: Any) -> dict[str, Scorer]:
    if not is_several(scoring):
        return {ONLY_SCORE: _read_one(estimator, scoring)}
    scoring = unbundled(scoring)
    check_scoring(estimator, scoring)  # Refuses repeats, and names that are not strings.
    named = scoring if isinstance(scoring, Mapping) else {name: name for name in scoring}
    return {name: _read_one(estimator, each) for name, each in named.items()}


def metric_of_own_score(model: Any) -> str | None:
    """The metric in our table that a model's ``score`` method gives, if it is the usual one."""
    score = getattr(getattr(model, "score", None), "__func__", None)
    if score is ClassifierMixin.score:
        return "accuracy"
    return "r2" if score is RegressorMixin.score else None


def score_methods(metric: str) -> tuple[str, ...]:
    """The methods that scikit-learn's scorer of this name reads, the one that it prefers first."""
    if METRICS[metric].role == "y_pred":
        return ("predict",)
    prefers_decisions = METRICS[metric].prefers_decisions
    return ("decision_function", "predict_proba") if prefers_decisions else ("predict_proba",)


def method_read(metric: str, model: Any) -> str | None:
    """The first of `score_methods` that this model has."""
    return next((name for name in score_methods(metric) if hasattr(model, name)), None)
