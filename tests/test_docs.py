"""The examples in the README, the docs and the docstrings, and the rules of the layers."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

import foldwise as fw

from .examples import run_examples, run_page
from .reference import NAMES

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```py" in page.read_text()
]
OURS = [name for name in fw.__all__ if getattr(fw, name).__module__.startswith("foldwise")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(page.read_text())


@pytest.mark.parametrize("name", OURS)
def test_docstrings(name):
    text = getattr(fw, name).__doc__
    assert "\n" in text.strip()
    run_examples(text, {"np": np, **vars(fw)})


def test_the_docs_name_everything():
    text = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    stems = {re.sub(r"_(macro|micro|weighted)$", "", name) for name in NAMES}
    assert [name for name in [*fw.__all__, *stems] if f"`{name}" not in text] == []


LAYERS = [
    "_typing",
    "_caching",
    "_messages",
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
    "plots",
    "balance",
    "folds",
    "splitters",
    "scoring",
    "fitting",
    "__init__",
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
        "from .. import plots",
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
