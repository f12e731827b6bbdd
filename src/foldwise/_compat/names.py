"""Looks up names that a later release of their library may lack."""

import pkgutil
from typing import Any


def find(name: str) -> Any:
    """The object called "package.module:attribute", or None if there is none."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return None
