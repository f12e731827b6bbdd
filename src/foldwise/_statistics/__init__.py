"""Summaries of rows by subset, behind one interface, and the executor that computes them."""
