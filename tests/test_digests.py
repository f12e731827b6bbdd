"""The same arguments and seed give the same folds in every release.

A failure here means that users' folds would change. Mend the code, never the digest.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import foldwise as fw

DIGESTS = json.loads(Path(__file__).with_name("digests.json").read_text())
SEEDED = {"shuffle": True, "random_state": 7}
PARALLEL = {"shuffle": "parallel", "random_state": 7}


def columns(n):
    """Whole numbers from NumPy's frozen generator, so that the inputs can never change."""
    a, b, c = np.random.RandomState(n).randint(1 << 20, size=(3, n), dtype=np.int64)
    groups = a * b * (n // 40) >> 40
    return {
        "classes": (groups % 5 + c % 7) // 4,
        "values": np.maximum(a * a * c - 2**54, 0) / 2**40,
        "labels": (c[:, None] >> np.arange(12) & a[:, None] >> 2 & groups[:, None] + b[:, None] % 3)
        % 2,
        "groups": groups,
        None: None,
    }


def _splits(cv, y=None, groups=None):
    return lambda data: [
        side for sides in cv.split(data["groups"], data[y], data[groups]) for side in sides
    ]


def _hold_out(function, **options):
    def call(data):
        named = {
            key: data[value] if isinstance(value, str) else value for key, value in options.items()
        }
        return function(np.arange(len(data["groups"])), random_state=7, test_size=0.2, **named)

    return call


CASES = {
    "KFold": _splits(fw.KFold(3, **SEEDED)),
    "KFold parallel": _splits(fw.KFold(3, **PARALLEL)),
    "StratifiedKFold": _splits(fw.StratifiedKFold(3, **SEEDED), "classes"),
    "StratifiedKFold parallel": _splits(fw.StratifiedKFold(3, **PARALLEL), "classes"),
    "RepeatedKFold": _splits(fw.RepeatedKFold(n_repeats=2, random_state=7)),
    "RepeatedStratifiedKFold": _splits(
        fw.RepeatedStratifiedKFold(n_repeats=2, random_state=7), "classes"
    ),
    "ShuffleSplit": _splits(fw.ShuffleSplit(2, random_state=7)),
    "StratifiedShuffleSplit": _splits(fw.StratifiedShuffleSplit(2, random_state=7), "classes"),
    "GroupShuffleSplit": _splits(fw.GroupShuffleSplit(2, random_state=7), None, "groups"),
    "HashKFold": _splits(fw.HashKFold(3, random_state=7), None, "groups"),
    "Repeated": _splits(fw.Repeated(fw.HashKFold(2), 2, 7), None, "groups"),
    **{
        f"{cv.__name__} {y} {groups}{' shuffled' * bool(options)}": _splits(
            cv(4, **options), y, groups
        )
        for cv, y, groups in [
            (fw.GroupKFold, None, "groups"),
            (fw.StratifiedGroupKFold, "classes", "groups"),
            (fw.BalancedGroupKFold, "classes", "groups"),
            (fw.BalancedGroupKFold, None, "groups"),
            (fw.QuantileKFold, "values", None),
            (fw.QuantileKFold, "values", "groups"),
            (fw.MultilabelStratifiedKFold, "labels", None),
            (fw.MultilabelStratifiedKFold, "labels", "groups"),
        ]
        for options in ({}, SEEDED)
    },
    "train_test_split groups": _hold_out(fw.train_test_split, groups="groups"),
    "train_test_split stratify groups": _hold_out(
        fw.train_test_split, groups="groups", stratify="classes"
    ),
    "train_val_test_split": _hold_out(fw.train_val_test_split, val_size=0.1),
    "train_val_test_split stratify": _hold_out(
        fw.train_val_test_split, val_size=0.1, stratify="classes"
    ),
    "train_val_test_split groups": _hold_out(
        fw.train_val_test_split, val_size=0.1, groups="groups"
    ),
}


def digest(name):
    arrays = [array for n in (2000, 150_000) for array in CASES[name](columns(n))]
    return hashlib.sha256(np.concatenate(arrays).astype("<i8").tobytes()).hexdigest()[:16]


@pytest.mark.parametrize("name", CASES)
def test_folds_never_change(name):
    assert name in DIGESTS, f'A new case needs its line in digests.json: "{name}": "{digest(name)}"'
    assert digest(name) == DIGESTS[name]
