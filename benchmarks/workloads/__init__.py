"""Each workload, defined once for asv and for the comparison with peers."""

from . import beyond, linear, questions, runs, scoring, splitting, sweep, sweep_runs

TRACKED = {
    w.name: w for module in (splitting, beyond, scoring, questions) for w in module.WORKLOADS
}
RUNS = {w.name: w for w in runs.WORKLOADS}
LINEAR = {w.name: w for w in linear.WORKLOADS}
SWEEP = {w.name: w for w in [*sweep.WORKLOADS, *sweep_runs.WORKLOADS]}
