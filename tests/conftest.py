"""Fixtures that several files share."""

import distributed
import pytest
import sklearn
import threadpoolctl

from foldwise._statistics import scatter
from foldwise.fitting._run.stand_ins import gains


@pytest.fixture(scope="module")
def one_thread():
    """For boosters, whose threads would spin against those of the tests in other processes."""
    with threadpoolctl.threadpool_limits(1):
        yield


@pytest.fixture(params=[False, True], ids=["no routing", "routing"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.fixture
def small_inputs_gain(monkeypatch):
    """Take the shortcut of stand-in rows on inputs too small to be worth it, for quick tests."""
    for name in ("LEAST_ROWS", "VALUES_A_SPLIT", "VALUES_A_PASS"):
        monkeypatch.setattr(gains, name, 0)
    # And cut them into many blocks, as large ones are.
    monkeypatch.setattr(scatter, "_BYTES_A_BLOCK", 1 << 15)


@pytest.fixture(scope="class")
def client():
    # Even without a dashboard, the scheduler serves HTTP, by default on every interface.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=scheduler,
        ) as local,
        distributed.Client(local) as own,
    ):
        yield own


@pytest.fixture
def on_cluster(client):
    client.wait_for_workers(2, timeout=120)


@pytest.fixture
def read_only_disk(monkeypatch):
    """A function after which Numba's trial of any folder fails. Permissions do not stop root."""

    def refuse(*_, **__):
        raise PermissionError

    return lambda: monkeypatch.setattr("tempfile.TemporaryFile", refuse)
