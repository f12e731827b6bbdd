"""``python -m foldwise --compile``, and the caches that it leaves."""

import os
import subprocess
import sys

import pytest

from foldwise._commands import compiling

# Calls on other sizes and containers than the command's own.
USERS_CALLS = """
import sys, numpy as np, pandas as pd, foldwise as fw
from sklearn.linear_model import Lasso, LogisticRegression
from foldwise.__main__ import main

def variants():
    modules = [module for name, module in sys.modules.items() if "foldwise._kernels." in name]
    items = [item for module in modules for item in vars(module).items()]
    return {(name, types) for name, item in items for types in getattr(item, "signatures", ())}

main()
ahead = variants()
assert len(ahead) > 100
rng = np.random.default_rng(1)
for n in (150, 5000, 400_000):
    X = pd.DataFrame(rng.normal(size=(n, 3)))
    y, values = pd.Series(rng.integers(2, size=n)), pd.Series(rng.normal(size=n))
    groups = pd.Series(rng.integers(n // 5, size=n)).map("customer {}".format)
    cv = fw.StratifiedKFold(5, shuffle=True, random_state=0)
    metrics = ["accuracy", "log_loss", "roc_auc"]
    result = fw.out_of_fold(LogisticRegression(), X, y, cv=cv, metrics=metrics)
    result.interval("roc_auc")
    fw.curves(result.folds, y, result.probabilities[:, 1]).best("f1")
    fw.cross_val_score(Lasso(), X, values, cv=fw.GroupKFold(4), groups=groups)
    list(fw.BalancedGroupKFold(4).split(X, y, groups))
    fw.train_test_split(X, y, stratify=y, random_state=0)
print(variants() - ahead)
"""


@pytest.mark.processes
@pytest.mark.slow
def test_ordinary_calls_need_no_other_variant():
    done = subprocess.run(
        [sys.executable, "-c", USERS_CALLS, "--compile"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    summary, compiled = done.stdout.splitlines()
    assert summary.startswith(f"{compiling.cache_files().folder} holds")
    assert "100%" in done.stderr
    assert compiled == "set()"


def test_old_files_go_even_if_nothing_is_compiled(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiling, "_jobs", lambda _: [])
    old = compiling.cache_files().folder / f"cut-{'0' * 32}-{'0' * 16}.nbc"
    old.touch()
    os.utime(old, (0, 0))
    with pytest.raises(SystemExit, match="No kernel could be saved"):
        compiling.compile_ahead()
    assert not old.exists()


def test_a_folder_that_was_asked_for_is_not_passed_over(tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "a file"))
    with pytest.raises(SystemExit, match=r"cannot be saved in .*a file"):
        compiling.compile_ahead()


def test_with_nowhere_to_write_the_command_fails_at_once(read_only_disk):
    read_only_disk()
    with pytest.raises(SystemExit, match="Set NUMBA_CACHE_DIR"):
        compiling.compile_ahead()
