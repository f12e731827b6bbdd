"""Runs: fitting candidates on splits, and the public calls that do so."""
