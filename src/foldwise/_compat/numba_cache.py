"""A disk cache for kernels, whose every failure costs a compile and nothing more.

Numba's cache shares an unlocked index between the variants of a function, so that two processes
can swap them. It also misses edits to callees, runs whatever machine code it finds, and raises
where it cannot write. So it only picks our folders, and converts kernels to and from plain data. It
is never asked to load or save, and no missing name can bring its index back into use.
"""

import contextlib
import copy
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from .._caching import cached
from .cache_files import CacheFiles
from .names import find


def attach_cache(dispatcher: Any, source_folder: Path) -> None:
    """Keep what `dispatcher` compiles, for as long as no source in `source_folder` changes."""
    with contextlib.suppress(AttributeError, OSError):
        # The sources are read now, as they may be replaced before the first call.
        cache = _KernelCache(dispatcher.py_func, _sources_digest(source_folder))
        # A dispatcher starts with a cache that does nothing. It answers any call that ours lacks.
        hooks = copy.copy(dispatcher._cache)
        hooks.load_overload, hooks.save_overload = cache.load, cache.save
        dispatcher._cache = hooks


@functools.cache
def _sources_digest(folder: Path) -> str:
    """Identify all the code that can shape a kernel."""
    kernels = sorted(folder.glob("*.py"))
    if not kernels:
        raise FileNotFoundError(f"There are no sources in {folder}.")
    sources = [*kernels, *sorted(Path(__file__).parent.glob("numba_*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _reading_cache_class() -> Any:
    """Numba's cache, but it takes its first choice of folder even if it may not write there.

    A container image that was filled by one user is often run by another, or read-only.
    """
    cache = find("numba.core.caching:FunctionCache")
    locators = [
        type(locator.__name__, (locator,), {"ensure_cache_path": lambda _: None})
        for locator in cache._impl_class._locator_classes
    ]
    converter = type("Converter", (cache._impl_class,), {"_locator_classes": locators})
    return type("ReadingCache", (cache,), {"_impl_class": converter})


def writable_files(function: Callable[..., object], source_folder: Path) -> CacheFiles:
    """The files that a kernel is saved among. Raise RuntimeError if it would not be, as asked."""
    try:
        cache = _KernelCache(function, _sources_digest(source_folder))
        first_choice = cache.first_choice
    except Exception as error:
        raise RuntimeError(
            f"This foldwise cannot save the kernels of Numba {numba.__version__}. Upgrade it."
        ) from error
    with contextlib.suppress(RuntimeError):
        if cache.writable_files == first_choice or not numba.config.CACHE_DIR:
            return cache.writable_files
    raise RuntimeError(
        f"Kernels cannot be saved in {first_choice.folder}. Set NUMBA_CACHE_DIR to a folder that "
        "you may write to."
    )


class _KernelCache:
    """The variants of one kernel. The disk is not touched until one is asked for."""

    def __init__(self, function: Callable[..., object], sources_digest: str) -> None:
        self._function, self._sources_digest = function, sources_digest

    @cached
    def _numba_cache(self) -> Any:
        return _reading_cache_class()(self._function)

    def _files_of(self, numba_cache: Any) -> CacheFiles:
        folder = Path(numba_cache.cache_path)
        return CacheFiles(folder, self._function.__name__, self._sources_digest)

    @cached
    def first_choice(self) -> CacheFiles:
        return self._files_of(self._numba_cache)

    @cached
    def writable_files(self) -> CacheFiles:
        return self._files_of(find("numba.core.caching:FunctionCache")(self._function))

    def _variant(self, signature: object, code_generator: object) -> str:
        """Describe all that the machine code depends on, but for the sources."""
        # Numba's key covers the argument types, the processor and any closure.
        key = self._numba_cache._index_key(signature, code_generator)
        versions = (sys.version, numba.__version__, np.__version__)
        return repr((self._function.__module__, key, versions, numba.config.BOUNDSCHECK))

    # These two unpack their arguments under the guard, in case Numba comes to pass others.

    def load(self, *arguments: Any, **_: object) -> object:
        """The compiled variant for a signature and a target context, or None."""
        with contextlib.suppress(Exception):
            signature, context = arguments
            variant = self._variant(signature, context.codegen())
            if payload := self.first_choice.read(variant) or self.writable_files.read(variant):
                # Numba would first import its whole compiler, which only code that allocates needs.
                return self._numba_cache._impl.rebuild(context, pickle.loads(payload))
        return None

    def save(self, *arguments: Any, **_: object) -> None:
        """Store the variant compiled for a signature. Pruning here keeps it out of warm calls."""
        with contextlib.suppress(Exception):
            signature, compiled = arguments
            converter = self._numba_cache._impl
            if converter.check_cachable(compiled):
                payload = find("numba.core.serialize:dumps")(converter.reduce(compiled))
                # Pruning comes first, to make room on a full disk.
                with contextlib.suppress(OSError):
                    self.writable_files.prune()
                self.writable_files.write(self._variant(signature, compiled.codegen), payload)
