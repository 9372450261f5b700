"""Statistics on plain arrays: metrics, intervals, permutation tests and mixed models."""
