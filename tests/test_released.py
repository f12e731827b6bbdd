"""Programs and pickles made with release 0.1.0 keep working. Mend the code, never the record."""

import copyreg
import doctest
import io
import pickle
from pathlib import Path

import numpy as np
import pytest

import foldwise as fw

from .examples import run_page
from .released import stored

_SECTIONS = Path(stored.__file__).with_name("examples.txt").read_text().split("\n## ")[1:]
PAGES = dict(section.split("\n", 1) for section in _SECTIONS)
PICKLES = pickle.loads(stored.FILE.read_bytes())


class SameButForBounds(doctest.OutputChecker):
    """An interval keeps its estimate, and on such easy input its width to within 5%."""

    def check_output(self, want, got, optionflags):
        if want.split()[:3] != ["metric", "estimate", "se"]:
            return super().check_output(want, got, optionflags)
        then, now = (
            dict(zip(*map(str.split, table.splitlines()), strict=True)) for table in (want, got)
        )
        old_width, width = (float(row["high"]) - float(row["low"]) for row in (then, now))
        return now["estimate"] == then["estimate"] and abs(width / old_width - 1) <= 0.05


@pytest.mark.parametrize("page", PAGES)
def test_its_examples_still_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(PAGES[page], SameButForBounds())


@pytest.mark.parametrize("name", PICKLES)
def test_its_pickles_give_the_same_values(name):
    pickled, expected = PICKLES[name]
    loaded = pickle.loads(pickled)
    assert type(loaded) is getattr(fw, name.split()[0])
    assert repr(loaded)
    np.testing.assert_equal(stored.values(loaded), expected)


def test_the_changelog_loads_its_scores_from_the_first_protocols():
    name = next(name for name in PICKLES if name.split()[0] == "Scores")
    pickled, expected = PICKLES[name]
    scores = pickle.loads(pickled)

    class AsThen:
        def __reduce__(self):
            state = vars(scores) | {"_values": dict(scores)}
            return copyreg._reconstructor, (fw.Scores, object, None), state

    page = run_page(Path(__file__).parents[1].joinpath("CHANGELOG.md").read_text())
    loaded = page["EarlyProtocol"](io.BytesIO(pickle.dumps(AsThen(), protocol=0))).load()
    np.testing.assert_equal(stored.values(loaded), expected)


def test_each_of_its_classes_has_a_pickle():
    kinds = {name.split()[0] for name in PICKLES}
    assert len(kinds) == 24
    assert kinds >= {"Folds", *stored.RESULT_ATTRIBUTES}
