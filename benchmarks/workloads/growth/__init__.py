"""Every public call, along every axis on which its input can grow."""

from . import fitting, scoring, splitting

CASES = {case.name: case for module in (splitting, scoring, fitting) for case in module.CASES}
