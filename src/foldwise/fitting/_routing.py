"""Getting weights and groups to every part of an estimator that has a use for them."""

import inspect
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from ._estimators import is_among, is_estimator, is_routing, settings, with_attributes

_TURN_ON_ROUTING = "sklearn.set_config(enable_metadata_routing=True)"
_KEEP_GROUPS = {"sklearn.BaseSearchCV", "sklearn.RFECV"}
_PASS_WEIGHTS_ON = {
    "sklearn.CalibratedClassifierCV",
    "sklearn.MultiOutputClassifier",
    "sklearn.MultiOutputRegressor",
}
_ENSEMBLES = {
    "sklearn.StackingClassifier",
    "sklearn.StackingRegressor",
    "sklearn.VotingClassifier",
    "sklearn.VotingRegressor",
}


def takes_groups(cv: Any) -> bool:
    is_splitter = hasattr(cv, "get_n_splits") and not isinstance(cv, type)
    return is_splitter and bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def _holders_of_group_splitters(estimator: Any) -> list[Any]:
    return [
        value
        for _, value in settings(estimator)
        if takes_groups(getattr(value, "cv", None)) and is_estimator(value)
    ]


def has_group_splitter(estimator: Any) -> bool:
    return bool(_holders_of_group_splitters(estimator))


def _inner_name(wrapper: Any) -> str | None:
    """The parameter whose estimator gets the keywords that a wrapper's ``fit`` does not know."""
    parameters = inspect.signature(wrapper.fit).parameters.values()
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    held = wrapper.get_params(deep=False)
    return next((name for name in ("estimator", "regressor") if is_estimator(held.get(name))), None)


def _unreachable_error(holder: Any) -> ValueError:
    remedy = "" if is_routing() else f"Try {_TURN_ON_ROUTING}. Otherwise "
    return ValueError(
        f"groups cannot reach the {type(holder.cv).__name__} within {type(holder).__name__}, so "
        f"its own folds would split them. {remedy or 'If that is acceptable, '}give it a cv that "
        "takes no groups."
    )


def _unrouted_group_parameters(estimator: Any) -> list[str]:
    """As `group_parameters`, where metadata routing is off."""
    if not (holders := _holders_of_group_splitters(estimator)):
        return []
    if isinstance(estimator, Pipeline):
        return [
            f"{step}__{name}"
            for step, inner in estimator.steps
            for name in _unrouted_group_parameters(inner)
        ]
    keeps_groups = is_among(estimator, _KEEP_GROUPS)
    inner = getattr(estimator, _inner_name(estimator) or "", None)
    holds_one = holders[0] is estimator
    if (holds_one and not keeps_groups) or (inner is None and not holds_one):
        raise _unreachable_error(holders[0])
    deeper = _unrouted_group_parameters(inner)
    # A search keeps what is called "groups" for its own splitter.
    if keeps_groups and "groups" in deeper:
        raise _unreachable_error(_holders_of_group_splitters(inner)[0])
    return ["groups", *deeper] if holds_one else deeper


def group_parameters(estimator: Any) -> list[str]:
    """The names that take groups to every splitter within `estimator` that has a use for them."""
    for name, grid in settings(estimator):
        is_grid = name in ("param_grid", "param_distributions")
        if is_grid and any(takes_groups(value) for _, value in settings(grid)):
            raise ValueError(
                "groups cannot reach a splitter that is among a search's candidates, so its folds "
                "would split them. Put it in the search's estimator, or use one without groups."
            )
    if not is_routing():
        return _unrouted_group_parameters(estimator)

    def consumes(router: Any) -> bool:
        return bool(get_routing_for_object(router).consumes("fit", ["groups"]))

    for holder in _holders_of_group_splitters(estimator):
        if not (consumes(holder) and consumes(estimator)):
            raise _unreachable_error(holder)
    return ["groups"] if consumes(estimator) else []


class WeightedPipeline(Pipeline):
    """A pipeline whose ``fit`` takes `sample_weight`, and gives it to the last step.

    A wrapper then treats it as any weighted estimator: a search weights its own scores too. Users'
    pickles hold this class, so it must stay in this module.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        if sample_weight is not None:
            step = "" if is_routing() else f"{self.steps[-1][0]}__"
            params.setdefault(f"{step}sample_weight", sample_weight)
        return super().fit(X, y, **params)


def _weighable(estimator: Any) -> Any:
    """The estimator, with each pipeline that stands in the way of `sample_weight` replaced."""
    if not is_estimator(estimator):
        return estimator
    name, held = type(estimator).__name__, estimator.get_params(deep=False)
    if type(estimator) in (Pipeline, WeightedPipeline):
        *others, (step, last) = estimator.steps
        return WeightedPipeline(**held | {"steps": [*others, (step, _weighable(last))]})
    if isinstance(estimator, Pipeline):
        raise ValueError(
            f"sample_weight cannot pass through the wrapper around {name} unless it is routed. "
            f"Call {_TURN_ON_ROUTING}, and set_fit_request(sample_weight=...) on its steps."
        )
    parameters, inner = inspect.signature(estimator.fit).parameters, _inner_name(estimator)
    if inner and ("sample_weight" not in parameters or is_among(estimator, _PASS_WEIGHTS_ON)):
        return with_attributes(estimator, **{inner: _weighable(held[inner])})
    if is_among(estimator, _ENSEMBLES):
        members = [(key, _weighable(member)) for key, member in held["estimators"]]
        return with_attributes(estimator, estimators=members)
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters.values()):
        raise ValueError(
            f"{name} cannot be fitted with sample_weight. To weight the scores alone, leave it out "
            "here and pass it to fold_scores with the result's predictions."
        )
    return estimator


def route_weights(estimator: Any) -> tuple[Any, str]:
    """An equal estimator that takes weights, and the name under which its ``fit`` takes them."""
    if is_routing():
        return estimator, "sample_weight"
    if not isinstance(estimator, Pipeline):
        return _weighable(estimator), "sample_weight"
    *others, (step, last) = estimator.steps
    last, name = route_weights(last)
    return with_attributes(estimator, steps=[*others, (step, last)]), f"{step}__{name}"
