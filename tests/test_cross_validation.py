"""`cross_validate`, `cross_val_score` and `cross_val_predict`, against scikit-learn's."""

import inspect
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse
from sklearn import metrics
from sklearn import model_selection as sk
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.exceptions import FitFailedWarning, UndefinedMetricWarning, UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import foldwise as fw
from foldwise._metrics.table import METRICS
from foldwise.fitting._drop_in import scoring as scoring_module

from .runs import (
    CALLS,
    GROUPS,
    VALUES,
    WEIGHTS,
    Spy,
    SpyModel,
    X,
    Y,
    assert_same,
    assert_same_table,
    by_both,
)

THREE = np.where(Y == 1, 2, X[:, 0] > 0)
IN_TABLE = [name for name in metrics.get_scorer_names() if name in METRICS]
TAKE_NO_WEIGHTS = {"neg_max_error", "positive_likelihood_ratio", "neg_negative_likelihood_ratio"}
CONTAINERS = [
    np.asarray,
    np.asfortranarray,
    np.ndarray.tolist,
    lambda rows: pd.DataFrame(rows, index=np.arange(len(rows))[::-1] // 2),
    pl.DataFrame,
    lambda rows: pa.table(dict(zip("abcdef", rows.T, strict=True))),
    sparse.coo_matrix,
    sparse.csc_array,
    np.float32,
]
SCHEMES = [
    lambda m: {"cv": 3},
    lambda m: {"cv": m.KFold(3, shuffle=True, random_state=1)},
    lambda m: {"cv": sk.StratifiedKFold(2)},
    lambda m: {"cv": m.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0)},
    lambda m: {"cv": m.ShuffleSplit(2, train_size=0.5, random_state=0)},
    lambda m: {"cv": m.TimeSeriesSplit(2, gap=3)},
    lambda m: {"cv": m.GroupKFold(3), "groups": GROUPS},
    lambda m: {"cv": m.LeavePGroupsOut(2), "groups": GROUPS % 3},
    lambda m: {"cv": m.PredefinedSplit(GROUPS % 3 - 1)},
    lambda m: {"cv": fw.Folds(GROUPS % 2)},
    lambda m: {"cv": iter([(np.arange(99, 9, -1) // 2 * 2, np.arange(-20, 0))])},
    lambda m: {"cv": [(GROUPS < 20, GROUPS > 15)]},
]


def assert_as_sklearn(model, X, y, **options):
    assert_same_table(*by_both(lambda m: m.cross_validate(model, X, y, **options)))


@pytest.mark.parametrize(
    "name",
    [
        "cross_validate",
        "cross_val_score",
        "cross_val_predict",
        "GridSearchCV",
        "RandomizedSearchCV",
    ],
)
def test_the_signatures(name):
    def described(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, repr(each.default)) for each in found]

    assert described(fw) == described(sk)


@pytest.mark.parametrize("seed", range(36))
def test_estimators_containers_scorers_and_schemes(seed):
    rng = np.random.default_rng(seed)

    def pick(choices):
        return choices[rng.integers(len(choices))]

    # SGD's fit depends on the order of the training rows.
    classifiers = [LogisticRegression(), SGDClassifier(random_state=0), KNeighborsClassifier(3)]
    targets = [Y, THREE, np.array(["b", "a"])[Y], Y + 1, VALUES, np.c_[VALUES, Y]]
    is_stratified = seed % len(SCHEMES) in (2, 3)
    y = pick(targets[:4] if is_stratified else targets)
    is_regression = y.dtype == float
    model = pick([Ridge(), DecisionTreeRegressor(random_state=0)] if is_regression else classifiers)
    if rng.random() < 0.6:
        model = make_pipeline(MaxAbsScaler(), "passthrough", model)
    names = ["r2", "neg_max_error"] if is_regression else ["f1_macro", "balanced_accuracy"]
    own = metrics.make_scorer(metrics.d2_tweedie_score if is_regression else metrics.hamming_loss)
    scoring = pick(
        [
            None,
            names[0],
            names,
            tuple(names),
            {"named": names[0], "made": own, "default": None},
            lambda model, X, y: model.score(X, y),
            lambda model, X, y: {"rows": len(y), "score": model.score(X, y)},
        ]
    )
    features, scheme = CONTAINERS[seed % len(CONTAINERS)](X), SCHEMES[seed % len(SCHEMES)]
    if y.ndim == 1:
        y = pick([np.asarray, np.ndarray.tolist, pd.Series])(y)
    options = {"scoring": scoring, "return_train_score": bool(seed % 2), "return_estimator": True}
    ours, theirs = by_both(lambda m: m.cross_validate(model, features, y, **options, **scheme(m)))
    assert_same_table(ours, theirs)
    for own, reference in zip(ours["estimator"], theirs["estimator"], strict=True):
        assert repr(own) == repr(reference)
        assert_same(own.predict(features), reference.predict(features))


TARGETS = {
    "binary": Y,
    "bool": Y > 0,
    "one and two": Y + 1,
    "zero and two": Y * 2,
    "signs": Y * 2.0 - 1,
    "text": np.array(["b", "a"])[Y],
    "three": THREE,
    "sorted": np.sort(THREE),
    "rare": (np.arange(120) % 70 == 0).astype(int),
    "not in training": (np.arange(120) < 9).astype(int),
    "multilabel": np.c_[Y, X[:, 0] > 0],
    "values": abs(VALUES),
    "negative values": VALUES,
    "outputs": np.c_[abs(VALUES), Y + 0.5],
    "constant in a fold": np.where(GROUPS < 15, 0.1, abs(VALUES)),
}


@pytest.mark.parametrize("kind", TARGETS)
def test_every_metric_of_our_table_has_sklearns_value_or_failure(kind):
    y = TARGETS[kind]
    is_regression = y.dtype == float and kind != "signs"
    model = DecisionTreeRegressor(max_depth=3, random_state=0) if is_regression else None
    model = model or (KNeighborsClassifier(4) if y.ndim > 1 else GaussianNB())
    weights = WEIGHTS * (np.arange(120) % 7 > 0 if kind == "three" else 1)
    with (
        sklearn.config_context(enable_metadata_routing=True, skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore"),
    ):
        names = [name for name in IN_TABLE if not is_regression or METRICS[name].role == "y_pred"]
        scorers = {name: metrics.get_scorer(name) for name in names}
        plain = fw.cross_validate(model, X, y, cv=fw.KFold(2), scoring=names, return_estimator=True)
        for name, scorer in scorers.items():
            scorer.set_score_request(sample_weight=name not in TAKE_NO_WEIGHTS)
    with warnings.catch_warnings(action="ignore"):
        # The weights of a search reach its scorers by name, and so our kernels.
        unweighable = isinstance(model, KNeighborsClassifier)
        search = fw.GridSearchCV(model, {}, cv=fw.KFold(2), scoring=names, refit=False)
        weighted = None if unweighable else search.fit(X, y, sample_weight=weights).cv_results_
        for split, (train, test) in enumerate(fw.KFold(2).split(X)):
            fitted = weighted and sklearn.clone(model).fit(X[train], y[train], weights[train])
            for name, scorer in scorers.items():
                found = plain[f"test_{name}"][split]
                assert_score(found, scorer, plain["estimator"][split], X[test], y[test])
                if weighted:
                    (found,) = weighted[f"split{split}_test_{name}"]
                    given = {} if name in TAKE_NO_WEIGHTS else {"sample_weight": weights[test]}
                    assert_score(found, scorer, fitted, X[test], y[test], **given)


def assert_score(found, scorer, *arguments, **keywords):
    try:
        expected = scorer(*arguments, **keywords)
    except (ValueError, TypeError):
        expected = np.nan
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9, err_msg=repr(scorer))


def test_ordinary_scores_come_from_our_kernels(monkeypatch):
    monkeypatch.delattr(scoring_module.Scoring, "_call")
    made = metrics.make_scorer(metrics.f1_score, average="binary")
    binary = {name: name for name in ("f1", "roc_auc", "neg_log_loss", "average_precision")}
    for model, y, scoring in [
        (LogisticRegression(), Y, binary | {"own": None, "made": made}),
        (GaussianNB(), np.array(list("abc"))[THREE], ["f1_macro", "roc_auc_ovr", "neg_log_loss"]),
        (Ridge(), VALUES, {"own": None, "mse": "neg_mean_squared_error"}),
    ]:
        assert_as_sklearn(
            model, X, y, scoring=scoring, error_score="raise", return_train_score=True
        )


def test_zero_over_zero_is_sklearns_value_with_its_warning():
    with pytest.warns(UndefinedMetricWarning):
        assert fw.cross_val_score(DummyClassifier(), X, Y, scoring="precision").tolist() == [0] * 5


def test_each_scorer_gets_the_scores_of_its_own_positive_class():
    """Given both at once, scikit-learn gives the second the column that the first asked for."""
    names = ["average_precision", "roc_auc"]
    together = fw.cross_validate(GaussianNB(), X, Y + 1, scoring=names)
    for name in names:
        assert_same(
            together[f"test_{name}"], sk.cross_val_score(GaussianNB(), X, Y + 1, scoring=name)
        )


def test_each_side_is_transformed_once_and_each_method_called_once():
    CALLS.clear()
    scoring = {name: name for name in ("accuracy", "f1", "neg_log_loss", "d2_brier_score")}
    scoring |= {"own": None, "made": metrics.make_scorer(metrics.hamming_loss)}
    fw.cross_validate(make_pipeline(Spy(), SpyModel()), X, Y, cv=3, scoring=scoring)
    assert {
        ("spy", "fit"): 3,
        ("spy", "transform"): 6,
        **{("model", method): 3 for method in ("fit", "predict", "predict_proba")},
    } == CALLS


@pytest.mark.parametrize(
    ("model", "innermost"),
    [
        (LogisticRegression(), "decision_function"),
        (RandomForestClassifier(2, random_state=0), "predict_proba"),
    ],
)
def test_methods_that_build_on_another_reuse_its_output(model, innermost, monkeypatch):
    features, y = np.tile(X, (20, 1)) + np.sin(np.arange(2400))[:, None], np.tile(Y, 20)
    options = {"cv": 2, "scoring": ["neg_log_loss", "accuracy", "roc_auc"]}
    expected = sk.cross_validate(model, features, y, **options)
    calls, own = [], getattr(type(model), innermost)
    monkeypatch.setattr(type(model), innermost, lambda *given: calls.append(1) or own(*given))
    assert_same_table(fw.cross_validate(model, features, y, **options), expected)
    assert len(calls) == 2


def test_a_metric_that_writes_to_its_arguments_harms_no_other():
    def vandal(y_true, y_pred):
        y_true[:], y_pred[:] = 0, 1
        return 0.0

    scoring = {
        "first": metrics.make_scorer(vandal),
        "then": metrics.make_scorer(metrics.rand_score),
    }
    expected = sk.cross_val_score(GaussianNB(), X, Y, scoring="rand_score")
    assert_same(fw.cross_validate(GaussianNB(), X, Y, scoring=scoring)["test_then"], expected)


def test_unsupervised_estimators_and_kernels():
    for model in (KMeans(2, random_state=0), make_pipeline(PCA(2), KernelDensity()), PCA(2)):
        assert_as_sklearn(model, X, None, return_train_score=True, return_indices=True)
    assert_as_sklearn(KMeans(2, random_state=0), X, Y, scoring="adjusted_rand_score")
    assert_as_sklearn(KMeans(2), X, None, scoring=lambda model, X: len(X))
    cv = sk.ShuffleSplit(2, random_state=0)
    for model in (SVC(kernel="precomputed"), make_pipeline(SVC(kernel="precomputed"))):
        assert_as_sklearn(model, X @ X.T, Y, cv=cv, return_train_score=True, return_indices=True)
        assert_as_sklearn(model, X @ X.T, Y, scoring=lambda model, X, y: model.score(X, y))
        with pytest.raises(ValueError, match="must be square"):
            fw.cross_val_score(model, X, Y)


def test_params_without_routing():
    params = {"spy__sample_weight": list(WEIGHTS), "ridge__sample_weight": pd.Series(WEIGHTS**2)}
    assert_as_sklearn(make_pipeline(Spy(), Ridge()), X, VALUES, params=params)
    with pytest.raises(ValueError, match="stepname__parameter"):
        fw.cross_validate(make_pipeline(Ridge()), X, Y, params={"sample_weight": WEIGHTS})


def test_params_with_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        inner = make_pipeline(Spy().set_fit_request(sample_weight="early"))
        last = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight="early")
        weighted = metrics.get_scorer("r2").set_score_request(sample_weight=True)
        plain = metrics.get_scorer("r2").set_score_request(sample_weight=False)
        params = {"sample_weight": WEIGHTS, "early": WEIGHTS[::-1], "groups": GROUPS}
        options = {"cv": fw.GroupKFold(3), "params": params, "return_train_score": True}
        for scoring in (None, weighted, {"a": weighted, "b": plain, "c": None}):
            assert_as_sklearn(make_pipeline(inner, last), X, VALUES, scoring=scoring, **options)
        with pytest.raises(ValueError, match="can only be passed if metadata routing"):
            fw.cross_validate(Ridge(), X, Y, groups=GROUPS, cv=fw.GroupKFold())
        with pytest.raises(UnsetMetadataPassedError):
            fw.cross_validate(
                SpyModel().set_fit_request(sample_weight=None),
                X,
                Y,
                params={"sample_weight": WEIGHTS},
            )


@pytest.mark.parametrize(
    "scoring", [None, ["accuracy", "f1"], lambda m, X, y: {"a": m.score(X, y)}]
)
def test_fits_that_fail(scoring):
    cv = [(np.flatnonzero(Y == 0), np.arange(9)), (np.arange(9, 120), np.arange(9))]
    options = {"cv": cv, "scoring": scoring, "return_train_score": True, "return_estimator": True}
    assert_as_sklearn(LogisticRegression(), X, Y, error_score=-1.0, **options)
    with pytest.warns(FitFailedWarning, match="(?s)1 fits failed out of a total of 2.*2 classes"):
        fw.cross_validate(LogisticRegression(), X, Y, **options)
    with pytest.raises(ValueError, match=r"^This solver needs"):
        fw.cross_validate(LogisticRegression(), X, Y, error_score="raise", **options)
    with pytest.raises(ValueError, match="All the 2 fits failed"):
        fw.cross_validate(LogisticRegression(tol=-1), X, Y, **options)


def test_scorers_that_fail():
    with pytest.warns(UserWarning, match="(?s)Scoring failed.*RidgeClassifier has none"):
        scores = fw.cross_val_score(RidgeClassifier(), X, Y, scoring="neg_log_loss", error_score=7)
    assert scores.tolist() == [7] * 5
    with pytest.raises(ValueError, match="pos_label"):
        fw.cross_val_score(GaussianNB(), X, Y * 2, scoring="f1", error_score="raise")
    for returned in ("good", [1, 2], {"a": 1}):
        with pytest.raises(ValueError, match="must return a number"):
            fw.cross_val_score(GaussianNB(), X, Y, scoring=lambda *_, value=returned: value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": GROUPS}, "StratifiedKFold would ignore groups"),
        ({"groups": GROUPS, "cv": sk.ShuffleSplit()}, "would ignore groups"),
        ({"groups": GROUPS, "cv": list(sk.KFold(7).split(X))}, "straddle"),
        ({"groups": GROUPS[1:], "cv": fw.GroupKFold()}, "inconsistent numbers"),
        ({"cv": fw.GroupKFold()}, "needs groups"),
        ({"cv": [(range(60), range(60, 120)), (range(60), [120])]}, "Split 1 of cv names row 120"),
        ({"cv": [(range(60), [60.5])]}, "integer positions"),
        ({"cv": (np.arange(60), np.arange(60, 120))}, "not a pair"),
        ({"cv": []}, "no splits"),
        ({"cv": "5"}, "number of folds"),
        ({"scoring": "f2"}, "f2"),
        ({"scoring": ["f1", "f1"]}, "Duplicate"),
        ({"scoring": metrics.f1_score}, "make_scorer"),
        ({"scoring": "neg_log_loss", "error_score": "raise"}, "predict_proba"),
        ({"scoring": ["f1", "neg_log_loss"]}, "predict_proba"),
        ({"error_score": "ignore"}, "error_score"),
        ({"params": [1]}, "params"),
    ],
)
def test_mistakes_are_found_before_any_fit(options, message):
    CALLS.clear()
    with pytest.raises((ValueError, TypeError, AttributeError), match=message):
        fw.cross_validate(make_pipeline(Spy(), RidgeClassifier()), X, Y, **options)
    assert not CALLS


def test_groups_that_only_the_estimator_uses_are_taken():
    search = fw.GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=fw.GroupKFold(2))
    params = {"groups": GROUPS}
    with pytest.warns(UserWarning, match="The groups parameter is ignored"):
        unrouted = fw.cross_val_score(search, X, VALUES, groups=GROUPS, params=params)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_same(fw.cross_val_score(search, X, VALUES, params=params), unrouted)


def test_a_subclass_of_a_splitter_keeps_its_own_split():
    class FirstOnly(fw.KFold):
        def split(self, X=None, y=None, groups=None):
            yield next(super().split(X))

    assert len(fw.cross_val_score(Ridge(), X, Y, cv=FirstOnly())) == 1
    assert fw.out_of_fold(Ridge(), X, Y, cv=FirstOnly()).rows.tolist() == list(range(24))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (make_pipeline(StandardScaler(), LogisticRegression()), np.array(["b", "a"])[Y]),
        (LogisticRegression(class_weight={0: 5}), pd.Series(THREE + 3)),
        (LogisticRegression(), np.arange(120) // 24),
        (DecisionTreeClassifier(random_state=0), np.c_[Y, np.sort(THREE)]),
        (OneVsRestClassifier(LogisticRegression()), np.c_[Y, X[:, 0] > 0]),
        (StackingClassifier([("nb", GaussianNB())], GaussianNB(), cv=2), Y),
        (Ridge(), np.float32(VALUES)[:, None]),
        (KMeans(2, random_state=0), None),
    ],
)
def test_predictions(model, y):
    if getattr(model, "class_weight", None):
        methods = ["predict_proba"]  # Only here are the classes renumbered from 0.
    else:
        methods = ["predict", "predict_proba", "predict_log_proba", "decision_function"]
        methods = [method for method in methods if hasattr(model, method)]
    halves = [(np.arange(50, 120), np.arange(50)[::-1]), (np.arange(90), np.arange(50, 120))]
    for method, cv in zip(methods, [fw.KFold(5), sk.KFold(4), 3, halves][::-1], strict=False):
        for own in (cv, fw.KFold(5)):
            assert_same(*by_both(lambda m: m.cross_val_predict(model, X, y, cv=own, method=method)))  # noqa: B023


def test_sparse_predictions():
    model, labels = OneVsRestClassifier(GaussianNB()), sparse.csr_array(np.c_[Y, X[:, 0] > 0])
    cv = fw.KFold(3, shuffle=True, random_state=0)
    assert_same(*by_both(lambda m: m.cross_val_predict(model, X, labels, cv=cv)))


def test_predictions_that_cannot_be_made():
    y, options = np.arange(120) // 40, {"cv": fw.KFold(3)}
    with pytest.warns(RuntimeWarning, match="Number of classes in training fold"):
        fw.cross_val_predict(GaussianNB(), X, y, method="predict_proba", **options)
    with pytest.raises(ValueError, match="cannot be lined up"):
        fw.cross_val_predict(RidgeClassifier(), X, y, method="decision_function", **options)
    for cv in (fw.RepeatedKFold(), fw.TimeSeriesSplit(), [(range(9), np.arange(120) // 2)]):
        with pytest.raises(ValueError, match="only works for partitions"):
            fw.cross_val_predict(Ridge(), X, y, cv=cv)
    with pytest.raises(ValueError, match="method must be"):
        fw.cross_val_predict(Ridge(), X, y, method="score")
    with pytest.raises(AttributeError, match="predict_proba"):
        fw.cross_val_predict(Ridge(), X, y, method="predict_proba")


def test_scikit_learns_splitters_are_followed_as_they_have_been_changed():
    seeded, replaced, model = sk.KFold(3), sk.KFold(3), LogisticRegression()
    seeded.random_state, replaced.split = 0, sk.KFold(3, shuffle=True, random_state=0).split
    for cv in (seeded, replaced):
        assert_same(*by_both(lambda module, cv=cv: module.cross_val_score(model, X, Y, cv=cv)))
