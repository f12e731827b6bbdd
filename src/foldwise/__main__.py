"""``python -m foldwise``: a demonstration, or with ``--compile`` filling the kernel cache."""

import argparse

from ._commands.compiling import compile_ahead
from ._commands.demo import LEAST_ROWS, demonstrate

_ROWS = 1e8


def main() -> None:
    """Run the command that the arguments ask for."""
    parser = argparse.ArgumentParser(
        "python -m foldwise",
        description="Split and score generated labels, of which the first ten are positive. Then "
        "tune a linear model on up to a million rows of generated features.",
    )
    parser.add_argument("--rows", type=float, default=_ROWS, help="how many labels (default: 1e8)")
    parser.add_argument(
        "--compare", action="store_true", help="also run scikit-learn (needs about 50 bytes a row)"
    )
    parser.add_argument(
        "--compile",
        action="store_true",
        help="instead, fill the kernel cache for common dtypes, so that first calls do not wait",
    )
    arguments = parser.parse_args()
    if arguments.compile:
        if arguments.compare or arguments.rows != _ROWS:
            parser.error("--compile takes no other option")
        compile_ahead()
    elif arguments.rows >= LEAST_ROWS and arguments.rows.is_integer():
        demonstrate(int(arguments.rows), compares=arguments.compare)
    else:
        parser.error(f"--rows must be a whole number, {LEAST_ROWS} or more")


if __name__ == "__main__":
    main()
