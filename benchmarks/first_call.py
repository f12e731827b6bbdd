"""The first call in a new process, which compiles its kernels or loads them."""

import os
import subprocess
import sys
import tempfile

TARGETS = {"empty": 2.5, "warm": 0.5}
_PROGRAM = """
import time, numpy as np, foldwise as fw
y = np.repeat([0, 1, 2], 50)
started = time.perf_counter()
list(fw.StratifiedKFold(5).split(y, y))
print(time.perf_counter() - started)
"""


def first_call():
    """Seconds, imports aside, with the kernel cache empty and then warm."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-c", _PROGRAM]
        return {
            state: float(subprocess.check_output(command, env=environment)) for state in TARGETS
        }
