"""Handing validation rows to a booster, in the way that its own library takes them."""

import sys
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from .._estimators import is_among

# How many rounds without improvement stop a booster that has no rule of its own.
_PATIENCE = 20
_LIGHTGBM_RULES = (
    "early_stopping_round",
    "early_stopping_rounds",
    "early_stopping",
    "n_iter_no_change",
)
_CATBOOST_RULES = ("early_stopping_rounds", "od_type", "od_wait", "od_pval")
_OWN_VALIDATION = ("eval_set", "eval_X", "X_val")


def _has_stopping_callback(callbacks: Any) -> bool:
    return any("EarlyStopping" in type(callback).__name__ for callback in callbacks or ())


def _listed(given: Mapping[str, Any], **names: str) -> dict[str, Any]:
    """For each keyword that was `given`, its validation rows under their own keyword."""
    return {new: [given[old]] for old, new in names.items() if given.get(old) is not None}


def _for_lightgbm(model: Any, X: Any, y: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    own = model.get_params()
    has_rule = any(own.get(name) is not None for name in _LIGHTGBM_RULES)
    if not has_rule and not _has_stopping_callback(given.get("callbacks")):
        model.set_params(early_stopping_round=_PATIENCE)
    # LightGBM 4.7 prefers eval_X and eval_y, but takes the labels there for class numbers.
    return {"eval_set": [(X, y)]} | _listed(
        given, sample_weight="eval_sample_weight", init_score="eval_init_score"
    )


def _for_xgboost(model: Any, X: Any, y: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    if model.early_stopping_rounds is None and not _has_stopping_callback(model.callbacks):
        model.set_params(early_stopping_rounds=_PATIENCE)
    # It would print a line for each round of each split.
    return {"eval_set": [(X, y)], "verbose": given.get("verbose", False)} | _listed(
        given, sample_weight="sample_weight_eval_set", base_margin="base_margin_eval_set"
    )


def _for_catboost(model: Any, X: Any, y: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    own = model.get_params() | {name: value for name, value in given.items() if value is not None}
    kinds = {
        name: own.get(name) for name in ("cat_features", "text_features", "embedding_features")
    }
    pool = sys.modules["catboost"].Pool(
        X, y, weight=own.get("sample_weight"), baseline=own.get("baseline"), **kinds
    )
    has_rule = any(name in own for name in _CATBOOST_RULES)
    return {"eval_set": pool} | ({} if has_rule else {"early_stopping_rounds": _PATIENCE})


def _for_histograms(model: Any, X: Any, y: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    model.set_params(early_stopping=True)  # In scikit-learn 1.9, "auto" needs 10,000 rows.
    return {"X_val": X, "y_val": y, "sample_weight_val": given.get("sample_weight")}


def _lightgbm_obstacle(own: Mapping[str, Any]) -> str | None:
    is_dart = any(own.get(name) == "dart" for name in ("boosting_type", "boosting", "boost"))
    return "dart cannot stop early" if is_dart else None


def _xgboost_obstacle(own: Mapping[str, Any]) -> str | None:
    cannot_go_back = own.get("booster") in ("dart", "gblinear")
    return f"{own['booster']} cannot go back to its best round" if cannot_go_back else None


def _histograms_obstacle(own: Mapping[str, Any]) -> str | None:
    return "it has early_stopping=False" if own.get("early_stopping") is False else None


class _Library(NamedTuple):
    prepare: Callable[[Any, Any, Any, Mapping[str, Any]], dict[str, Any]]
    obstacle: Callable[[Mapping[str, Any]], str | None] | None = None


_LIBRARIES = {
    "lightgbm.LGBM": _Library(_for_lightgbm, _lightgbm_obstacle),
    "xgboost.XGB": _Library(_for_xgboost, _xgboost_obstacle),
    "catboost.CatBoost": _Library(_for_catboost),
    "sklearn.HistGradientBoosting": _Library(_for_histograms, _histograms_obstacle),
}


def _library_of(model: Any) -> _Library | None:
    if is_among(model, ("xgboost.XGBRFClassifier", "xgboost.XGBRFRegressor")):
        return None  # A forest, although its base is a booster.
    for stem, library in _LIBRARIES.items():
        if is_among(model, (f"{stem}Classifier", f"{stem}Regressor")):
            return library
    return None


def why_it_cannot_stop(model: Any, keywords: Collection[str]) -> str | None:
    """Why a last step has no use for validation rows. `keywords` are those of its ``fit``."""
    if (library := _library_of(model)) is None:
        return (
            "only the classifiers and regressors of LightGBM, XGBoost, CatBoost and scikit-learn's "
            "histogram boosting take validation rows, alone or at the end of a Pipeline"
        )
    if own := [name for name in _OWN_VALIDATION if name in keywords]:
        return f"params gives it {own[0]} already"
    return library.obstacle and library.obstacle(model.get_params())


class FitArguments(NamedTuple):
    """The arguments of ``fit``, cut to one side."""

    X: Any
    y: Any
    keywords: dict[str, Any]


def fit_until_no_better(model: Any, training: FitArguments, validation: FitArguments) -> None:
    """Fit a booster, which gets a rule for stopping if it has none."""
    library = _library_of(model)
    assert library is not None
    keywords = training.keywords | library.prepare(model, *validation)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
        model.fit(training.X, training.y, **keywords)
