"""Holding BLAS to one thread while ours call it.

Its own threads would spin against ours, and its rounding may depend on their number.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController

# Nothing ever waits for it, so a fork may copy it.
_is_held = threading.Lock()


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit holds for the whole process, so a caller that finds it set leaves it alone."""
    with contextlib.ExitStack() as stack:
        if _is_held.acquire(blocking=False):
            stack.callback(_is_held.release)
            stack.enter_context(_libraries().limit(limits=1))
        yield
