"""Dropping the aliases that Dask's fusion leaves, each of which costs as much as a task."""

from typing import Any

from dask.task_spec import Alias, Task


def without_aliases(tasks: dict[Any, Any], wanted: object) -> dict[Any, Any]:
    """Let tasks refer straight to what an alias stands for, or if we cannot, leave them be."""
    try:
        targets = {
            key: task.target
            for key, task in tasks.items()
            if isinstance(task, Alias)
            and key != wanted
            and isinstance(tasks.get(task.target), Task)
        }
        return {
            key: task.substitute(targets) if task.dependencies & targets.keys() else task
            for key, task in tasks.items()
            if key not in targets
        }
    except (AttributeError, TypeError):
        return tasks
