"""Timing one call, and a small cluster to time it on."""

import contextlib
import os
import time
from unittest.mock import patch

PARALLEL = {"shuffle": "parallel", "random_state": 0}


def timed(call):
    started = time.perf_counter()
    result = call()
    return result, time.perf_counter() - started


@contextlib.contextmanager
def two_small_workers():
    """A local cluster, whose workers must all last to the end."""
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB"}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        # A local cluster sets OMP_NUM_THREADS=1 in this process, which would slow the other jobs.
        patch.dict(os.environ),
        LocalCluster(
            **options, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=scheduler
        ) as own,
        Client(own) as client,
    ):
        workers = client.nthreads().keys()
        yield
        assert client.nthreads().keys() == workers, "a worker ran out of memory"
