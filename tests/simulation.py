"""Data with known scores, on which to count how often intervals are wrong.

A cell of the grid is a layout of rows into folds and groups, a population, and a metric.
"""

import functools
import itertools
import warnings
import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy import special, stats
from sklearn.base import is_classifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import foldwise as fw
from benchmarks.sklearn_metrics import AVERAGED, OF_SCORES, OF_VALUES
from foldwise._metrics.table import METRICS

from .reference import BINARY_ONLY, NAMES

WITH_INTERVALS = [name for name in NAMES if METRICS[name].influence]
INTERVALS_OF_TWO_CLASSES = {*BINARY_ONLY, "average_precision"}
ONE_OF_EACH_KIND = {
    *("accuracy", "f1", "f1_macro", "log_loss", "roc_auc", "average_precision"),
    *("mean_squared_error", "mean_absolute_error", "r2"),
}
# The share of every random quantity's variance that the rows of a group have in common.
WITHIN_GROUPS = 0.3


def _rows(sizes):
    return np.repeat(np.arange(len(sizes)), sizes), None


def _groups(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return fw.GroupKFold(5).assign(groups=groups).ids, groups


# Each gives the fold column and the groups.
LAYOUTS = {
    "2,000 rows": lambda: _rows([400] * 5),
    "300 rows": lambda: _rows([60] * 5),
    "1,000 rows in 100 folds": lambda: _rows([10] * 100),
    "folds of 1,800 and 600 rows": lambda: _rows([1800, 600]),
    "a hold-out of 1,200 rows": lambda: _rows([1200]),
    "400 groups of 5": lambda: _groups([5] * 400),
    "30 groups of 70": lambda: _groups([70] * 30),
    "200 groups of 1000 / rank": lambda: _groups(1000 // np.arange(1, 201)),
    "a group of 900, 200 of 20": lambda: _groups([900] + [20] * 200),
    "4 groups of 500, 200 of 5": lambda: _groups([500] * 4 + [5] * 200),
}


class Noise:
    """Standard normal values, correlated within any groups."""

    def __init__(self, rng, n, groups, ids=None):
        self.rng, self.n, self.groups, self.ids = rng, n, groups, ids

    def __call__(self, *shape):
        own = self.rng.normal(size=(self.n, *shape))
        if self.groups is None:
            return own
        shared = self.rng.normal(size=(self.groups[-1] + 1, *shape))[self.groups]
        return np.sqrt(WITHIN_GROUPS) * shared + np.sqrt(1 - WITHIN_GROUPS) * own

    def by_group(self):
        """Uniform values, which are one and the same within a group."""
        values = self.rng.random(self.n)
        return values if self.groups is None else values[self.groups]


# A population draws the truth, and the (predictions, scores) of three models: two that are equally
# good, and one that is worse.
WORSE = (1, 1, 1.3)


@dataclass(frozen=True)
class TwoClasses:
    """`auc` is that of the better models, but for a `hidden` share of rows or whole groups."""

    positives: float
    auc: float
    hidden: float = 0
    by_group: bool = False
    spreads: tuple = WORSE
    metrics = tuple(
        name for name in WITH_INTERVALS if name not in {*OF_VALUES, *AVERAGED, "top_k_accuracy"}
    )

    def __call__(self, noise):
        y = (noise() > stats.norm.isf(self.positives)).astype(int)
        apart = np.sqrt(2) * special.ndtri(self.auc)
        chance = noise.by_group() if self.by_group else special.ndtr(noise())
        looks = np.where(chance < self.hidden, 1 - y, y)
        odds = [apart * (apart * (looks - 0.5) + spread * noise()) for spread in self.spreads]
        prior = special.logit(self.positives)
        return y, [(own > -0.7 * prior, special.expit(own + prior)) for own in odds]


@dataclass(frozen=True)
class ManyClasses:
    shares: tuple
    apart: float
    metrics = tuple(
        name for name in WITH_INTERVALS if name not in {*OF_VALUES, *INTERVALS_OF_TWO_CLASSES}
    )

    def __call__(self, noise):
        y, width = (
            np.searchsorted(special.ndtri(np.cumsum(self.shares[:-1])), noise()),
            len(self.shares),
        )
        odds = [
            self.apart * (self.apart * np.eye(width)[y] + spread * noise(width))
            + np.log(self.shares) / 2
            for spread in WORSE
        ]
        return y, [(own.argmax(axis=1), special.softmax(own, axis=1)) for own in odds]


@dataclass(frozen=True)
class Values:
    """Errors are normal, or Student's t with `freedom`. A `skewed` target is log-normal."""

    error: float
    freedom: float | None = None
    skewed: bool = False
    spreads: tuple = WORSE
    metrics = tuple(name for name in WITH_INTERVALS if name in OF_VALUES)

    def __call__(self, noise):
        y, tails = 2 * noise(), 1
        if self.freedom:
            tails = np.sqrt(self.freedom / noise.rng.chisquare(self.freedom, noise.n))
        values = [y, *(y + self.error * spread * tails * noise() for spread in self.spreads)]
        y, *outputs = (np.exp(own / 4) if self.skewed else abs(own + 1000) for own in values)
        return y, [(own, None) for own in outputs]


@dataclass(frozen=True)
class Sites:
    """The folds take turns among several populations, as sites or periods might."""

    parts: tuple

    @property
    def metrics(self):
        return self.parts[0].metrics

    def of_folds(self, k):
        return [self.parts[fold % len(self.parts)] for fold in range(k)]

    def __call__(self, noise):
        site = noise.ids % len(self.parts)
        truths, models = zip(*(part(noise) for part in self.parts), strict=True)

        def chosen(columns):
            return None if columns[0] is None else np.choose(site, columns)

        return chosen(truths), [
            [*map(chosen, zip(*own, strict=True))] for own in zip(*models, strict=True)
        ]


POPULATIONS = {
    **{
        f"{positives:.1%} positive, AUC {auc}": TwoClasses(positives, auc)
        for positives in (0.4, 0.025)
        for auc in (0.75, 0.95, 0.999)
    },
    "10% positive, 1% misleading": TwoClasses(0.1, 0.999, 0.01),
    "4 even classes": ManyClasses((0.25,) * 4, 1),
    "4 even classes, few errors": ManyClasses((0.25,) * 4, 4.5),
    "4 classes, down to 2%": ManyClasses((0.02, 0.08, 0.2, 0.7), 2),
    "normal errors": Values(1),
    "normal errors, R² 0.9975": Values(0.1),
    "t(5) errors": Values(1, 5),
    "t(3) errors": Values(1, 3),
    "log-normal target": Values(1, skewed=True),
    "folds differ in error": Sites((Values(1), Values(2), Values(1), Values(1), Values(0.8))),
    "folds differ in positives": Sites(
        tuple(map(TwoClasses, (0.5, 0.1, 0.2, 0.3, 0.4), (0.95, 0.85, 0.9, 0.9, 0.95)))
    ),
}
# A sample of few groups usually holds none of the failures, so no useful interval can cover here.
BEYOND_REACH = {"1% of groups wholly misleading": TwoClasses(0.1, 0.999, 0.01, by_group=True)}


def _by_target(noise, y):
    """Heavier for high values, as amounts are, or ten times as heavy for class 1."""
    spread = np.exp(noise() / 2)
    if y.dtype.kind == "f":
        return spread * np.exp(2 * stats.rankdata(y) / len(y))
    return spread * np.where(y == 1, 10, 1)


# Each gives the rows' weights, from a `Noise` and the truth.
WEIGHTINGS = {
    "log-normal": lambda noise, _: np.exp(noise()),
    "following the target": _by_target,
    "a few heavy, half zero": lambda noise, _: np.array([0, 1, 30])[
        np.searchsorted([0.5, 0.97], special.ndtr(noise()))
    ],
}


def _as_keyword(metric, model):
    return {"y_score": model[1]} if metric in OF_SCORES else {"y_pred": model[0]}


def _output(metric, model):
    return model[metric in OF_SCORES]


@functools.cache
def true_scores(draw, weighting=None, n=4_000_000):
    """For each metric, its value for the better models and for the worse one."""
    y, models = draw(noise := Noise(np.random.default_rng(1), n, None))
    weights = weighting and WEIGHTINGS[weighting](noise, y)
    first, second, worse = (
        fw.fold_scores(
            None, y, predicted, y_score=scores, metrics=draw.metrics, sample_weight=weights
        ).mean
        for predicted, scores in models
    )
    return {name: ((first[name] + second[name]) / 2, worse[name]) for name in draw.metrics}


@dataclass
class Record:
    """How many results there were, how many of them were finite, and how many of those wrong."""

    trials: int = 0
    finite: int = 0
    wrong: int = 0

    def add(self, result, truth):
        self.trials += 1
        if not np.isnan(result.low):
            self.finite += 1
            self.wrong += not result.low <= truth <= result.high

    @property
    def coverage(self):
        return 1 - self.wrong / self.finite


QUESTIONS = ("interval", "compare equal models", "compare unequal models")


def seeded(*settings):
    """A run of another length draws other data, so that it is a fresh check."""
    return np.random.default_rng(zlib.crc32(repr(settings).encode()))


def simulate(layout, population, trials, cells=None, weighting=None):
    """Return a `Record` for each (metric, question) of `cells`, or for all.

    With a `weighting`, all is one metric of each kind.
    """
    (ids, groups), draw = LAYOUTS[layout](), (POPULATIONS | BEYOND_REACH)[population]
    folds = fw.Folds(ids)
    parts = draw.of_folds(len(folds)) if isinstance(draw, Sites) else [draw]
    of_folds = [true_scores(part, weighting) for part in parts]
    truths = {name: np.mean([own[name] for own in of_folds], axis=0) for name in draw.metrics}
    noise = Noise(seeded(layout, population, trials), len(ids), groups, ids)
    names = [name for name in draw.metrics if weighting is None or name in ONE_OF_EACH_KIND]
    records = {cell: Record() for cell in cells or itertools.product(names, QUESTIONS)}
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        for _ in range(trials):
            y, models = draw(noise)
            weights = weighting and WEIGHTINGS[weighting](noise, y)
            labels = list(range(len(draw.shares))) if isinstance(draw, ManyClasses) else None
            for (name, question), record in records.items():
                options = {
                    "metric": name,
                    "groups": groups,
                    "sample_weight": weights,
                    "labels": labels if name in OF_SCORES else None,
                }
                (better, worse), rival = truths[name], QUESTIONS.index(question)
                if question == "interval":
                    record.add(
                        fw.interval(folds, y, **_as_keyword(name, models[0]), **options), better
                    )
                else:
                    outputs = (_output(name, models[own]) for own in (0, rival))
                    record.add(
                        fw.compare(folds, y, *outputs, **options), (worse - better) * (rival == 2)
                    )
    return records


def simulate_leaderboards(layout, population, trials, cells=None, n_models=6):
    """As `simulate` does, among equal models. A trial is wrong if any p-value is below 0.05."""
    (ids, groups), draw = LAYOUTS[layout](), POPULATIONS[population]
    draw = replace(draw, spreads=(1,) * n_models)
    noise = Noise(seeded(layout, population, trials, n_models), len(ids), groups, ids)
    ranked = [(name, "leaderboard") for name in draw.metrics if name in ONE_OF_EACH_KIND]
    records, folds = {cell: Record() for cell in cells or ranked}, fw.Folds(ids)
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        for _ in range(trials):
            y, models = draw(noise)
            for (name, _), record in records.items():
                outputs = {place: _output(name, model) for place, model in enumerate(models)}
                p_values = fw.leaderboard(folds, y, outputs, metric=name, groups=groups).p_value
                record.trials += 1
                record.finite += not np.isnan(p_values).all(where=np.arange(n_models) > 0)
                record.wrong += (p_values < 0.05).any()
    return records


# For each estimator, the metrics that it is scored by.
_OF_CLASSIFIERS, _OF_REGRESSORS = (
    ("accuracy", "f1", "roc_auc", "brier_score"),
    ("mean_squared_error", "mean_absolute_error", "r2"),
)
FITTED = {
    "logistic regression": (LogisticRegression(), _OF_CLASSIFIERS),
    "tree of depth 4": (DecisionTreeClassifier(max_depth=4, random_state=0), _OF_CLASSIFIERS),
    "naive Bayes": (GaussianNB(), _OF_CLASSIFIERS),
    "ridge": (Ridge(), _OF_REGRESSORS),
    "full-grown tree": (DecisionTreeRegressor(random_state=0), _OF_REGRESSORS),
}


def _features(noise, is_classes):
    X = noise(6)
    y = X[:, :4].sum(axis=1) + X[:, 0] * X[:, 2] + 1.5 * noise()
    return X, (y > 1.5).astype(int) if is_classes else y


def simulate_fits(layout, estimator, trials, cells=None, n_new=60_000):
    """As `simulate` does, for a model fitted by `out_of_fold` and a rival that lacks a feature.

    The truth is the mean score of the folds' own models on new rows.
    """
    (ids, groups), (model, metrics), rng = (
        LAYOUTS[layout](),
        FITTED[estimator],
        seeded(layout, estimator, trials),
    )
    is_classes, questions = is_classifier(model), ("interval", "compare unequal models")
    records = {(name, question): Record() for name in metrics for question in questions}
    for _ in range(trials):
        X, y = _features(Noise(rng, len(ids), groups), is_classes)
        # Each fold's model meets new rows of its own.
        X_new, y_new = _features(Noise(rng, n_new, None), is_classes)
        new_ids, outputs, truths = np.arange(n_new) % (ids.max() + 1), [], []
        for kept in (slice(None), slice(1, None)):
            fit = fw.out_of_fold(model, X[:, kept], y, cv=ids, groups=groups, return_estimator=True)
            outputs.append((fit.predictions, fit.probabilities))
            predicted, scores = np.empty(n_new), np.empty((n_new, 2)) if is_classes else None
            for fold, fitted in enumerate(fit.estimators):
                rows = new_ids == fold
                if is_classes:
                    scores[rows] = fitted.predict_proba(X_new[rows, kept])
                predicted[rows] = (
                    scores[rows].argmax(axis=1) if is_classes else fitted.predict(X_new[rows, kept])
                )
            truths.append(
                fw.fold_scores(new_ids, y_new, predicted, y_score=scores, metrics=metrics).mean
            )
        with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
            for name in metrics:
                found = fw.interval(fit.folds, y, **_as_keyword(name, outputs[0]), metric=name)
                records[name, "interval"].add(found, truths[0][name])
                found = fw.compare(
                    fit.folds, y, *(_output(name, own) for own in outputs), metric=name
                )
                records[name, "compare unequal models"].add(
                    found, truths[1][name] - truths[0][name]
                )
    return {cell: records[cell] for cell in cells or records}
