"""The searches, against scikit-learn's."""

import io
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from sklearn import metrics
from sklearn import model_selection as sk
from sklearn.base import clone
from sklearn.callback import FitCallback
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import foldwise as fw
from foldwise.fitting._run import progress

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
    assert_search_as_sklearn,
    by_both,
)

MODEL = Pipeline([("scale", StandardScaler()), ("reduce", PCA()), ("last", LogisticRegression())])
SCALES = [
    {},
    {"scale": [MinMaxScaler(), "passthrough"]},
    {"scale__with_std": [True, False]},
    {"scale": [None, make_pipeline(PolynomialFeatures(), MinMaxScaler())]},
    {"scale": [Spy()], "scale__scale": [np.arange(6.0), np.ones(6), -1]},
]
REDUCTIONS = [{}, {"reduce__n_components": [2, 0.9, 99]}, {"reduce": [SelectKBest(k=3), None]}]
LASTS = [
    {"last__C": [0.01, 100, 1000]},
    {"last__class_weight": [None, {0: 1, 1: 4}], "last__C": [-1, 1]},
    {"last": [KNeighborsClassifier()], "last__n_neighbors": np.array([2, 9])},
    {"last": [GaussianNB(), DecisionTreeClassifier(random_state=0)]},
]
SCORINGS = [
    {},
    {"scoring": "roc_auc"},
    {"scoring": "f1_macro", "refit": False, "error_score": 0},
    {"scoring": ["f1", "neg_brier_score"], "refit": "neg_brier_score"},
    {"scoring": {"a": metrics.make_scorer(metrics.fbeta_score, beta=2), "b": None}, "refit": False},
    {"scoring": lambda model, X, y: {"a": model.score(X, y), "b": len(model)}, "refit": "a"},
    {"refit": lambda results: int(np.nanargmin(results["std_test_score"]))},
]


@pytest.mark.parametrize("seed", range(21))
def test_grids_scorers_and_schemes(seed):
    rng = np.random.default_rng(seed)

    def draw():
        parts = [choices[rng.integers(len(choices))] for choices in (SCALES, REDUCTIONS, LASTS)]
        del parts[rng.integers(2)]
        return parts[0] | parts[1]

    cv = [2, sk.ShuffleSplit(2, random_state=0), fw.TimeSeriesSplit(2)][seed % 3]
    features = pd.DataFrame(X).add_prefix("x") if seed % 5 == 0 else X
    grid = [draw() for _ in range(1 + (seed % 4 == 0))]
    options = SCORINGS[seed % len(SCORINGS)] | {"return_train_score": seed % 2 == 1}
    assert_search_as_sklearn(MODEL, grid, features, cv=cv, **options)


@pytest.mark.parametrize("n_classes", [2, 3, 7, 12])
def test_on_few_rows_ties_fall_as_in_sklearn_because_scores_agree_to_the_bit(n_classes):
    names = [
        "accuracy",
        "balanced_accuracy",
        "f1_macro",
        "jaccard_macro",
        "recall_micro",
        "f1_micro",
    ]
    names += ["f1", "jaccard", "precision", "roc_auc"] if n_classes == 2 else ["f1_weighted"]
    y = np.argsort(np.argsort(VALUES)) * n_classes // 120
    grid, options = {"n_neighbors": range(1, 7)}, {"scoring": names, "refit": False, "cv": 2}
    ours, theirs = by_both(
        lambda m: m.GridSearchCV(KNeighborsClassifier(), grid, **options).fit(X, y).cv_results_
    )
    for key in theirs:
        if "_test_" in key:
            assert ours[key].tolist() == theirs[key].tolist(), key


def test_large_test_sets_are_ranked_by_our_kernels():
    features, y = np.tile(X, (40, 1)) + np.sin(np.arange(4800))[:, None], np.tile(Y, 40)
    scoring = ["roc_auc", "f1_macro", "neg_log_loss"]
    grid = {"reduce__n_components": [1, 3]}
    assert_search_as_sklearn(MODEL, grid, features, y, cv=2, scoring=scoring, refit="roc_auc")


def test_random_candidates():
    space = [{"last__C": stats.loguniform(0.01, 9), "reduce__n_components": [1, 2]}, LASTS[3]]
    ours, theirs = by_both(
        lambda m: m.RandomizedSearchCV(MODEL, space, n_iter=6, cv=2, random_state=0).fit(X, Y)
    )
    assert_same_table(ours.cv_results_, theirs.cv_results_)
    assert ours.best_score_ == theirs.best_score_


def test_unsupervised_estimators_and_kernels():
    model = make_pipeline(StandardScaler(), KMeans(random_state=0))
    assert_search_as_sklearn(model, {"kmeans__n_clusters": [2, 3]}, y=None)
    assert_search_as_sklearn(PCA(), {"n_components": [2, 3]}, y=None)
    assert_search_as_sklearn(SVC(), {"kernel": ["rbf", "precomputed"], "C": [0.1, 1]}, X @ X.T)


def test_weights_and_groups():
    params = {"sample_weight": WEIGHTS, "groups": GROUPS}
    options = {"y": VALUES, "params": params, "cv": fw.GroupKFold(3)}
    for scoring in (None, "r2", lambda model, X, y, sample_weight: sample_weight.sum()):
        assert_search_as_sklearn(Ridge(), {"alpha": [1, 50]}, scoring=scoring, **options)
    several = {"scoring": ["r2", "neg_max_error"], "refit": "r2"}
    assert_search_as_sklearn(Ridge(), {"alpha": [1, 50]}, **several, **options)
    with pytest.warns(UserWarning, match="neg_max_error.*does not support sample_weight"):
        fw.GridSearchCV(Ridge(), {}, **several).fit(X, VALUES, sample_weight=WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=True):
        last = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        spies = [Spy().set_fit_request(sample_weight=wanted) for wanted in (True, False)]
        model = make_pipeline(spies[0], last)
        assert_search_as_sklearn(model, {"spy": spies, "ridge__alpha": [1, 50]}, **options)
    assert CALLS["spy", "fit"] == 2 * 3 + 1


@pytest.mark.parametrize("kind", [fw.GridSearchCV, fw.RandomizedSearchCV])
def test_clone_pickle_and_nesting(kind):
    grid, reference = {"last__C": np.logspace(-2, 2, 10)}, getattr(sk, kind.__name__)
    search = kind(MODEL, grid, cv=fw.KFold(2))
    assert isinstance(search, reference)
    assert type(clone(search)) is kind
    loaded = pickle.loads(pickle.dumps(search.fit(X, Y)))
    assert loaded.score(X, Y) == search.score(X, Y)
    assert not hasattr(MODEL[0], "mean_")
    assert kind.__name__ in loaded._repr_html_()


def test_scorers_that_check_scoring_has_bundled():
    bundle = metrics.check_scoring(GaussianNB(), ["f1", "accuracy"])
    search = assert_search_as_sklearn(GaussianNB(), {}, scoring=bundle, refit="f1")
    assert search.score(X, Y) == search.scorer_["f1"](search, X, Y)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_of_an_estimator():
    def failures(m):
        search = m.GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2, error_score="raise")
        checks = check_estimator(search, on_fail=None)
        return {check["check_name"] for check in checks if check["status"] == "failed"}

    ours, theirs = by_both(failures)
    assert ours <= theirs


def test_searches_within_runs():
    def nested(inner):
        search = inner.GridSearchCV(MODEL, {"last__C": [0.01, 1]}, cv=2)
        return by_both(lambda outer: outer.cross_val_score(search, X, Y, cv=2, scoring="roc_auc"))

    first, *others = (scores for pair in by_both(nested) for scores in pair)
    assert_same(others, [first] * 3)
    inner = fw.GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2)
    assert_search_as_sklearn(make_pipeline(PCA(), inner), {"pca__n_components": [1, 3]}, cv=2)


def test_a_weighted_search_within_out_of_fold_still_shares():
    def predictions(m):
        CALLS.clear()
        search = m.GridSearchCV(make_pipeline(Spy(), Ridge()), {"ridge__alpha": [1, 99]}, cv=2)
        result = fw.out_of_fold(search, X, VALUES, cv=2, sample_weight=WEIGHTS)
        return result.predictions, CALLS["spy", "fit"]

    (ours, our_fits), (theirs, their_fits) = by_both(predictions)
    assert_same(ours, theirs)
    assert (our_fits, their_fits) == (6, 10)


def test_callbacks_and_own_searches_are_left_to_sklearn(capsys):
    class Steered(fw.GridSearchCV):
        def _run_search(self, evaluate_candidates):
            evaluate_candidates([{"alpha": 7}])

    assert Steered(Ridge(), {}, verbose=1).fit(X, VALUES).best_params_ == {"alpha": 7}
    assert "Nothing is shared, because" in capsys.readouterr().out
    with pytest.raises(ValueError, match="would ignore groups"):
        Steered(Ridge(), {}).fit(X, VALUES, groups=GROUPS)

    class Counter(FitCallback):
        n_tasks = 0

        def setup(self, estimator, context):
            pass

        def teardown(self, estimator, context):
            pass

        def on_fit_task_begin(self, estimator, context, **_):
            self.n_tasks += 1

        def on_fit_task_end(self, estimator, context, **_):
            pass

    def n_tasks(m):
        counter = Counter()
        m.GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2).set_callbacks(counter).fit(X, Y)
        return counter.n_tasks

    ours, theirs = by_both(n_tasks)
    assert ours == theirs > 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"param_grid": [{}, {"spymodel__c": [1]}]}, "Invalid parameter 'c'"),
        ({"param_grid": [{}, {"model__C": [1]}]}, "Invalid parameter 'model'"),
        ({"param_grid": {"spymodel__C": 1}}, "needs to be a list"),
        ({"param_grid": []}, "no candidates"),
        ({"param_grid": {"spymodel": [SVC(), SVC(C=-1)]}, "error_score": "raise"}, "'C' parameter"),
        ({"scoring": ["f1", "recall"]}, "refit must say"),
        ({"scoring": ["f1", "recall"], "refit": "accuracy"}, "refit must say"),
        ({"scoring": "f2"}, "'scoring' parameter"),
        ({"cv": 500}, "n_splits=500"),
        ({"groups": GROUPS}, "would ignore groups"),
    ],
)
def test_mistakes_are_found_before_any_fit(options, message):
    CALLS.clear()
    options = {"param_grid": {}} | options
    groups = options.pop("groups", None)
    with pytest.raises((ValueError, TypeError), match=message):
        fw.GridSearchCV(make_pipeline(Spy(), SpyModel()), **options).fit(X, Y, groups=groups)
    assert not CALLS


def test_a_refit_function_must_give_a_position():
    for returned, error in (("0", TypeError), (-1, IndexError), (1, IndexError)):
        with pytest.raises(error, match="refit"):
            fw.GridSearchCV(Ridge(), {}, refit=lambda _, value=returned: value).fit(X, Y)


def test_verbose(capsys):
    search = fw.GridSearchCV(MODEL, {"reduce__n_components": [1, 2], "last__C": [1, 2]}, cv=2)
    search.fit(X, Y)
    assert capsys.readouterr() == ("", "")
    search.set_params(verbose=2).fit(X, Y)
    lines = capsys.readouterr().out.splitlines()
    assert lines[1:3] == [
        "scale is shared: 1 fit a split for 4 candidates.",
        "reduce is shared: 2 fits a split for 4 candidates.",
    ]
    assert lines[3].startswith("[CV 1/2] last__C=1, reduce__n_components=1; score=0.")
    assert len(lines) == 3 + 8


def test_long_runs_on_a_terminal_show_one_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stderr", Terminal())
    monkeypatch.setattr("multiprocessing.parent_process", lambda: None)
    search = fw.GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2)
    search.fit(X, Y)
    assert progress.sys.stderr.getvalue() == ""
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_SHOWING", 0)
    fw.cross_val_score(search, X, Y, cv=3)
    assert "3/3" in progress.sys.stderr.getvalue()
    assert "/4" not in progress.sys.stderr.getvalue()


def test_the_plot():
    grid = [{"last__C": [-1, 0.01, 1], "scale": [None, Spy("$\\x$")]}, {"reduce__whiten": [True]}]
    search = fw.GridSearchCV(MODEL, grid, cv=3, scoring=["accuracy", "f1"], refit="f1")
    with pytest.raises(NotFittedError):
        search.plot()
    with pytest.warns(FitFailedWarning), pytest.warns(UserWarning, match="non-finite"):
        results = search.fit(X, Y).cv_results_
    figure = search.plot()
    figure.savefig(io.BytesIO())
    assert [axes.get_xlabel() for axes in figure.axes] == ["last__C", "scale", "reduce__whiten"]
    assert "no score: 2 candidates" in figure.axes[0].texts[0].get_text()
    _, axes = plt.subplots()
    assert search.plot(ax=axes) is axes.figure
    assert "no axes: scale, reduce__whiten" in axes.texts[0].get_text()
    tops = [2 + results["mean_test_f1"][2:4].argmax(), 4 + results["mean_test_f1"][4:6].argmax()]
    line, _, (bars,) = figure.axes[0].containers[0]
    np.testing.assert_allclose(line.get_ydata().astype(float), results["mean_test_f1"][tops])
    spreads = [np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments()]
    np.testing.assert_allclose(spreads, results["std_test_f1"][tops])
    assert search.plot("accuracy").axes[0].get_ylabel() == "accuracy"
    with pytest.raises(ValueError, match="Choose from accuracy, f1"):
        search.plot("recall")
    plt.close("all")
