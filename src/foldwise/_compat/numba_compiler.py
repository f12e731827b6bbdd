"""Numba's undocumented options, and a compile that Ctrl-C and a fork cannot break.

Where a name is missing, kernels compile as any other jitted function does.
"""

import contextlib
import functools
import gc
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from .names import find

_LOCK = "numba.core.compiler_lock:global_compiler_lock"


def known_options(**options: bool) -> dict[str, bool]:
    """Those of the options that this Numba has. It would raise on any other."""
    known = find("numba.core.cpu:CPUTargetOptions")
    return {name: value for name, value in options.items() if hasattr(known, name)}


def _lock_with(*methods: str) -> Any:
    """The lock that Numba holds while it compiles, or None unless it has these methods."""
    lock = find(_LOCK)
    return lock if all(hasattr(lock, method) for method in methods) else None


def make_forks_wait() -> None:
    """A child forked during a compile would wait for ever on a lock whose thread it lacks."""
    lock = _lock_with("acquire", "release")
    if lock is not None and hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )


def compile_off_main_thread(dispatcher: Any) -> None:
    """Keep compiles from the main thread, where Ctrl-C could leave Numba locked.

    A signal handler would do too, but putting the old one back loses native ones, such as polars'.
    """
    lock = _lock_with("acquire", "release", "is_locked")
    compile_for = getattr(dispatcher, "_compile_for_args", None)
    if lock is not None and compile_for is not None:
        dispatcher._compile_for_args = functools.partial(_compile, lock, compile_for)


@contextlib.contextmanager
def _no_collections() -> Iterator[None]:
    """A compile makes so many objects that Python would search all its memory for cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _compile(lock: Any, compile_for: Callable[..., object], *arguments: object) -> object:
    outcome: Future[object] = Future()

    def work() -> None:
        try:
            lock.acquire()
            try:
                with _no_collections():
                    compiled = compile_for(*arguments)
            finally:
                lock.release()
            outcome.set_result(compiled)
        except BaseException as error:
            outcome.set_exception(error)

    # is_locked means locked by this thread, for which a helper would wait for ever.
    if threading.current_thread() is not threading.main_thread() or lock.is_locked():
        work()
        return outcome.result()
    helper = threading.Thread(target=work, name="foldwise compiler")
    try:
        helper.start()
    except RuntimeError:  # No thread starts at interpreter exit.
        work()
    try:
        return outcome.result()
    finally:
        if helper.is_alive():
            helper.join()
