"""What the calls that have scikit-learn's names add to a run: its arguments and its results."""
