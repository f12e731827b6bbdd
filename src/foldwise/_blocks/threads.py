"""Threads that last for one call.

A lasting pool hangs after a fork, and Numba's own threading layers either do that too or abort
under concurrent callers.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import joblib

Task = TypeVar("Task")
Result = TypeVar("Result")

_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT")


def _affinity() -> set[int] | None:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None


# Counting reads several files, so it is done again only under another affinity.
_CORES, _AFFINITY = joblib.cpu_count(), _affinity()
# While a thread works on a task, `failures` here is the record that tells it to give up.
_working = threading.local()


class _AbandonedError(Exception):
    """Unwinds a task whose call has already failed elsewhere."""


def n_threads() -> int:
    """The usable cores, or fewer where joblib, Dask or the user has set a limit."""
    cores = _CORES if _affinity() == _AFFINITY else joblib.cpu_count()
    # OpenMP takes a list, of which the first number is for the outermost level.
    limits = (os.environ.get(name, "").split(",")[0].strip() for name in _LIMITS)
    return max(1, min([cores, *(int(limit) for limit in limits if limit.isdecimal())]))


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
    outer = getattr(_working, "failures", None)
    if len(tasks) > 1 and threaded and outer is None:
        return _run_on_threads(function, tasks)
    results = []
    for task in tasks:
        if outer:
            raise _AbandonedError
        results.append(function(task))
    return results


def _run_on_threads(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    results: list[Any] = [None] * len(tasks)
    failures: dict[int, BaseException] = {}
    waiting, lock = enumerate(tasks), threading.Lock()

    def work() -> None:
        with on_this_thread(failures):
            while not failures:
                with lock:
                    entry = next(waiting, None)
                if entry is None:
                    return
                try:
                    results[entry[0]] = function(entry[1])
                except _AbandonedError:
                    return
                except Exception as error:
                    failures[entry[0]] = error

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
        failures[-1] = interrupt
        for helper in helpers:
            helper.join()
    if failures:
        try:
            raise failures[min(failures)]
        finally:
            # The traceback holds this frame. Without the cycle, large arrays are freed at once.
            failures.clear()
    return results


def map_reduce(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    merge: Callable[..., Any],
) -> Result:
    """Merge results as they arrive, yet in task order, so that rounding never varies."""
    if len(tasks) == 1:
        return run(function, tasks)[0]
    early: dict[int, Result] = {}
    total: Any = None
    merged, lock = 0, threading.Lock()

    def step(index: int) -> None:
        nonlocal total, merged
        result = function(tasks[index])
        with lock:
            early[index] = result
            while merged in early:
                total = merge(total, early.pop(merged)) if merged else early.pop(merged)
                merged += 1

    run(step, range(len(tasks)))
    return total
