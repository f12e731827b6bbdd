"""Fixtures that several files share."""

import pytest
import threadpoolctl


@pytest.fixture(scope="module")
def one_thread():
    """For boosters, whose threads would spin against those of the tests in other processes."""
    with threadpoolctl.threadpool_limits(1):
        yield
