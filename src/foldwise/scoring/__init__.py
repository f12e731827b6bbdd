"""Fold-wise metrics: the table of them, the states that they need, and their uncertainty."""
