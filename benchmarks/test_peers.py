"""Times each workload beside its peers, once their results are seen to agree."""

import statistics
import timeit

import pytest

from .harness import timed
from .memory import peak_bytes_once
from .workloads import LINEAR, RUNS, SWEEP, TRACKED
from .workloads.base import SCALE

pytestmark = pytest.mark.filterwarnings("ignore")


def rounds(seconds, budget):
    return max(3, min(200, int(budget / seconds))) if SCALE >= 1 else 1


def measure(benchmark, workload, budget):
    n = workload.scaled_rows
    case = workload.build(n)
    ours, peers = case.ours(), {}
    for name, call in case.peers.items():
        theirs, seconds = timed(call)
        if case.agree:
            case.agree(ours, theirs)
        del theirs
        # A long run needs neither a warm-up nor repeats.
        repeats = (
            timeit.repeat(call, number=1, repeat=rounds(seconds, budget))
            if seconds < 2 * budget
            else [seconds]
        )
        peers[name] = statistics.median(repeats)
    del ours
    benchmark.pedantic(case.ours, rounds=rounds(timed(case.ours)[1], budget))
    benchmark.extra_info.update(name=workload.name, rows=n, peers=peers)
    return case


def measure_with_memory(benchmark, workload, budget):
    case = measure(benchmark, workload, budget)
    benchmark.extra_info["bytes"] = peak_bytes_once(case.ours)
    if workload.memory_share:
        benchmark.extra_info["peer_bytes"] = min(map(peak_bytes_once, case.peers.values()))


@pytest.mark.parametrize("name", TRACKED)
def test_tracked(benchmark, name):
    measure_with_memory(benchmark, TRACKED[name], budget=1)


@pytest.mark.parametrize("name", RUNS)
def test_runs(benchmark, name):
    measure_with_memory(benchmark, RUNS[name], budget=5)


@pytest.mark.parametrize("name", LINEAR)
def test_linear(benchmark, name):
    measure_with_memory(benchmark, LINEAR[name], budget=2)


@pytest.mark.parametrize("name", SWEEP)
def test_sweep(benchmark, name):
    measure(benchmark, SWEEP[name], budget=0.1)
