"""A candidate as a chain of steps, which other candidates may have in common with it.

Only a plain ``Pipeline`` is taken apart. Anything else is one step, and is fitted whole.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from .._estimators import is_routing, with_attributes
from .._routing import WeightedPipeline

# For each keyword that a method gets, its name among the run's `fit_params`.
Keywords: TypeAlias = dict[str, str]

_FITTING_METHODS = ("fit", "fit_transform", "transform")
_PLAIN_PIPELINE = Pipeline([])


@dataclass(eq=False)
class Step:
    """An estimator that is never itself fitted, what a candidate sets in it, and what it gets.

    `keywords` are by method. `name` is the step's path in the pipeline, such as "text__tfidf".
    """

    name: str
    estimator: Any
    settings: dict[str, Any]
    keywords: dict[str, Keywords]

    def make(self) -> Any:
        """A new estimator to fit."""
        estimator = clone(self.estimator, safe=False)
        if not self.settings:
            return estimator
        changed = estimator.set_params(**clone(self.settings, safe=False))
        return estimator if changed is None else changed


@dataclass
class Layout:
    """How a candidate's fitted steps go back together. Without a `pipeline`, there is one step.

    Each of the `entries` is a name with a `Layout`, or with None or "passthrough".
    """

    pipeline: Any = None
    entries: tuple[tuple[str, Any], ...] = ()

    def assemble(self, fitted: Iterator[Any]) -> Any:
        if self.pipeline is None:
            return next(fitted)
        steps = [
            (name, entry.assemble(fitted) if isinstance(entry, Layout) else entry)
            for name, entry in self.entries
        ]
        return with_attributes(self.pipeline, steps=steps)

    def starts_with_step(self) -> bool:
        """If not, scikit-learn never takes X for a precomputed kernel."""
        if self.pipeline is None:
            return True
        _, first = self.entries[0]
        return isinstance(first, Layout) and first.starts_with_step()


@dataclass
class Chain:
    """A candidate's steps in order. `obstacles` say why any pipeline among them is left whole."""

    steps: list[Step]
    layout: Layout
    obstacles: list[str]


class _LeftWholeError(Exception):
    """The message completes "it is fitted whole, because"."""


def _is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _under(name: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The entries that are addressed to a step, without its name."""
    start = f"{name}__"
    return {key[len(start) :]: value for key, value in values.items() if key.startswith(start)}


def _require_plain(pipeline: Pipeline, must_split: bool) -> None:
    if type(pipeline) not in (Pipeline, WeightedPipeline):
        raise _LeftWholeError("a subclass of Pipeline may fit its steps in its own way")
    if vars(pipeline).keys() != vars(_PLAIN_PIPELINE).keys():
        raise _LeftWholeError("it has callbacks, or other attributes of its own")
    if not must_split and (pipeline.memory is not None or pipeline.verbose is not False):
        raise _LeftWholeError("it has memory or verbose set")
    if not is_routing() and pipeline.transform_input not in (None, _PLAIN_PIPELINE.transform_input):
        raise _LeftWholeError("it has transform_input set")


def _chosen_steps(pipeline: Pipeline, settings: Mapping[str, Any], method: str) -> dict[str, Any]:
    """The pipeline's steps by name, with any that the candidate swaps in.

    What is not plainly valid is left for the pipeline itself to refuse, in scikit-learn's words.
    """
    listed = settings.get("steps", pipeline.steps)
    try:
        steps = {name: settings.get(name, step) for name, step in listed}
    except (TypeError, ValueError):
        steps = {}
    if not steps or len(steps) < len(listed) or not isinstance(listed, list):
        raise _LeftWholeError("its steps are not a list with distinct names")
    for place, (name, step) in enumerate(steps.items(), 1):
        is_last = place == len(steps)
        needed = ["fit"] if is_last and method == "fit" else ["fit", "transform"]
        is_step = not isinstance(step, type) and all(hasattr(step, each) for each in needed)
        is_named = isinstance(name, str) and "__" not in name and name not in vars(pipeline)
        if not is_named or not (is_step or (_is_skipped(step) and not is_last)):
            raise _LeftWholeError(f"its step {name!r} is not a named estimator with {needed[-1]}")
    for key in settings.keys() - {"steps", *steps}:
        if _is_skipped(steps.get(key.partition("__")[0])):
            raise _LeftWholeError(f"{key} is not a parameter of one of its steps")
    return steps


def _unrouted_keywords(
    pipeline: Pipeline, steps: Mapping[str, Any], keywords: Keywords
) -> dict[str, dict[str, Keywords]]:
    *_, last = steps
    if isinstance(pipeline, WeightedPipeline) and "sample_weight" in keywords:
        keywords = {f"{last}__sample_weight": keywords["sample_weight"]} | keywords
        del keywords["sample_weight"]
    by_step = {name: _under(name, keywords) for name in steps if steps[name] is not None}
    if sum(map(len, by_step.values())) < len(keywords):
        raise _LeftWholeError("a parameter of fit does not name one of its steps")
    return {name: {"fit": own, "fit_transform": own} for name, own in by_step.items()}


def _routed_keywords(
    whole: Step, steps: Mapping[str, Any], method: str
) -> dict[str, dict[str, Keywords]]:
    # The names stand in for the values, so what comes back says where each one goes.
    try:
        routed = process_routing(whole.make(), method, **whole.keywords[method])
    except (TypeError, UnsetMetadataPassedError) as error:
        raise _LeftWholeError(
            f"it cannot route the parameters of fit: {error}".rstrip(".")
        ) from error
    return {
        name: {each: dict(routed[name].get(each, {})) for each in _FITTING_METHODS}
        for name in steps
        if name in routed
    }


def _split(whole: Step, method: str, must_split: bool) -> Chain:
    pipeline, keywords = whole.estimator, whole.keywords.get(method, {})
    _require_plain(pipeline, must_split)
    steps = _chosen_steps(pipeline, whole.settings, method)
    if keywords and is_routing():
        by_step = _routed_keywords(whole, steps, method)
    else:
        by_step = _unrouted_keywords(pipeline, steps, keywords)
    given = {key for by_method in by_step.values() for own in by_method.values() for key in own}
    if given.intersection(pipeline.transform_input or ()):
        raise _LeftWholeError("it transforms a parameter of fit")

    chains, entries = [], []
    for place, (name, estimator) in enumerate(steps.items(), 1):
        if _is_skipped(estimator):
            entries.append((name, estimator))
            continue
        path = f"{whole.name}__{name}" if whole.name else name
        step = Step(path, estimator, _under(name, whole.settings), by_step.get(name, {}))
        chains.append(_chain(step, method if place == len(steps) else "fit_transform", must_split))
        entries.append((name, chains[-1].layout))
    return Chain(
        [step for chain in chains for step in chain.steps],
        Layout(with_attributes(pipeline, steps=[]), tuple(entries)),
        [obstacle for chain in chains for obstacle in chain.obstacles],
    )


def _chain(whole: Step, method: str, must_split: bool) -> Chain:
    """`method` is how the step is fitted: "fit" for the last, and else "fit_transform"."""
    if not isinstance(whole.estimator, Pipeline):
        return Chain([whole], Layout(), [])
    try:
        return _split(whole, method, must_split)
    except _LeftWholeError as reason:
        name = whole.name or type(whole.estimator).__name__
        return Chain([whole], Layout(), [f"{name} is fitted whole, because {reason}."])


def chain_of(
    estimator: Any,
    settings: Mapping[str, Any],
    fit_params: Mapping[str, Any],
    *,
    must_split: bool,
) -> Chain:
    """The steps of one candidate. If it `must_split`, `memory` and `verbose` are ignored."""
    # Metadata routing passes on no parameter that is None.
    names = [name for name, value in fit_params.items() if value is not None or not is_routing()]
    whole = Step("", estimator, dict(settings), {"fit": {name: name for name in names}})
    return _chain(whole, "fit", must_split)
