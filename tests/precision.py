"""Comparing float32 results with a float64 reference, within what float32 rounding explains."""

import numpy as np

# Kernels, thread counts and batch layouts each round differently, by a small multiple of each other.
ERROR_FACTOR = 8


def assert_within_float32_error(actual, plain_float32, plain_float64):
    """The bound is `ERROR_FACTOR` times the largest error of the plain float32 computation."""
    plain_error = np.abs(np.subtract(plain_float32, plain_float64)).max()
    assert 0 < plain_error < 1e-3
    np.testing.assert_allclose(actual, plain_float64, atol=ERROR_FACTOR * plain_error, rtol=0)
