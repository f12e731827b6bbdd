"""Inputs and comparisons that many tests share."""

import itertools
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection

import foldwise as fw

# Enough rows for several blocks, and so for threads.
MANY = 300_011


def labels(rng, n, n_classes):
    """Skewed classes, in random order, sorted, or in runs."""
    y = rng.choice(n_classes, n, p=rng.dirichlet(np.full(n_classes, rng.choice([0.3, 5]))))
    return [y, np.sort(y), np.roll(np.sort(y)[::-1], n // 3)][rng.integers(3)]


def skewed_groups(rng, n_groups, n_classes, mean_size=30):
    """Groups of log-normal size, each with its own mix of classes."""
    sizes = np.ceil(rng.lognormal(0, 1, n_groups) * mean_size / 1.65).astype(int)
    groups = np.repeat(np.arange(n_groups), sizes)
    mixes = rng.dirichlet(np.full(n_classes, 0.7), n_groups).cumsum(axis=1)
    y = (rng.random(len(groups))[:, None] > mixes[groups, :-1]).sum(axis=1)
    order = rng.permutation(len(groups))
    return y[order], groups[order]


def imbalance(ids, indicators, k):
    """The root mean square of (a fold's share of a class x k - 1)."""
    counts = np.array([indicators[ids == fold].sum(axis=0) for fold in range(k)], float)
    counts = counts[:, counts.sum(axis=0) > 0]
    return np.sqrt(np.mean((counts / counts.sum(axis=0) * k - 1) ** 2))


def one_hot(y):
    return y[:, None] == np.unique(y)


def ids_of(splits, n):
    ids = np.full(n, -1)
    for fold, (_, test) in enumerate(splits):
        assert (ids[test] == -1).all()
        ids[test] = fold
    return ids


def assert_same_splits(ours, theirs):
    for own, reference in itertools.zip_longest(ours, theirs):
        for a, b in zip(own, reference, strict=True):
            assert a.dtype == b.dtype
            assert np.array_equal(a, b)


def outcome(call, *arguments, **options):
    """What a call gives (None for a ValueError), and whether it warns of a rare class."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = list(call(*arguments, **options))
        except ValueError:
            return None, False
    return result, any(str(w.message).startswith("The least populated class") for w in caught)


def assert_as_sklearn(name, arguments, y=None, groups=None, n=None, seed=None):
    """Compare rows, errors, warnings, and the state that a RandomState is left in."""
    X = np.empty((n or len(y if y is not None else groups), 0))
    states = [np.random.RandomState(seed) for _ in range(2)]
    results = []
    for module, state in zip((fw, model_selection), states, strict=True):
        cv = getattr(module, name)(**arguments, **({} if seed is None else {"random_state": state}))
        results.append(outcome(cv.split, X, y, groups))
    (ours, we_warn), (theirs, they_warn) = results
    assert (ours is None) == (theirs is None)
    assert we_warn == they_warn
    if ours is not None:
        assert_same_splits(ours, theirs)
        if seed is not None:
            assert states[0].bytes(12) == states[1].bytes(12)
    return ours


def read(name, **options):
    if "FOLDWISE_DATA" not in os.environ:
        pytest.skip("FOLDWISE_DATA does not name the folder of the data sets")
    return pd.read_csv(Path(os.environ["FOLDWISE_DATA"], name), **options)
