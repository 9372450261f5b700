"""Correction for multiple tests."""

import numpy as np

from ..core.types import FloatArray


def adjust_holm(p_values: FloatArray) -> FloatArray:
    """Return Holm's (1979) adjusted p-values, which are valid under any dependence between the tests.

    NaN in `p_values` marks a test that was not done. It is not counted, and stays NaN. statsmodels is not
    used, because importing it would add most of a second to every report.
    """
    test_count = np.count_nonzero(~np.isnan(p_values))
    ascending = np.argsort(p_values)[:test_count]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[ascending] = np.maximum.accumulate(p_values[ascending] * np.arange(test_count, 0, -1)).clip(
        max=1
    )
    return adjusted
