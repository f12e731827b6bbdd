"""Sphinx's settings for the manual, which ``make docs`` builds."""

import inspect
from pathlib import Path

from numpydoc.docscrape import NumpyDocString

import foldwise

project = "foldwise"
release = foldwise.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autosummary"]
html_theme = "furo"
templates_path = ["_templates"]
exclude_patterns = ["_*"]
myst_heading_anchors = 3

autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "dict"}
numpydoc_show_class_members = False
# Refuse unknown sections, and a section of parameters that disagrees with the signature.
numpydoc_validation_checks = {"GL06", "PR01", "PR02"}
numpydoc_validation_overrides = {"PR01": [r"(?s)\A(?!.*Parameters\n)"]}
numpydoc_validation_exclude = {"get_n_splits", "LeaveOneOut", "LeavePOut", r"\.TimeSeriesSplit"}

PUBLIC = {name: getattr(foldwise, name) for name in foldwise.__all__}


def parameters_and_attributes():
    """Yield the names that docstrings describe in lists, which give a link nothing to point to."""
    methods = [m for c in PUBLIC.values() for _, m in inspect.getmembers(c, inspect.isfunction)]
    for described in [*PUBLIC.values(), *methods]:
        sections = NumpyDocString(described.__doc__ or "")
        for entry in sections["Parameters"] + sections["Attributes"]:
            yield from entry.name.split(", ")


# Any other name in single backticks must be a working link.
default_role = "py:obj"
nitpicky = True
nitpick_ignore = {("py:obj", name) for name in parameters_and_attributes()}

# The tables of reference.md. Each name goes under the first title that takes its module.
SECTIONS = {
    "Splitters": ("foldwise.splitters", "sklearn"),
    "Folds": ("foldwise.folds", "foldwise.balance"),
    "Fitting": "foldwise.fitting",
    "Scoring": "foldwise",
}


def reference_tables():
    """List each public name under its title, the functions before the classes."""
    left = sorted(PUBLIC, key=lambda name: (name[0].isupper(), name))
    yield ".. currentmodule:: foldwise\n"
    for title, modules in SECTIONS.items():
        names = [name for name in left if PUBLIC[name].__module__.startswith(modules)]
        left = [name for name in left if name not in names]
        yield f"{title}\n{'-' * len(title)}\n\n.. autosummary::"
        yield "   :toctree: api\n   :template: name.rst\n   :nosignatures:\n"
        yield from (f"   {name}" for name in names)
        yield ""


Path("_tables.rst").write_text("\n".join(reference_tables()))
autosummary_generate = ["_tables.rst"]


def is_from_sklearn(member):
    """Whether scikit-learn defines a class, a method or a property."""
    return str(getattr(getattr(member, "fget", member), "__module__", "")).startswith("sklearn")


def skip_inherited(app, what, name, member, skip, options):
    """Leave out what classes inherit from scikit-learn, but for the methods of every splitter."""
    return skip or (is_from_sklearn(member) and name not in ("split", "get_n_splits"))


def edit_docstring(app, what, name, member, options, lines):
    """Link return types, and replace scikit-learn's text, whose links lead into its own manual."""
    lines[:] = [f"`{line}`" if line in PUBLIC else line for line in lines]
    if is_from_sklearn(member):
        lines[:] = [f"This is scikit-learn's own {what}, and its manual describes it.", ""]


def hide_constructors_of_results(app, what, name, member, options, signature, returns):
    """Show no arguments for a class that documents none, since users do not construct results."""
    if what == "class" and "Parameters\n" not in member.__doc__:
        return "", None


def setup(app):
    """Connect the three functions above."""
    app.connect("autodoc-process-signature", hide_constructors_of_results)
    app.connect("autodoc-skip-member", skip_inherited)
    app.connect("autodoc-process-docstring", edit_docstring, priority=0)  # before numpydoc
