"""Ten times the input may cost at most twelve times the time and the memory.

``python -m benchmarks.growth PATTERN`` prints each case whose name matches.
"""

import multiprocessing
import os
import re
import resource
import sys
import time
import warnings
from typing import NamedTuple
from unittest.mock import patch

from .memory import peak_bytes_once
from .report import duration, figure, table, verdict
from .workloads.base import SCALE
from .workloads.growth import CASES
from .workloads.growth.shapes import FACTOR

SLACK = 1.2
MOST_BYTES, MOST_SECONDS = 6 << 30, 60
# Less than this is the interpreter's own, and its ratio says nothing.
_LEAST_BYTES = 100_000
_ROUNDS, _ROUNDS_IF_MISSED = 2, 6
_WORST_SHOWN = 12
_HEADER = ["Call: what grows", "From", "Time", "Times", "Peak memory", "Times", "Target"]


class Measured(NamedTuple):
    """The smaller size and the larger, unless there is a `failure`."""

    name: str
    seconds: tuple[float, float] = (1, 1)
    peaks: tuple[int, int] = (1, 1)
    failure: str = ""

    @property
    def target(self):
        faster = CASES[self.name].faster
        return SLACK * (faster.factor if faster else FACTOR)

    @property
    def ratios(self):
        return self.seconds[1] / self.seconds[0], self.peaks[1] / max(self.peaks[0], _LEAST_BYTES)

    @property
    def excess(self):
        """Above 1 for a miss."""
        return float("inf") if self.failure else max(self.ratios) / self.target


def _cpu_seconds(call):
    started = time.process_time()
    call()
    return max(time.process_time() - started, 1e-6)


def _measure(name):
    calls = [CASES[name].build(shape) for shape in CASES[name].shapes()]
    # The first round compiles, and so counts only in a scaled-down run, which has no other.
    seconds = tuple(map(_cpu_seconds, calls))
    found = Measured(name, seconds, tuple(map(peak_bytes_once, calls)))
    for number in range(_ROUNDS_IF_MISSED if SCALE == 1 else 0):
        if number < _ROUNDS or found.ratios[0] > found.target:
            found = found._replace(seconds=tuple(map(min, found.seconds, map(_cpu_seconds, calls))))
    return found


def _start_worker():
    warnings.simplefilter("ignore")
    if sys.platform == "linux":  # macOS does not keep to this limit.
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        soft = MOST_BYTES if hard == resource.RLIM_INFINITY else min(MOST_BYTES, hard)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def _worker():
    # A second thread, which only the larger size would get, would hide half of the growth.
    with patch.dict(os.environ, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"):
        return multiprocessing.get_context("spawn").Pool(1, _start_worker)


def measure(names):
    """Each case, in another process that has a cap on its memory and is ended if it is late."""
    worker = _worker()
    try:
        for name in names:
            try:
                yield worker.apply_async(_measure, [name]).get(MOST_SECONDS)
            except MemoryError:
                yield Measured(name, failure=f"over {MOST_BYTES >> 30} GB")
            except multiprocessing.TimeoutError:
                worker.terminate()
                worker = _worker()
                yield Measured(name, failure=f"over {MOST_SECONDS} s")
    finally:
        worker.terminate()


def _row(found):
    case, target = CASES[found.name], verdict(f"{found.target:g}x", found.excess <= 1)
    small, _ = case.shapes()
    sizes = ", ".join(f"{getattr(small, a):,} {a}" for a in dict.fromkeys(["rows", *case.axes]))
    if found.failure:
        return [found.name, sizes, found.failure, "", "", "", target]
    in_time, in_memory = (f"{figure(ratio)}x" for ratio in found.ratios)
    times = " to ".join(map(duration, found.seconds))
    peaks = " to ".join(figure(peak / 1e6) for peak in found.peaks) + " MB"
    return [found.name, sizes, times, in_time, peaks, in_memory, target]


def _exceptions():
    by_reason = {}
    for case in CASES.values():
        if case.faster:
            by_reason.setdefault(case.faster, []).append(case.name)
    rows = [[why, f"{factor}x", "; ".join(names)] for (factor, why), names in by_reason.items()]
    return table(["These must grow faster, because", "By", "Cases"], rows)


def report():
    worst = sorted(measure(CASES), key=lambda found: -found.excess)
    n_missed = sum(found.excess > 1 for found in worst)
    summary = (
        f"Cases that grow by more than their target: {n_missed} of {len(worst)}. Times are of the "
        "processor, on one thread. The worst:"
    )
    rows = map(_row, worst[: max(_WORST_SHOWN, n_missed)])
    return "\n\n".join([summary, table(_HEADER, rows), _exceptions()])


if __name__ == "__main__":
    for found in measure([name for name in CASES if re.search(sys.argv[1], name)]):
        print(*_row(found), sep=" | ", flush=True)
