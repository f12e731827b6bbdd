"""Threads that last for one call.

A lasting pool hangs after a fork, and Numba's own threading layers either do that too or abort
under concurrent callers.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

import joblib

from .._compat.openmp import thread_count_readers

Task = TypeVar("Task")
Result = TypeVar("Result")

_LIMIT_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT")


def _affinity() -> set[int] | None:
    """The cores that this process may run on, where the system tells."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None


def _limit_in(variable: str) -> int | None:
    """The number of threads in an environment variable, if it holds one."""
    # OpenMP takes a list, of which the first number is for the outermost level.
    first = os.environ.get(variable, "").split(",")[0].strip()
    return int(first) if first.isdecimal() else None


# Counting reads several files, so it is done again only under another affinity.
_CORES, _AFFINITY = joblib.cpu_count(), _affinity()
_OPENMP_READERS = thread_count_readers()
# What OpenMP chooses as it loads. That is no limit, since the variable and the affinity may change.
_OPENMP_DEFAULT = _limit_in("OMP_NUM_THREADS") or len(_AFFINITY or ()) or os.cpu_count() or 1
# While a thread works on a task, `failures` here is the record that tells it to give up.
_working = threading.local()


class _AbandonedError(Exception):
    """Unwinds a task whose call has already failed elsewhere."""


def n_threads() -> int:
    """The usable cores, or fewer where joblib, Dask, threadpoolctl or the user has set a limit."""
    cores = _CORES if _affinity() == _AFFINITY else joblib.cpu_count()
    limits = [limit for name in _LIMIT_VARIABLES if (limit := _limit_in(name)) is not None]
    limits += [count for read in _OPENMP_READERS if (count := read()) < _OPENMP_DEFAULT]
    return max(1, min([cores, *limits]))


@contextlib.contextmanager
def on_this_thread(failures: dict[int, BaseException]) -> Iterator[None]:
    """Keep all work on this thread, and abandon it once `failures` has an entry."""
    outer = getattr(_working, "failures", None)
    _working.failures = failures
    try:
        yield
    finally:
        _working.failures = outer


def run(
    function: Callable[[Task], Result], tasks: Sequence[Task], *, threaded: bool = True
) -> list[Result]:
    """Call `function` on each task. The earliest failure is raised, after all threads end."""
    outer_failures = getattr(_working, "failures", None)
    # A call from within a task starts no further threads.
    if len(tasks) > 1 and threaded and outer_failures is None:
        return _run_on_threads(function, tasks)
    results = []
    for task in tasks:
        if outer_failures:
            raise _AbandonedError
        results.append(function(task))
    return results


def _run_on_threads(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}
    waiting, lock = iter(range(len(tasks))), threading.Lock()

    def work() -> None:
        with on_this_thread(failures):
            while not failures:
                with lock:
                    index = next(waiting, None)
                if index is None:
                    return
                try:
                    results[index] = function(tasks[index])
                except _AbandonedError:
                    return
                except Exception as error:
                    failures[index] = error

    helpers = []
    try:
        # No thread starts at interpreter exit. This one then does it all.
        with contextlib.suppress(RuntimeError):
            for _ in range(min(n_threads(), len(tasks)) - 1):
                helper = threading.Thread(target=work, name="foldwise")
                helper.start()
                helpers.append(helper)
        work()
        for helper in helpers:
            helper.join()
    except BaseException as interrupt:
        failures[-1] = interrupt  # Before any task's, so it is the one raised.
        for helper in helpers:
            helper.join()
    if failures:
        try:
            raise failures[min(failures)]
        finally:
            # The traceback holds this frame. Without the cycle, large arrays are freed at once.
            failures.clear()
    return [results[index] for index in range(len(tasks))]


def map_reduce(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    merge: Callable[..., Any],
) -> Result:
    """Merge results as they arrive, yet in task order, so that rounding never varies."""
    if len(tasks) == 1:
        return run(function, tasks)[0]
    unmerged: dict[int, Result] = {}
    total = cast(Result, None)  # The first result replaces it.
    n_merged, lock = 0, threading.Lock()

    def step(index: int) -> None:
        nonlocal total, n_merged
        result = function(tasks[index])
        with lock:
            unmerged[index] = result
            while n_merged in unmerged:
                result = unmerged.pop(n_merged)
                total = merge(total, result) if n_merged else result
                n_merged += 1

    run(step, range(len(tasks)))
    return total
