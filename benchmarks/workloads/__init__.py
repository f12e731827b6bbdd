"""Each workload, defined once for asv and for the comparison with peers."""

from . import beyond, runs, scoring, splitting, sweep

TRACKED = {w.name: w for module in (splitting, beyond, scoring) for w in module.WORKLOADS}
RUNS = {w.name: w for w in runs.WORKLOADS}
SWEEP = {w.name: w for w in sweep.WORKLOADS}
