"""The one place that sets how kernels are compiled and cached."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from .._compat.cache_files import CacheFiles
from .._compat.numba_cache import attach_cache, writable_files
from .._compat.numba_compiler import compile_off_main_thread, known_options, make_forks_wait

# Casts for use in kernels. Numba turns uint64 mixed with a signed integer into a signed or a float
# value, so hash code casts every operand. Unsigned indices also spare the test for negative ones.
# They are Any because Numba, not NumPy, decides the types of arithmetic on their results.
u32: Any = np.uint32
u64: Any = np.uint64
i64: Any = np.int64
f64: Any = np.float64

_SOURCE_FOLDER = Path(__file__).parent

make_forks_wait()


def _options(**undocumented: bool) -> dict[str, object]:
    # No fastmath: folds must not depend on the processor.
    # No _nrt, which is Numba's memory management: kernels never allocate.
    return {"error_model": "numpy", **known_options(_nrt=False, **undocumented)}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, to run without the GIL, and keep the result on disk."""
    if numba.config.DISABLE_JIT:
        return _refuse_without_jit
    options = _options(no_cfunc_wrapper=True)
    dispatcher = numba.njit(nogil=True, **options)(function)
    compile_off_main_thread(dispatcher)
    # Our cache loads code without starting the memory management, so the code must not call it.
    if "_nrt" in options:
        attach_cache(dispatcher, _SOURCE_FOLDER)
    return dispatcher


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make `function` callable from kernels, and from nowhere else."""
    return register_jitable(**_options(forceinline=True))(function)


def cache_files() -> CacheFiles:
    """Where kernels are saved. Raise RuntimeError, with the reason, if they cannot be."""
    if numba.config.DISABLE_JIT:
        _refuse_without_jit()
    return writable_files(kernel, _SOURCE_FOLDER)


def _refuse_without_jit(*_: object) -> None:
    raise RuntimeError(
        "foldwise cannot run with NUMBA_DISABLE_JIT set: its kernels use machine instructions and "
        "integer overflow that plain Python lacks. Unset it for this process."
    )
