"""``python -m foldwise``: the main job, on generated labels."""

import argparse
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn import model_selection

from . import KFold, StratifiedKFold, fold_scores
from ._typing import Array, Split

_FOLDS = _POSITIVES = 10


def _labels(n: int) -> tuple[Array, Array]:
    """Ten positives first, and predictions that miss three and raise a false alarm in places."""
    y = np.zeros(n, np.int8)
    y[:_POSITIVES] = 1
    predicted = y.copy()
    predicted[[2, 5, 8]] = 0
    predicted[np.random.default_rng(0).integers(_POSITIVES, n, 6)] = 1
    return y, predicted


def _measured(title: str, job: Callable[[], Any], n: int) -> Any:
    """Run `job` twice: to compile its kernels, and then for the time and memory that it takes."""
    job()
    tracemalloc.start()
    started = time.perf_counter()
    result = job()
    seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    memory = f"{peak / 1e6:,.1f} MB ({peak / n:.2f} bytes a row)"
    print(f"\n{title}: time {seconds:.3f} s, peak memory {memory}")
    return result


def _timed(splits: Iterator[Split]) -> tuple[float, Split | None]:
    started = time.perf_counter()
    split = next(splits, None)
    return time.perf_counter() - started, split


def _compare(y: Array) -> None:
    next(StratifiedKFold(_FOLDS).split(y, y))
    for name, ours in (("KFold", KFold), ("StratifiedKFold", StratifiedKFold)):
        sides = [cv(_FOLDS).split(y, y) for cv in (ours, getattr(model_selection, name))]
        seconds = np.zeros(2)
        for fold in range(_FOLDS):
            times, splits = zip(*map(_timed, sides), strict=True)
            seconds += times
            if not all(map(np.array_equal, *splits)):
                raise SystemExit(f"{name} differs from scikit-learn's in fold {fold}.")
        print(
            f"{name}.split: the folds are equal to scikit-learn's. {seconds[0]:.3f} s against its "
            f"{seconds[1]:.3f} s, a ratio of {seconds[1] / seconds[0]:.1f}x."
        )


def main() -> None:
    """Run the demonstration."""
    parser = argparse.ArgumentParser(
        "python -m foldwise",
        description="Split and score generated labels, of which the first ten are positive.",
    )
    parser.add_argument("--rows", type=float, default=1e8, help="how many labels (default: 1e8)")
    parser.add_argument(
        "--compare", action="store_true", help="also run scikit-learn (needs about 50 bytes a row)"
    )
    arguments = parser.parse_args()
    if not (arguments.rows >= 2 * _POSITIVES and arguments.rows.is_integer()):
        parser.error(f"--rows must be a whole number, {2 * _POSITIVES} or more")
    n = int(arguments.rows)
    y, predicted = _labels(n)
    print(
        f"{n:,} generated labels, of which the first {_POSITIVES} are positive, in {_FOLDS} folds."
    )
    for cv in (KFold(_FOLDS), StratifiedKFold(_FOLDS)):
        folds = _measured(f"{type(cv).__name__}.assign", lambda: cv.assign(y=y), n)  # noqa: B023
        print("positives per fold:", np.bincount(folds.ids[:_POSITIVES], minlength=_FOLDS).tolist())
    metrics = ["accuracy", "recall", "f1"]
    print(
        _measured(
            "fold_scores of simulated predictions",
            lambda: fold_scores(folds, y, predicted, metrics=metrics),
            n,
        )
    )
    if arguments.compare:
        print()
        _compare(y)


if __name__ == "__main__":
    main()
