"""Values that are no part of their scale, such as a code for a missing answer."""

import numpy as np

from ..core.errors import ObjectloreError
from ..core.types import FloatArray
from .table import Table

# What survey tools write for a missing answer.
_LONG_CODES = (66, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9999)
_CODES = (-1, -2, -3, -7, -8, -9, 8, 9, *_LONG_CODES, *(-code for code in _LONG_CODES))
# As a multiple of the other values' range.
_MIN_CODE_DISTANCE = 3


def validate_scale(table: Table, ratings: FloatArray) -> None:
    """Raise `ObjectloreError` for a rating that is far off the scale. `ratings` has the rows of `table`."""
    values = ratings[~np.isnan(ratings)]
    if (outlier := _find_detached_code(values) or _find_far_extreme(values)) is not None:
        reason = f"the rating {outlier:g} is far off the others' scale"
        row = np.argwhere(ratings == outlier)[0, 0]
        raise table.build_error(row, f"{reason}. If it stands for no answer, leave it empty")


def validate_no_missing_code(name: str, values: FloatArray) -> None:
    """Raise `ObjectloreError` for a code far from other `values` of any scale, or the only negative one."""
    values, codes = values[~np.isnan(values)], []
    is_code = np.isin(np.abs(values), (*_LONG_CODES, 99999))
    if len(others := values[~is_code]) > 1:
        distances = np.maximum(others.min() - values, values - others.max())
        codes += list(values[is_code & (distances > _MIN_CODE_DISTANCE * np.ptp(others))])
    negative, others = np.unique(values[values < 0]), values[values >= 0]
    # -1 beside 0 and 1 is part of a scale, and beside 1 to 7 it is not.
    if len(negative) == 1 and negative[0] in _CODES and len(np.unique(others)) > 1:
        codes += [negative[0]] if negative[0] <= -9 or (others.min() >= 1 and others.max() > 3) else []
    if codes:
        raise ObjectloreError(
            f"{name} has the value {codes[0]:g}, which looks like a code for no answer. If it is, leave "
            "those cells empty. If not, add 0.5 to the whole column, which changes no metric."
        )


def _find_detached_code(ratings: FloatArray) -> float | None:
    """Extend the scale by each code that lies one step beyond its ends, and return one that is left over."""
    values = np.unique(ratings)
    scale = values[~np.isin(values, _CODES)]
    if len(scale) < 2 and len(scale := values[np.abs(values) < 10]) < 2:
        return None
    low, high, step = scale[0], scale[-1], np.median(np.diff(scale))
    for value in sorted(values, key=lambda value: max(scale[0] - value, value - scale[-1])):
        is_below_slider = value < 0 <= low and high > 10
        if is_below_slider or max(low - value, value - high) > max(1.5, 1.5 * step, (high - low) / 4):
            return float(value)
        low, high = min(low, value), max(high, value)
    return None


def _find_far_extreme(ratings: FloatArray) -> float | None:
    """Return a rare value that is further from the others than their range, such as a key pressed twice."""
    values = np.unique(ratings)
    for extreme, others in ((values[0], values[1:]), (values[-1], values[:-1])) if len(values) > 3 else ():
        if np.mean(ratings == extreme) < 0.1 and np.abs(others - extreme).min() > np.ptp(others):
            return float(extreme)
    return None
