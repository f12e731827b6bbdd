"""Whatever candidates have in common is done once, and that changes no result."""

import threading
import time
import weakref
from functools import partial

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import threadpoolctl
import xgboost
from scipy import sparse
from sklearn import ensemble, metrics
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler, TargetEncoder
from sklearn.utils import all_estimators

import foldwise as fw
from foldwise.fitting._drop_in import refitting
from foldwise.fitting._run import sharing, tasks, thread_pools
from foldwise.fitting._run.cuts import IndexCut
from foldwise.fitting._run.data import RunData
from foldwise.fitting._run.plan import make_plan

from .runs import (
    CALLS,
    GROUPS,
    TEXTS,
    VALUES,
    WEIGHTS,
    Spy,
    Travelling,
    X,
    Y,
    assert_same,
    assert_search_as_sklearn,
    by_both,
)

pytestmark = pytest.mark.usefixtures("one_thread")
ALPHAS = {"last__alpha": [1, 30, 900]}


def chain(*steps):
    return Pipeline([*zip("abcd", steps, strict=False), ("last", Ridge())])


def fits(tag="spy"):
    """A split's fits, of three splits and a refit."""
    return (CALLS[tag, "fit"] - 1) / 3


def test_each_distinct_prefix_is_fitted_once():
    grid = {"a__scale": [1, 2], "b__scale": [1, 2, 3]} | ALPHAS
    assert_search_as_sklearn(chain(Spy("a"), Spy("b"), Spy("c")), grid, y=VALUES)
    assert [fits(tag) for tag in "abc"] == [2, 6, 6]


def test_prefixes_within_nested_pipelines_are_shared():
    model = Pipeline([("outer", chain(Spy("a"), Spy("b"))[:-1]), ("inner", chain(Spy("c")))])
    grid = {"outer__b__scale": [1, 2], "inner__last__alpha": [1, 50]}
    for scoring in (None, lambda model, X, y: model["inner"][-1].alpha * model.score(X, y)):
        assert_search_as_sklearn(model, grid, y=VALUES, scoring=scoring)
        assert [fits(tag) for tag in "abc"] == [1, 2, 2]


@pytest.mark.parametrize(
    ("values", "n_distinct"),
    [
        ([2, 2], 1),
        ([1, 1.0, True, np.float32(1)], 4),
        ([[1] * 6, [1] * 6, [1] * 5 + [2]], 2),
        ([np.ones(6), np.ones(6) + 1e-12 * (np.arange(6) == 3)], 2),
    ],
)
def test_parameters_are_the_same_only_if_nothing_tells_them_apart(values, n_distinct):
    assert_search_as_sklearn(chain(Spy()), {"a__scale": values} | ALPHAS, y=VALUES)
    assert fits() == n_distinct


def test_swapped_steps_are_shared_if_they_are_equal():
    grid = [{"a": [Spy(), Spy(scale=3)], "last__alpha": [alpha]} for alpha in (1, 50)]
    grid.append({"steps": [chain(Spy(), PCA(2)).steps]})
    assert_search_as_sklearn(chain(None), grid, y=VALUES)
    assert fits() == 2
    as_frames = [StandardScaler(), StandardScaler().set_output(transform="pandas")]
    by_kind = FunctionTransformer(lambda X: np.asarray(X)[:, : 1 + 4 * hasattr(X, "iloc")])
    search = assert_search_as_sklearn(chain(None, by_kind), {"a": as_frames}, y=VALUES)
    assert search.best_index_ == 1


def double_in_place(X):
    if isinstance(X, pd.DataFrame):
        X[0] = X[0] * 2 + X[1]
    elif sparse.issparse(X):
        X.data *= 2
    else:
        X *= 2
    return X


class Vandal(RegressorMixin, BaseEstimator):
    """A ridge regression that wrecks all that it is given."""

    def __init__(self, alpha=1):
        self.alpha = alpha

    def fit(self, X, y, sample_weight=None):
        self.ridge_ = Ridge(self.alpha, solver="cholesky", fit_intercept=False)
        self.ridge_.fit(X, y, sample_weight)
        double_in_place(X)
        y += 1
        if sample_weight is not None:
            sample_weight **= 2
        return self

    def predict(self, X):
        return self.ridge_.predict(double_in_place(X))


@pytest.mark.parametrize("wrap", [np.array, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("before", [None, FunctionTransformer(), StandardScaler(with_mean=False)])
def test_steps_that_write_to_their_input(before, wrap):
    writers = [FunctionTransformer(double_in_place), StandardScaler(copy=False, with_mean=False)]
    grid = {"b": [*writers, None], "last": [Vandal(), Ridge(copy_X=False), Vandal(50)]}
    features, y, weights = wrap(X), VALUES.copy(), WEIGHTS.copy()
    options = {"cv": 2, "refit": False, "return_train_score": False}
    params = {"last__sample_weight": weights}
    assert_search_as_sklearn(chain(before, None), grid, features, y, params, **options)
    assert_same([sparse.csr_array(features).toarray(), y, weights], [X, VALUES, WEIGHTS])


@pytest.mark.parametrize("before", [None, FunctionTransformer(), MinMaxScaler()])
def test_a_step_that_writes_is_scored_as_one_that_does_not(before):
    """scikit-learn would score it on rows that it has scaled already."""

    def results(module, copy):
        model = make_pipeline(before, StandardScaler(copy=copy), LogisticRegression())
        options = {"scoring": ["accuracy", "neg_log_loss"], "return_train_score": True, "cv": 2}
        found = module.cross_validate(model, X + 5, Y, **options)
        return model, [found[key] for key in found if "time" not in key]

    (writer, ours), (careful, theirs) = results(fw, copy=False), results(sk, copy=True)
    assert_same(ours, theirs)
    ours, theirs = (fw.out_of_fold(model, X + 5, Y).probabilities for model in (writer, careful))
    assert_same(ours, theirs)


def test_what_may_write():
    columns = make_column_transformer((StandardScaler(), make_column_selector("x")))
    for careful in (
        columns,
        TfidfVectorizer(),
        FunctionTransformer(np.log),
        xgboost.XGBRegressor(),
    ):
        assert not sharing.may_write(careful)
    for other in (Spy(), PCA(copy=False), FunctionTransformer(partial(np.nan_to_num, copy=False))):
        assert sharing.may_write(other)
        assert sharing.may_write(make_column_transformer((other, [0])))


def test_a_step_whose_fit_transform_is_not_its_transform():
    categories = np.c_[GROUPS, GROUPS % 7]
    assert_search_as_sklearn(chain(TargetEncoder(cv=sk.KFold(3))), ALPHAS, categories, VALUES)


@pytest.mark.parametrize("name", sorted(sharing._TRANSFORM_AS_THEY_FIT))
def test_the_steps_whose_fit_transform_is_taken_for_their_transform(name):
    kind = dict(all_estimators())[name.removeprefix("sklearn.")]
    assert kind.fit_transform is TransformerMixin.fit_transform


class Noisy(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.rng_ = np.random.default_rng(0)
        return self

    def transform(self, X):
        return X + self.rng_.normal(size=X.shape)


def test_a_step_that_changes_as_it_is_used():
    for scoring in (None, lambda model, X, y: model.score(X, y)):
        options = {"y": VALUES, "scoring": scoring, "refit": False}
        assert_search_as_sklearn(chain(Noisy()), ALPHAS, **options)


def test_texts_and_a_step_that_gives_a_generator():
    lazily = FunctionTransformer(lambda texts: (text.upper() for text in texts))
    model = make_pipeline(lazily, TfidfVectorizer(), MultinomialNB())
    grid = {"tfidfvectorizer__min_df": [1, 3], "multinomialnb__alpha": [0.1, 1]}
    assert_search_as_sklearn(model, grid, TEXTS)


def test_a_failing_step_fails_the_candidates_behind_it_alone():
    search = assert_search_as_sklearn(chain(Spy()), {"a__scale": [-1, 1]} | ALPHAS, y=VALUES)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True] * 3 + [False] * 3
    assert fits() == 2


def test_a_failing_transform_fails_the_scores_of_its_side_alone():
    picky = [FunctionTransformer(lambda X: X.reshape(80, 6)), None]
    search = assert_search_as_sklearn(chain(None, Spy()), {"a": picky} | ALPHAS, y=VALUES)
    assert np.isnan(search.cv_results_["mean_test_score"][:3]).all()
    assert np.isfinite(search.cv_results_["mean_train_score"]).all()


def test_pipelines_that_are_not_plain_are_fitted_whole(tmp_path, capsys):
    class Halving(Pipeline):
        def fit(self, X, y):
            return super().fit(X[::2], y[::2])

    steps = chain(Spy()).steps
    for model, reason in [
        (Halving(steps), "Halving is fitted whole, because a subclass"),
        (Pipeline(steps, memory=str(tmp_path)), "because it has memory"),
    ]:
        assert_search_as_sklearn(model, ALPHAS, y=VALUES, verbose=1)
        assert reason in capsys.readouterr().out
    assert_search_as_sklearn(chain(Spy()), {"a": [Ridge(), Spy()]}, y=VALUES)


def test_a_shared_fit_has_its_time_divided():
    slow = FunctionTransformer(lambda X: time.sleep(0.03) or X)
    started = time.perf_counter()
    results = fw.GridSearchCV(chain(slow), ALPHAS, cv=2, refit=False).fit(X, VALUES).cv_results_
    elapsed, times = time.perf_counter() - started, ("mean_fit_time", "mean_score_time")
    assert all(results[key].min() >= 0.01 for key in times)
    assert 2 * sum(results[key].sum() for key in times) <= elapsed


def test_one_path_is_in_memory():
    outputs, most_alive = [], []

    def record(X, scale):
        most_alive.append(sum(output() is not None for output in outputs))
        outputs.append(weakref.ref(result := X * scale))
        return result

    step = FunctionTransformer(record)
    grid = {f"{name}__kw_args": [{"scale": scale} for scale in (1, 2, 3)] for name in "ab"}
    fw.GridSearchCV(chain(step, clone(step)), grid | ALPHAS, refit=False).fit(X, VALUES)
    # Both sides of the first step, and one of the second.
    assert max(most_alive) == 3


def lgb(kind="Classifier", **options):
    common = {"verbose": -1, "n_jobs": 1, "min_child_samples": 3, "random_state": 0}
    return getattr(lightgbm, f"LGBM{kind}")(**common | options)


def xgb(kind="Classifier", **options):
    return getattr(xgboost, f"XGB{kind}")(n_jobs=1, max_depth=2, random_state=0, **options)


STOPPING = {"n_iter_no_change": 1, "tol": 0.03, "random_state": 0}
NESTED = [
    ensemble.RandomForestClassifier(random_state=np.random.RandomState(0), class_weight="balanced"),
    ensemble.ExtraTreesRegressor(random_state=0),
    ensemble.GradientBoostingClassifier(subsample=0.5, random_state=0),
    ensemble.GradientBoostingRegressor(**STOPPING | {"tol": 9}),
    ensemble.HistGradientBoostingClassifier(early_stopping=True, **STOPPING),
    ensemble.HistGradientBoostingRegressor(max_features=0.5, random_state=0),
    lgb(subsample=0.5, subsample_freq=1, colsample_bytree=0.5),
    lgb("Regressor", boosting_type="rf", subsample=0.5, subsample_freq=1),
    xgb(subsample=0.5, colsample_bynode=0.5),
    xgb("Regressor", num_parallel_tree=2),
]


def search_sizes(model, sizes=(4, 1, 9), **options):
    size = "max_iter" if hasattr(model, "max_iter") else "n_estimators"
    if "Classifier" in type(model).__name__:
        made = metrics.make_scorer(metrics.hamming_loss)
        scoring = {"own": None, "made": made, "auc": "roc_auc", "loss": "neg_log_loss"}
        options = {"scoring": scoring} | options
    options = {"y": Y if "scoring" in options else VALUES, "cv": 2, "refit": False} | options
    assert_search_as_sklearn(
        make_pipeline(None, model),
        {f"{type(model).__name__.lower()}__{size}": list(sizes)},
        verbose=1,
        **options,
    )


@pytest.mark.parametrize("model", NESTED, ids=lambda model: type(model).__name__)
def test_smaller_ensembles_are_read_from_the_largest(model, capsys):
    search_sizes(model)
    assert "1 fit a split for 3 candidates, with smaller sizes" in capsys.readouterr().out


def test_sizes_nest_for_three_classes_with_weights_and_within_a_grid():
    y, params = np.where(Y == 1, 2, X[:, 0] > 0), {"sample_weight": WEIGHTS}
    options = {"scoring": ["neg_log_loss", "top_k_accuracy"], "refit": False, "cv": 2}
    for model in (lgb(), xgb(), ensemble.GradientBoostingClassifier(random_state=0)):
        grid = {"n_estimators": [1, 3], "learning_rate": [0.1, 0.5]}
        assert_search_as_sklearn(model, grid, y=y, params=params, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"min_child_weight": 5, "subsample": 0.7, "subsample_freq": 1},
        {"min_split_gain": 3, "colsample_bytree": 0.2},
        {"extra_trees": True, "min_child_samples": 20},
        {"min_split_gain": 9, "subsample": 0.5, "subsample_freq": 1, "boosting_type": "rf"},
        {"min_child_samples": 999},
    ],
)
def test_lightgbm_rounds_that_find_no_split(options):
    search_sizes(lgb(**options), [1, 5, 12, 40], scoring="neg_log_loss")


def test_one_ensemble_is_grown_in_each_split(monkeypatch):
    grown, grow = [], ensemble.RandomForestRegressor.fit
    spy = lambda self, X, y: grown.append(self.n_estimators) or grow(self, X, y)  # noqa: E731
    monkeypatch.setattr(ensemble.RandomForestRegressor, "fit", spy)
    search = fw.GridSearchCV(ensemble.RandomForestRegressor(), {"n_estimators": [2, 6, 4]}, cv=2)
    times = search.set_params(refit=False).fit(X, Y).cv_results_["mean_fit_time"]
    assert grown == [6, 6]
    np.testing.assert_allclose(times / times.sum(), np.array([2, 6, 4]) / 12)


class OwnForest(ensemble.RandomForestRegressor):
    def predict(self, X):
        return super().predict(X) * self.estimators_[-1].get_depth() / len(self.estimators_)


EVALUATED = {"eval_set": [(X[:30], -VALUES[:30])], "verbose": False}


@pytest.mark.parametrize(
    ("model", "options", "reason"),
    [
        (lgb(boosting_type="dart", drop_rate=0.9, skip_drop=0), {}, "changes earlier trees"),
        (lgb("Regressor", num_iterations=2), {}, "num_iterations is not known"),
        (lgb("Regressor", boosting="dart"), {}, "boosting is not known"),
        (xgb("Regressor", booster="dart", rate_drop=0.5), {}, "changes earlier rounds"),
        (
            xgb("Regressor", early_stopping_rounds=1),
            {"params": {f"xgbregressor__{name}": value for name, value in EVALUATED.items()}},
            "eval_set is not known",
        ),
        (OwnForest(random_state=0), {}, "are not known to be the start"),
        (NESTED[1], {"scoring": lambda model, X, y: len(model[-1])}, "is given the model itself"),
        (NESTED[1], {"sizes": [0, 2, 3]}, "0 is not a size"),
    ],
)
def test_sizes_that_do_not_nest_are_each_fitted(model, options, reason, capsys):
    search_sizes(model, **options)
    assert reason in capsys.readouterr().out


def test_catboost_sets_its_learning_rate_by_its_size():
    model = catboost.CatBoostRegressor(
        verbose=0, thread_count=1, allow_writing_files=False, depth=2
    )
    assert_search_as_sklearn(model, {"n_estimators": [2, 5]}, y=VALUES, cv=2)


def test_if_the_largest_size_fails_the_others_are_still_scored(monkeypatch):
    grow = ensemble.ExtraTreesRegressor.fit

    def within_memory(self, X, y):
        if self.n_estimators > 5:
            raise MemoryError
        return grow(self, X, y)

    monkeypatch.setattr(ensemble.ExtraTreesRegressor, "fit", within_memory)
    search_sizes(NESTED[1], [2, 4, 8, 9])


@pytest.mark.parametrize("n_splits", [1, 2, 5, 40])
@pytest.mark.parametrize("n_workers", [2, 3, 8])
def test_tasks_cover_every_fit_once_and_fill_the_workers(n_splits, n_workers):
    def numbers(nodes):
        under = (getattr(node, "candidates", None) or numbers(node.children) for node in nodes)
        return [getattr(each, "number", each) for some in under for each in some]

    candidates = list(sk.ParameterGrid({"b__scale": [1, 2], "last__alpha": range(6)}))
    plan = make_plan(chain(Spy(), Spy()), candidates, RunData(120, X, Y, {}))
    divided = tasks.divide(
        plan.roots, [IndexCut(120, None, range(9))] * n_splits, n_workers, has_other_work=False
    )
    done = sorted((task.split, number) for task in divided for number in numbers(task.roots))
    assert done == [(split, number) for split in range(n_splits) for number in range(12)]
    assert len(divided) == -(-n_splits // n_workers) * n_workers


def test_a_vectoriser_is_not_fitted_again_by_a_worker_that_can_refit(monkeypatch):
    n_texts, own = [], TfidfVectorizer.fit_transform
    counting = lambda self, X, y=None: n_texts.append(len(X)) or own(self, X)  # noqa: E731
    monkeypatch.setattr(TfidfVectorizer, "fit_transform", counting)
    model, grid = (
        make_pipeline(TfidfVectorizer(), MultinomialNB()),
        {"multinomialnb__alpha": [1, 99]},
    )
    for refit, expected in ((True, [80] * 3 + [120]), (False, [80] * 4)):
        n_texts.clear()
        with joblib.parallel_config("threading"):
            search = fw.GridSearchCV(
                model, grid, cv=3, n_jobs=2, refit=refit, scoring="neg_log_loss"
            )
            search.fit(TEXTS, Y)
        assert sorted(n_texts) == expected


@pytest.mark.parametrize("n_fits", [1, 2])
def test_the_leader_is_refitted_while_a_worker_is_idle(n_fits, monkeypatch):
    refitted, refit, has_begun = [], refitting.fit, threading.Event()

    def noting(model, *given):
        refitted.append(model)
        has_begun.set()
        refit(model, *given)

    monkeypatch.setattr(refitting, "fit", noting)

    def by_size(y_true, y_pred):
        """The larger forest wins the first two splits, and the last and least may overturn that."""
        is_larger, is_last = len(np.unique(y_pred)) > 2, len(y_true) == 60
        assert not is_last or has_begun.wait(20)
        return is_larger * (-9 if is_last and n_fits == 2 else 1)

    cv = [(~tested, tested) for tested in (GROUPS > 22, GROUPS < 7, GROUPS >= 15)]
    forest = ensemble.RandomForestRegressor(max_depth=1, random_state=0)
    grid = {"n_estimators": [1, 9]}
    options = {"cv": cv, "scoring": metrics.make_scorer(by_size), "n_jobs": 2}
    with joblib.parallel_config("threading"):
        search, expected = by_both(lambda m: m.GridSearchCV(forest, grid, **options).fit(X, VALUES))
    assert_same(search.predict(X), expected.predict(X))
    assert [model.n_estimators for model in refitted] == [9, 1][:n_fits]
    assert search.best_estimator_ is refitted[-1]


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_lightgbm_keeps_to_its_workers_share_of_the_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for asked, expected in (({}, 1), ({"n_jobs": 2}, 2), ({"num_threads": 2}, 2)):
        model = lightgbm.LGBMRegressor(n_estimators=1, verbose=-1, **asked)
        fitted = fw.cross_validate(model, X, Y, cv=2, return_estimator=True)["estimator"][0]
        assert fitted.booster_.params["num_threads"] == expected
        assert fitted.get_params() == model.get_params()


def test_holding_back_scipys_threads_changes_no_bit():
    features, y = np.tile(X, (300, 1)) * np.logspace(0, 3, 6), np.tile(Y, 300)
    model, cv = LogisticRegression(), [(range(35_000), range(35_000, 36_000))]
    with threadpoolctl.threadpool_limits(2):
        before = threadpoolctl.threadpool_info()
        with thread_pools.without_idle_threads(model, features, y):
            held = [pool for pool in threadpoolctl.threadpool_info() if pool["num_threads"] == 1]
        (ours,) = fw.cross_validate(model, features, y, cv=cv, return_estimator=True)["estimator"]
        assert threadpoolctl.threadpool_info() == before
        assert np.array_equal(ours.coef_, model.fit(features[:35_000], y[:35_000]).coef_)
    assert [pool["filepath"] for pool in held] == [
        pool["filepath"] for pool in before if "/scipy.libs/" in pool["filepath"]
    ]


@pytest.mark.processes
def test_the_data_goes_to_each_process_once(tmp_path):
    model, log = make_pipeline(TfidfVectorizer(), MultinomialNB()), tmp_path / "log"
    grid = {"tfidfvectorizer__min_df": [1, 2, 3], "multinomialnb__alpha": [0.1, 1]}
    search = fw.GridSearchCV(model, grid, n_jobs=2).fit(Travelling(TEXTS, str(log)), Y)
    events = log.read_text().splitlines()
    assert len(set(events)) == len(events) <= 3
    expected = sk.GridSearchCV(model, grid).fit(TEXTS, Y)
    assert_same(search.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])


@pytest.mark.processes
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_other_workers_give_the_same_results(backend):
    frame = pd.DataFrame(np.tile(X, (200, 1))).assign(text="a")
    model = chain(make_column_transformer((StandardScaler(copy=False), [0, 1, 2])), Spy())
    grid, y = {"b__scale": [-1, 2]} | ALPHAS, np.tile(VALUES, 200)
    options = {
        "params": {"last__sample_weight": np.tile(WEIGHTS, 200)},
        "n_jobs": 2,
        "refit": False,
        "return_train_score": False,
    }
    with joblib.parallel_config(backend):
        assert_search_as_sklearn(model, grid, frame.rename(columns=str), y, **options)
