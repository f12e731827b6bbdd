"""The examples in the README, the docs and the docstrings, and the rules of the layers."""

import ast
import doctest
import importlib
import math
import pkgutil
import re
from pathlib import Path

import dask.array as da
import numpy as np
import pytest

import foldwise as fw
from foldwise import _algorithms
from foldwise._metrics import table
from foldwise._metrics.metric import Metric

from .examples import run_examples, run_page
from .reference import NAMES, assert_close

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs/tutorial.md"
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```py" in page.read_text() and page != TUTORIAL
]
OURS = [name for name in fw.__all__ if getattr(fw, name).__module__.startswith("foldwise")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(page.read_text())


class SameButForTheBooster(doctest.OutputChecker):
    """Decimals may move a little, since LightGBM does not promise the same trees everywhere."""

    DECIMAL = re.compile(r"\d+\.\d+(?:e-\d+)?")

    def check_output(self, want, got, optionflags):
        words = (self.DECIMAL.sub("#", text) for text in (want, got))
        numbers = (map(float, self.DECIMAL.findall(text)) for text in (want, got))
        return super().check_output(*words, optionflags) and all(
            math.isclose(printed, found, abs_tol=0.002)
            for printed, found in zip(*numbers, strict=True)
        )


@pytest.mark.usefixtures("one_thread")
def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(TUTORIAL.read_text(), SameButForTheBooster())


@pytest.mark.parametrize("name", OURS)
def test_docstrings(name):
    text = getattr(fw, name).__doc__
    assert "\n" in text.strip(), "A public name needs a full docstring."
    run_examples(text, {"np": np, **vars(fw)})


@pytest.mark.parametrize(
    "name", [module.name for module in pkgutil.iter_modules(_algorithms.__path__)]
)
def test_the_examples_that_open_the_algorithms(name):
    module = importlib.import_module(f"foldwise._algorithms.{name}")
    run_examples(module.__doc__, dict(vars(module)))


@pytest.mark.parametrize("chunks", [None, 70])
def test_the_metrics_that_the_architecture_page_adds(chunks, monkeypatch):
    page = run_page((ROOT / "docs/architecture.md").read_text())
    overshoot = Metric(page["LargestOvershoot"](), lambda peaks, _: peaks.by_subset)
    monkeypatch.setitem(table.METRICS, "overshoot", overshoot)
    monkeypatch.setitem(table.METRICS, "root", table._value_loss(page["root_errors"]))
    rng, ids = np.random.default_rng(0), np.arange(300) % 3
    y, predicted, weights = rng.random(300), rng.random(300), rng.integers(3, size=300)
    truth = y if chunks is None else da.from_array(y, chunks)
    scores = fw.fold_scores(
        ids, truth, predicted, metrics=["root", "overshoot"], sample_weight=weights
    )
    for fold in range(3):
        rows = (ids == fold) & (weights > 0)
        assert_close(
            scores["root"][fold], np.average(abs(y - predicted**0.5)[rows], weights=weights[rows])
        )
        assert scores["overshoot"][fold] == (predicted - y)[rows].max()
    assert scores.pooled["overshoot"] == scores["overshoot"].max()
    for name in ("root", "overshoot"):
        with pytest.raises(ValueError, match="y_true has 300 infinite"):
            fw.fold_scores(ids, truth + np.inf, predicted + np.inf, metrics=name)


def test_the_docs_name_everything():
    text = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    stems = {re.sub(r"_(macro|micro|weighted|samples)$", "", name) for name in NAMES}
    assert [name for name in [*fw.__all__, *stems] if f"`{name}" not in text] == []


LAYERS = [
    "_typing",
    "_caching",
    "_messages",
    "_memory",
    "_display",
    "_compat",
    "_frames",
    "_kernels",
    "_blocks",
    "_columns",
    "_algorithms",
    "_fold_column",
    "_fold_contents",
    "_statistics",
    "_metrics",
    "_intervals",
    "_plots",
    "balance",
    "folds",
    "splitters",
    "scoring",
    "fitting",
    "__init__",
    "_commands",
    "__main__",
]


def imports_of(source, parts):
    """The full name of all that a module imports, within its functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = ["foldwise", *parts][: -node.level] if node.level else []
            base += [node.module] if node.module else []
            yield from (".".join([*base, alias.name]) for alias in node.names)


def upward_imports(source, parts):
    for name in imports_of(source, parts):
        package, layer, *_ = [*name.split("."), "__init__"]
        rank = LAYERS.index(layer if layer in LAYERS else "__init__")
        if package == "foldwise" and rank > LAYERS.index(parts[0]):
            yield name


@pytest.mark.parametrize(
    "line",
    [
        "from ..scoring import scores",
        "from .. import _plots",
        "from foldwise.scoring.scores import fold_scores",
        "from foldwise import KFold",
        "import foldwise.folds",
        "import foldwise",
        "def later():\n    from ..folds import Folds",
    ],
)
def test_an_upward_import_is_noticed_in_any_form(line):
    assert list(upward_imports(line, ("_columns", "codes")))


def test_imports_point_downwards():
    package, upward = Path(fw.__file__).parent, set()
    for path in package.rglob("*.py"):
        parts = path.relative_to(package).with_suffix("").parts
        upward |= {(parts[0], name) for name in upward_imports(path.read_text(), parts)}
        for name in imports_of(path.read_text(), parts):
            if name.startswith("sklearn"):
                assert parts[0] != "_kernels"
                assert "._" not in name, path
    assert upward == set()
