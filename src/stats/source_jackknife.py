"""Tests and intervals for rows that are sets of sources, such as pairs or triples.

Rows that share a source are not independent. The jackknife therefore leaves out one source at a time, with
all of its rows. It is linearised, so that it needs one pass over the rows.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

from ..core.types import FloatArray, IntArray
from .dependence import Dependence
from .intervals import compute_wilson_interval
from .paired_tests import Difference, run_t_test
from .permutation import TRAINED_VARIANCE_FACTOR

_MAX_LEVERAGE = 0.9


class Estimate(NamedTuple):
    """A statistic and each row's influence on it. To first order, its error is the sum of the influences."""

    value: float
    influences: FloatArray

    @classmethod
    def from_mean(cls, values: FloatArray) -> Estimate:
        """Return the mean of `values`."""
        return cls(float(values.mean()), (values - values.mean()) / len(values))

    def subtract(self, other: Estimate) -> Estimate:
        """Return the difference from `other`, which is an estimate from the same rows."""
        return Estimate(self.value - other.value, self.influences - other.influences)


def index_distinct_rows(members: IntArray) -> IntArray:
    """Return an index for each row of `members`, which it shares with the rows that have the same sources."""
    shape = [members.max() + 1] * members.shape[1]
    return np.asarray(pd.factorize(np.ravel_multi_index(tuple(np.sort(members, axis=1).T), shape))[0])


class SourceJackknife:
    """`members` holds each row's indices into `sources`, in the shape (rows, sources per row).

    `related` is a `RELATED_TABLE` of the sources. `trained` marks scores from a cross-validated probe.
    """

    def __init__(
        self, members: IntArray, sources: Sequence[str], related: pd.DataFrame | None, trained: bool = False
    ) -> None:
        self._members, self._row_indices = members, index_distinct_rows(members)
        counts = np.bincount(members.ravel())
        self._used = np.flatnonzero(counts)
        self._sources, counts = [sources[index] for index in self._used.tolist()], counts[self._used]
        self._dependence = Dependence(related, self._sources)
        self._leverages = (counts / len(members)).clip(max=_MAX_LEVERAGE)
        self._distinct_count = int(self._row_indices.max()) + 1
        # A few sources that are in most rows give few degrees of freedom.
        effective_count = min(float(counts.sum() ** 2 / (counts @ counts)), self._distinct_count)
        self._degrees_of_freedom = max(
            1.0, min(effective_count - 1, self._dependence.count_degrees_of_freedom())
        )
        self._trained_factor = TRAINED_VARIANCE_FACTOR if trained else 1.0

    def _compute_shifts(self, estimate: Estimate) -> FloatArray:
        """Return how far the estimate falls when each source is left out."""
        weights = np.repeat(estimate.influences, self._members.shape[1])
        return np.asarray(np.bincount(self._members.ravel(), weights)[self._used] / (1 - self._leverages))

    def _estimate_unrelated_variance(self, estimate: Estimate) -> float:
        """Return the variance if no sources are related."""
        shifts, row_sums = self._compute_shifts(estimate), np.bincount(self._row_indices, estimate.influences)
        row_variance = float(row_sums @ row_sums)
        # The jackknife counts a row's own variance once for each of its sources.
        variance = float(shifts @ shifts) - (self._members.shape[1] - 1) * row_variance
        # A few rows that all agree show no variance. The last term is that of two rows that disagree.
        return max(variance, row_variance) + 2 / self._distinct_count**2

    def _estimate_design_effect(self, estimate: Estimate) -> float:
        """Return the factor by which related sources raise the variance."""
        return self._dependence.estimate_variance_factor(self._compute_shifts(estimate))

    def estimate_standard_error(self, estimate: Estimate) -> float:
        """Return the standard error of `estimate`."""
        factor = self._estimate_design_effect(estimate) * self._trained_factor
        return math.sqrt(factor * self._estimate_unrelated_variance(estimate))

    def estimate_permutation_factor(self, estimate: Estimate) -> float:
        """Return the factor on the variance of a permutation test, which separates related sources.

        Between two sets of k copies, k² pairs are copies. So the design effect counts twice.
        """
        return self._estimate_design_effect(estimate) ** 2 * self._trained_factor

    def compute_p_above_zero(self, estimate: Estimate) -> float:
        """Return the p-value of a one-sided t test."""
        return float(
            stdtr(self._degrees_of_freedom, -estimate.value / self.estimate_standard_error(estimate))
        )

    def test_difference(self, difference: Estimate) -> Difference:
        """Return the two-sided t test of `difference`."""
        if not difference.value and not difference.influences.any():
            return Difference(0.0, math.nan, math.nan, 1.0)
        return run_t_test(
            difference.value, self.estimate_standard_error(difference), self._degrees_of_freedom
        )

    def _transform_correlation(self, estimate: Estimate) -> tuple[float, float]:
        """Return a correlation and its standard error on Fisher's z scale, where it is nearly normal."""
        limit = 1 - 1 / max(2, self._distinct_count)
        value = min(max(estimate.value, -limit), limit)
        return math.atanh(value), self.estimate_standard_error(estimate) / (1 - value**2)

    def compute_correlation_p(self, estimate: Estimate) -> float:
        """Return the one-sided p-value for a positive correlation."""
        z, standard_error = self._transform_correlation(estimate)
        return float(stdtr(self._degrees_of_freedom, -z / standard_error))

    def compute_correlation_interval(self, estimate: Estimate) -> tuple[float, float]:
        """Return the 95% interval of a correlation."""
        z, standard_error = self._transform_correlation(estimate)
        low, high = (math.tanh(z + sign * self._get_t_quantile() * standard_error) for sign in (-1, 1))
        return min(low, estimate.value), max(high, estimate.value)

    def compute_proportion_interval(self, estimate: Estimate) -> tuple[float, float]:
        """Return Wilson's 95% interval, for the trial count at which a proportion has this variance."""
        value, trial_count = estimate.value, self._degrees_of_freedom + 1
        if 0 < value < 1:
            variance = self.estimate_standard_error(estimate) ** 2
            trial_count = min(value * (1 - value) / variance, len(self._members))
        return compute_wilson_interval(value, trial_count * float(ndtri(0.975) / self._get_t_quantile()) ** 2)

    def compute_units(self, estimate: Estimate, name: str) -> pd.Series[float]:
        """Return a value for each source. Their mean has the value and the variance of `estimate`."""
        shifts, count = self._compute_shifts(estimate), len(self._sources)
        shifts -= shifts.mean()
        variance = self._estimate_unrelated_variance(estimate)
        scale = math.sqrt(variance * count * (count - 1) / max(float(shifts @ shifts), 1e-20))
        return pd.Series(estimate.value + scale * shifts, pd.Index(self._sources, name="source"), name=name)

    def _get_t_quantile(self) -> float:
        return float(stdtrit(self._degrees_of_freedom, 0.975))
