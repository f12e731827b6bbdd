"""Under which names an estimator's ``fit`` takes weights and groups, however it is nested."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFECV
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

_TURN_ON_ROUTING = "sklearn.set_config(enable_metadata_routing=True)"


def _is_routing() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _is_search(estimator: Any) -> bool:
    return any(kind.__name__ == "BaseSearchCV" for kind in type(estimator).__mro__)


def settings(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every parameter within an estimator, and every value that a search would try for one."""
    yield name, value
    if _is_estimator(value):
        value = value.get_params(deep=False)
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from settings(inner, str(key))
    elif isinstance(value, list | tuple) and name != "cv":
        for inner in value:
            yield from settings(inner, name)


def takes_groups(cv: Any) -> bool:
    is_splitter = hasattr(cv, "get_n_splits") and not isinstance(cv, type)
    return is_splitter and bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def _holders_of_group_splitters(estimator: Any) -> list[Any]:
    return [
        own
        for _, own in settings(estimator)
        if takes_groups(getattr(own, "cv", None)) and _is_estimator(own)
    ]


def has_group_splitter(estimator: Any) -> bool:
    return bool(_holders_of_group_splitters(estimator))


def _inner(wrapper: Any) -> Any:
    """The estimator to which a wrapper's ``fit`` passes on keywords that it does not know."""
    parameters = inspect.signature(wrapper.fit).parameters.values()
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    own = wrapper.get_params(deep=False)
    return next(
        (own[name] for name in ("estimator", "regressor") if _is_estimator(own.get(name))), None
    )


def _unreachable(holder: Any) -> ValueError:
    remedy = "" if _is_routing() else f"Try {_TURN_ON_ROUTING}. Otherwise "
    return ValueError(
        f"groups cannot reach the {type(holder.cv).__name__} within {type(holder).__name__}, so "
        f"its own folds would split them. {remedy or 'If that is acceptable, '}give it a cv that "
        "takes no groups."
    )


def _unrouted_group_parameters(estimator: Any) -> list[str]:
    if not (holders := _holders_of_group_splitters(estimator)):
        return []
    if isinstance(estimator, Pipeline):
        return [
            f"{step}__{name}"
            for step, inner in estimator.steps
            for name in _unrouted_group_parameters(inner)
        ]
    keeps_groups, inner = _is_search(estimator) or isinstance(estimator, RFECV), _inner(estimator)
    own = ["groups"] if holders[0] is estimator else []
    if (own and not keeps_groups) or (inner is None and not own):
        raise _unreachable(holders[0])
    deeper = _unrouted_group_parameters(inner)
    # A search keeps what is called "groups" for its own splitter.
    if keeps_groups and "groups" in deeper:
        raise _unreachable(_holders_of_group_splitters(inner)[0])
    return own + deeper


def group_parameters(estimator: Any) -> list[str]:
    """The names that take groups to every splitter within `estimator` that has a use for them."""
    if not _is_routing():
        return _unrouted_group_parameters(estimator)

    def consumes(own: Any) -> bool:
        return bool(get_routing_for_object(own).consumes("fit", ["groups"]))

    for holder in _holders_of_group_splitters(estimator):
        if not (consumes(holder) and consumes(estimator)):
            raise _unreachable(holder)
    return ["groups"] if consumes(estimator) else []


def weight_parameters(estimator: Any) -> list[str]:
    """The names that take weights to the estimator that makes the predictions."""
    plain = ["sample_weight"]
    if _is_routing():
        return plain
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return [f"{step}__{name}" for name in weight_parameters(last)]
    parameters, inner = inspect.signature(estimator.fit).parameters, _inner(estimator)
    if inner is not None and isinstance(estimator, CalibratedClassifierCV):
        return list(dict.fromkeys(plain + weight_parameters(inner)))
    is_multi = isinstance(estimator, MultiOutputClassifier | MultiOutputRegressor)
    if inner is not None and (is_multi or "sample_weight" not in parameters):
        return weight_parameters(inner)
    members = estimator.get_params(deep=False).get("estimators")
    if isinstance(members, list) and any(isinstance(own, Pipeline) for _, own in settings(members)):
        raise ValueError(
            f"{type(estimator).__name__} cannot pass sample_weight into a pipeline unless it is "
            f"routed. Call {_TURN_ON_ROUTING}, and set_fit_request(sample_weight=True or False) on "
            "each step that takes weights."
        )
    if not any(
        own.name == "sample_weight" or own.kind is own.VAR_KEYWORD for own in parameters.values()
    ):
        raise ValueError(
            f"{type(estimator).__name__} cannot be fitted with sample_weight. To weight the scores "
            "alone, leave it out here and pass it to fold_scores with the result's predictions."
        )
    return plain
