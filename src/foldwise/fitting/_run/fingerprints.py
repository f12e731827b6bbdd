"""Telling whether two candidates' steps are the same, without ever comparing users' objects."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .steps import Step

_SCALARS = (type(None), bool, int, float, str, bytes)


class Fingerprints:
    """Numbers values, so that two have one number only if neither could stand out in a fit.

    Plain values, their containers and estimators go by their contents and exact types: 1, 1.0 and
    True all differ. Anything else, such as an array or a function, equals only itself.
    """

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        # The values are kept, or a new one could take a freed one's id.
        self._seen: dict[int, tuple[int, Any]] = {}

    def of_step(self, step: Step) -> object:
        return self._of(step.estimator), self._of(step.settings), self._of(step.keywords)

    def _number(self, description: object) -> int:
        return self._numbers.setdefault(description, len(self._numbers))

    def _of(self, value: Any) -> int:
        if type(value) in _SCALARS:
            return self._number((type(value), repr(value)))
        if id(value) not in self._seen:
            # Within a value that holds itself, it goes by its id.
            self._seen[id(value)] = self._number(id(value)), value
            self._seen[id(value)] = self._number(self._describe(value)), value
        return self._seen[id(value)][0]

    def _describe(self, value: Any) -> object:
        kind = type(value)
        if isinstance(value, np.generic):
            return kind, value.dtype, value.tobytes()
        if kind in (list, tuple):
            return kind, *map(self._of, value)
        if kind is dict:
            return kind, *map(self._of, value), *map(self._of, value.values())
        if getattr(kind, "__sklearn_clone__", None) is BaseEstimator.__sklearn_clone__:
            # A clone takes more than the parameters with it, such as what set_output chose.
            return kind, self._of(value.get_params(deep=False)), self._of(vars(value))
        return id(value)
