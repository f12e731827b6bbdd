"""Running the examples in documentation."""

import doctest
import re


def run_examples(text, names, checker=None):
    test = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    runner = doctest.DocTestRunner(checker, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(test, clear_globs=False).failed
    names.update(test.globs)


def run_page(text, checker=None):
    """Run the code blocks of a Markdown page in turn, in one namespace, and return that."""
    names, blocks = {}, re.findall(r"```(python|pycon)\n(.*?)```", text, re.S)
    assert blocks
    for kind, code in blocks:
        if kind == "python":
            exec(code, names)
        else:
            run_examples(code, names, checker)
    return names
