"""The planner, which arranges candidates as a tree so that each distinct prefix is fitted once.

A grid of two vectorisers and three final models is two `Prefix` nodes, each with three of `Leaf`.
If the three differ only in the size of an ensemble, they are one leaf.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sklearn.base import clone

from ..._messages import counted
from .._estimators import is_pairwise
from .data import RunData
from .fingerprints import Fingerprints
from .sharing import may_write
from .sizes import Nesting, nesting_of
from .steps import Chain, Layout, Step, chain_of


class Candidate(NamedTuple):
    """Its place among the run's candidates, and its `size` if it is one of a nested ensemble's."""

    number: int
    layout: Layout
    size: int | None


@dataclass
class Node:
    """One fit in each split. `is_pairwise` says how X is cut, so it is set in first steps alone."""

    step: Step
    may_write: bool
    is_pairwise: bool

    @property
    def n_candidates(self) -> int:
        raise NotImplementedError


@dataclass
class Prefix(Node):
    """A transformer, and the steps that read its output."""

    children: list[Node] = field(default_factory=list)

    @property
    def n_candidates(self) -> int:
        return sum(child.n_candidates for child in self.children)


@dataclass
class Leaf(Node):
    """A last step, and the candidates that end in it. With a `nesting`, it has the largest size."""

    nesting: Nesting | None = None
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def n_candidates(self) -> int:
        return len(self.candidates)

    def at_size(self, size: int) -> Step:
        assert self.nesting is not None
        return replace(self.step, settings=self.step.settings | {self.nesting.parameter: size})


def _pruned(nodes: list[Node], numbers: Container[int]) -> list[Node]:
    kept: list[Node] = []
    for node in nodes:
        if isinstance(node, Prefix) and (children := _pruned(node.children, numbers)):
            kept.append(replace(node, children=children))
        elif isinstance(node, Leaf) and node.candidates[0].number in numbers:
            kept.append(node)
    return kept


@dataclass
class Plan:
    """The first steps of the candidates. `obstacles` say why something is not shared."""

    roots: list[Node]
    n_candidates: int
    obstacles: list[str]

    def nodes(self) -> Iterator[Node]:
        waiting = list(self.roots)
        for node in waiting:
            yield node
            waiting += getattr(node, "children", ())

    def only(self, numbers: Container[int]) -> "Plan":
        """The part that these candidates need. Each leaf's are all among them, or none."""
        return replace(self, roots=_pruned(self.roots, numbers))

    def describe(self) -> list[str]:
        """What is shared, and what is not and why, in sentences."""
        by_name: dict[str, list[Node]] = {}
        for node in self.nodes():
            name = node.step.name or type(node.step.estimator).__name__
            by_name.setdefault(name, []).append(node)
        lines = []
        for name, nodes in by_name.items():
            if len(nodes) < (served := sum(node.n_candidates for node in nodes)):
                is_nested = any(getattr(node, "nesting", None) for node in nodes)
                lines.append(
                    f"{name} is shared: {counted(len(nodes), 'fit')} a split for {served:,} "
                    f"candidates{', with smaller sizes read from the largest' * is_nested}."
                )
        if not lines and self.n_candidates > 1:
            lines.append("The candidates have no fit in common, so each is fitted on its own.")
        return lines + self.obstacles


class _Planner:
    def __init__(self, sizes_obstacle: str | None, varied: set[str], n_candidates: int) -> None:
        self.roots: list[Node] = []
        self.obstacles: dict[str, None] = {}
        self._sizes_obstacle, self._varied = sizes_obstacle, varied
        self._fingerprint = Fingerprints().of_step if n_candidates > 1 else id
        self._nodes: dict[object, Any] = {}

    def add(self, number: int, chain: Chain) -> None:
        self.obstacles |= dict.fromkeys(chain.obstacles)
        siblings, may_be_pairwise = self.roots, chain.layout.starts_with_step()
        *transformers, last = chain.steps
        key: object
        for step in transformers:
            key = Prefix, id(siblings), may_be_pairwise, self._fingerprint(step)
            if key not in self._nodes:
                made = step.make()
                prefix = Prefix(step, may_write(made), may_be_pairwise and is_pairwise(made))
                siblings.append(self._nodes.setdefault(key, prefix))
            siblings, may_be_pairwise = self._nodes[key].children, False

        made = last.make()
        nesting, size = self._nesting(last, made), None
        if nesting is not None:
            size = int(getattr(made, nesting.parameter))
            others = {name: v for name, v in last.settings.items() if name != nesting.parameter}
            last = replace(last, settings=others)
        key = nesting or Leaf, id(siblings), may_be_pairwise, self._fingerprint(last)
        if key not in self._nodes:
            leaf = Leaf(last, may_write(made), may_be_pairwise and is_pairwise(made), nesting)
            siblings.append(self._nodes.setdefault(key, leaf))
        self._nodes[key].candidates.append(Candidate(number, chain.layout, size))

    def _nesting(self, step: Step, made: Any) -> Nesting | None:
        nesting, name = nesting_of(made), type(made).__name__
        parameter = nesting.parameter if nesting else "n_estimators"
        if parameter not in self._varied or not hasattr(made, parameter):
            return None
        if nesting is None:
            reason = "its smaller sizes are not known to be the start of its larger ones"
        else:
            reason = (
                self._sizes_obstacle or nesting.why_not(made, step.keywords.get("fit", ())) or ""
            )
        if reason:
            self.obstacles[f"{name} is fitted at each {parameter}, because {reason}."] = None
        return None if reason else nesting


def make_plan(
    estimator: Any,
    candidates: Sequence[Mapping[str, Any]],
    data: RunData,
    *,
    sizes_obstacle: str | None = None,
    must_split: bool = False,
) -> Plan:
    """Arrange the candidates, each of which is parameters to set. Any that cannot be set raise.

    `sizes_obstacle` says why every size of an ensemble needs a model of its own, if it does.
    `must_split` is as for `chain_of`.
    """
    data.require_no_gathering()
    # A fitted estimator would take all that it has learnt to the workers.
    estimator = clone(estimator)
    varied = {name.rpartition("__")[2] for settings in candidates for name in settings}
    planner = _Planner(sizes_obstacle, varied, len(candidates))
    for number, settings in enumerate(candidates):
        planner.add(number, chain_of(estimator, settings, data.fit_params, must_split=must_split))
    if any(root.is_pairwise for root in planner.roots):
        data.require_square()
    return Plan(planner.roots, len(candidates), list(planner.obstacles))
