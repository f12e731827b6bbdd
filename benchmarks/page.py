"""Writing docs/benchmarks.md: each section between its markers, and the summary of them all."""

import re
import statistics
from pathlib import Path

from .report import figure, table
from .workloads.base import SCALE

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
# These are yardsticks. Nobody would use one in place of foldwise.
_NOT_RIVALS = ("foldwise", "filling", "reading", "one metric", "the fits")


def _with_section(page, section, text):
    pattern = rf"(?<=<!-- {section} -->\n).*?(?=<!-- end -->)"
    return re.sub(pattern, lambda _: text + "\n", page, count=1, flags=re.S)


def _timed_jobs(page):
    """The heading and the cells of each row of the tables that time a job beside its peers."""
    heading, is_timed = "", False
    for line in page.splitlines():
        heading = line.lstrip("# ") if line.startswith("#") else heading
        if is_timed and line.startswith("|") and not line.startswith("| ---"):
            yield heading, [cell.strip() for cell in line.split("|")[1:-1]]
        is_timed = line.startswith("|") and (is_timed or "| Fastest peer |" in line)


def summary(page):
    ratios, missed = {}, []
    for heading, (job, _, _, peer, ratio, target, memory) in _timed_jobs(page):
        if peer and not peer.startswith(_NOT_RIVALS):
            ratios.setdefault(heading, []).append(float(ratio.rstrip("x")))
        missed += [f"- {job}: {ratio}, for a target of {target[2:].split(',')[0]}"] * (
            "missed" in target
        )
        missed += [f"- {job}: in memory"] * ("missed" in memory)
    rows = [
        [
            f"[{heading}](#{heading.lower().replace(' ', '-')})",
            len(own),
            *(f"{figure(pick(own))}x" for pick in (statistics.median, min, max)),
        ]
        for heading, own in ratios.items()
    ]
    parts = [table(["Kind of job", "Jobs", "Typical gain", "Least", "Most"], rows)]
    if missed:
        parts += [
            "Most jobs have a target that we set ourselves. These fall short of it:",
            "\n".join(missed),
        ]
    return "\n\n".join(parts)


def publish(section, text):
    """Print a section, and at full scale put it in the page."""
    print(text)
    if SCALE == 1:
        page = _with_section(PAGE.read_text(), section, text)
        PAGE.write_text(_with_section(page, "summary", summary(page)))
