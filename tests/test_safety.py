"""foldwise inside other people's programs."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import foldwise as fw
from foldwise._blocks import run, threads

from .helpers import MANY

PREAMBLE = """
import numpy as np, foldwise as fw
def job():
    y = np.arange(300_011) % 7 // 6
    folds = fw.StratifiedKFold(3, shuffle=True, random_state=0).assign(y=y)
    return int(folds[1][1].sum()), fw.fold_scores(folds, y, y[::-1], metrics="accuracy").std
"""


def job(seed):
    rng = np.random.default_rng(seed)
    y, scores = rng.integers(2, size=2 * MANY), rng.random(2 * MANY)
    folds = fw.StratifiedKFold(3, shuffle=True, random_state=seed).assign(y=y)
    names = ["log_loss", "roc_auc", "r2", "mean_absolute_error"]
    return folds[2], dict(fw.fold_scores(folds, y, scores, y_score=scores, metrics=names))


def start(program, **environment):
    command = [sys.executable, "-c", PREAMBLE + program]
    return subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )


def output(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return out


@pytest.fixture(scope="module")
def answer():
    exec(PREAMBLE, names := {})
    return f"{names['job']()}\n"


def test_eight_threads_at_once():
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(list(pool.map(job, range(8))), list(map(job, range(8))))


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    monkeypatch.setattr(threads, "_CORES", 8)
    results = []
    for count in (1, 2, 5):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(count))
        monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
        assert threads.n_threads() == count
        results.append(job(0))
        monkeypatch.delenv("NUMBA_NUM_THREADS")
    np.testing.assert_equal(results[1:], results[:2])


@pytest.mark.parametrize("limit", ["1,1", " 1", "1, 4"])
@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "OMP_THREAD_LIMIT"])
def test_openmp_limits_in_any_form(name, limit, monkeypatch):
    monkeypatch.setattr(threads, "_CORES", 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv(name, limit)
    assert threads.n_threads() == 1


@pytest.mark.skipif(threads._OPENMP_DEFAULT == 1, reason="no limit is lower than OpenMP's own")
@pytest.mark.parametrize("user_api", [None, "openmp"])
def test_threadpoolctl_limits_our_threads(user_api, monkeypatch):
    def thread_of(_):
        time.sleep(0.01)
        return threading.get_ident()

    monkeypatch.setattr(threads, "_CORES", 8)
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT"):
        monkeypatch.delenv(name, raising=False)
    with threadpool_limits(1, user_api):
        assert set(run(thread_of, range(8))) == {threading.get_ident()}
    assert threads.n_threads() == 8
    with threadpool_limits(1, "blas"):
        assert threads.n_threads() == 8


def test_the_earliest_failure_is_raised():
    def fail(task):
        time.sleep(0.05 * (task == 0))
        raise KeyError(task)

    with pytest.raises(KeyError, match="0"):
        run(fail, range(9))


@pytest.mark.processes
class TestInOtherProcesses:
    def test_an_import_under_a_threadpoolctl_limit(self):
        program = """
import os, sklearn, threadpoolctl
with threadpoolctl.threadpool_limits(2):
    from foldwise._blocks import threads
    threads._CORES = 8
    del os.environ["OMP_NUM_THREADS"]
    print(threads.n_threads())
print(threads.n_threads())
"""
        limits = {"OMP_NUM_THREADS": "4", "OMP_THREAD_LIMIT": "8", "NUMBA_NUM_THREADS": "8"}
        command = [sys.executable, "-c", program]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | limits)
        assert done.stdout == "2\n8\n", done.stderr

    def test_joblib(self):
        np.testing.assert_equal(
            joblib.Parallel(2)(map(joblib.delayed(job), range(2))), [job(0), job(1)]
        )

    @pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
    def test_after_a_fork_and_at_exit(self, answer):
        program = """
import atexit, os
job()
if os.fork() == 0:
    print(job(), flush=True)
    os._exit(0)
os.wait()
atexit.register(lambda: print(job()))
"""
        assert output(start(program)) == 2 * answer

    def test_a_cache_that_is_raced_for_and_then_damaged(self, answer, tmp_path):
        racing = [start("print(job())", NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(8)]
        assert list(map(output, racing)) == [answer] * 8
        misses = "job(); print(sum(fw._kernels.rows.cut.stats.cache_misses.values()))"
        assert output(start(misses, NUMBA_CACHE_DIR=str(tmp_path))) == "0\n"
        files = sorted(tmp_path.rglob("*.nbc"))
        contents = [file.read_bytes() for file in files]
        for i, (file, own) in enumerate(zip(files, contents, strict=True)):
            file.write_bytes(
                [b"", own[:999], own[:2000] + bytes(500) + own[2500:], contents[i - 1]][i % 4]
            )
        assert output(start("print(job())", NUMBA_CACHE_DIR=str(tmp_path))) == answer

    def test_nowhere_to_write_a_cache(self, answer, tmp_path):
        # A file in place of each folder stops even a user who may write anywhere.
        shutil.copytree(
            Path(fw.__file__).parent,
            tmp_path / "foldwise",
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        blocked = tmp_path / "foldwise/_kernels/__pycache__"
        blocked.touch()
        places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
        program = f"assert fw.__file__.startswith({str(tmp_path)!r}); print(job())"
        assert output(start(program, PYTHONPATH=str(tmp_path), **places)) == answer

    def test_ctrl_c_stops_a_call_and_its_threads(self, answer):
        program = """
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
y = np.broadcast_to(np.int8(0), 10**12)
job()
try:
    print(flush=True)
    fw.StratifiedKFold().assign(y=y)
except KeyboardInterrupt:
    assert threading.active_count() == 1
    print(job())
"""
        process = start(program)
        process.stdout.readline()
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        assert output(process) == answer

    def test_ctrl_c_while_waiting_for_the_compiler(self, answer):
        program = """
import _thread, signal, threading, time
from numba.core.compiler_lock import global_compiler_lock
signal.signal(signal.SIGINT, signal.default_int_handler)
def compile_elsewhere():
    with global_compiler_lock:
        locked.set()
        time.sleep(1)
        _thread.interrupt_main()
locked = threading.Event()
threading.Thread(target=compile_elsewhere).start()
locked.wait()
try:
    fw.KFold().assign(range(10))
except KeyboardInterrupt:
    assert not global_compiler_lock.is_locked()
    print(job())
"""
        assert output(start(program)) == answer

    @pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs affinity")
    def test_affinity_set_after_import(self):
        program = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(fw._blocks.threads.n_threads())
"""
        assert output(start(program)) == "1\n"

    @pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
    def test_a_fork_while_another_thread_compiles(self, answer, tmp_path):
        program = """
import os, signal, threading, time
from numba.core import event
compiling = threading.Event()
class Watcher(event.Listener):
    def on_start(self, _):
        compiling.set()
    def on_end(self, _):
        pass
event.register("numba:compile", Watcher())
threading.Thread(target=job).start()
compiling.wait()
if os.fork() == 0:
    signal.alarm(120)
    print(job(), flush=True)
    os._exit(0)
os.wait()
"""
        assert output(start(program, NUMBA_CACHE_DIR=str(tmp_path))) == answer

    @pytest.mark.skipif(sys.platform != "linux", reason="reads the handler through libc")
    def test_a_native_handler_of_ctrl_c_stays(self):
        program = """
import ctypes, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
def handler():
    action = (ctypes.c_void_p * 32)()
    assert ctypes.CDLL(None).sigaction(signal.SIGINT, None, action) == 0
    return action[0]
pythons = handler()
import polars
own = handler()
job()
print(own != pythons, handler() == own)
"""
        blocked = "import sys; sys.modules['polars'] = None\n"
        program = blocked + PREAMBLE + "del sys.modules['polars']" + program
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert done.stdout == "True True\n", done.stderr

    def test_without_the_jit(self):
        process = start("print('imported'); job()", NUMBA_DISABLE_JIT="1")
        out, err = process.communicate(timeout=300)
        assert out == "imported\n"
        assert "RuntimeError: foldwise cannot run with NUMBA_DISABLE_JIT" in err

    def test_a_numba_without_the_method_that_we_wrap(self):
        program = """
from numba.core.dispatcher import _DispatcherBase
method = _DispatcherBase._compile_for_args
del _DispatcherBase._compile_for_args
import foldwise
_DispatcherBase._compile_for_args = method
print(foldwise.KFold(2).assign(range(4)).ids)
"""
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert done.stdout == "[0 0 1 1]\n", done.stderr

    def test_optional_libraries_are_not_needed(self):
        program = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "pyarrow", "dask", "matplotlib"]))
import polars, foldwise
y = polars.Series(["a", "b"] * 3000)
folds = foldwise.StratifiedKFold(2).assign(y=y)
scores = foldwise.fold_scores(folds, y, y.cast(polars.Categorical), metrics="accuracy")
print(scores.mean["accuracy"])
scores.plot()
"""
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert done.stdout == "1.0\n"
        assert 'pip install ".[plot]"' in done.stderr

    def test_the_demonstration(self):
        done = subprocess.run(
            [sys.executable, "-m", "foldwise", "--rows", "2e5", "--compare"],
            capture_output=True,
            text=True,
            check=True,
        )
        assert "[10, 0, 0, 0, 0, 0, 0, 0, 0, 0]" in done.stdout
        assert "[1, 1, 1, 1, 1, 1, 1, 1, 1, 1]" in done.stdout
        assert done.stdout.count("the folds are equal") == 2
        assert "The scores are equal to scikit-learn's" in done.stdout.splitlines()[-1]
