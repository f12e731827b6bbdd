"""Frames whose column names say which class, or which output, each column is for."""

import itertools
from collections.abc import Iterable
from typing import Any

from .._columns.containers import column_names, is_a, n_columns
from .._messages import list_some
from ..folds import Folds
from ._job import Job, Options, scored_classes
from ._table import Metric


def _reordered(frame: Any, order: list[int]) -> Any:
    if is_a(frame, "pyarrow", "Table", "RecordBatch"):
        return frame.select(order)
    return getattr(frame, "iloc", frame)[:, order]


def _spelling(label: Any) -> str:
    """Arrow and polars name columns with text alone, so 1, 1.0, True and "1" must all meet."""
    text = (label.decode(errors="replace") if isinstance(label, bytes) else str(label)).strip()
    return {"false": "0", "true": "1"}.get(text.lower(), text).removesuffix(".0")


def _shared(texts: list[str]) -> range:
    """The lengths of the beginnings that all the texts share."""
    agreeing = itertools.takewhile(
        lambda letters: len(set(letters)) == 1, zip(*texts, strict=False)
    )
    return range(len(list(agreeing)) + 1)


def _class_order(names: list[Any], classes: list[Any]) -> list[int] | None:
    """The column of each class, if the names are the classes, bare or as in "p_cat", "p_dog"."""
    for change in (str, str.casefold):
        texts = [change(str(name) if isinstance(name, str) else _spelling(name)) for name in names]
        wanted = [change(_spelling(label)) for label in classes]
        for start, split_indices in itertools.product(
            _shared(texts), _shared([t[::-1] for t in texts])
        ):
            places = {
                change(_spelling(t[start : len(t) - split_indices])): i for i, t in enumerate(texts)
            }
            if len(places) == len(names) and places.keys() == set(wanted):
                return [places[label] for label in wanted]
    return None


def _score_order(job: Job, names: list[Any]) -> list[int] | None:
    by_position = [str(position) for position in range(len(names))]
    if [str(name).removeprefix("column_") for name in names] == by_position:
        return None
    job.may_guess, job.columns_are_named = False, True
    classes = job.attempt(lambda: job.once(scored_classes)).values.tolist()
    if len(classes) != len(names):
        # The rows show one class alone, which leaves the positive one to be 1.
        classes.append(1)
    if (order := _class_order(names, classes)) is not None:
        return order
    if any(
        isinstance(name, str) and name != label and name in classes
        for name, label in zip(names, classes, strict=True)
    ):
        raise ValueError(
            f"The columns of {job.name('y_score')}, {list_some(names)}, are named for some of the "
            f"classes, {list_some(classes)}, but not in their order. Name each for its class."
        )
    return None


def _refuse_other_class(job: Job, name: Any) -> None:
    positive = job.options.pos_label
    if not isinstance(name, str) or not isinstance(positive, str) or name == positive:
        return
    if name in job.attempt(lambda: job.once(scored_classes)).values.tolist():
        raise ValueError(
            f"{job.name('y_score')} is named for the class {name!r}, but one column must be the "
            f"score of the positive class, {positive!r}. Pass that one, or a column for each class."
        )


def _outputs_in_order(truth: Any, output: Any) -> Any:
    wanted, names = column_names(truth), column_names(output)
    if wanted and names and wanted != names and len(set(wanted)) == len(names):
        places = {name: place for place, name in enumerate(names)}
        if places.keys() == set(wanted):
            return _reordered(output, [places[name] for name in wanted])
    return output


def open_job(
    folds: Folds,
    columns: dict[str, Any],
    options: Options,
    metrics: Iterable[Metric],
    arguments: dict[str, str] | None = None,
) -> Job:
    """Open a job, with any named columns in the order of the classes, or of the true outputs."""
    truth = columns["y_true"]
    columns = columns | {
        role: _outputs_in_order(truth, columns[role])
        for role in ("y_pred", "y_score")
        if role in columns
    }
    job, scores = Job(folds, columns, options, arguments), columns.get("y_score")
    if (
        scores is None
        or n_columns(truth) > 1
        or all(metric.needs != "y_score" for metric in metrics)
    ):
        return job
    names = column_names(scores) or [getattr(scores, "name", None)]
    if len(names) == 1:
        _refuse_other_class(job, names[0])
        return job
    order = _score_order(job, names)
    if order is None:
        # Without names to go by, the order of any `labels` must be checked after all.
        return job if options.labels is None else Job(folds, columns, options, arguments)
    if order != sorted(order):
        job = Job(folds, columns | {"y_score": _reordered(scores, order)}, options, arguments)
        job.columns_are_named = True
    return job
