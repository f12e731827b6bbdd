"""Reads the thread count of scikit-learn's OpenMP runtime, which threadpoolctl sets."""

import contextlib
import ctypes
from collections.abc import Callable

from .names import find


def thread_count_readers() -> list[Callable[[], int]]:
    """For each OpenMP runtime found, a function that gives its count for the calling thread."""
    # Outside Windows, a compiled module leads to the runtime that it is linked to. That is far
    # quicker than threadpoolctl's search of every library in the process.
    if module_file := find("sklearn.utils._openmp_helpers:__file__"):
        with contextlib.suppress(AttributeError, OSError):
            # PyDLL keeps the GIL, which a busy program would be slow to give back.
            return [ctypes.PyDLL(module_file).omp_get_max_threads]
    from threadpoolctl import ThreadpoolController

    runtimes = ThreadpoolController().select(user_api="openmp").lib_controllers
    return [runtime.get_num_threads for runtime in runtimes]
