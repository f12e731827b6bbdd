"""``python -m benchmarks``: measure, and write the tables of docs/benchmarks.md."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from . import coverage, evenness, first_call, growth, large, page, report


def timings(test):
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        tests = f"{Path(__file__).with_name('test_peers.py')}::{test}"
        options = ["-q", "--benchmark-quiet", f"--benchmark-json={results}"]
        subprocess.run([sys.executable, "-m", "pytest", tests, *options], check=True)
        return json.loads(results.read_text())


SECTIONS = {
    "peers": lambda: report.tracked(timings("test_tracked")),
    "first": first_call.report,
    "runs": lambda: report.whole_runs(timings("test_runs")),
    "linear": lambda: report.whole_runs(timings("test_linear")),
    "sweep": lambda: report.sweep(timings("test_sweep")),
    "growth": growth.report,
    "large": large.report,
    "evenness": evenness.report,
    "coverage": coverage.report,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("section", choices=SECTIONS, nargs="?", default="peers")
    section = parser.parse_args().section
    page.publish(section, SECTIONS[section]())
