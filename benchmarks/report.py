"""Turns measurements into the tables of docs/benchmarks.md."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from foldwise._blocks.threads import n_threads

from .workloads import LINEAR, RUNS, SWEEP, TRACKED
from .workloads.base import SCALE

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
_PACKAGES = ["numpy", "numba", "scikit-learn", "pandas", "polars", "scors", "dask", "lightgbm"]
_HEADER = ["Job", "Rows", "foldwise", "Fastest peer", "Ratio", "Target", "Peak bytes a row"]


def publish(section, text):
    """Print a section, and at full scale put it between its markers in the docs."""
    print(text)
    if SCALE == 1:
        pattern = rf"(?<=<!-- {section} -->\n).*?(?=<!-- end -->)"
        PAGE.write_text(
            re.sub(pattern, lambda _: text + "\n", PAGE.read_text(), count=1, flags=re.S)
        )


def table(header, rows):
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{figure(seconds * scale)} {unit}"


def figure(value):
    return f"{value:.0f}" if value >= 99.5 else f"{value:.3g}"


def verdict(target, is_met):
    return f"{target}" if is_met else f"**{target}, missed**"


def machine(processor):
    versions = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return (
        f"Measured on {processor} ({platform.machine()}, {os.cpu_count()} cores) with "
        f"{n_threads()} threads, under Python {platform.python_version()}, {versions}."
    )


def _compared(run):
    """The fastest peer, its time, and that time over ours."""
    peers = run["extra_info"]["peers"]
    if not peers:
        return "", None, None
    peer = min(peers, key=peers.get)
    return peer, peers[peer], peers[peer] / run["stats"]["median"]


def _tracked_row(run):
    info = run["extra_info"]
    workload, (peer, seconds, ratio), used = (
        (TRACKED | RUNS | LINEAR)[info["name"]],
        _compared(run),
        info["bytes"] / info["rows"],
    )
    memory = figure(round(used, 2))
    if workload.most_bytes:
        memory += f" ({verdict(f'target {workload.most_bytes}', used <= workload.most_bytes)})"
    if "peer_bytes" in info:
        theirs = info["peer_bytes"] / info["rows"]
        share = workload.memory_share
        wanted = "target no more" if share == 1 else f"target {share:.0%} of it"
        memory += f" (peer {figure(theirs)}, {verdict(wanted, used <= share * theirs)})"
    target = (
        verdict(f"{figure(round(workload.target, 2))}x", ratio >= workload.target)
        if workload.target
        else ""
    )
    against = [f"{peer}, {duration(seconds)}", f"{figure(ratio)}x"] if peer else ["", ""]
    return [
        workload.name,
        f"{info['rows']:,}",
        duration(run["stats"]["median"]),
        *against,
        target,
        memory,
    ]


def tracked(results):
    parts = [machine(results["machine_info"]["cpu"]["brand_raw"])]
    for section in dict.fromkeys(workload.section for workload in TRACKED.values()):
        runs = [
            run
            for run in results["benchmarks"]
            if TRACKED[run["extra_info"]["name"]].section == section
        ]
        parts += [f"### {section}", table(_HEADER, map(_tracked_row, runs))]
    return "\n\n".join(parts)


def whole_runs(results):
    processor = results["machine_info"]["cpu"]["brand_raw"]
    return f"{machine(processor)}\n\n{table(_HEADER, map(_tracked_row, results['benchmarks']))}"


def _sweep_section(section, runs):
    """A line for the summary, and the rows of the worst inputs: a few, and all that miss."""
    runs = sorted(runs, key=lambda run: _compared(run)[2])
    ratios = [_compared(run)[2] for run in runs]
    target = SWEEP[runs[0]["extra_info"]["name"]].target
    n_missed = sum(ratio < (target or 0) for ratio in ratios)
    worst = [
        [
            run["extra_info"]["name"],
            duration(run["stats"]["median"]),
            f"{_compared(run)[0]}, {duration(_compared(run)[1])}",
            f"{figure(ratio)}x",
        ]
        for run, ratio in zip(runs[: max(5, n_missed)], ratios, strict=False)
    ]
    median, least = (f"{figure(ratios[place])}x" for place in (len(runs) // 2, 0))
    goal = verdict(f"{target}x", not n_missed) if target else ""
    return [section, len(runs), median, least, goal], worst


def sweep(results):
    by_section = {}
    for run in results["benchmarks"]:
        by_section.setdefault(SWEEP[run["extra_info"]["name"]].section, []).append(run)
    summaries, worst = zip(*(_sweep_section(*each) for each in by_section.items()), strict=True)
    return "\n\n".join(
        [
            table(["Kind", "Inputs", "Median ratio", "Worst ratio", "Target"], summaries),
            "The worst of each kind:",
            table(["Input", "foldwise", "Peer", "Ratio"], [row for rows in worst for row in rows]),
        ]
    )
