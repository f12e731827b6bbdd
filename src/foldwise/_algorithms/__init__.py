"""Drivers that allocate, cut blocks and call kernels. They see only checked columns."""
