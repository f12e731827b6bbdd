"""Fitting a model on each fold, and collecting its out-of-fold predictions."""
