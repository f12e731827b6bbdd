"""Groups and weights reach every part of a fit that has a use for them."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import model_selection as sk
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, SGDRegressor
from sklearn.metrics import get_scorer
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw

from .reference import assert_close

_rng = np.random.default_rng(0)
GROUPS = np.arange(600) // 10
# Each group has a place and a target of its own, so only a leak can predict it.
X = _rng.normal(size=(60, 3))[GROUPS] + _rng.normal(0, 0.01, (600, 3))
Y = _rng.normal(size=60)[GROUPS]
WEIGHTS = _rng.lognormal(0, 2, 600)
SHUFFLED = {"shuffle": True, "random_state": 0}


class Careless:
    """Another library's splitter, which takes groups and pays them no heed."""

    def split(self, X, y=None, groups=None):
        return sk.KFold(**SHUFFLED).split(X)


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (list(sk.KFold(**SHUFFLED).split(X)), "straddle"),
        (list(sk.TimeSeriesSplit(7).split(X)), "straddle"),
        (Careless(), "straddle"),
        (fw.PredefinedSplit(np.arange(600) % 3), "straddle"),
        (sk.PredefinedSplit(np.arange(600) % 3), "straddle"),
        (sk.KFold(), "would ignore groups"),
        (fw.RepeatedKFold(n_repeats=1), "would ignore groups"),
        (fw.Repeated(fw.KFold(shuffle=True), 1), "would ignore groups"),
    ],
)
def test_splits_that_would_leak_groups_are_refused(cv, message):
    with pytest.raises(ValueError, match=message):
        fw.out_of_fold(Ridge(), X, Y, cv=cv, groups=GROUPS)


def test_splits_that_keep_groups_whole_are_taken():
    ids = fw.GroupKFold(3).assign(groups=GROUPS).ids
    for cv in (list(fw.Folds(ids)), sk.GroupKFold(3), fw.PredefinedSplit(ids)):
        assert np.array_equal(fw.out_of_fold(Ridge(), X, Y, cv=cv, groups=GROUPS).folds.ids, ids)


@pytest.mark.parametrize("hole", [np.nan, None, pd.NaT])
def test_a_missing_value_in_one_level_of_the_groups(hole):
    pairs = [(group, hole if group == 3 else 1) for group in GROUPS.tolist()]
    for groups in (pd.MultiIndex.from_tuples(pairs), pd.Series(pairs)):
        with pytest.raises(ValueError, match="groups has 10 missing values, the first at row 30"):
            fw.GroupKFold().assign(groups=groups)


def search(cv):
    return sk.GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 200]}, cv=cv)


@pytest.mark.parametrize("inner", [fw.QuantileKFold(3), sk.GroupKFold(3)], ids=repr)
@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.usefixtures("routing")
def test_inner_folds_get_the_groups(inner, piped):
    model = make_pipeline(StandardScaler(), search(inner)) if piped else search(inner)
    result = fw.out_of_fold(model, X, Y, cv=fw.GroupKFold(3), groups=GROUPS, return_estimator=True)
    for fitted in result.estimators:
        assert (fitted[-1] if piped else fitted).best_params_ == {"n_neighbors": 200}


def test_inner_folds_get_the_groups_that_the_outer_ones_were_made_from():
    folds = fw.GroupKFold(3).assign(groups=GROUPS)
    result = fw.out_of_fold(search(fw.QuantileKFold(3)), X, Y, cv=folds, return_estimator=True)
    assert {fitted.best_params_["n_neighbors"] for fitted in result.estimators} == {200}


@pytest.mark.usefixtures("routing")
def test_groups_given_to_the_inner_folds_bind_the_outer_ones():
    with pytest.raises(ValueError, match="would ignore groups"):
        fw.out_of_fold(search(fw.GroupKFold(3)), X, Y, params={"groups": GROUPS})
    assert fw.out_of_fold(search(3), X, Y, cv=fw.GroupKFold(3), groups=GROUPS).scores.mean["r2"] < 0


def test_inner_folds_that_groups_cannot_reach(routing):
    options, inner = {"cv": fw.GroupKFold(3), "groups": GROUPS}, fw.QuantileKFold(3)
    with pytest.raises(ValueError, match="cannot reach the QuantileKFold within StackingRegressor"):
        fw.out_of_fold(StackingRegressor([("a", Ridge())], cv=inner), X, Y, **options)
    for grid in ({"last": [search(inner)]}, {"last__cv": [inner]}):
        with pytest.raises(ValueError, match="among a search's candidates"):
            fw.out_of_fold(sk.GridSearchCV(Pipeline([("last", search(2))]), grid), X, Y, **options)
    if routing:
        result = fw.out_of_fold(LassoCV(cv=inner), X, Y, return_estimator=True, **options)
        train = result.folds[0][0]
        by_hand = LassoCV(cv=inner).fit(X[train], Y[train], groups=GROUPS[train])
        assert_close(result.estimators[0].mse_path_, by_hand.mse_path_)
    else:
        with pytest.raises(ValueError, match="enable_metadata_routing"):
            fw.out_of_fold(LassoCV(cv=inner), X, Y, **options)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: sk.GridSearchCV(model, {"ridge__alpha": [1]}),
        lambda model: make_pipeline(sk.RandomizedSearchCV(model, {"ridge__alpha": [1]}, n_iter=1)),
        TransformedTargetRegressor,
        MultiOutputRegressor,
    ],
)
def test_weights_reach_a_pipeline_within_a_wrapper(wrap):
    ours, expected = (
        fw.out_of_fold(model, X, np.c_[Y, -Y], sample_weight=WEIGHTS).predictions
        for model in (wrap(make_pipeline(Ridge())), Ridge())
    )
    assert_close(ours, expected)


def test_a_search_over_a_pipeline_chooses_by_weighted_scores():
    weights = np.where(np.arange(600) % 5, 1e-3, 1)
    y = np.where(weights == 1, X[:, 0], -X[:, 0])
    grid = sk.GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [1e6, 0.01]})
    result = fw.out_of_fold(grid, X, y, sample_weight=weights, return_estimator=True)
    assert {fitted.best_params_["ridge__alpha"] for fitted in result.estimators} == {0.01}
    assert type(grid.estimator) is Pipeline


def test_weights_reach_the_pipelines_of_an_ensemble():
    ours, expected = (
        fw.out_of_fold(model, X, Y, sample_weight=WEIGHTS).predictions
        for model in (VotingRegressor([("a", make_pipeline(Ridge())), ("b", "drop")]), Ridge())
    )
    assert_close(ours, expected)


def test_weights_reach_both_a_calibration_and_its_pipeline():
    ours, expected = (
        fw.out_of_fold(CalibratedClassifierCV(model), X, Y > 0, sample_weight=WEIGHTS).probabilities
        for model in (make_pipeline(LogisticRegression()), LogisticRegression())
    )
    assert_close(ours, expected)


def test_weights_that_cannot_reach_the_model_are_refused_with_advice_that_works():
    with pytest.raises(ValueError, match=r"^KNeighborsRegressor cannot be fitted.*fold_scores"):
        fw.out_of_fold(search(3), X, Y, sample_weight=WEIGHTS)

    class Special(Pipeline):
        pass

    with pytest.raises(ValueError, match=r"^sample_weight cannot pass.*set_fit_request"):
        fw.out_of_fold(
            VotingRegressor([("a", Special([("b", Ridge())]))]), X, Y, sample_weight=WEIGHTS
        )
    expected = fw.out_of_fold(Ridge(), X, Y, sample_weight=WEIGHTS).predictions
    with sklearn.config_context(enable_metadata_routing=True):
        vote = VotingRegressor(
            [("a", Special([("b", Ridge().set_fit_request(sample_weight=True))]))]
        )
        assert_close(fw.out_of_fold(vote, X, Y, sample_weight=WEIGHTS).predictions, expected)


def test_training_scores_are_weighted():
    metrics = {"name": "r2", "scorer": get_scorer("r2")}
    result = fw.out_of_fold(
        Ridge(),
        X,
        Y,
        sample_weight=WEIGHTS,
        metrics=metrics,
        return_train_score=True,
        return_estimator=True,
    )
    expected = [
        model.score(X[train], Y[train], WEIGHTS[train])
        for model, (train, _) in zip(result.estimators, result.folds, strict=True)
    ]
    assert_close([*result.train_scores.values()], [expected, expected])


def test_params_go_to_fit_as_they_are_given():
    model, start = SGDRegressor(random_state=0, max_iter=1, tol=None), np.ones(3)
    params = {"coef_init": start, "sample_weight": np.ones(600)}
    result = fw.out_of_fold(model, X, Y, sample_weight=WEIGHTS, params=params, cv=2)
    # Fitting overwrites the start.
    expected = model.fit(X[300:], Y[300:], coef_init=np.ones(3)).predict(X[:300])
    assert_close(result.predictions[:300], expected)


def test_a_search_within_a_search_cannot_both_get_groups_unrouted():
    nested = sk.GridSearchCV(search(fw.QuantileKFold(2)), {}, cv=fw.GroupKFold(2))
    with pytest.raises(ValueError, match="cannot reach the QuantileKFold"):
        fw.out_of_fold(nested, X, Y, cv=fw.GroupKFold(2), groups=GROUPS)


def test_one_constant_group_counts_as_none():
    splits = list(fw.KFold(3).split(X))
    assert len(fw.out_of_fold(Ridge(), X, Y, cv=splits, groups=0 * GROUPS).folds) == 3
