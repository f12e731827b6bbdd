"""scikit-learn's private names. Without one, its check is left to ``fit``, or made from outside."""

import inspect
from typing import Any

from sklearn import get_config


def validate_parameters(estimator: Any) -> None:
    """Raise what one of scikit-learn's own estimators would at the start of its ``fit``."""
    validate = getattr(estimator, "_validate_params", None)
    is_checked = hasattr(estimator, "_parameter_constraints")
    if validate and is_checked and not get_config()["skip_parameter_validation"]:
        validate()


def takes_weights(scorer: Any) -> bool:
    """Whether a search with no metadata routing gives this scorer its `sample_weight`."""
    if (ask := getattr(scorer, "_accept_sample_weight", None)) is not None:
        return bool(ask())
    return "sample_weight" in inspect.signature(scorer).parameters


def has_callbacks(estimator: Any) -> bool:
    """Whether ``set_callbacks`` was called, here or by a parent, whatever its attribute's name."""
    return any("callback" in name and name.startswith("_") for name in vars(estimator))


def overrides_private_methods(search: Any) -> bool:
    """Whether a subclass steers scikit-learn's search from within, as by ``_run_search``."""
    bases = type(search).__mro__
    theirs = next(kind for kind in bases if kind.__module__.startswith("sklearn.model_selection"))
    return any(
        name.startswith("_") and not name.endswith("__") and callable(getattr(theirs, name, None))
        for kind in bases[: bases.index(theirs)]
        for name in vars(kind)
    )


def unbundled(scoring: Any) -> Any:
    """The scorers, by name, that ``check_scoring`` has bundled. Anything else as it is."""
    is_sklearns = type(scoring).__module__.startswith("sklearn.")
    return getattr(scoring, "_scorers", scoring) if is_sklearns else scoring
