"""Frames whose column names say which class, or which output, each column is for."""

import itertools
from typing import Any

from .._frames import column_names, select_columns
from .._messages import list_some


def _spelling(label: Any) -> str:
    """Arrow and polars name columns with text alone, so 1, 1.0, True and "1" must all meet."""
    text = (label.decode(errors="replace") if isinstance(label, bytes) else str(label)).strip()
    return {"false": "0", "true": "1"}.get(text.lower(), text).removesuffix(".0")


def _shared_prefixes(texts: list[str]) -> range:
    """The lengths of the beginnings that all the texts share."""
    by_position = zip(*texts, strict=False)
    agreeing = itertools.takewhile(lambda letters: len(set(letters)) == 1, by_position)
    return range(len(list(agreeing)) + 1)


def _match_names(names: list[Any], classes: list[Any]) -> list[int] | None:
    for fold_case in (str, str.casefold):
        texts = [fold_case(name if isinstance(name, str) else _spelling(name)) for name in names]
        wanted = [fold_case(_spelling(label)) for label in classes]
        suffixes = _shared_prefixes([text[::-1] for text in texts])
        for prefix, suffix in itertools.product(_shared_prefixes(texts), suffixes):
            cores = (text[prefix : len(text) - suffix] for text in texts)
            places = {fold_case(_spelling(core)): place for place, core in enumerate(cores)}
            if len(places) == len(names) and places.keys() == set(wanted):
                return [places[label] for label in wanted]
    return None


def are_positions(names: list[Any]) -> bool:
    """Whether these are the names that pandas and polars give to columns that have none."""
    return all(str(name).removeprefix("column_") == str(i) for i, name in enumerate(names))


def class_order(argument: str, names: list[Any], classes: list[Any]) -> list[int] | None:
    """The column of each class, if the names are the classes, bare or as in "p_cat", "p_dog"."""
    if len(classes) != len(names):
        # The rows show one class alone, which leaves the positive one to be 1.
        classes = [*classes, 1]
    if (order := _match_names(names, classes)) is not None:
        return order
    for name, label in zip(names, classes, strict=True):
        if isinstance(name, str) and name != label and name in classes:
            raise ValueError(
                f"The columns of {argument}, {list_some(names)}, are named for some of the "
                f"classes, {list_some(classes)}, but not in their order. Name each for its class."
            )
    return None


def in_order_of_outputs(truth: Any, output: Any) -> Any:
    """`output` with its columns in the order of the truth's, if they are named for them."""
    wanted = column_names(truth)
    names = column_names(output) if wanted else None
    if wanted and names and wanted != names and len(set(wanted)) == len(names):
        places = {name: place for place, name in enumerate(names)}
        if places.keys() == set(wanted):
            return select_columns(output, [places[name] for name in wanted])
        if not are_positions(names) and (order := _match_names(names, wanted)):
            return select_columns(output, order)
    return output
