"""Columns of a matrix that number its rows. Their numbers show that, and a name lowers the threshold."""

import numpy as np

from ..core.types import FloatArray
from .column_names import is_named
from .totals import Finding

# With fewer numbers, a column can count up by chance.
_MIN_CERTAIN_COUNT = 8


def find_id_column(names: list[str], matrix: FloatArray) -> Finding | None:
    """Return the last column of `matrix` that holds ids, or may. `names` has the columns' headers."""
    for column in reversed(range(len(names))):
        ids = matrix[~np.isnan(matrix[:, column]), column]
        if len(ids) < max(2, len(matrix) - 2) or (ids % 1).any() or len(np.unique(ids)) < len(ids):
            continue
        steps = np.diff(np.sort(ids))  # the largest number may be the total of the others
        are_consecutive = (steps[:-1] == 1).all() and (steps[-1] == 1 or ids.max() == ids.sum() / 2)
        counts_up = are_consecutive and (np.diff(ids) == 1).sum() >= len(ids) - 3
        row_maxima = np.nan_to_num(np.delete(matrix, column, axis=1)).max(axis=1, initial=0)
        is_large, is_long = np.median(ids) > 2 * np.median(row_maxima), len(ids) >= _MIN_CERTAIN_COUNT
        has_name = is_named(names[column], "id")
        if len(ids) > 2 and sum([is_long, are_consecutive, counts_up or is_large, has_name]) >= 3:
            return Finding(column, "ids", is_certain=True)
        is_suspicious = len(ids) > 3 and (is_large or (np.diff(ids) > 0).all())
        if has_name and (is_long or is_suspicious or len(ids) == 2):
            return Finding(column, "ids")
    return None
