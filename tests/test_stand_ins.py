"""Linear models that are fitted on stand-in rows give what scikit-learn's own fits do."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn import model_selection as sk
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics import fbeta_score, log_loss, make_scorer, mean_pinball_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    Normalizer,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor

import foldwise as fw
from foldwise._metrics.table import METRICS

from .linear import (
    BINARY,
    CLASSES,
    OUTPUTS,
    VALUES,
    WEIGHTS,
    N,
    X,
    assert_alike,
    assert_same_model,
    assert_same_scores,
    by_both,
    draw,
    fits_seen,
    on_stand_ins,
    quietly,
    shuffled,
)

pytestmark = pytest.mark.usefixtures("small_inputs_gain")

REGRESSORS = [
    LinearRegression(),
    LinearRegression(fit_intercept=False, copy_X=False),
    Ridge(30),
    Ridge(30, solver="svd", fit_intercept=False),
    Lasso(0.05),
    Lasso(0.05, positive=True, precompute=True),
    ElasticNet(0.1, l1_ratio=0.2, fit_intercept=False, max_iter=10**5),
]
CLASSIFIERS = [
    RidgeClassifier(30),
    RidgeClassifier(class_weight="balanced"),
    RidgeClassifier(class_weight={0: 0.3, 1: 4}, solver="svd", fit_intercept=False),
    GaussianNB(),
    GaussianNB(var_smoothing=0.1),
]
SCALERS = [
    None,
    StandardScaler(),
    StandardScaler(with_mean=False),
    StandardScaler(with_std=False, copy=False),
    StandardScaler(with_mean=False, with_std=False),
]


def behind(scaler, model):
    return Pipeline([("scaler", scaler or "passthrough"), ("model", model)])


def assert_validates_alike(model, X, y, tolerance=1e-9, **options):
    options = {"cv": shuffled(), "return_estimator": True, "error_score": "raise"} | options
    ours, theirs = by_both(lambda module: module.cross_validate(model, X, y, **options))
    assert_same_scores(ours, theirs, tolerance)
    for own, reference in zip(ours["estimator"], theirs["estimator"], strict=True):
        assert_same_model(own, reference, tolerance)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("model", REGRESSORS + CLASSIFIERS, ids=repr)
def test_predictions_and_models_on_random_problems(model, seed):
    rng = np.random.default_rng([seed, len(repr(model))])
    X, values, classes, weights = draw(
        seed, rng.integers(800, 2500), rng.integers(1, 9), 2 + seed % 2
    )
    weights[rng.random(len(X)) < 0.1] = 0
    y = [values, values[:, None], np.column_stack([values, np.abs(values)])][rng.integers(3)]
    y = classes if is_classifier(model) else y
    steps = ["scaler"] * bool(seed) + ["model"]
    params = {f"{step}__sample_weight": weights for step in steps if rng.random() < 0.5}
    pipeline, cv = behind(SCALERS[seed], model), shuffled(int(rng.integers(2, 6)))
    assert_validates_alike(pipeline, X, y, cv=cv, params=params)
    methods = ["predict", "predict_proba", "predict_log_proba", "decision_function"]
    for method in filter(lambda name: hasattr(model, name), methods):
        options = {"cv": cv, "params": params, "method": method}
        ours, theirs = by_both(
            lambda m, options=options: m.cross_val_predict(pipeline, X, y, **options)
        )
        assert_alike(ours, theirs)
        assert np.abs(ours - theirs).max() <= 1e-9 * y.std()


@pytest.mark.parametrize(
    "front",
    [
        [PolynomialFeatures()],
        [Normalizer("l1"), PolynomialFeatures((2, 2), include_bias=False, interaction_only=True)],
        [Binarizer(threshold=X[:, 0].mean())],
        [FunctionTransformer(np.abs), FunctionTransformer(np.log1p), FunctionTransformer()],
        [make_pipeline(PolynomialFeatures(order="F", include_bias=False), StandardScaler())],
    ],
    ids=repr,
)
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_steps_that_treat_each_row_alone(front, container):
    scoring = ["r2", "neg_mean_absolute_error"]
    model = make_pipeline(*front, Ridge(10))
    assert_validates_alike(model, container(X), VALUES, 1e-8, scoring=scoring)


def _named(values):
    return {f"x{i}": column for i, column in enumerate(values.T)}


def _mapped(values, folder):
    np.save(folder / "X.npy", values)
    return np.load(folder / "X.npy", mmap_mode="r")


WHOLE = np.round(X * 3)
CONTAINERS = {
    "Fortran": lambda _: np.asfortranarray(X),
    "strided": lambda _: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda _: X[::-1, ::-1].copy()[::-1, ::-1],
    "big-endian": lambda _: X.astype(">f8"),
    "field": lambda _: np.array([(1, row) for row in X], [("a", "i1"), ("x", "f8", 5)])["x"],
    "int16": lambda _: WHOLE.astype(np.int16),
    "bool": lambda _: np.median(X, axis=0) < X,
    "map": lambda folder: _mapped(X, folder),
    "pandas": lambda _: pd.DataFrame(_named(X), np.arange(N)[::-1]),
    "pandas of one array": lambda _: pd.DataFrame(X, columns=list("abcde"), copy=False),
    "pandas, mixed": lambda _: pd.DataFrame(_named(WHOLE)).astype(
        {"x0": "Int64", "x1": "float32", "x2": "double[pyarrow]", "x3": "int16"}
    ),
    "polars": lambda _: pl.DataFrame(_named(X)),
    "polars, in chunks": lambda _: pl.concat(
        [pl.DataFrame(_named(part)) for part in np.split(X, [7, 1000])], rechunk=False
    ),
    "Arrow": lambda _: pa.concat_tables([pa.table(_named(part)) for part in np.split(X, [999])]),
    "float32": lambda _: X.astype(np.float32),
    "pandas of float32": lambda _: pd.DataFrame(_named(X), dtype=np.float32),
    "polars of float32": lambda _: pl.DataFrame(_named(X.astype(np.float32))),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(name, tmp_path):
    given, tolerance = CONTAINERS[name](tmp_path), 2e-3 if "float32" in name else 1e-9
    for model in [
        LinearRegression(),
        Lasso(0.01),
        behind(StandardScaler(), Ridge()),
        *CLASSIFIERS[::3],
    ]:
        y = CLASSES if is_classifier(model) else VALUES
        assert_validates_alike(model, given, y, tolerance, cv=2)
        method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
        options = {"estimator": model, "X": given, "y": y, "cv": 2, "method": method}
        if not isinstance(model, RidgeClassifier):
            assert_alike(
                *by_both(lambda m, options=options: m.cross_val_predict(**options)), tolerance
            )


WORDS = np.array(["none", "few", "a great many"])[CLASSES]


@pytest.mark.parametrize(
    "y",
    [
        WORDS,
        WORDS.tolist(),
        pd.Series(WORDS),
        pd.Series(WORDS, dtype="category"),
        pl.Series(WORDS),
        BINARY.astype(bool),
        (CLASSES * 5 - 4).astype(np.int8),
        CLASSES.astype(np.float32),
        pd.Series(CLASSES, dtype="Int64"),
    ],
    ids=lambda y: f"{type(y).__name__} of {getattr(y, 'dtype', 'str')}",
)
@pytest.mark.parametrize(
    "model", [RidgeClassifier(class_weight="balanced"), GaussianNB()], ids=repr
)
def test_labels(model, y):
    assert_validates_alike(model, X, y, cv=3, scoring=["accuracy", "f1_macro"])
    assert_alike(*by_both(lambda module: module.cross_val_predict(model, X, y, cv=3)))


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_steps_that_give_frames_pass_their_names_on(output):
    model = make_pipeline(PolynomialFeatures(), StandardScaler(), Ridge(10))
    frame, options = pd.DataFrame(_named(X[:, :3])), {"scoring": "neg_mean_absolute_error"}
    assert_validates_alike(clone(model).set_output(transform=output), frame, VALUES, **options)
    with sklearn.config_context(transform_output=output):
        assert_validates_alike(model, frame, VALUES, **options)


GROUPS = np.random.default_rng(0).zipf(1.5, N) % 40
ROWS = np.random.default_rng(1).permutation(N)
SCHEMES = {
    "unshuffled": (5, 1),
    "many folds": (shuffled(60), 1),
    "repeats": (sk.RepeatedKFold(n_splits=2, n_repeats=4, random_state=0), 2),
    "time windows": (sk.TimeSeriesSplit(6, gap=10, max_train_size=900), 1),
    "one hold-out": (sk.ShuffleSplit(1, test_size=0.2, train_size=0.5, random_state=0), 1),
    "hold-outs": (sk.ShuffleSplit(7, random_state=0), 4),
    "groups": (sk.GroupKFold(4), 1),
    "each group": (fw.LeaveOneGroupOut(), 1),
    "by hand": ([(ROWS[:2000], ROWS[2500:]), (ROWS[900:], ROWS[:700])], 1),
    "always trained on": (sk.PredefinedSplit(np.arange(N) % 4 - 1), 1),
    "Folds": (fw.QuantileKFold(3).assign(y=VALUES), 1),
}


@pytest.mark.parametrize("name", SCHEMES)
def test_schemes(name, capsys):
    (cv, most_passes), groups = SCHEMES[name], GROUPS if "group" in name else None
    # The last depends on the order of the rows.
    drift = make_scorer(lambda y, predicted: np.arange(len(y)) @ (y - predicted) ** 2)
    scoring = {"r2": "r2", "mae": "neg_mean_absolute_error", "drift": drift}
    options = {"cv": cv, "groups": groups, "return_train_score": True}
    assert_validates_alike(Ridge(), X, VALUES, scoring=scoring, **options)
    fw.cross_validate(Ridge(), X, VALUES, verbose=1, **options)
    assert 1 <= capsys.readouterr().out.count("One pass over X") <= most_passes

    result = on_stand_ins(lambda: fw.out_of_fold(Ridge(), X, VALUES, **options))
    expected = sk.cross_validate(Ridge(), X, VALUES, return_estimator=True, **options)
    assert_alike(result.scores["r2"], expected["test_score"])
    assert_alike(result.train_scores["r2"], expected["train_score"])
    for split, model in enumerate(expected["estimator"]):
        is_own = result.folds.ids == split
        assert_alike(result.predictions[is_own], model.predict(X[result.rows[is_own]]))


SCORER_NAMES = [name for name in sklearn.metrics.get_scorer_names() if name in METRICS]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Ridge(), VALUES + 50),
        (Ridge(), OUTPUTS),
        *((model, y) for model in CLASSIFIERS[::3] for y in (BINARY, BINARY + 1, CLASSES, WORDS)),
    ],
)
def test_every_scorer_name_in_a_search(model, y, is_weighted):
    """Those that do not suit the model must fail as scikit-learn's do."""
    parameter = "alpha" if hasattr(model, "alpha") else "var_smoothing"
    fitted = clone(model).fit(X, y)
    options = {"cv": shuffled(2), "refit": False, "return_train_score": True}
    grid = {parameter: [1e-3, 1e3 if parameter == "alpha" else 0.1]}
    weights = {"sample_weight": WEIGHTS} if is_weighted else {}
    offered = [
        name
        for name in SCORER_NAMES
        if any(
            hasattr(fitted, method)
            for method in np.atleast_1d(sklearn.metrics.get_scorer(name)._response_method)
        )
    ]
    # Scorers that differ in their positive class disturb each other in scikit-learn.
    alone = [name for name in offered if name in ("roc_auc", "average_precision")]
    for names in ([name for name in offered if name not in alone], *([name] for name in alone)):
        if names:
            ours, theirs = quietly(
                lambda names=names: by_both(
                    lambda m: m.GridSearchCV(model, grid, scoring=names, **options).fit(
                        X, y, **weights
                    )
                )
            )
            assert_same_scores(ours.cv_results_, theirs.cv_results_)


def test_scorers_of_ones_own():
    def size(model, X, y):
        return model[-1].theta_.sum() + model.predict_proba(X)[:, 0] @ y

    scoring = {
        "size": size,
        "f2": make_scorer(fbeta_score, beta=2),
        "log": make_scorer(lambda y, logs: logs.mean(), response_method=["predict_log_proba"]),
        "loss": make_scorer(log_loss, response_method="predict_proba", labels=[0, 1]),
    }
    model = behind(StandardScaler(), GaussianNB())
    assert_validates_alike(model, X, BINARY, scoring=scoring, return_train_score=True)


def assert_searches_alike(model, grid, X, y, params=None, **options):
    def search(module):
        return module.GridSearchCV(model, grid, cv=shuffled(), **options).fit(X, y, **params or {})

    with fits_seen() as seen:
        ours = search(fw)
    theirs = search(sk)
    assert_same_scores(ours.cv_results_, theirs.cv_results_)
    assert ours.best_index_ == theirs.best_index_
    assert_same_model(pickle.loads(pickle.dumps(ours)).best_estimator_, theirs.best_estimator_)
    return seen


@pytest.mark.parametrize("scoring", [None, make_scorer(mean_pinball_loss, greater_is_better=False)])
def test_a_search_over_fronts_scalers_and_models(scoring, capsys):
    steps = [
        ("front", PolynomialFeatures(include_bias=False)),
        ("scaler", None),
        ("model", Ridge()),
    ]
    models = [Ridge(100), ElasticNet(0.3, max_iter=10**5)]
    scalers = {"scaler": [StandardScaler(), "passthrough"]}
    # Four of the first have no coefficients left, and must tie. Behind other fronts, they need not.
    grid = [
        {"front__degree": [1], "model": [*models, Lasso(100), Lasso(200)]} | scalers,
        {"front__degree": [2, 3], "model": models} | scalers,
    ]
    frame, weights = pd.DataFrame(_named(X[:, :3])), {"model__sample_weight": WEIGHTS}
    seen = assert_searches_alike(Pipeline(steps), grid, frame, VALUES, weights, scoring=scoring)
    assert seen == [True] * (16 * 4 + 1)
    fw.GridSearchCV(Pipeline(steps), grid, verbose=1).fit(frame, VALUES)
    assert "One pass over X serves 5 splits of 16 candidates" in capsys.readouterr().out


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("best", [Ridge(solver="lsqr", tol=1e-14), Ridge()], ids=repr)
def test_a_search_of_which_only_some_candidates_are_served(best, n_jobs):
    grid = {"model": [DecisionTreeRegressor(max_depth=1), Ridge(1e4), best]}
    with sklearn.utils.parallel.joblib.parallel_config("threading"):
        seen = assert_searches_alike(behind(StandardScaler(), best), grid, X, VALUES, n_jobs=n_jobs)
    assert seen.count(True) == (9 if best.solver == "auto" else 4)


def test_a_search_over_both_kinds_of_classifier():
    grid = {"model": [GaussianNB(priors=[0.2, 0.3, 0.5]), *CLASSIFIERS]}
    model, weights = behind(StandardScaler(), GaussianNB()), {"model__sample_weight": WEIGHTS}
    assert set(assert_searches_alike(model, grid, X, CLASSES, weights)) == {True}


def test_weights_go_where_routing_sends_them():
    with sklearn.config_context(enable_metadata_routing=True):
        for in_scaler, in_model, in_score in np.ndindex(2, 2, 2):
            scaler = StandardScaler().set_fit_request(sample_weight=bool(in_scaler))
            model = Ridge(1e3).set_fit_request(sample_weight=bool(in_model))
            scoring = {
                name: sklearn.metrics.get_scorer(name).set_score_request(
                    sample_weight=bool(in_score)
                )
                for name in ("r2", "neg_mean_absolute_error")
            }
            params = {"sample_weight": WEIGHTS} if in_scaler + in_model + in_score else {}
            assert_validates_alike(behind(scaler, model), X, VALUES, scoring=scoring, params=params)


@pytest.mark.parametrize("model", CLASSIFIERS[::3], ids=repr)
def test_out_of_fold_of_a_classifier(model):
    options = {
        "metrics": ["accuracy", "top_k_accuracy"],
        "sample_weight": WEIGHTS,
        "cv": shuffled(),
    }
    ours = on_stand_ins(lambda: fw.out_of_fold(model, X, WORDS, return_estimator=True, **options))
    # A subclass is fitted in the ordinary way.
    subclass = type("Subclass", (type(model),), {})(**model.get_params())
    theirs = fw.out_of_fold(subclass, X, WORDS, return_estimator=True, **options)
    assert_alike(ours.predictions, theirs.predictions)
    assert_alike(ours.probabilities, theirs.probabilities)
    assert_alike(ours.predict(X), theirs.predict(X))
    for name in theirs.scores:
        assert_alike(ours.scores[name], theirs.scores[name])


def test_fits_fail_and_warn_as_ordinary_ones_do():
    grid = {"alpha": [-1, 1, [1, 2]]}
    with (
        pytest.warns(UserWarning, match="non-finite"),
        pytest.warns(FitFailedWarning, match="8 fits"),
    ):
        ours = fw.GridSearchCV(Ridge(), grid, cv=4).fit(X, VALUES)
    theirs = quietly(lambda: sk.GridSearchCV(Ridge(), grid, cv=4).fit(X, VALUES))
    assert_same_scores(ours.cv_results_, theirs.cv_results_)
    for model, message in [
        (GaussianNB(priors=[0.5, 0.5]), "Number of priors"),
        (GaussianNB(var_smoothing=-1), "var_smoothing"),
        (RidgeClassifier(class_weight="even"), "class_weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            fw.cross_val_predict(model, X, CLASSES)
    with pytest.warns(ConvergenceWarning):
        assert_validates_alike(Lasso(1e-4, max_iter=3), X, VALUES)


def test_the_users_data_and_estimator_are_untouched():
    given, y, weights = X.copy(), VALUES.copy(), WEIGHTS.copy()
    model = behind(StandardScaler(copy=False), Lasso(copy_X=False))
    search = fw.GridSearchCV(model, {"model__alpha": [0.1, 0.2]})
    on_stand_ins(lambda: search.fit(given, y, model__sample_weight=weights))
    np.testing.assert_equal([given, y, weights], [X, VALUES, WEIGHTS])
    assert [name for step in model for name in vars(step) if name.endswith("_")] == []
