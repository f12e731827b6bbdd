"""A search's ``cv_results_``, with scikit-learn's keys in its order."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._messages import warn
from ..._typing import Array
from .._run.cuts import Side
from .scored_run import ScoredRun


def _dtype_for(values: list[Any]) -> np.dtype[Any]:
    """Numbers make a column of numbers. Text, sequences and mixtures stay objects."""
    try:
        together = np.array(values)
    except ValueError:  # Sequences of different lengths.
        return np.dtype(object)
    return together.dtype if together.ndim == 1 and together.dtype.kind != "U" else np.dtype(object)


def _parameter_columns(candidates: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
    """A column for each parameter, masked for the candidates that do not set it."""
    columns: dict[str, Array] = {}
    for name in dict.fromkeys(name for settings in candidates for name in settings):
        chosen = {
            row: settings[name] for row, settings in enumerate(candidates) if name in settings
        }
        values = np.empty(len(candidates), _dtype_for(list(chosen.values())))
        is_unset = np.ones(len(candidates), bool)
        for row, value in chosen.items():
            values[row], is_unset[row] = value, False
        columns[f"param_{name}"] = np.ma.MaskedArray(values, is_unset)
    return columns


def _summary(name: str, table: Array) -> dict[str, Array]:
    """`table` has a row for each candidate, and a column for each split."""
    with np.errstate(invalid="ignore"):
        return {f"mean_{name}": table.mean(axis=1), f"std_{name}": table.std(axis=1)}


def _score_columns(side: str, name: str, scores: list[list[Any]]) -> dict[str, Array]:
    table = np.array(scores, np.float64)
    summary = _summary(f"{side}_{name}", table)
    if not np.isfinite(means := summary[f"mean_{side}_{name}"]).all():
        warn(f"One or more of the {side} scores are non-finite: {means}")
    by_split = {f"split{split}_{side}_{name}": column for split, column in enumerate(table.T)}
    return by_split | summary


def _ranks(means: Array) -> Array:
    """One more than the number of better candidates. Those that failed come last, together."""
    worst_first = np.where(np.isnan(means), -np.inf, means)
    n_no_better = np.sort(worst_first).searchsorted(worst_first, side="right")
    return (len(means) - n_no_better + 1).astype(np.int32)


def cv_results(
    candidates: list[dict[str, Any]], scored: ScoredRun, *, has_train_scores: bool
) -> dict[str, Any]:
    times = np.array(
        [[(o.fit_time, o.test_time) for o in by_split] for by_split in scored.outcomes]
    )
    results: dict[str, Any] = _summary("fit_time", times[..., 0])
    results |= _summary("score_time", times[..., 1])
    results |= _parameter_columns(candidates)
    results["params"] = candidates
    trained = scored.scores(Side.TRAIN) if has_train_scores else {}
    for name, scores in scored.scores(Side.TEST).items():
        results |= _score_columns("test", name, scores)
        results[f"rank_test_{name}"] = _ranks(results[f"mean_test_{name}"])
        if has_train_scores:
            results |= _score_columns("train", name, trained[name])
    return results
