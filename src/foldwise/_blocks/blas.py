"""Holding BLAS to one thread while ours call it.

Its own threads would spin against ours, and its rounding depends on their number. The limit holds
for the whole process, so callers on several threads share it, and the last to leave lifts it.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    def __init__(self) -> None:
        self._lock, self._n_holders, self._lift = threading.Lock(), 0, contextlib.ExitStack()

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if not self._n_holders:
                self._lift.enter_context(_libraries().limit(limits=1))
            self._n_holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_holders = max(self._n_holders - 1, 0)
                if not self._n_holders:
                    self._lift.close()

    def forget_holders(self) -> None:
        """A forked child has none of the threads that held the limit, or the lock."""
        self._lock, self._n_holders = threading.Lock(), 0
        self._lift.close()


_LIMIT = _SharedLimit()
one_blas_thread = _LIMIT.hold
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LIMIT.forget_holders)
