"""What a workload is, and the inputs that many of them share."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

SKLEARN = "scikit-learn"
# Multiplies every number of rows, so that CI can run each workload at a tiny size.
SCALE = float(os.environ.get("FOLDWISE_BENCH_SCALE", 1))


def equal(ours, theirs):
    np.testing.assert_equal(ours, theirs)


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


@dataclass
class Case:
    """Calls that do one job. `agree` raises unless a peer's result matches ours."""

    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    agree: Callable | None = equal


@dataclass
class Workload:
    """`build` makes the inputs for a number of rows. `target` is a ratio over the fastest peer.

    `most_bytes` is a target for our peak memory, in bytes a row, and `memory_share` one for the
    share of the peer's.
    """

    section: str
    name: str
    rows: int
    build: Callable[[int], Case]
    target: float | None = None
    most_bytes: float | None = None
    memory_share: float = 0

    @property
    def scaled_rows(self):
        return max(int(self.rows * SCALE), min(self.rows, 3000))


def rng():
    return np.random.default_rng(2718)


def ten_positives_first(n):
    y = np.zeros(n, np.int8)
    y[:10] = 1
    return y


def classes(n, n_classes):
    """Random int64 labels. A scaled-down run has fewer classes, so that each stays splittable."""
    return rng().integers(max(2, min(n_classes, n // 30)), size=n)


def drain(splits):
    """Consume every split, keeping just enough of each to compare."""
    return [(len(a), len(b), a[:: 1 + len(a) // 16].tolist(), b[-1]) for a, b in splits]


def discard(splits):
    for _ in splits:
        pass
