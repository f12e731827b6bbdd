"""Whole runs: the same call with each import, fitting included."""

from functools import partial

import numpy as np
from lightgbm import LGBMClassifier
from sklearn import model_selection as sk
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw

from .base import SKLEARN, Case, Workload, rng


def _agree(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def _by_both(run):
    return Case(partial(run, fw), {SKLEARN: partial(run, sk)}, _agree)


def _folds(module):
    return module.StratifiedKFold(5, shuffle=True, random_state=0)


def _table(n):
    return make_classification(n, 20, n_informative=10, random_state=0)


def _texts(n):
    """A hundred words each, whose ranks among 50,000 follow Zipf's law, shifted by the class."""
    y = rng().integers(4, size=n)
    ranks = np.exp(np.random.default_rng(1).uniform(0, np.log(50_000), (n, 100))).astype(int)
    ranks[:, :8] += 50 * y[:, None]
    return [" ".join(f"w{rank}" for rank in row) for row in ranks.tolist()], y


def _search(model, grid, X, y, n_jobs):
    def run(module):
        search = module.GridSearchCV(model, grid, cv=_folds(module), n_jobs=n_jobs)
        return search.fit(X, y).cv_results_["mean_test_score"]

    return _by_both(run)


def _text_search(n_jobs, n):
    model = make_pipeline(TfidfVectorizer(), MultinomialNB())
    return _search(model, {"multinomialnb__alpha": np.logspace(-3, 1, 8)}, *_texts(n), n_jobs)


def _size_search(model, step, n_jobs, n):
    step = step if n >= 10**4 else 1
    return _search(model, {"n_estimators": range(step, 9 * step, step)}, *_table(n), n_jobs)


def _four_metrics(n_jobs, n):
    (X, y), model = _table(n), make_pipeline(StandardScaler(), LogisticRegression())
    options = {
        "scoring": ["accuracy", "f1", "roc_auc", "neg_log_loss"],
        "return_train_score": True,
        "n_jobs": n_jobs,
    }

    def run(module):
        found = module.cross_validate(model, X, y, cv=_folds(module), **options)
        return [scores for name, scores in found.items() if not name.endswith("_time")]

    return _by_both(run)


def _one_model(model, n):
    X, y = _table(n)
    return _by_both(lambda module: module.cross_val_score(model, X, y, cv=_folds(module)))


def _beside_bare_fits(model, n):
    X, y = _table(n)
    sides = [(X[train], y[train], X[test]) for train, test in _folds(sk).split(X, y)]

    def bare():
        return [clone(model).fit(*training).predict(tested) for *training, tested in sides]

    return Case(_one_model(model, n).ours, {"the fits and predictions alone": bare}, None)


def _depth_search(n_jobs, n):
    model = DecisionTreeClassifier(random_state=0)
    return _search(model, {"max_depth": [2, 3, 4, 6]}, *_table(n), n_jobs)


def _row(name, rows, build, target, n_jobs=None):
    if n_jobs is not None:
        name, build = f"{name}, n_jobs={n_jobs}", partial(build, n_jobs)
    # tracemalloc sees no other process, and the bare fits are given their rows.
    is_comparable = n_jobs != 2 and target >= 1
    return Workload("Whole runs", name, rows, build, target, memory_share=is_comparable * 1)


_LIGHTGBM = LGBMClassifier(verbose=-1, n_jobs=1, deterministic=True, force_row_wise=True)
_FOREST = RandomForestClassifier(8, max_depth=6, random_state=0)
WORKLOADS = [
    *(
        _row(name, rows, build, target, n_jobs)
        for name, rows, build, target in [
            ("Search: TF-IDF and naive Bayes, 8 alphas", 20_000, _text_search, 5),
            ("Search: LightGBM, 25 to 200 rounds", 10**5, partial(_size_search, _LIGHTGBM, 25), 3),
            ("Search: a forest, 2 to 16 trees", 10**5, partial(_size_search, _FOREST, 2), 3),
            ("cross_validate: scaler and logistic regression", 10**6, _four_metrics, 2),
            ("Search: 4 depths of a tree, with nothing to share", 20_000, _depth_search, 1),
        ]
        for n_jobs in (1, 2)
    ),
    _row("cross_val_score: one forest", 10**5, partial(_one_model, _FOREST), 1),
    _row("The same, beside its bare fits", 10**5, partial(_beside_bare_fits, _FOREST), 1 / 1.1),
    _row(
        "cross_val_score: a tree",
        150,
        partial(_one_model, DecisionTreeClassifier(random_state=0)),
        1.3,
    ),
]
