"""The sweep's whole runs, and the calls that scikit-learn lacks beside what people use instead."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn import model_selection as sk
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw

from . import beyond, questions
from .base import SKLEARN, Case, Workload, close, rng

# A dummy costs nothing to fit, so its runs show all that surrounds the fits.
MODELS = {
    "a dummy": (DummyClassifier(), {"strategy": ["prior", "most_frequent"]}),
    "GaussianNB": (GaussianNB(), {"var_smoothing": [1e-9, 1e-3]}),
    "scaler and Ridge": (make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 1000]}),
}
CALLS = {
    "cross_val_score": lambda module, model, _, X, y: module.cross_val_score(model, X, y),
    "cross_validate": lambda module, model, _, X, y: module.cross_validate(
        model, X, y, return_train_score=True
    )["train_score"],
    "cross_val_predict": lambda module, model, _, X, y: module.cross_val_predict(model, X, y),
    "GridSearchCV": lambda module, model, grid, X, y: (
        module.GridSearchCV(model, grid).fit(X, y).best_score_
    ),
    "RandomizedSearchCV": lambda module, model, grid, X, y: (
        module.RandomizedSearchCV(model, grid, n_iter=2, random_state=0).fit(X, y).best_score_
    ),
}
CONTAINERS = {"NumPy": np.asarray, "pandas": pd.DataFrame}
# These time a job against another job of ours, or against a bound, and not against a rival.
_NOT_RIVALS = ("HashKFold", "Folds.balance().plot", "assign and", "roc_auc by", "interval of")


def _run(call, model, grid, wrap, n):
    X = rng().normal(size=(n, 6))
    y = 1 * (X[:, 0] > X[::-1, 1])
    ours, theirs = (partial(call, module, model, grid, wrap(X), y) for module in (fw, sk))
    return Case(ours, {SKLEARN: theirs}, close)


WORKLOADS = [
    *(
        Workload(
            "Whole runs",
            f"{name} of {model}, {kind}, {n:,} rows",
            n,
            partial(_run, call, *MODELS[model], wrap),
            target=1,
        )
        for name, call in CALLS.items()
        for model in MODELS
        for kind, wrap in CONTAINERS.items()
        for n in (100, 10**4, 10**5)
    ),
    # Their peers mostly do less, such as counting with no checks, so these have no target.
    *(
        Workload("Calls that scikit-learn lacks", f"{job.name}, scaled to {n:,} rows", n, job.build)
        for job in (*beyond.WORKLOADS, *questions.WORKLOADS)
        if not job.name.startswith(_NOT_RIVALS)
        for n in (3000, 10**5)
    ),
]
