"""Without any one private name of another library, foldwise is right or refuses its input."""

import ast
import ctypes
import gc
import os
import pkgutil
import subprocess
import sys
import time
import types
from pathlib import Path

import dask
import dask.dataframe as dd
import numba
import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from numba.core.caching import IndexDataCacheFile
from sklearn.linear_model import Ridge
from sklearn.metrics import check_scoring

import foldwise as fw
from foldwise._compat import dask_names, dask_steps, dask_tasks, numba_compiler, openmp
from foldwise._compat.dask_order import has_fixed_order, runs_user_code
from foldwise._kernels import jit
from foldwise._kernels.intrinsics import load_8, prefetch

from . import runs

PACKAGE = Path(fw.__file__).parent


def is_asked_by_foldwise():
    """Whether the attribute look-up under way began in foldwise."""
    frame = sys._getframe(2)
    while frame.f_code.co_name in ("__getattr__", "resolve_name"):
        frame = frame.f_back
    return frame.f_globals["__name__"].startswith("foldwise.")


def hide(monkeypatch, name):
    """Hide "module:attribute" or "module:Class.attribute" from foldwise, not from its library."""
    module, _, path = name.partition(":")
    class_name, _, attribute = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{class_name}")
    if not class_name:
        monkeypatch.setattr(owner, "__class__", type("Module", (types.ModuleType,), {}))
        owner = type(owner)

    def hiding(look_up):
        def look_up_others(self, wanted):
            if wanted == attribute and is_asked_by_foldwise():
                raise AttributeError(f"no attribute {attribute!r}")
            return look_up(self, wanted)

        return look_up_others

    for method in ("__getattribute__", "__getattr__"):
        if hasattr(owner, method):
            monkeypatch.setattr(owner, method, hiding(getattr(owner, method)))


def printed_by(program, **environment):
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def private_imports(source):
    """What a module imports from Numba's core or under an underscored name of another library."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
            base = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
            for alias in node.names:
                parts = [*base, *alias.name.split(".")]
                underscored = any(part.startswith("_") and part[-2:] != "__" for part in parts)
                if parts[0] != "foldwise" and (underscored or parts[:2] == ["numba", "core"]):
                    yield ".".join(parts)


@pytest.mark.parametrize(
    "line",
    [
        "import numba.core.caching",
        "from numba import core",
        "from numba.core import cgutils",
        "from dask._task_spec import Task",
        "def later():\n    from scipy.stats import _stats_py",
    ],
)
def test_a_private_import_is_noticed_in_any_form(line):
    assert list(private_imports(line))


def test_only_compat_imports_private_names():
    for path in PACKAGE.rglob("*.py"):
        if path.parent != PACKAGE / "_compat":
            assert list(private_imports(path.read_text())) == [], path


# scikit-learn


@pytest.mark.parametrize(
    "name",
    [
        "sklearn.base:BaseEstimator._validate_params",
        "sklearn.base:BaseEstimator._parameter_constraints",
        "sklearn.metrics._scorer:_BaseScorer._accept_sample_weight",
        "sklearn.metrics._scorer:_MultimetricScorer._scorers",
    ],
)
def test_a_search_without_one_of_scikit_learns_private_names(name, monkeypatch):
    hide(monkeypatch, name)
    options = {"params": {"sample_weight": runs.WEIGHTS}, "scoring": "r2", "error_score": "raise"}
    runs.assert_search_as_sklearn(Ridge(), {"alpha": [1, 9]}, **options)
    bundle = check_scoring(Ridge(), ["r2", "neg_max_error"])
    runs.assert_search_as_sklearn(Ridge(), {}, scoring=bundle, refit="r2")
    with pytest.raises(ValueError, match="alpha"):
        fw.GridSearchCV(Ridge(), {"alpha": [-1]}, error_score="raise").fit(runs.X, runs.Y)


# Numba


@jit.inline
def doubled(value):
    return value + value


def twice_the_word(data, index):
    prefetch(data, index)
    return doubled(load_8(data, index))


def run_new_kernel(index=0):
    """Call a kernel as a new process would, and return whether it came from the cache."""
    kernel = jit.kernel(twice_the_word)
    assert kernel(np.array([21], "<u8").view(np.uint8), index) == 42
    return bool(kernel.stats.cache_hits)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder. Any use of Numba's index fails the test."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    uses = []
    for method in ("load", "save"):
        monkeypatch.setattr(IndexDataCacheFile, method, lambda *arguments: uses.append(arguments))
    yield tmp_path
    assert uses == []


@pytest.mark.usefixtures("cache")
class TestNumba:
    def test_this_numba_has_every_name(self, monkeypatch):
        assert [run_new_kernel(), run_new_kernel()] == [False, True]
        kernel = jit.kernel(twice_the_word)
        assert {"_nrt", "no_cfunc_wrapper"} <= kernel.targetoptions.keys()
        assert kernel._compile_for_args.func is numba_compiler._compile
        monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
        with pytest.raises(IndexError):
            run_new_kernel(index=1)

    def test_a_cache_that_may_no_longer_be_written_is_read(self, read_only_disk):
        assert not run_new_kernel()
        read_only_disk()
        assert run_new_kernel()

    @pytest.mark.parametrize("was_enabled", [True, False])
    def test_a_compile_leaves_the_collector_as_it_was(self, was_enabled):
        try:
            (gc.enable if was_enabled else gc.disable)()
            run_new_kernel()
            assert gc.isenabled() == was_enabled
        finally:
            gc.enable()

    @pytest.mark.parametrize(
        "name",
        [
            "caching:FunctionCache",
            "caching:FunctionCache.cache_path",
            "caching:FunctionCache._index_key",
            "caching:FunctionCache._impl",
            "caching:CompileResultCacheImpl.check_cachable",
            "caching:CompileResultCacheImpl.reduce",
            "caching:CompileResultCacheImpl.rebuild",
            "compiler:CompileResult.codegen",
            "cpu:CPUContext.codegen",
            "cpu:CPUTargetOptions",
            "dispatcher:Dispatcher._cache",
            "serialize:dumps",
        ],
    )
    def test_without_a_name_that_the_cache_needs(self, name, monkeypatch):
        hide(monkeypatch, f"numba.core.{name}")
        assert [run_new_kernel(), run_new_kernel()] == [False, False]

    @pytest.mark.parametrize("name", ["FunctionCache._impl_class", "CacheImpl._locator_classes"])
    def test_without_a_name_that_a_class_holds(self, name, monkeypatch):
        monkeypatch.delattr(f"numba.core.caching.{name}")
        assert [run_new_kernel(), run_new_kernel()] == [False, False]

    @pytest.mark.parametrize(
        "name",
        [
            "caching:NullCache",
            "caching:FunctionCache._cache_file",
            "caching:FunctionCache._load_overload",
            "cgutils:create_struct_proxy",
            "cgutils:do_boundscheck",
            "compiler_lock:global_compiler_lock",
            "compiler_lock:_CompilerLock.acquire",
            "compiler_lock:_CompilerLock.release",
            "compiler_lock:_CompilerLock.is_locked",
            "cpu:CPUContext.make_array",
            "dispatcher:Dispatcher._compile_for_args",
        ],
    )
    def test_without_any_other_name(self, name, monkeypatch):
        hide(monkeypatch, f"numba.core.{name}")
        monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
        assert [run_new_kernel(), run_new_kernel()] == [False, True]

    @pytest.mark.parametrize("option", ["_nrt", "no_cfunc_wrapper", "forceinline"])
    def test_without_an_option(self, option, monkeypatch):
        classes = pkgutil.resolve_name("numba.core.cpu:CPUTargetOptions").__mro__
        monkeypatch.delattr(next(kind for kind in classes if option in vars(kind)), option)
        monkeypatch.setitem(globals(), "doubled", jit.inline(lambda value: 2 * value))
        assert [run_new_kernel(), run_new_kernel()] == [False, option != "_nrt"]

    def test_without_any_way_into_an_array(self, monkeypatch):
        hide(monkeypatch, "numba.core.cgutils:create_struct_proxy")
        hide(monkeypatch, "numba.core.cpu:CPUContext.make_array")
        with pytest.raises(RuntimeError, match="Upgrade foldwise"):
            run_new_kernel()

    @pytest.mark.processes
    def test_without_any_of_the_modules_at_import(self, cache):
        program = """
import sys, numba
names = ["caching", "cgutils", "compiler_lock", "cpu", "serialize"]
modules = {f"numba.core.{name}": sys.modules[f"numba.core.{name}"] for name in names}
numba.njit(lambda: 0)  # Numba imports what it needs while it still can.
sys.modules.update(dict.fromkeys(modules))
import foldwise
sys.modules.update(modules)
print([test.tolist() for _, test in foldwise.StratifiedKFold(2).split(range(4), [0, 0, 1, 1])])
"""
        assert printed_by(program) == "[[0, 2], [1, 3]]\n"
        assert not list(cache.rglob("*.nb?"))


def age(paths, days):
    for path in paths:
        os.utime(path, (time.time() - days * 86_400,) * 2)


class TestPruning:
    @pytest.fixture
    def edit(self, tmp_path_factory, monkeypatch):
        """A function that switches to another version of the kernels' sources."""

        def switch(version):
            folder = tmp_path_factory.mktemp("sources")
            (folder / "kernels.py").write_text(f"# {version}")
            monkeypatch.setattr(jit, "_SOURCE_FOLDER", folder)

        return switch

    def test_only_old_files_of_ours_go(self, cache, edit):
        run_new_kernel()
        (earlier,) = cache.rglob("*.nbc")
        draft = earlier.with_suffix(f".{'0' * 32}")
        without_sources = earlier.with_name(f"cut-{'0' * 32}.nbc")
        others = {
            earlier.with_name(name)
            for name in ("rows.cut-9.py311.1.nbc", "rows.cpython-311.pyc", f"{earlier.name}.bak")
        }
        for path in (draft, without_sources, *others):
            path.touch()
        # Unlinking a folder fails, which must stop neither the pruning nor the saving.
        (stuck := earlier.with_name(f"cut-{'1' * 32}.nbc")).mkdir()
        age(earlier.parent.iterdir(), days=2)
        (being_written := earlier.with_suffix(f".{'1' * 32}")).touch()
        edit("later")
        assert [run_new_kernel(), run_new_kernel()] == [False, True]
        left = set(earlier.parent.iterdir())
        assert left >= {*others, stuck, being_written}
        assert not left & {earlier, draft, without_sources}

    def test_environments_keep_each_others_files(self, cache, monkeypatch):
        environments = [(np, "__version__"), (numba, "__version__"), (sys, "version")]
        for is_warm in (False, True):
            for owner, name in [*environments, (numba.config, "BOUNDSCHECK")]:
                with monkeypatch.context() as patch:
                    patch.setattr(owner, name, 2 if name == "BOUNDSCHECK" else "9.9")
                    assert run_new_kernel() == is_warm
                age(cache.rglob("*.nbc"), days=400)

    @pytest.mark.usefixtures("cache")
    def test_two_versions_in_use_keep_each_others_files(self, edit):
        for is_warm in (False, True):
            for version in ("blue", "green"):
                edit(version)
                assert run_new_kernel() == is_warm

    def test_a_warm_call_does_not_prune(self, cache):
        run_new_kernel()
        (stale := next(cache.rglob("*.nbc")).with_name(f"cut-{'0' * 32}.nbc")).touch()
        age([stale], days=2)
        assert run_new_kernel()
        assert stale.exists()

    @pytest.mark.usefixtures("cache")
    def test_nothing_is_cached_without_sources_to_tell_versions_apart(self, tmp_path, monkeypatch):
        monkeypatch.setattr(jit, "_SOURCE_FOLDER", tmp_path)
        assert [run_new_kernel(), run_new_kernel()] == [False, False]


# Dask

FRAME = pd.DataFrame({"row": range(12), "y": [0, 0, 1] * 4})
CHANGED = r"internals have changed: .+ Call compute\(\)"


def at_random(piece, *_):
    return piece.sample(frac=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("two")
    dd.from_pandas(FRAME, 2).to_parquet(path)
    return path


@pytest.fixture
def unprobed():
    """Make the probes run again."""
    dask_steps.probe.cache_clear()
    dask_tasks.probe.cache_clear()
    with dask.config.set(scheduler="sync"):
        yield


def unordered_collections(folder):
    """One for each mark by which the guard tells that rows may move."""
    files = dd.read_parquet(folder)
    y, shuffled = files["y"], files.shuffle("row", shuffle_method="tasks")["y"]
    yield shuffled
    yield shuffled.to_dask_array()
    yield dd.from_delayed(shuffled.to_delayed(), shuffled._meta)
    yield y[y >= y.quantile(0.1)].to_dask_array()
    yield files.merge(FRAME[["row"]], on="row").to_dask_array()
    yield files.repartition(npartitions=1).sort_values("y").to_dask_array()
    indexed = dd.read_parquet(folder, calculate_divisions=True)["y"]
    yield indexed[indexed > 0] + indexed


def collections_that_run_user_code():
    y = dd.from_pandas(FRAME["y"], 2)
    yield y.map_partitions(at_random, meta=y._meta)
    yield y.map_overlap(at_random, 0, 0, meta=y._meta)
    yield y.map_overlap(at_random, 0, 0, dd.from_pandas(FRAME["y"], 3), meta=y._meta)
    yield y.map_partitions(at_random, meta=y._meta).to_dask_array(lengths=[6, 6])
    yield dd.from_delayed([dask.delayed(at_random)(FRAME["y"])], y._meta)


def refusal_of(call, *arguments):
    """The message with which the call refuses, or None."""
    try:
        call(*arguments)
    except ValueError as error:
        return str(error)
    return None


def is_trusted(collection, *, is_read_twice):
    try:
        return has_fixed_order(collection) and not (is_read_twice and runs_user_code(collection))
    except ValueError:
        return False


def assert_right_or_refused(folder):
    for collection in unordered_collections(folder):
        assert not is_trusted(collection, is_read_twice=False)
    for collection in collections_that_run_user_code():
        assert not is_trusted(collection, is_read_twice=True)

    def check_folds(y):
        assert np.asarray(fw.KFold(3).assign(y).ids).tolist() == [0] * 4 + [1] * 4 + [2] * 4

    y = dd.read_parquet(folder).query("row >= 0")["y"]
    for collection in (y, y.to_dask_array()):
        if message := refusal_of(check_folds, collection):
            # The remedy must work.
            if "Call persist()" in message:
                check_folds(collection.persist())
            else:
                with pytest.raises(ValueError, match=CHANGED):
                    check_folds(collection)
                check_folds(collection.compute())


def expression_class(name):
    waiting = [pkgutil.resolve_name("dask._expr:Expr")]
    while (kind := waiting.pop()).__name__ != name or "dataframe" not in kind.__module__:
        waiting += kind.__subclasses__()
    return kind


@pytest.mark.usefixtures("unprobed")
class TestDask:
    def test_this_dask_has_every_name_and_probing_computes_nothing(self, folder):
        with dask.config.set(scheduler=lambda *_, **__: pytest.fail("A probe computed.")):
            dask_steps.probe()
            dask_tasks.probe()
        assert not any(map(has_fixed_order, unordered_collections(folder)))
        assert all(map(runs_user_code, collections_that_run_user_code()))

    @pytest.mark.parametrize(
        "name",
        [
            "dask.dataframe:Series.expr",
            "dask.dataframe:Series.divisions",
            *(f"dask._expr:Expr.{name}" for name in ("_name", "lower_completely", "dependencies")),
            *(f"dask._expr:Expr.{name}" for name in ("ndim", "npartitions", "__dask_graph__")),
            *(f"dask._task_spec:Task.{name}" for name in ("func", "args", "dependencies")),
            "dask._task_spec:Task.substitute",
            "dask._task_spec:Alias.target",
            "dask.core:get_dependencies",
            "dask.utils:key_split",
            "dask.highlevelgraph:HighLevelGraph.layers",
        ],
    )
    def test_without_an_attribute(self, name, folder, monkeypatch):
        hide(monkeypatch, name)
        if name.startswith("dask._expr"):
            hide(monkeypatch, name.replace("dask._expr", "dask.dataframe.dask_expr._expr"))
        assert_right_or_refused(folder)

    @pytest.mark.parametrize("name", ["right", "how"])
    def test_without_an_attribute_that_no_probe_reads(self, name, folder, monkeypatch):
        joined = dd.read_parquet(folder).merge(FRAME[["row"]], on="row", how="left")
        hide(monkeypatch, f"dask.dataframe.dask_expr._expr:Expr.{name}")
        with pytest.raises(ValueError, match=CHANGED):
            fw.KFold().assign(joined)

    @pytest.mark.parametrize(
        "name",
        [
            *sorted(dask_names.HOLD_TASKS | dask_names.READ_PARQUET | dask_names.CALL_USER_CODE),
            *("Elemwise", "Binop", "ConcatIndexed", "BlockwiseMerge", "SeriesQuantileDask"),
            *("FromPandas", "Query", "TaskShuffle"),
        ],
    )
    def test_with_a_class_renamed(self, name, folder, monkeypatch):
        kind = expression_class(name)
        # Dask pickles the class, which must be found under its new name.
        monkeypatch.setattr(sys.modules[kind.__module__], "Renamed", kind, raising=False)
        kind.__name__ = kind.__qualname__ = "Renamed"
        try:
            assert_right_or_refused(folder)
        finally:
            kind.__name__ = kind.__qualname__ = name

    @pytest.mark.parametrize(
        ("owner", "attribute", "value"),
        [
            ("dask._task_spec:_execute_subgraph", "__qualname__", "renamed"),
            ("dask.dataframe.core:_concat", "__module__", "moved"),
            ("dask.dataframe.methods:values", "__name__", "renamed"),
            ("dask.dataframe.dask_expr._shuffle:SortValuesBlockwise.operation", "__qualname__", ""),
            ("dask.dataframe.dask_expr.io.parquet:ReadParquet", "_funcname", "renamed"),
        ],
    )
    def test_with_a_task_renamed(self, owner, attribute, value, folder, monkeypatch):
        monkeypatch.setattr(pkgutil.resolve_name(owner), attribute, value)
        assert_right_or_refused(folder)

    def test_with_tasks_whose_class_has_no_func(self, folder, monkeypatch):
        task = pkgutil.resolve_name("dask._task_spec:Task")
        for_instances_only = types.DynamicClassAttribute(task.func.__get__, task.func.__set__)
        monkeypatch.setattr(task, "func", for_instances_only)
        assert_right_or_refused(folder)

    @pytest.mark.parametrize("reader", ["fsspec", "arrow"])
    def test_arrays_from_either_parquet_reader(self, reader, folder):
        y = dd.read_parquet(str(folder), filesystem=reader)["y"]
        assert has_fixed_order(y.to_dask_array())
        assert not has_fixed_order(y[y >= y.quantile(0.1)].to_dask_array())

    def test_an_array_from_a_shuffle_between_workers(self, folder):
        shuffled = dd.read_parquet(folder).shuffle("row", shuffle_method="p2p")
        assert not has_fixed_order(shuffled.to_dask_array())

    @pytest.mark.processes
    def test_plain_arrays_do_not_import_frames(self):
        program = """
import sys, dask.array, foldwise
ids = foldwise.KFold(2).assign(dask.array.ones(4, chunks=3)).ids
print(ids.compute(), "dask.dataframe" in sys.modules)
"""
        assert printed_by(program) == "[0 0 1 1] False\n"


# OpenMP


@pytest.mark.parametrize("missing", [None, "module", "function"])
def test_openmp_is_found_without_scikit_learns_private_module(missing, monkeypatch):
    if missing == "module":
        monkeypatch.setitem(sys.modules, "sklearn.utils._openmp_helpers", None)
    elif missing == "function":
        monkeypatch.setattr(ctypes, "PyDLL", lambda _: object())
    readers = openmp.thread_count_readers()
    with threadpoolctl.threadpool_limits(3, user_api="openmp"):
        assert {read() for read in readers} == {3}
