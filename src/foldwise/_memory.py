"""Refusing work that cannot fit in memory.

Linux grants most requests, and kills the process when it comes to use them, which may be after
hours of fitting. So a table whose size is a product, such as folds by classes, is checked first.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

# Asking the system takes longer than filling a smaller table does.
_ALWAYS_FITS = 1 << 26
# For a system that tells nothing. Windows is one, and there an allocation that is too large fails.
_MORE_THAN_ANY = 1 << 44
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class TooLargeError(MemoryError, ValueError):
    """The arguments ask for more than there is room for."""


def _number_in(path: str, label: str = "") -> int | None:
    """The number that follows `label` at the start of a line, if there is such a file and line."""
    with contextlib.suppress(OSError):
        if found := re.search(rf"^{label}\s*(\d+)( kB)?".encode(), Path(path).read_bytes(), re.M):
            return int(found[1]) * (1024 if found[2] else 1)
    return None


def _rooms() -> Iterator[int]:
    """What each limit leaves this process. What others hold is not counted, as it may be let go."""
    swap = _number_in("/proc/meminfo", "SwapTotal:") or 0
    held = _number_in("/proc/self/status", "RssAnon:") or 0
    limits = [_number_in(path) for path in _CONTAINER_LIMITS]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        # macOS makes swap space as it goes, and so does not say how much there is.
        limits.append(physical * (4 if os.uname().sysname == "Darwin" else 1))
    yield from (limit + swap - held for limit in limits if limit and limit > 0)
    if addresses := _number_in("/proc/self/limits", "Max address space"):
        yield addresses - (_number_in("/proc/self/status", "VmSize:") or 0)


def _gigabytes(n_bytes: int) -> str:
    if n_bytes >= 10**24:  # It may be beyond a float.
        return f"{10**15:,} GB"
    return f"{n_bytes / 1e9:,.{0 if n_bytes >= 1e10 else 1}f} GB"


def require_room(n_bytes: int, what: str, remedy: str, *sizes: int) -> None:
    """Raise unless `what` fits, which takes `n_bytes` for each cell of a table of these `sizes`.

    The sizes fill the braces of `what`. Pass the least that the work is sure to take, so that
    nothing is refused which would have fitted.
    """
    for size in sizes:
        n_bytes *= int(size)
    if n_bytes > _ALWAYS_FITS and n_bytes > (room := min(_rooms(), default=_MORE_THAN_ANY)):
        counts = (f"{size:,}" if size < 10**18 else f"over {10**18:,}" for size in sizes)
        raise TooLargeError(
            f"{what.format(*counts)} would take {_gigabytes(n_bytes)} or more, and there is "
            f"memory for {_gigabytes(max(room, 0))}. {remedy}"
        )
