"""How often intervals hold the truth, over the whole grid of simulations."""

from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

import joblib

from .report import table
from .workloads.base import SCALE

TRIALS = max(int(300 * SCALE), 1)
# Of thousands of cells, many look low by chance. Those are run again, longer and on fresh data.
RETRIALS = max(int(2000 * SCALE), 1)
FITTED_LAYOUTS = ["2,000 rows", "300 rows", "400 groups of 5", "200 groups of 1000 / rank"]
GROUPED_LAYOUTS = ["400 groups of 5", "30 groups of 70"]
WEIGHTED_LAYOUTS = ["2,000 rows", "300 rows", "400 groups of 5"]
RANKED_POPULATIONS = ["40.0% positive, AUC 0.75", "2.5% positive, AUC 0.95", "t(5) errors"]
TARGET = 0.92
# The share of leaderboards of six equal models that show no p-value under 0.05.
TARGET_OF_LEADERBOARDS = 0.93
# Squares of t(3) errors have no variance. Far from zero, a deviance is such a square.
TARGET_WITHOUT_VARIANCE = 0.85
_OF_SQUARES = ("squared", "r2", "deviance")
# A cell with fewer finite results than this share of the trials says too little to rank.
_LEAST_FINITE = 0.5


class Cell(NamedTuple):
    layout: str
    subject: str
    metric: str
    question: str
    record: Any

    @property
    def target(self):
        if self.question == "leaderboard":
            return TARGET_OF_LEADERBOARDS
        is_wild = self.subject.startswith("t(3) errors") and any(
            own in self.metric for own in _OF_SQUARES
        )
        return TARGET_WITHOUT_VARIANCE if is_wild else TARGET


def _is_ranked(cell):
    return cell.record.finite >= _LEAST_FINITE * cell.record.trials


def _simulated(simulate, trials, wanted):
    """`wanted` has, for each (layout, population or estimator), its cells or None for all."""
    results = joblib.Parallel(-1)(
        joblib.delayed(simulate)(*pair, trials, cells) for pair, cells in wanted.items()
    )
    return {
        (*pair, *key): Cell(*pair, *key, record)
        for pair, records in zip(wanted, results, strict=True)
        for key, record in records.items()
    }


def _run(simulate, layouts, subjects):
    pairs = [(layout, subject) for subject in subjects for layout in layouts]
    cells, doubtful = _simulated(simulate, TRIALS, dict.fromkeys(pairs)), defaultdict(list)
    for cell in filter(_is_ranked, cells.values()):
        if cell.record.coverage < cell.target + 0.005:
            doubtful[cell.layout, cell.subject].append((cell.metric, cell.question))
    return list((cells | _simulated(simulate, RETRIALS, doubtful)).values())


def _summary(name, cells):
    ranked = list(filter(_is_ranked, cells))
    worst = min(cell.record.coverage for cell in ranked)
    misses = sum(cell.record.coverage < cell.target for cell in ranked)
    return [name, len(cells), len(cells) - len(ranked), f"{worst:.1%}", misses]


def _worst(cells, count):
    ranked = sorted(filter(_is_ranked, cells), key=lambda cell: cell.record.coverage)
    return [
        [question, layout, subject, f"`{metric}`", record.finite, f"{record.coverage:.1%}"]
        for layout, subject, metric, question, record in ranked[:count]
    ]


def _weighted(simulation):
    return [
        cell._replace(subject=f"{cell.subject}; weights: {weighting}")
        for weighting in simulation.WEIGHTINGS
        for cell in _run(
            partial(simulation.simulate, weighting=weighting),
            WEIGHTED_LAYOUTS,
            simulation.POPULATIONS,
        )
    ]


def report():
    # asv imports every module here, without the repository on its path.
    from tests import simulation

    drawn = _run(simulation.simulate, simulation.LAYOUTS, simulation.POPULATIONS)
    fitted = _run(simulation.simulate_fits, FITTED_LAYOUTS, simulation.FITTED)
    usual, weighted = [cell for cell in drawn if cell.target == TARGET], _weighted(simulation)
    kinds = {
        **{own: [cell for cell in usual if cell.question == own] for own in simulation.QUESTIONS},
        "with weights": [cell for cell in weighted if cell.target == TARGET],
        "squares of t(3) errors": [cell for cell in drawn + weighted if cell.target != TARGET],
        "leaderboards": _run(simulation.simulate_leaderboards, FITTED_LAYOUTS, RANKED_POPULATIONS),
        "fitted models": fitted,
        "failures of whole groups": _run(
            simulation.simulate, GROUPED_LAYOUTS, simulation.BEYOND_REACH
        ),
    }
    header = ["Cells", "Number", "Mostly nan", "Worst", "Below target"]
    worst = [row for cells in kinds.values() for row in _worst(cells, 2)]
    return "\n\n".join(
        [
            table(header, [_summary(name, cells) for name, cells in kinds.items()]),
            "The worst cells of each kind:",
            table(["Question", "Layout", "Data or model", "Metric", "Finite", "Coverage"], worst),
        ]
    )
