"""Numba loops over clean arrays. They neither validate nor allocate."""
