"""Jobs past memory and past one process, and how soon Ctrl-C stops a large call."""

import _thread
import signal
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np

import foldwise as fw

from . import large_search
from .harness import PARALLEL, timed, two_small_workers
from .memory import peak_bytes
from .report import duration, figure, table, verdict
from .workloads.base import SCALE


def _rows(n):
    return max(int(n * SCALE), 10**5)


def memory_maps():
    n = _rows(5e9)
    with tempfile.TemporaryDirectory() as folder:
        y, out = (np.memmap(Path(folder, name), np.int8, "w+", shape=n) for name in ("y", "folds"))
        y[:10] = y[-10:] = 1
        for title, options in (("in order", {}), ('shuffle="parallel"', PARALLEL)):
            cv = fw.StratifiedKFold(10, **options)
            heap = peak_bytes(lambda cv=cv: cv.assign(y=y, out=out)) / 1e6
            folds, seconds = timed(lambda cv=cv: cv.assign(y=y, out=out))
            assert folds.balance(y).counts.tolist() == [[n // 10 - 2, 2]] * 10
            assert options or [*out[:10], *out[-10:]] == [fold // 2 for fold in range(20)]
            yield [
                f"assign between memory maps, {title}",
                f"{n:,}",
                duration(seconds),
                f"heap {heap:.0f} MB ({verdict('target 256', heap < 256)})",
            ]


def _chunk(which, n, block_id):
    """Labels, a tenth of them positive, or scores or predictions that go with them."""
    rng = np.random.default_rng(block_id)
    labels = (rng.integers(250, size=n, dtype=np.uint8) < 25).view(np.int8)
    if which == "scores":
        return rng.random(n, np.float32) + labels * np.float32(0.3)
    return labels if which == "labels" else labels ^ (rng.integers(250, size=n, dtype=np.uint8) < 5)


def _stored(folder, which, n):
    """A column as a hundred files: as a Dask array, and loaded whole."""
    import dask
    import dask.array as da

    paths = [Path(folder, f"{which}-{i}.npy") for i in range(100)]
    for i, path in enumerate(paths):
        np.save(path, chunk := _chunk(which, n // 100, i))
    lazy = da.concatenate(
        [da.from_delayed(dask.delayed(np.load)(path), chunk.shape, chunk.dtype) for path in paths]
    )
    return lazy, np.concatenate(list(map(np.load, paths)))


def cluster(metric, which, n, most_slower=None):
    def job(y, output):
        folds = fw.StratifiedKFold(10, **PARALLEL).assign(y=y)
        return fw.fold_scores(folds, y, output, y_score=output, metrics=metric)[metric]

    def warm_and_time(columns):
        job(*(column[: n // 50] for column in columns))
        return timed(partial(job, *columns))

    with tempfile.TemporaryDirectory() as folder:
        lazy, local = zip(*(_stored(folder, name, n) for name in ("labels", which)), strict=True)
        expected, in_memory = warm_and_time(local)
        with two_small_workers():
            ours, seconds = warm_and_time(lazy)
    np.testing.assert_allclose(ours, expected, rtol=1e-9)
    ratio = seconds / in_memory
    also = f"{figure(ratio)}x the {duration(in_memory)} in memory"
    if most_slower:
        also += f" ({verdict(f'target {most_slower}x', ratio <= most_slower)})"
    return [f"assign and {metric} on two workers of 1 GB", f"{n:,}", duration(seconds), also]


def _delay(call, after):
    """How long `call` goes on after a Ctrl-C."""
    timer = threading.Timer(after, _thread.interrupt_main)
    started = time.perf_counter()
    try:
        timer.start()
        while True:
            call()
    except KeyboardInterrupt:
        return time.perf_counter() - started - after


def interrupts():
    # A shell's background job ignores Ctrl-C, and would loop here for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    n = _rows(1e9)
    y, scores = (np.tile(_chunk(which, n // 100, 0), 100) for which in ("labels", "scores"))
    folds = fw.KFold(10, **PARALLEL).assign(y)
    calls = [
        lambda y, scores, folds: fw.StratifiedKFold(10, shuffle=True).assign(y=y),
        lambda y, scores, folds: fw.KFold(10, shuffle=True).assign(y),
        lambda y, scores, folds: fw.QuantileKFold(10).assign(y=scores),
        lambda y, scores, folds: fw.HashKFold(10).assign(groups=y),
        lambda y, scores, folds: fw.train_test_split(y, stratify=y),
        lambda y, scores, folds: folds[3],
        lambda y, scores, folds: fw.fold_scores(folds, y, y, metrics="f1"),
        lambda y, scores, folds: fw.fold_scores(folds, y, y_score=scores, metrics="roc_auc"),
        lambda y, scores, folds: fw.fold_scores(folds, y, scores, metrics="median_absolute_error"),
    ]
    for call in calls:
        # Ctrl-C waits for a compile, so get those done first.
        call(y[: n // 50], scores[: n // 50], fw.Folds(folds.ids[: n // 50]))
    calls = [partial(call, y, scores, folds) for call in calls]
    delays = [_delay(call, after * min(1, SCALE * 100)) for call in calls for after in (0.3, 2.9)]
    yield [
        f"longest wait after Ctrl-C, in {len(calls)} kinds of call",
        f"{n:,}",
        duration(max(delays)),
        verdict("target 1 s", max(delays) < 1),
    ]


def report():
    on_workers = [
        cluster("f1", "predictions", _rows(1e9)),
        cluster("roc_auc", "scores", _rows(1e8), most_slower=8),
    ]
    rows = [*memory_maps(), *on_workers, *large_search.rows(_rows(1e8)), *interrupts()]
    return table(["Job", "Rows", "Time", "Also"], rows)
