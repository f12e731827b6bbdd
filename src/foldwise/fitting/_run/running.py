"""Carrying out a plan on every split: here, or on whichever of joblib's backends is active."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import joblib
from sklearn.utils.parallel import Parallel, delayed

from .cuts import Cut, Splits
from .data import RunData, SplitData
from .plan import Plan
from .progress import progress_bar
from .shipping import Shipment
from .stand_ins.batches import Batches
from .stand_ins.shortcut import Shortcut
from .tasks import Task, divide
from .worker import Job, Outcome, Worker


@dataclass(frozen=True)
class Execution:
    """How a run is carried out, which changes none of its results.

    `explain` is told whether stand-in rows are used, and `report` sees each outcome.
    `use_idle_time` is called with the outcomes so far, if the last splits leave a worker with
    nothing to do.
    """

    n_jobs: int | None = None
    pre_dispatch: int | str | None = "2*n_jobs"
    progress: bool | None = None
    explain: Callable[[str], None] | None = None
    report: Callable[[Outcome], None] | None = None
    use_idle_time: Callable[[list[Outcome]], None] | None = None


def _work(job: Job, data: RunData, task: Task) -> Iterator[Outcome]:
    return Worker(job, SplitData(data, task.cut, task.split)).work(task.roots)


def _work_elsewhere(job: Job, shipment: Shipment, task: Task) -> list[Outcome]:
    try:
        return list(_work(job, shipment.data, task))
    finally:
        shipment.keep_for_next_task()


def _ordinary_outcomes(
    plan: Plan, job: Job, data: RunData, cuts: Iterable[Cut], execution: Execution, first: int = 0
) -> Iterator[Outcome]:
    """The splits are numbered from `first` on."""
    tasks: Iterable[Task] = (Task(split, cut, plan.roots) for split, cut in enumerate(cuts, first))
    n_workers, idle_after = joblib.effective_n_jobs(execution.n_jobs), 0
    if n_workers == 1:
        for task in tasks:
            yield from _work(job, data, task)
        return
    if plan.n_candidates > 1:
        cuts = [cut.compact() for cut in cuts]
        tasks = divide(plan.roots, cuts, n_workers, has_other_work=bool(execution.use_idle_time))
        tasks = [task._replace(split=first + task.split) for task in tasks]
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


def _outcomes(
    plan: Plan, job: Job, data: RunData, splits: Splits, execution: Execution, shortcut: Shortcut
) -> Iterator[Outcome]:
    if not (served := shortcut.served):
        yield from _ordinary_outcomes(plan, job, data, splits.cuts, execution)
        return
    others = set(range(plan.n_candidates)) - served
    splits = splits.listed() if others else splits
    # An early refit would be of the best among the others alone.
    execution = replace(execution, use_idle_time=None)
    batches = Batches(splits, data.n_rows)
    yield from shortcut.outcomes(job, batches)
    if batches.n_taken < splits.n_splits:
        left, first = batches.left(), batches.n_taken
        yield from _ordinary_outcomes(plan.only(served), job, data, left, execution, first)
    if others:
        yield from _ordinary_outcomes(plan.only(others), job, data, splits.cuts, execution)


class RunResult(NamedTuple):
    """`outcomes` are by candidate and then by split. `refit` is that of `Shortcut`."""

    outcomes: list[list[Outcome]]
    refit: Callable[[int], Any]


def run(plan: Plan, job: Job, data: RunData, splits: Splits, execution: Execution) -> RunResult:
    """Fit and assess each candidate on each split."""
    shortcut = Shortcut(plan, data, splits, execution.explain)
    by_candidate: list[list[Outcome]] = [[] for _ in range(plan.n_candidates)]
    with progress_bar(plan.n_candidates * splits.n_splits, execution.progress) as advance:
        for outcome in _outcomes(plan, job, data, splits, execution, shortcut):
            by_candidate[outcome.candidate].append(outcome)
            advance()
            if execution.report:
                execution.report(outcome)
    in_order = [sorted(outcomes, key=lambda outcome: outcome.split) for outcomes in by_candidate]
    return RunResult(in_order, shortcut.refit)
