"""The `cv`, `groups` and `params` arguments, as scikit-learn reads them."""

import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import type_of_target

from ..._blocks import is_dask
from ..._compat.sklearn_names import takes_weights
from ..._messages import warn
from ...splitters._checks import warn_of_ignored_groups
from .._cv_kinds import default_splitter, ignores_groups, is_count
from .._estimators import is_routing, kind_of


class Routed(NamedTuple):
    """The keyword arguments of ``fit``, of ``split``, and of each scorer by name."""

    fit: dict[str, Any]
    split: dict[str, Any]
    score: dict[str, dict[str, Any]]


def _holds_one_class_a_row(y: Any) -> bool:
    if is_dask(y):
        return bool(y.ndim == 1)
    is_plainly_so = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu"
    return is_plainly_so or type_of_target(y, input_name="y") in ("binary", "multiclass")


def splitter_for(cv: Any, estimator: Any, y: Any) -> Any:
    """`cv`, unless it is a number of folds."""
    if not is_count(cv):
        return cv
    is_classifying = kind_of(estimator) == "classifier" and y is not None
    return default_splitter(cv, stratify=is_classifying and _holds_one_class_a_row(y))


def check_error_score(error_score: Any) -> None:
    is_raise = isinstance(error_score, str) and error_score == "raise"
    if not is_raise and not isinstance(error_score, numbers.Real):
        raise ValueError(f"error_score must be 'raise' or a number, not {error_score!r}.")


def _by_requests(
    caller: str, estimator: Any, cv: Any, scorers: Mapping[str, Any], params: Mapping[str, Any]
) -> Routed:
    if not params:
        return Routed({}, {}, {})
    router = MetadataRouter(owner=caller)
    consumers = {"estimator": (estimator, "fit"), "splitter": (cv, "split")}
    consumers |= {f"scorer {name}": (scorer, "score") for name, scorer in scorers.items()}
    for name, (consumer, method) in consumers.items():
        mapping = MethodMapping().add(caller="fit", callee=method)
        router.add(method_mapping=mapping, **{name: consumer})
    routed = process_routing(router, "fit", **params)
    by_scorer = {name: dict(routed[f"scorer {name}"]["score"]) for name in scorers}
    return Routed(dict(routed["estimator"]["fit"]), dict(routed["splitter"]["split"]), by_scorer)


def route_for_function(
    caller: str,
    estimator: Any,
    cv: Any,
    scorers: Mapping[str, Any],
    groups: Any,
    params: Mapping[str, Any] | None,
) -> Routed:
    """Without metadata routing, `params` go to ``fit`` alone, and `groups` to `cv`."""
    if params is not None and not isinstance(params, Mapping):
        raise TypeError(f"params must be a dict of arguments for fit, not {type(params).__name__}.")
    params = dict(params or {})
    if is_routing():
        if groups is not None:
            raise ValueError(
                "`groups` can only be passed if metadata routing is off. With it on, pass "
                "params={'groups': groups}."
            )
        return _by_requests(caller, estimator, cv, scorers, params)
    is_used_in_fit = any(name.rpartition("__")[2] == "groups" for name in params)
    if groups is not None and is_used_in_fit and ignores_groups(cv):
        warn_of_ignored_groups(cv)
        groups = None
    return Routed(params, {"groups": groups}, {})


def route_for_search(
    caller: str, estimator: Any, cv: Any, scorers: Mapping[str, Any], params: Mapping[str, Any]
) -> Routed:
    """Without metadata routing, "groups" goes to `cv`, and "sample_weight" to the scorers too."""
    if is_routing():
        return _by_requests(caller, estimator, cv, scorers, params)
    params = dict(params)
    routed = Routed(params, {"groups": params.pop("groups", None)}, {})
    if (weights := params.get("sample_weight")) is not None:
        for name, scorer in scorers.items():
            if takes_weights(scorer):
                routed.score[name] = {"sample_weight": weights}
            else:
                warn(
                    f"The scoring {name}={scorer!r} does not support sample_weight, so the fits "
                    "are weighted and these scores are not."
                )
    return routed
