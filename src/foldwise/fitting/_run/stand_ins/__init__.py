"""The shortcut for linear models: one pass over X serves every split, candidate and refit.

`shortcut.py` puts the others together, and `rows.py` has the idea.
"""
