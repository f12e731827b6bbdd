"""Measuring memory, for the benchmarks and the tests."""

import tracemalloc


def peak_bytes(call):
    """The most that `call` allocates once compiled. The process's peak would count its inputs."""
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
