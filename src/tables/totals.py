"""Columns of a matrix that summarise the others. Their numbers show that, and a name lowers the threshold."""

from typing import NamedTuple

import numpy as np

from ..core.types import FloatArray
from .column_names import is_named

# With fewer numbers, a column can be the sum of the others by chance.
_MIN_CERTAIN_CELLS = 12
_MAX_CERTAIN_CHANCE = 1e-4


class Finding(NamedTuple):
    """The `column`, an index, holds `content` in place of weights or, unless `is_certain`, it may."""

    column: int
    content: str
    is_certain: bool = False


def is_total_name(name: str) -> bool:
    """Return whether `name` is that of a sum, a mean or another statistic."""
    return is_named(name, "sum", "mean", "std", "other")


def find_total_column(names: list[str], matrix: FloatArray, in_list: bool = False) -> Finding | None:
    """Return a column of `matrix` that is the sum or the mean of the others. `in_list` ignores doubts."""
    values, named_mask = np.nan_to_num(matrix), np.array(list(map(is_total_name, names)))
    rounding, sums, unnamed_sums = _get_rounding(values), values.sum(axis=1), values @ ~named_mask
    candidates = named_mask | (values.sum(axis=0) >= 0.3 * unnamed_sums.sum())
    candidates[[0, -1]] = True
    # In a list of 1s, a target that every source has is a wider category.
    for index in np.flatnonzero(
        named_mask if in_list and np.isin(values, (0, 1)).all() else candidates
    ).tolist():
        column, has_name = matrix[:, index], bool(named_mask[index])
        tolerance = 0.2 if has_name else 0.05
        # A real target may have a total's name, so the sum is tried with and without such columns.
        for total, count in (
            (sums - values[:, index], len(names) - 1),
            (unnamed_sums - values[:, index] * (not has_name), (~named_mask).sum() - (not has_name)),
        ):
            is_certain = has_name or count * len(column) >= _MIN_CERTAIN_CELLS
            is_sum = count >= 2 and _is_close(column, total, rounding * count, tolerance)
            if is_sum and (is_certain or not in_list):
                return Finding(index, "totals", is_certain)
            is_mean = count >= 2 and _is_close(column, total / count, rounding, tolerance)
            if is_mean and ((has_name and (column % 1).any()) or _is_beyond_chance(values, column)):
                return Finding(index, "means", is_certain=True)
    return None


def _get_rounding(values: FloatArray) -> float:
    """Return half of the last decimal digit that `values` use."""
    digit_count = next((n for n in range(8) if np.allclose(values, values.round(n), rtol=0, atol=1e-12)), 8)
    return 0.5 * 10.0**-digit_count


def _is_close(column: FloatArray, expected: FloatArray, rounding: float, tolerance: float) -> bool:
    """Allow for one empty corner, and for the `rounding` of both, up to the relative `tolerance`."""
    column_rounding = _get_rounding(np.nan_to_num(column))
    max_errors = np.maximum(tolerance * np.abs(expected), min(2 * column_rounding, 0.1))
    wrong = np.abs(np.nan_to_num(column) - expected) > max_errors.clip(max=column_rounding + rounding) + 1e-9
    has_empty_corner = wrong.sum() == 1 and np.isnan(column[wrong]).all() and wrong[[0, -1]].any()
    return bool(not wrong.any() or (has_empty_corner and len(column) > 3))


def _is_beyond_chance(values: FloatArray, means: FloatArray) -> bool:
    """Return whether a real column would hardly match `means` so closely. Proportions fix one number."""
    closeness = 4 * _get_rounding(np.nan_to_num(means)) / np.maximum(values.std(axis=1), 1e-12)
    return bool(np.sort(closeness.clip(max=1))[1:].prod() < _MAX_CERTAIN_CHANCE)


def find_outlying_column(names: list[str], matrix: FloatArray) -> Finding | None:
    """Return a column that is unlike the others, such as outdated totals, counts of raters, or years."""
    values, last = np.nan_to_num(matrix), len(names) - 1
    named = {index for index, name in enumerate(names) if is_total_name(name)}
    for index in sorted({*named, 0, last, int(values.sum(axis=0).argmax())}) if last > 0 else ():
        column, others = values[:, index], np.delete(values, index, axis=1)
        is_near_mean = (np.abs(column - others.mean(axis=1)) < others.std(axis=1) / 6).all()
        is_large_table = len(column) > 2 and last > 1
        are_percentages = len(column) > 3 and np.allclose(others.sum(axis=1), 100, atol=2)
        if is_named(names[index], "std", "other"):
            return Finding(index, "a statistic of the others")
        if index in named & {0, last} and is_near_mean and (column % 1).all():
            return Finding(index, "means, though not quite those of the others")
        if is_large_table and index in named and (column >= others.max(axis=1)).all():
            return Finding(index, "totals, though they do not add up")
        if is_large_table and column.min() > others.max() * (1 if others.max() <= 1 else 10):
            return Finding(index, "ids or counts, as its numbers are far larger than the rest")
        if are_percentages and np.median(column) > 4:
            return Finding(index, "counts, as the others are percentages that add up without it")
    return None
