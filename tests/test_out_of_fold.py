"""Out-of-fold fitting, against cross_val_predict and cross_validate."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn import model_selection
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw

from .helpers import MANY
from .reference import assert_close

X, y = make_classification(200, 5, random_state=0)


def assert_as_sklearn(model, X, y, metrics, method=None, n_jobs=None, **options):
    result = fw.out_of_fold(
        model, X, y, metrics=metrics, n_jobs=n_jobs, return_train_score=True, **options
    )
    expected = model_selection.cross_validate(
        model, X, y, scoring=metrics, return_train_score=True, **options
    )
    for name in metrics:
        assert_close(result.scores[name], expected[f"test_{name}"])
        assert_close(result.train_scores[name], expected[f"train_{name}"])
    predictions = model_selection.cross_val_predict(model, X, y, **options)
    assert result.predictions.dtype == predictions.dtype
    (assert_close if predictions.dtype == float else np.testing.assert_equal)(
        result.predictions, predictions
    )
    if method:
        scores = model_selection.cross_val_predict(model, X, y, method=method, **options)
        assert_close(result.probabilities, np.c_[-scores, scores] if scores.ndim == 1 else scores)
    return result


@pytest.mark.parametrize(
    "wrap",
    [
        np.asarray,
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        pl.DataFrame,
        sparse.coo_matrix,
    ],
)
def test_classifier(wrap):
    model = make_pipeline(StandardScaler(with_mean=False), LogisticRegression())
    result = assert_as_sklearn(
        model,
        wrap(X),
        y,
        ["f1", "roc_auc", "neg_log_loss", "neg_brier_score"],
        "predict_proba",
        cv=3,
    )
    assert result.estimators is None
    assert (result.fit_times > 0).all()
    assert not hasattr(model[-1], "coef_")


@pytest.mark.processes
def test_in_other_processes():
    cv = fw.GroupKFold(3, shuffle=True, random_state=0)
    assert_as_sklearn(
        LogisticRegression(),
        X,
        y,
        ["accuracy"],
        "predict_proba",
        n_jobs=2,
        cv=cv,
        groups=np.arange(200) // 7,
    )


def test_ranks_use_decision_values():
    model = SGDClassifier("modified_huber", random_state=0)
    assert_as_sklearn(
        model, X, y, ["roc_auc", "average_precision", "neg_brier_score"], "predict_proba"
    )
    names = np.array(["no", "yes"])[y]
    yes = assert_as_sklearn(LinearSVC(), X, names, ["roc_auc"], "decision_function")
    no = fw.out_of_fold(LinearSVC(), X, names, metrics="roc_auc", pos_label="no")
    assert_close(no.scores["roc_auc"], yes.scores["roc_auc"])


def test_regressors_kernels_and_foreign_splitters():
    features, targets = make_regression(100, 4, n_targets=2, noise=5, random_state=0)
    cv = model_selection.KFold(4, shuffle=True, random_state=0)
    for own in (cv, list(cv.split(features)), 4):
        assert_as_sklearn(Ridge(), features, targets, ["r2", "neg_median_absolute_error"], cv=own)
    assert_as_sklearn(SVC(kernel="precomputed"), X @ X.T, y, ["accuracy"])
    assert list(fw.out_of_fold(Ridge(), features, targets).scores) == ["r2"]
    assert fw.out_of_fold(KMeans(2), X, None).predictions.shape == (200,)


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "random_state": 0}])
def test_across_blocks(options):
    target, cv = np.random.default_rng(0).random(2 * MANY), fw.KFold(3, **options)
    assert_as_sklearn(Ridge(), np.c_[target[::-1], target**2], target, ["r2"], cv=cv)


def test_several_outputs():
    model, both = DecisionTreeClassifier(random_state=0), np.c_[y, np.arange(200) % 3]
    result = fw.out_of_fold(model, X, both)
    np.testing.assert_equal(
        result.probabilities,
        model_selection.cross_val_predict(model, X, both, method="predict_proba"),
    )


def test_columns_stay_aligned_when_training_lacks_a_class():
    features, species = load_iris(return_X_y=True)
    names = np.array(["setosa", "versicolor", "virginica"])[species]
    result = fw.out_of_fold(
        LogisticRegression(),
        features,
        names,
        cv=fw.KFold(3),
        metrics=["log_loss", "confusion_matrix"],
        return_train_score=True,
    )
    assert (result.probabilities[np.arange(150), species] == 0).all()
    assert_close(result.probabilities.sum(axis=1), 1)
    assert np.array_equal(result.classes[result.probabilities.argmax(axis=1)], result.predictions)
    assert result.train_scores["confusion_matrix"].shape == (3, 3, 3)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_fit_and_the_scores(routing):
    weights = np.random.default_rng(0).random(200)
    with sklearn.config_context(enable_metadata_routing=routing):
        last = (
            LogisticRegression().set_fit_request(sample_weight=True)
            if routing
            else LogisticRegression()
        )
        result = fw.out_of_fold(
            make_pipeline(last), X, y, sample_weight=weights, return_estimator=True
        )
    by_params = assert_as_sklearn(
        LogisticRegression(), X, y, ["accuracy"], params={"sample_weight": weights}
    )
    assert_close(result.probabilities, by_params.probabilities)
    for (_, test), model, score in zip(
        result.folds, result.estimators, result.scores["accuracy"], strict=True
    ):
        assert_close(score, model.score(X[test], y[test], sample_weight=weights[test]))


def test_mistakes_are_found_before_any_fit():
    broken = LogisticRegression(tol=-1)
    for model, target, options, message in [
        (broken, y, {"metrics": "f_two"}, "no metric"),
        (broken, y + 1, {"metrics": "f1"}, "pos_label"),
        (broken, y, {"groups": np.arange(200) // 2}, "would ignore groups"),
        (broken, y, {"cv": np.arange(200) % 2, "groups": np.arange(200) // 2}, "straddle"),
        (broken, y, {"sample_weight": -y}, "negative"),
        (Ridge(alpha=-1), np.r_[y[1:], -2], {"metrics": "mean_squared_log_error"}, "y_true"),
        (Ridge(alpha=-1), y + 0.5, {"metrics": "accuracy"}, "regression metric"),
        (LinearSVC(C=-1), y, {"metrics": "log_loss"}, "predict_proba"),
    ]:
        with pytest.raises(ValueError, match=f"^(?!The estimator failed).*{message}"):
            fw.out_of_fold(model, X, target, **options)


def test_a_failed_fit_names_its_fold():
    with pytest.raises(ValueError, match="failed in fold 7"):
        fw.out_of_fold(LogisticRegression(), X, y, cv=np.where(y == 1, 7, np.arange(200) % 2))


def test_progress(capsys):
    fw.out_of_fold(DummyRegressor(), X, y)
    assert capsys.readouterr().err == ""
    fw.out_of_fold(DummyRegressor(), X, y, progress=True)
    assert "5/5" in capsys.readouterr().err


def test_sparse_predictions_come_back_in_row_order():
    model, labels = OneVsRestClassifier(LogisticRegression()), np.c_[y, X[:, 0] > 0]
    cv = fw.KFold(3, shuffle=True, random_state=0)
    ours = fw.out_of_fold(model, X, sparse.csr_matrix(labels), cv=cv).predictions
    assert np.array_equal(
        ours.toarray(), model_selection.cross_val_predict(model, X, labels, cv=cv)
    )
