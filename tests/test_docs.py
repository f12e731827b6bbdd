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
    "_kernels",
    "_blocks",
    "_columns",
    "_algorithms",
    "folds",
    "plots",
    "balance",
    "splitters",
    "scoring",
    "fitting",
    "__init__",
    "__main__",
]


def test_imports_point_downwards():
    package = Path(fw.__file__).parent
    for path in package.rglob("*.py"):
        parts = path.relative_to(package).with_suffix("").parts
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                target = (node.module or node.names[0].name).split(".")[0]
                assert LAYERS.index(target if target in LAYERS else "__init__") < LAYERS.index(
                    parts[0]
                ), path
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("sklearn"):
                assert parts[0] != "_kernels"
                assert not re.search(
                    r"\._", f"{node.module}." + ".".join(name.name for name in node.names)
                ), path
