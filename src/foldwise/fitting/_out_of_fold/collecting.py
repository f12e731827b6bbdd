"""Putting the outcomes of the splits together."""

import copy
from typing import Any

import numpy as np

from ..._fold_column import column_of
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


def _training_scores(spec: FitSpec, outcomes: list[Outcome], tested: Scores) -> Scores:
    values = {name: _by_split(outcomes, Side.TRAIN, name) for name in tested}
    titled = {f"train_{name}": by_fold for name, by_fold in values.items()}
    warn_of_undefined(titled, tested.names, spec.options)
    return Scores(values, {}, tested.names, tested.classes)


def collect(
    spec: FitSpec, outcomes: list[Outcome], scheme: Scheme, y: Any, weights: Any
) -> OutOfFold:
    """Put the splits' outputs in the scheme's order, which `y` is in already, and score them."""
    column = column_of(scheme.folds)
    # Each split's piece is let go as soon as it has been copied.
    outputs = {
        method: join(
            [outcome.results[Side.TEST].outputs.pop(method) for outcome in outcomes],
            scheme.places,
            column.n_rows,
        )
        for method in spec.methods
    }
    evaluation = score_outputs(spec, column, y, outputs, scheme.by_prediction(weights))
    for name in spec.scorers:
        evaluation.values[name] = _by_split(outcomes, Side.TEST, name)
    scores = evaluation.as_scores(list(spec.requested), spec.options)
    is_training_scored = Side.TRAIN in outcomes[0].results
    models = [outcome.model for outcome in outcomes]
    return OutOfFold(
        predictions=outputs.get(PREDICTIONS),
        probabilities=outputs.get(PROBABILITIES, outputs.get(DECISIONS)),
        classes=spec.classes[0] if len(spec.classes) == 1 else spec.classes or None,
        folds=scheme.folds,
        scores=scores,
        fit_times=np.array([outcome.fit_time for outcome in outcomes]),
        predict_times=np.array([outcome.test_time for outcome in outcomes]),
        estimators=None if models[0] is None else models,
        train_scores=_training_scores(spec, outcomes, scores) if is_training_scored else None,
        # Copies, or a later change to the user's own columns would change an interval.
        _truth=Truth(
            copy.copy(y),
            copy.copy(column.groups),
            outputs,
            dict(vars(spec.options)),
            weights is not None,
        ),
    )
