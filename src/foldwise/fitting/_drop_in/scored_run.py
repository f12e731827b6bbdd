"""The run that `cross_validate` and the searches share: every candidate, scored on every split."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.exceptions import FitFailedWarning
from sklearn.pipeline import Pipeline

from ..._compat.sklearn_names import validate_parameters
from ..._messages import counted, warn
from .._estimators import is_among, may_have, package_of
from .._run.cuts import Side, Splits
from .._run.data import RunData
from .._run.plan import Leaf, Plan, make_plan
from .._run.running import Execution, run
from .._run.stand_ins.known_steps import MODELS
from .._run.thread_pools import fits_on_one_thread
from .._run.worker import Job, Outcome
from .arguments import Routed
from .scorers import ONLY_SCORE, Needs, Scorer, score_methods
from .scoring import Scoring
from .verbose import print_outcome, print_plan


@dataclass(frozen=True)
class RunOptions:
    """The arguments of these names. `use_idle_time` is as in `Execution`."""

    scoring_is_several: bool
    n_jobs: int | None
    pre_dispatch: int | str | None
    verbose: int
    error_score: Any
    return_train_score: bool
    return_estimator: bool = False
    use_idle_time: Callable[[list[Outcome]], None] | None = None


@dataclass
class ScoredRun:
    """`outcomes` are by candidate, then by split. `names` are those of several scores, or None.

    `refit` gives a candidate fitted on all the rows, if that takes no ordinary fit, and else None.
    """

    outcomes: list[list[Outcome]]
    names: list[str] | None
    error_score: Any
    refit: Callable[[int], Any]

    def scores(self, side: Side) -> dict[str, list[list[Any]]]:
        """Each score, by candidate and then by split."""

        def score(outcome: Outcome, name: str) -> Any:
            # A failure is one number, even from a function that otherwise gives several.
            found = outcome.results.get(side, self.error_score)
            return found[name] if isinstance(found, dict) else found

        return {
            name: [[score(outcome, name) for outcome in by_split] for by_split in self.outcomes]
            for name in self.names or [ONLY_SCORE]
        }


def _refuse_what_would_raise(plan: Plan, scoring: Scoring) -> None:
    """Raise before any fit what scikit-learn would raise after some."""
    raises = scoring.error_score == "raise"
    if not raises and len(scoring.scorers) < 2:
        return
    wanted = {name: score_methods(s.metric) for name, s in scoring.scorers.items() if s.metric}
    for node in plan.nodes():
        model = node.step.make()
        if raises and package_of(model) == "sklearn":
            validate_parameters(model)
        for name, methods in wanted.items() if isinstance(node, Leaf) else ():
            if not any(may_have(model, method) for method in methods):
                raise AttributeError(
                    f"{type(model).__name__} has none of the methods that the score {name!r} "
                    f"needs: {', '.join(methods)}."
                )


def _report_failures(outcomes: Sequence[Outcome], error_score: Any) -> None:
    """The openings are scikit-learn's, since users filter on them."""
    failures = Counter(outcome.failure for outcome in outcomes if outcome.failure)
    if not failures:
        return
    details = "To stop at the first failure, pass error_score='raise'.\n" + "".join(
        f"\n{counted(count, 'fit')} raised this:\n{failure}" for failure, count in failures.items()
    )
    if failures.total() == len(outcomes):
        raise ValueError(f"\nAll the {len(outcomes)} fits failed. {details}")
    warn(
        f"\n{failures.total()} fits failed out of a total of {len(outcomes)}. Their scores are "
        f"taken as {error_score}. {details}",
        FitFailedWarning,
    )


def _sizes_obstacle(scoring: Scoring) -> str | None:
    whole = [name for name in scoring.scorers if scoring.needs(name) is Needs.MODEL]
    return f"the scorer {whole[0]!r} is given the model itself" if whole else None


def _is_safe_to_fit_in_vain(plan: Plan) -> bool:
    """Whether a fit on the user's own X leaves no mark on it, and takes just one worker's place."""
    return len(plan.roots) == 1 and all(
        not node.may_write and (not isinstance(node, Leaf) or fits_on_one_thread(node.step.make()))
        for node in plan.nodes()
    )


def _score_params(routed: Routed) -> tuple[dict[str, Any], dict[str, dict[str, str]]]:
    """The scorers' keyword arguments, each value once, and their names there for each scorer."""
    values: dict[str, Any] = {}
    keywords = {}
    for name, given in routed.score.items():
        keywords[name] = {keyword: str(id(value)) for keyword, value in given.items()}
        values |= {str(id(value)): value for value in given.values()}
    return values, keywords


def score_candidates(
    estimator: Any,
    candidates: Sequence[Mapping[str, Any]],
    data: RunData,
    splits: Splits,
    scorers: Mapping[str, Scorer],
    routed: Routed,
    options: RunOptions,
) -> ScoredRun:
    data.score_params, keywords = _score_params(routed)
    scoring = Scoring(
        scorers,
        keywords,
        options.scoring_is_several,
        options.error_score,
        will_be_ranked=len(candidates) > 1,
        is_of_pipeline=isinstance(estimator, Pipeline),
    )
    plan = make_plan(estimator, candidates, data, sizes_obstacle=_sizes_obstacle(scoring))
    _refuse_what_would_raise(plan, scoring)
    for node in plan.nodes() if data.is_on_dask else ():
        if isinstance(node, Leaf) and is_among(node.step.estimator, MODELS):
            scoring.require_in_table(node.step.estimator)
    if options.verbose:
        print_plan(plan, splits.n_splits)
    report = partial(print_outcome, candidates, splits.n_splits) if options.verbose > 1 else None
    may_be_idle = options.use_idle_time and options.n_jobs != 1 and _is_safe_to_fit_in_vain(plan)
    execution = Execution(
        options.n_jobs,
        options.pre_dispatch,
        progress=False if report else None,
        explain=print if options.verbose else None,
        report=report,
        use_idle_time=options.use_idle_time if may_be_idle else None,
    )
    job = Job(scoring, options.return_train_score, options.return_estimator)
    outcomes, refit = run(plan, job, data, splits, execution)
    flat = [outcome for by_split in outcomes for outcome in by_split]
    _report_failures(flat, options.error_score)
    tested = (outcome.results.get(Side.TEST) for outcome in flat)
    names = next((list(scores) for scores in tested if isinstance(scores, dict)), None)
    return ScoredRun(outcomes, names, options.error_score, refit)
