"""Putting the outcomes of the splits together."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._fold_column import column_of
from ..._typing import Array
from ...folds import Folds
from ...scoring._evaluate import warn_of_undefined
from ...scoring.results import Scores
from .._outputs import DECISIONS, PREDICTIONS, PROBABILITIES, join
from .._run.cuts import Side
from .._run.worker import Outcome
from ..results import OutOfFold, Truth
from .scheme import Scheme
from .scoring import score_outputs
from .spec import FitSpec


def _by_split(outcomes: list[Outcome], side: Side, name: str) -> Any:
    return np.concatenate([outcome.results[side].scores[name] for outcome in outcomes])


class Gathered(NamedTuple):
    """The `outputs` by method, and the rest by split: `scores` are those of scorers, by name."""

    outputs: dict[str, Any]
    scores: dict[str, Array]
    fit_times: Array
    predict_times: Array
    models: list[Any] | None


def as_result(
    spec: FitSpec, gathered: Gathered, folds: Folds, y: Any, weights: Any, n_data_rows: int
) -> OutOfFold:
    """Score the outputs. `folds`, `y` and `weights` have an entry for each of their rows."""
    column, outputs = column_of(folds), gathered.outputs
    evaluation = score_outputs(spec, column, y, outputs, weights)
    evaluation.values |= gathered.scores
    return OutOfFold(
        predictions=outputs.get(PREDICTIONS),
        probabilities=outputs.get(PROBABILITIES, outputs.get(DECISIONS)),
        classes=spec.classes[0] if len(spec.classes) == 1 else spec.classes or None,
        folds=folds,
        scores=evaluation.as_scores(list(spec.requested), spec.options),
        fit_times=gathered.fit_times,
        predict_times=gathered.predict_times,
        estimators=gathered.models,
        train_scores=None,
        # Copies, or a later change to the user's own columns would change an interval.
        _truth=Truth(
            copy.copy(y),
            copy.copy(column.groups),
            outputs,
            dict(vars(spec.options)),
            copy.copy(weights),
            spec.named_metrics,
            n_data_rows,
        ),
    )


def _training_scores(spec: FitSpec, outcomes: list[Outcome], tested: Scores) -> Scores:
    values = {name: _by_split(outcomes, Side.TRAIN, name) for name in tested}
    titled = {f"train_{name}": by_fold for name, by_fold in values.items()}
    warn_of_undefined(titled, tested.names, spec.options)
    return Scores(values, {}, tested.names, tested.classes)


def collect(
    spec: FitSpec, outcomes: list[Outcome], scheme: Scheme, y: Any, weights: Any, n_rows: int
) -> OutOfFold:
    """Put the splits' outputs in the scheme's order, which `y` is in already, and score them."""
    # Each split's piece is let go as soon as it has been copied.
    outputs = {
        method: join(
            [outcome.results[Side.TEST].outputs.pop(method) for outcome in outcomes],
            scheme.places,
            scheme.folds.n_rows,
        )
        for method in spec.methods
    }
    gathered = Gathered(
        outputs,
        {name: _by_split(outcomes, Side.TEST, name) for name in spec.scorers},
        np.array([outcome.fit_time for outcome in outcomes]),
        np.array([outcome.test_time for outcome in outcomes]),
        None if outcomes[0].model is None else [outcome.model for outcome in outcomes],
    )
    result = as_result(spec, gathered, scheme.folds, y, scheme.by_prediction(weights), n_rows)
    if Side.TRAIN not in outcomes[0].results:
        return result
    return replace(result, train_scores=_training_scores(spec, outcomes, result.scores))
