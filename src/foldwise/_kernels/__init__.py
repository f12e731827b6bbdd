"""Numba loops over plain, checked arrays. They neither validate nor allocate."""
