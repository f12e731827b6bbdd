"""Looking into a user's estimator, which is never changed."""

import copy
import numbers
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import sklearn
from sklearn.utils import Tags, get_tags


def is_routing() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def package_of(value: Any) -> str:
    """The package that defines a function, a class, or the class of anything else."""
    return str(getattr(value, "__module__", None) or type(value).__module__).partition(".")[0]


def full_name(kind: type) -> str:
    """Such as "sklearn.Ridge". Classes go by name, since importing them all would be slow."""
    return f"{package_of(kind)}.{kind.__name__}"


def is_among(estimator: Any, names: Collection[str]) -> bool:
    """Whether the estimator's class, or a base of it, has one of these full names."""
    return any(full_name(kind) in names for kind in type(estimator).__mro__)


def tags_of(estimator: Any) -> Tags | None:
    return get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else None


def kind_of(estimator: Any) -> str | None:
    """The estimator's type, such as "classifier" or "regressor", if it says."""
    tags = tags_of(estimator)
    return tags and tags.estimator_type


def is_pairwise(estimator: Any) -> bool:
    """Whether X is a precomputed kernel or distance matrix, with a column for each row."""
    tags = tags_of(estimator)
    return bool(tags and tags.input_tags.pairwise)


def may_have(estimator: Any, method: str) -> bool:
    """Whether it could have a method once it is fitted, as a stack of models has ``predict``."""
    kind = type(estimator)
    return hasattr(estimator, method) or hasattr(kind, method) or hasattr(kind, "__getattr__")


def settings(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every parameter within an estimator, and every value that a search would try for one."""
    yield name, value
    if value is None or isinstance(value, str | int | float):
        return
    if is_estimator(value):
        value = value.get_params(deep=False)
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from settings(inner, str(key))
    elif isinstance(value, list | tuple) and not (value and isinstance(value[0], numbers.Number)):
        for inner in value:
            yield from settings(inner, name)


def with_attributes(estimator: Any, /, **replacements: Any) -> Any:
    """A shallow copy with other attributes."""
    result = copy.copy(estimator)
    vars(result).update(replacements)
    return result
