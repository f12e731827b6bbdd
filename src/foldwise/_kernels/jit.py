"""The one place that sets how kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import pickle
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize
from numba.extending import register_jitable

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
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    dispatcher._cache = _ForgivingCache(function)
    dispatcher._compile_for_args = _uninterrupted()(dispatcher._compile_for_args)
    return dispatcher


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make `function` callable from kernels, and from nowhere else."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C. Inside Numba it can leave the compiler locked, and threads hanging."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    held = []
    signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])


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

    @functools.cached_property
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
