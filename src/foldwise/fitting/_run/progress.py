"""The progress bar of a run."""

import contextlib
import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator

_SECONDS_BEFORE_SHOWING = 2
_running = threading.local()


def _is_watched() -> bool:
    """Whether a person may be looking, and this is not a run within another's fit."""
    is_in_worker = (
        getattr(_running, "depth", 0)
        or multiprocessing.parent_process() is not None
        or threading.current_thread() is not threading.main_thread()
    )
    is_terminal = getattr(sys.stderr, "isatty", bool)()
    return not is_in_worker and (is_terminal or "ipykernel" in sys.modules)


@contextlib.contextmanager
def progress_bar(total: int, is_wanted: bool | None) -> Iterator[Callable[[], object]]:
    """Give a function to call after each fit. Unless told, only long runs that are watched show."""
    is_shown = _is_watched() if is_wanted is None else is_wanted
    _running.depth = getattr(_running, "depth", 0) + 1
    try:
        if not is_shown:
            yield lambda: None
            return
        from tqdm.auto import tqdm

        with tqdm(
            total=total, unit="fit", delay=0 if is_wanted else _SECONDS_BEFORE_SHOWING
        ) as bar:
            yield bar.update
    finally:
        _running.depth -= 1
