"""The asv suite: the time and memory of every workload, and the cost of a first call."""

from .first_call import first_call
from .memory import peak_bytes
from .workloads import LINEAR, RUNS, TRACKED

WORKLOADS = (
    TRACKED | RUNS | {name: w for name, w in LINEAR.items() if name.endswith(" 20 features")}
)


class Workloads:
    params = (list(WORKLOADS),)
    param_names = ("workload",)
    timeout = 600
    # At least two samples and at most ten, for no more than three seconds.
    repeat = (2, 10, 3.0)
    built = None

    def setup(self, name):
        # asv calls this before every sample, and no workload changes its input.
        if name == self.built:
            return
        self.built = name
        self.rows = WORKLOADS[name].scaled_rows
        self.call = WORKLOADS[name].build(self.rows).ours
        self.call()

    def time_call(self, _):
        self.call()

    def track_memory(self, _):
        # asv's own peakmem would count the inputs that setup makes.
        return peak_bytes(self.call) / self.rows

    track_memory.unit = "bytes a row"


class FirstCall:
    params = (["empty", "warm"],)
    param_names = ("cache",)
    timeout = 600

    def track_seconds(self, cache):
        return first_call("out_of_fold", 500)[cache == "warm"]

    track_seconds.unit = "seconds"
