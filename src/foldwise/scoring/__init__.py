"""The public calls that score, and their results."""
