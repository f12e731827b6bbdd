"""Carrying out a plan on every split: here, or on whichever of joblib's backends is active."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import joblib
from sklearn.utils.parallel import Parallel, delayed

from .cuts import Cut
from .data import RunData, SplitData
from .plan import Plan
from .progress import progress_bar
from .shipping import Shipment
from .tasks import Task, divide
from .worker import Job, Outcome, Worker


@dataclass(frozen=True)
class Execution:
    """How a run is carried out, which changes none of its results.

    `report` sees each outcome. `use_idle_time` is called with the outcomes so far, if the last
    splits leave a worker with nothing to do.
    """

    n_jobs: int | None = None
    pre_dispatch: int | str | None = "2*n_jobs"
    progress: bool | None = None
    report: Callable[[Outcome], None] | None = None
    use_idle_time: Callable[[list[Outcome]], None] | None = None


def _work(job: Job, data: RunData, task: Task) -> Iterator[Outcome]:
    return Worker(job, SplitData(data, task.cut, task.split)).work(task.roots)


def _work_elsewhere(job: Job, shipment: Shipment, task: Task) -> list[Outcome]:
    try:
        return list(_work(job, shipment.data, task))
    finally:
        shipment.keep_for_next_task()


def _outcomes(
    plan: Plan, job: Job, data: RunData, cuts: Iterable[Cut], execution: Execution
) -> Iterator[Outcome]:
    tasks: Iterable[Task] = (Task(split, cut, plan.roots) for split, cut in enumerate(cuts))
    n_workers, idle_after = joblib.effective_n_jobs(execution.n_jobs), 0
    if n_workers == 1:
        for task in tasks:
            yield from _work(job, data, task)
        return
    if plan.n_candidates > 1:
        cuts = list(cuts)
        tasks = divide(plan.roots, cuts, n_workers, has_other_work=bool(execution.use_idle_time))
        # Only if each task is a whole split are they known to be about as long as each other.
        if len(tasks) == len(cuts) and len(tasks) % n_workers:
            idle_after = len(tasks) - len(tasks) % n_workers
    backend, _ = joblib.parallel.get_active_backend()
    parallel = Parallel(
        execution.n_jobs,
        pre_dispatch=execution.pre_dispatch or "all",
        return_as="generator_unordered" if backend.supports_return_generator else "list",
    )
    shipment = Shipment(data)
    calls = (delayed(_work_elsewhere)(job, shipment, task) for task in tasks)
    finished: list[Outcome] = []
    for n_done, outcomes in enumerate(parallel(calls), 1):
        yield from outcomes
        finished += outcomes
        if n_done == idle_after and execution.use_idle_time and backend.supports_return_generator:
            execution.use_idle_time(finished)


def run(
    plan: Plan,
    job: Job,
    data: RunData,
    cuts: Iterable[Cut],
    n_splits: int,
    execution: Execution,
) -> list[list[Outcome]]:
    """The outcome of each candidate, on each split."""
    by_candidate: list[list[Outcome]] = [[] for _ in range(plan.n_candidates)]
    with progress_bar(plan.n_candidates * n_splits, execution.progress) as advance:
        for outcome in _outcomes(plan, job, data, cuts, execution):
            by_candidate[outcome.candidate].append(outcome)
            advance()
            if execution.report:
                execution.report(outcome)
    return [sorted(outcomes, key=lambda outcome: outcome.split) for outcomes in by_candidate]
