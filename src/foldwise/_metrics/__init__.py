"""The metrics: which statistic each needs, and a short NumPy formula on it."""
