"""The one place that sets how kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from .._caching import cached

# Casts for use in kernels. Numba turns uint64 mixed with a signed integer into a signed or a float
# value, so hash code casts every operand. Unsigned indices also spare the test for negative ones.
u32: Any = np.uint32
u64: Any = np.uint64
i64: Any = np.int64
f64: Any = np.float64

# No fastmath: folds must not depend on the processor. No runtime: kernels never allocate.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_CHECKSUM_BYTES = 32


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, to run without the GIL, and keep the result on disk."""
    if numba.config.DISABLE_JIT:
        return _refuse_without_jit
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    dispatcher._cache = _ForgivingCache(function)
    if hasattr(dispatcher, "_compile_for_args"):
        dispatcher._compile_for_args = functools.partial(_compile, dispatcher._compile_for_args)
    return dispatcher


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make `function` callable from kernels, and from nowhere else."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def _refuse_without_jit(*_: Any) -> None:
    raise RuntimeError(
        "foldwise cannot run with NUMBA_DISABLE_JIT set: its kernels use machine instructions and "
        "integer overflow that plain Python lacks. Unset it for this process."
    )


def _compile(compile_for: Callable[..., Any], *arguments: Any) -> Any:
    """Compile off the main thread, where Ctrl-C could leave Numba locked and threads hanging.

    A signal handler would do too, but putting the old one back loses native ones, such as polars'.
    """
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            with global_compiler_lock:
                compiled = compile_for(*arguments)
            outcome.set_result(compiled)
        except BaseException as error:
            outcome.set_exception(error)

    if (
        threading.current_thread() is not threading.main_thread()
        or global_compiler_lock.is_locked()
    ):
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


# A child forked during a compile would wait for ever on a lock whose thread it does not have.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@functools.cache
def _build_digest() -> bytes:
    """Identify what Numba's own key leaves out: callees in other files, and bounds checks."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {np.__version__}".encode())
    digest.update(str(numba.config.BOUNDSCHECK).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()


class _VariantFiles:
    """One checksummed file for each compiled variant.

    Numba's own store shares an unlocked index between variants, so that two processes can swap
    them, and it runs whatever machine code it finds.
    """

    def __init__(self, folder: str, name: str) -> None:
        self._folder, self._name = Path(folder), name

    def _path(self, key: object) -> Path:
        variant = hashlib.sha256(_build_digest() + repr(key).encode()).hexdigest()[:32]
        return self._folder / f"{self._name}-{variant}.nbc"

    @staticmethod
    def _checksum(path: Path, payload: bytes) -> bytes:
        return hashlib.sha256(path.name.encode() + payload).digest()

    def load(self, key: object) -> object:
        path = self._path(key)
        stored = path.read_bytes()
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return pickle.loads(payload) if checksum == self._checksum(path, payload) else None

    def save(self, key: object, compiled: object) -> None:
        path, payload = self._path(key), serialize.dumps(compiled)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            draft.write_bytes(self._checksum(path, payload) + payload)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


class _ForgivingCache(caching.NullCache):
    """A cache that touches the disk only when asked, and whose every failure costs a compile."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached
    def _disk(self) -> Any:
        cache = caching.FunctionCache(self._function)
        cache._cache_file = _VariantFiles(cache.cache_path, self._function.__name__)
        return cache

    def load_overload(self, signature: object, context: object) -> object:
        with contextlib.suppress(Exception):
            # The public method first imports all of Numba's compiler, which loading does not need.
            return self._disk._load_overload(signature, context)
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with contextlib.suppress(Exception):
            self._disk.save_overload(signature, compiled)
