"""Two-sided tests of the difference between two runs on the same rows."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from ..core.types import FloatArray
from .auc import compute_null_variance, find_varying_columns
from .dependence import INDEPENDENT, Dependence
from .intervals import Influence
from .permutation import TRAINED_VARIANCE_FACTOR


class Difference(NamedTuple):
    """An estimated difference, its 95% interval and its two-sided p-value."""

    value: float
    low: float
    high: float
    p: float


class AucTest:
    """A two-sided jackknife t test of the difference in AUC between sets of scores for the same `gold`.

    The terms that depend only on the gold are computed once, for all pairs of sets.
    """

    def __init__(self, gold: FloatArray, dependence: Dependence = INDEPENDENT) -> None:
        self._row_count, self._dependence = len(gold), dependence
        self._rare_class_variance = {
            trained: _compute_rare_class_variance(gold, 3 if trained else 1, dependence)
            for trained in (False, True)
        }
        # In a small table, a perfect run and a constant one can have equal influences by chance.
        self._min_variance = 4 * compute_null_variance(gold, gold) / len(gold)

    def compare(self, first: Influence, second: Influence, trained: bool) -> Difference:
        """Return the AUC of `first` minus that of `second`. `trained` is True if either is a probe."""
        differences = first.rows - second.rows
        squares, factor = differences**2, self._dependence.estimate_variance_factor(differences)
        variance = factor * float(squares.sum()) + 2 * self._rare_class_variance[trained]
        variance = max(variance, factor * self._min_variance)
        standard_error = math.sqrt(variance * (TRAINED_VARIANCE_FACTOR if trained else 1))
        # Satterthwaite's approximation: a variance that comes from few rows has few degrees of freedom.
        satterthwaite = 3 * variance**2 / max(factor**3 * float(squares @ squares), 1e-300)
        degrees_of_freedom = min(
            self._row_count - 1, satterthwaite, self._dependence.count_degrees_of_freedom()
        )
        return run_t_test(first.auc - second.auc, standard_error, degrees_of_freedom)


def compare_paired_means(
    first: FloatArray, second: FloatArray, dependence: Dependence = INDEPENDENT
) -> Difference:
    """Return the two-sided paired t test of `first` minus `second`, which have a value for each unit.

    A few units with equal differences would show no variance. Twice the largest squared difference is
    therefore added to the sum of squares, which approximates the exact sign test for values of 0 and 1.
    """
    differences, unit_count = first - second, len(first)
    if not differences.any():
        return Difference(0.0, math.nan, math.nan, 1.0)
    sum_of_squares = unit_count * differences.var() + 2 * np.square(differences).max()
    sum_of_squares *= dependence.estimate_variance_factor(differences - differences.mean())
    standard_error = math.sqrt(sum_of_squares / unit_count / (unit_count - 1))
    degrees_of_freedom = min(unit_count - 1, dependence.count_degrees_of_freedom())
    return run_t_test(float(differences.mean()), standard_error, degrees_of_freedom)


def compute_superiority_p(first: FloatArray, second: FloatArray, dependence: Dependence) -> float:
    """Return the one-sided p-value of `compare_paired_means`, for `first` exceeding `second`."""
    difference = compare_paired_means(first, second, dependence)
    return difference.p / 2 if difference.value > 0 else 1 - difference.p / 2


def run_t_test(estimate: float, standard_error: float, degrees_of_freedom: float) -> Difference:
    """Return `estimate` with the interval and two-sided p-value of a t distribution."""
    half_width = float(stdtrit(degrees_of_freedom, 0.975)) * standard_error
    p = 2 * float(stdtr(degrees_of_freedom, -abs(estimate) / standard_error))
    return Difference(estimate, estimate - half_width, estimate + half_width, p)


def _compute_rare_class_variance(gold: FloatArray, max_class_size: int, dependence: Dependence) -> float:
    """Return the AUC's variance from columns in which at most `max_class_size` rows differ from the rest.

    Their ranks are treated as uniform, since the jackknife cannot leave out the only such row. Under a probe
    it also misses that two or three of them are predicted from each other, and so have correlated errors.
    """
    columns = gold[:, find_varying_columns(gold)].T
    class_sizes = []
    for values in columns:
        levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        class_sizes.append(
            dependence.count_independent(~np.isnan(values) & (values != levels[counts.argmax()]))
        )
    return sum(1 / (12 * size) for size in class_sizes if size <= max_class_size) / len(columns) ** 2
