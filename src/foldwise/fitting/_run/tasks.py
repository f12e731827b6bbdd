"""Dividing a plan's fits into tasks, so that every worker is busy to the end."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from .._estimators import full_name
from .cuts import Cut
from .plan import Node, Prefix

# Enough that a slow task leaves the others little to wait for, and few enough to cost nothing.
_TASKS_A_WORKER = 16
_SLOW_PREFIXES = ("sklearn.CountVectorizer", "sklearn.TfidfVectorizer")


class Task(NamedTuple):
    """Some of a plan's first steps, with all or some of what follows them, on one split."""

    split: int
    cut: Cut
    roots: list[Node]


def _deal(nodes: list[Node], n_hands: int) -> list[list[Node]]:
    """Share out nodes in turn, since neighbours in a grid tend to cost the same.

    If there are too few, each prefix goes to several hands, with some of its children in each.
    """
    if len(nodes) >= n_hands:
        return [nodes[hand::n_hands] for hand in range(n_hands)]
    hands: list[list[Node]] = []
    for place, node in enumerate(nodes):
        if isinstance(node, Prefix):
            n_own = len(range(place, n_hands, len(nodes)))
            hands += [[replace(node, children=some)] for some in _deal(node.children, n_own)]
        else:
            hands.append([node])
    return hands


def divide(
    roots: list[Node], cuts: Sequence[Cut], n_workers: int, *, has_other_work: bool
) -> list[Task]:
    """A prefix is fitted twice in a split only on a worker that would otherwise be idle.

    If the caller `has_other_work` for such a worker, that comes before repeating a slow prefix.
    """
    n_hands = min(len(roots), math.ceil(_TASKS_A_WORKER * n_workers / len(cuts)))
    hands = _deal(roots, n_hands)
    largest_first = sorted(enumerate(cuts), key=lambda numbered: -numbered[1].n_train)
    tasks = [Task(split, cut, hand) for split, cut in largest_first for hand in hands]
    is_slow = len(roots) == 1 and full_name(type(roots[0].step.estimator)) in _SLOW_PREFIXES
    if has_other_work and is_slow and len(tasks) > n_workers:
        return tasks

    n_in_last_round = len(tasks) % n_workers
    last_round = [tasks.pop() for _ in range(n_in_last_round)]
    for place, task in enumerate(last_round):
        n_own = len(range(place, n_workers, n_in_last_round))
        tasks += [task._replace(roots=hand) for hand in _deal(task.roots, n_own)]
    return tasks
