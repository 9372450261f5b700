"""Variances over units of which some pairs are related, and so may have correlated values.

The variance of a sum is estimated by adding the products of all related pairs to the squares. For disjoint
clusters that is the cluster-robust variance. The relation need not be transitive.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import stdtrit

from ..core.types import BoolArray, FloatArray

# The key in `Evaluation.tables` of a table with `RELATED_COLUMNS`. Units that share a key are related. Two
# units with opposite signs for a key are expected to deviate in opposite directions.
RELATED_TABLE = "related"
RELATED_COLUMNS = ["unit", "key", "sign"]
# With fewer, no variance can be estimated.
_MIN_DEGREES_OF_FREEDOM = 0.5
_MAX_LEVERAGE = 0.9


def build_related_table(keys: Iterable[tuple[str, str]]) -> pd.DataFrame:
    """Return the `RELATED_TABLE` for pairs of a unit and a key, without the keys that only one unit has."""
    units_by_key = defaultdict(list)
    for unit, key in keys:
        units_by_key[key].append(unit)
    rows = [(unit, key, 1) for key, units in units_by_key.items() if len(units) > 1 for unit in units]
    return pd.DataFrame(rows, columns=RELATED_COLUMNS)


def build_incidence_matrix(keys_by_row: Iterable[Iterable[tuple[str, int]]]) -> Any:
    """Return a sparse matrix of rows × distinct keys, from each row's pairs of a key and its value."""
    columns: dict[str, int] = {}
    values, indices, boundaries = [], [], [0]
    for pairs in keys_by_row:
        for key, value in pairs:
            indices.append(columns.setdefault(key, len(columns)))
            values.append(value)
        boundaries.append(len(indices))
    return csr_array((values, indices, boundaries), (len(boundaries) - 1, len(columns)), dtype=np.int32)


class Dependence:
    """The relation among `units` that the table `related` states. By default, no units are related.

    Every array of values has the units on its first axis.
    """

    def __init__(self, related: pd.DataFrame | None = None, units: Sequence[object] = ()) -> None:
        keys_by_unit = defaultdict(set)
        for unit, key, sign in () if related is None else related[RELATED_COLUMNS].itertuples(index=False):
            keys_by_unit[unit].add((f"key {key}", int(sign)))
        # Units with equal keys are one node, so that a large cluster needs no pairs.
        signatures = [frozenset(keys_by_unit[unit] or {(f"unit {unit}", 1)}) for unit in units]
        nodes = {signature: str(index) for index, signature in enumerate(dict.fromkeys(signatures))}
        self._members = build_incidence_matrix([(nodes[signature], 1)] for signature in signatures).T
        keys = build_incidence_matrix(nodes)
        # Of shape (nodes, nodes). A link is negative only if the signs of all shared keys are opposite.
        shared_counts = abs(keys) @ abs(keys).T
        self._links = 2 * (shared_counts + keys @ keys.T).sign() - shared_counts.sign()
        self.unit_count = len(units)
        self.has_links = abs(self._links).sum() > len(nodes) or len(nodes) < len(units)

    def count_independent(self, mask: BoolArray | None = None) -> float:
        """Return how many independent units those in `mask` equal. For equal clusters, it is their count."""
        selected = np.ones(self.unit_count) if mask is None else mask.astype(float)
        if not self.has_links:
            return float(selected.sum())
        sizes = self._members @ selected
        return float(sizes.sum() ** 2 / max(sizes @ self._links @ sizes, sizes.sum()))

    def compute_design_effects(self, terms: FloatArray) -> FloatArray:
        """Return the factor, at least 1, by which the relation raises the variance of each column's sum.

        A column of zeros shows no correlation, so its related units are taken to be fully correlated.
        """
        if not self.has_links:
            return np.ones(terms.shape[1:])
        sums, squares = self._members @ terms, np.square(terms).sum(axis=0)
        ratios = (sums * (abs(self._links) @ sums)).sum(axis=0) / np.maximum(squares, 1e-20)
        return np.where(squares > 1e-20, ratios.clip(min=1), self.unit_count / self.count_independent())

    def estimate_coefficient_variance(self, design: FloatArray, residuals: FloatArray) -> float:
        """Return the cluster jackknife's variance of the first coefficient of a regression on `design`."""
        inverse = np.linalg.pinv(design)
        # The leverage of a unit together with its related ones.
        leverages = (design * (self._members.T @ (self._links @ (self._members @ inverse.T)))).sum(axis=1)
        sums = self._members @ (inverse[0] * residuals / (1 - leverages.clip(0, _MAX_LEVERAGE)))
        return float(sums @ abs(self._links) @ sums * (1 - 1 / self.count_independent()))

    def can_estimate(self, term_count: int) -> bool:
        """Return whether a regression on `term_count` terms leaves independent units for its variance."""
        return self.count_independent() >= term_count + _MIN_DEGREES_OF_FREEDOM

    def count_degrees_of_freedom(self, term_count: int = 1) -> float:
        """Return the count of independent units minus `term_count`, or infinity if there are no units."""
        return (
            max(self.count_independent() - term_count, _MIN_DEGREES_OF_FREEDOM)
            if self.unit_count
            else math.inf
        )

    def estimate_variance_factor(self, residuals: FloatArray, term_count: int = 1) -> float:
        """Return the corrected design effect of the `residuals` of a regression on `term_count` terms."""
        return self.correct_design_effect(float(self.compute_design_effects(residuals)), term_count)

    def correct_design_effect(self, design_effect: float, term_count: int = 1) -> float:
        """Return `design_effect` corrected for `term_count` terms, each of which fits a whole cluster."""
        if not self.has_links:
            return design_effect
        degrees_of_freedom = self.count_degrees_of_freedom(term_count)
        return design_effect * (1 + term_count / degrees_of_freedom) * (1 - term_count / self.unit_count)

    @property
    def quantile_factor(self) -> float:
        """The factor on a variance that widens a 95% interval as the loss of degrees of freedom does."""
        if not self.has_links:
            return 1.0
        return (
            float(stdtrit(self.count_degrees_of_freedom(), 0.975) / stdtrit(self.unit_count - 1, 0.975)) ** 2
        )


INDEPENDENT = Dependence()
