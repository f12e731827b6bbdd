"""What `verbose` prints."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..._display import as_text
from ..._messages import counted
from .._run.cuts import Side
from .._run.plan import Plan
from .._run.worker import Outcome
from .scorers import ONLY_SCORE


def print_plan(plan: Plan, n_splits: int) -> None:
    print(
        f"Fitting {counted(n_splits, 'fold')} for each of {counted(plan.n_candidates, 'candidate')}"
        f", which unshared would be {counted(n_splits * plan.n_candidates, 'fit')}."
    )
    for line in plan.describe():
        print(line)


def print_outcome(candidates: Sequence[Mapping[str, Any]], n_splits: int, outcome: Outcome) -> None:
    settings = [f"{name}={value}" for name, value in sorted(candidates[outcome.candidate].items())]
    scores = ["the fit failed"] if outcome.failure else []
    for side, found in outcome.results.items():
        for name, score in (found if isinstance(found, dict) else {ONLY_SCORE: found}).items():
            scores.append(f"{'train_' * (side is Side.TRAIN)}{name}={as_text(score)}")
    seconds = f"{outcome.fit_time + outcome.test_time:.2g} s"
    parts = filter(None, [", ".join(settings), ", ".join(scores), seconds])
    print(f"[CV {outcome.split + 1}/{n_splits}]", as_text("; ".join(parts)))
