"""Measuring memory, for the benchmarks and the tests."""

import tracemalloc


def peak_bytes(call):
    """The most that `call` allocates once compiled. The process's peak would count its inputs."""
    call()
    return peak_bytes_once(call)


def peak_bytes_once(call):
    """As `peak_bytes`, for a call that has been made before."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
