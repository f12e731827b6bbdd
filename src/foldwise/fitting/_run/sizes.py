"""Nested sizes: a smaller ensemble is the start of a larger one, so one fit serves them all.

This holds for the exact classes and the settings listed here, and is assumed of nothing else.
"""

import inspect
import itertools
import numbers
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from .._estimators import full_name, with_attributes
from .cuts import Side

# With these, each round of a booster depends on the rounds before it alone.
_LIGHTGBM_EXTRAS = {
    *("bagging_fraction", "bagging_freq", "bagging_seed", "cat_l2", "cat_smooth", "deterministic"),
    *("extra_trees", "feature_fraction", "feature_fraction_bynode", "force_col_wise"),
    *("force_row_wise", "is_unbalance", "lambda_l1", "lambda_l2", "max_bin", "metric"),
    *("min_data_in_leaf", "min_gain_to_split", "min_sum_hessian_in_leaf", "monotone_constraints"),
    *("num_threads", "path_smooth", "scale_pos_weight", "seed", "verbose", "verbosity"),
}
_XGBOOST_EXTRAS = {"alpha", "eta", "lambda", "nthread", "num_class", "seed"}
_HARMLESS_KEYWORDS = {"sample_weight", "categorical_feature", "feature_name", "verbose"}


class Shortener:
    """Calls an ensemble as if it had fewer members. It is made before the ensemble is fitted."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit_keywords(self) -> dict[str, Any]:
        return {}

    def call(self, size: int, side: Side, method: str, X: Any) -> Any:
        """Sizes are asked for from the least up, and a side always has the same X."""
        raise NotImplementedError


class _Forest(Shortener):
    def call(self, size: int, side: Side, method: str, X: Any) -> Any:
        trees = self.model.estimators_[:size]
        return getattr(with_attributes(self.model, estimators_=trees, n_estimators=size), method)(X)


class _Staged(Shortener):
    """scikit-learn's boosters predict after each round, and keep every round if they stop early."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._reached: dict[tuple[Side, str], tuple[Iterator[Any], int, Any]] = {}

    def call(self, size: int, side: Side, method: str, X: Any) -> Any:
        if (side, method) not in self._reached:
            self._reached[side, method] = getattr(self.model, f"staged_{method}")(X), 0, None
        stages, n_read, output = self._reached.pop((side, method))
        for output in itertools.islice(stages, size - n_read):  # noqa: B007 (the last is wanted)
            pass
        self._reached[side, method] = stages, size, output
        is_column = method == "decision_function" and output.shape[1:] == (1,)
        return output[:, 0] if is_column else output


class _LightGBM(Shortener):
    """A round that finds no split is dropped. A later one, on another sample, may yet find one."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._n_kept_by_round: list[int] = []

    def fit_keywords(self) -> dict[str, Any]:
        counts = self._n_kept_by_round
        return {"callbacks": [lambda state: counts.append(state.model.current_iteration())]}

    def call(self, size: int, side: Side, method: str, X: Any) -> Any:
        return getattr(self.model, method)(X, num_iteration=self._n_kept_by_round[size - 1])


class _XGBoost(Shortener):
    def call(self, size: int, side: Side, method: str, X: Any) -> Any:
        return getattr(self.model, method)(X, iteration_range=(0, size))


def _unlisted(names: Collection[str], listed: Collection[str]) -> str | None:
    others = sorted(set(names).difference(listed))
    return f"{others[0]} is not known to leave the earlier rounds as they are" if others else None


def _lightgbm_obstacle(model: Any) -> str | None:
    if model.boosting_type not in ("gbdt", "rf"):
        return f"boosting_type={model.boosting_type!r} changes earlier trees"
    if callable(model.objective):
        return "its objective is a function, which may count the rounds"
    named = inspect.signature(type(model).__init__).parameters
    return _unlisted(model.get_params(), {*named, *_LIGHTGBM_EXTRAS})


def _xgboost_obstacle(model: Any) -> str | None:
    if model.booster not in (None, "gbtree"):
        return f"booster={model.booster!r} changes earlier rounds"
    if model.early_stopping_rounds is not None or model.callbacks:
        return "it may stop early"
    if callable(model.objective):
        return "its objective is a function, which may count the rounds"
    return _unlisted(getattr(model, "kwargs", None) or (), _XGBOOST_EXTRAS)


class Nesting(NamedTuple):
    """The `parameter` that is an ensemble's size, and what says why its sizes do not nest."""

    parameter: str
    shortener: type[Shortener]
    obstacle: Callable[[Any], str | None] | None = None

    def why_not(self, model: Any, keywords: Collection[str]) -> str | None:
        """`keywords` are those that its ``fit`` gets."""
        size = getattr(model, self.parameter)
        if not isinstance(size, numbers.Integral) or isinstance(size, bool) or int(size) < 1:
            return f"{size!r} is not a size"
        return _unlisted(keywords, _HARMLESS_KEYWORDS) or (self.obstacle and self.obstacle(model))


_NESTINGS = {
    stem + suffix: nesting
    for stem, nesting in {
        "sklearn.RandomForest": Nesting("n_estimators", _Forest),
        "sklearn.ExtraTrees": Nesting("n_estimators", _Forest),
        "sklearn.GradientBoosting": Nesting("n_estimators", _Staged),
        "sklearn.HistGradientBoosting": Nesting("max_iter", _Staged),
        "lightgbm.LGBM": Nesting("n_estimators", _LightGBM, _lightgbm_obstacle),
        "xgboost.XGB": Nesting("n_estimators", _XGBoost, _xgboost_obstacle),
    }.items()
    for suffix in ("Classifier", "Regressor")
}


def nesting_of(estimator: Any) -> Nesting | None:
    return _NESTINGS.get(full_name(type(estimator)))
