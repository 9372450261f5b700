"""Székely's biased distance correlation of two columns, in O(n log n) time and O(n) memory.

The `dcor` library defines the statistic, and the tests hold this kernel equal to it. It exists because
a permutation changes only one of the statistic's terms, which can be computed for many permutations at
once, and because importing `dcor` takes longer than a whole cached run.
"""

import numpy as np

from ..core.types import FloatArray, IntArray

# The element count of one batch of permutations, which keeps it in the CPU's cache.
_BATCH_ELEMENTS = 50_000


class _DistanceSummary:
    """A column's distinct values and the sums of its distance matrix."""

    def __init__(self, values: FloatArray) -> None:
        distinct, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
        distinct = distinct.astype(np.float64) - distinct[len(distinct) // 2]
        self.distinct = distinct / (np.abs(distinct).max() or 1.0)
        self.levels: IntArray = levels.astype(np.uint16 if len(distinct) <= 2**16 else np.uint32)
        self.counts, n = counts, len(values)
        mass = self.distinct * counts
        rank = 2 * np.cumsum(counts) - counts - n
        # For each level, the sum of its distances to all rows.
        self.sums = self.distinct * rank - (2 * np.cumsum(mass) - mass - mass.sum())
        self.total = float(self.sums @ counts)
        squares = 2 * n * float(counts @ (self.distinct - mass.sum() / n) ** 2)
        self.variance = squares - 2 / n * float(counts @ self.sums**2) + self.total**2 / n**2


def compute_dcor(x: FloatArray, y: FloatArray) -> float:
    """Return the distance correlation of the flattened `x` and `y`. It is 0 if either is constant."""
    x, y = x.reshape(-1, 1), y.reshape(-1, 1)
    return float(compute_permuted_dcors(x, y, np.arange(len(x))[None])[0])


def compute_permuted_dcors(x: FloatArray, y: FloatArray, permutations: IntArray) -> FloatArray:
    """Return the distance correlation of `x[permutation]` and `y`, both flattened, for each permutation.

    `x` and `y` have the same shape, and `permutations` has the shape (permutations, len(x)).
    """
    a, b = _DistanceSummary(x.ravel()), _DistanceSummary(y.ravel())
    if len(a.distinct) == 1 or len(b.distinct) == 1:
        return np.zeros(len(permutations))
    if len(a.distinct) > len(b.distinct):  # the work grows with the number of levels in `a`
        a, b, permutations = b, a, np.argsort(permutations, axis=1)
    n = x.size
    b_order = np.argsort(b.levels, kind="stable")
    b_values, b_sums = b.distinct[b.levels[b_order]], b.sums[b.levels[b_order]]
    passes = _plan_bit_passes(a)
    covariances = []
    batch_count = min(len(permutations), -(-len(permutations) * n // _BATCH_ELEMENTS))
    for batch in np.array_split(permutations, batch_count):
        levels = a.levels.reshape(x.shape)[batch].reshape(len(batch), n).take(b_order, axis=1)
        products = _sum_distance_products(levels, b_values, b_sums, passes)
        covariances.append(products - 2 / n * (a.sums.take(levels) @ b_sums) + a.total * b.total / n**2)
    squared_correlations = np.concatenate(covariances) / np.sqrt(a.variance * b.variance)
    return np.asarray(np.sqrt(squared_correlations.clip(0, 1)))


def _plan_bit_passes(a: _DistanceSummary) -> list[tuple[FloatArray, IntArray, IntArray]]:
    """For each count of low bits dropped from the levels, return the level weights and group extents."""
    level = np.arange(len(a.distinct))
    bits = int(level[-1]).bit_length()
    sides = [0 * level, *(2 * (level >> bit & 1) - 1 for bit in range(bits)), 0 * level]
    passes = []
    for dropped_bits in range(bits + 1):
        sizes = np.add.reduceat(a.counts, level[:: 2**dropped_bits])
        weights = a.distinct * (sides[dropped_bits] - sides[dropped_bits + 1])
        passes.append((weights, sizes, np.cumsum(sizes) - sizes))
    return passes


def _sum_distance_products(
    levels: IntArray, y: FloatArray, y_sums: FloatArray, passes: list[tuple[FloatArray, IntArray, IntArray]]
) -> FloatArray:
    """Return Σ |xi − xj| |yi − yj| for each row of `levels`: x's levels, in ascending order of `y`.

    The highest bit in which two levels differ decides which is the larger. Summing over the bits leaves each
    x times its y's distances within the group of rows that have the same higher bits. A stable sort by those
    bits keeps y ascending in each group, so one cumulative sum gives these distances.
    """
    total = passes[-1][0].take(levels) @ y_sums
    for dropped_bits, (weights, sizes, starts) in enumerate(passes[:-1]):
        keys = levels >> dropped_bits
        order = np.argsort(keys.astype(np.uint8) if len(sizes) <= 256 else keys, axis=1, kind="stable")
        grouped = y.take(order)  # (batch, n)
        order += np.arange(0, levels.size, levels.shape[1])[:, None]
        weight = weights.take(levels.take(order))
        cumulative = np.cumsum(grouped, axis=1)
        # A row's distances in its group: y·(2·rank − size + 2) − 2·cumulative + its values at both ends.
        ends = cumulative[:, starts + sizes - 1] + cumulative[:, starts] - grouped[:, starts]
        grouped *= 2 * np.arange(1, len(y) + 1) - np.repeat(2 * starts + sizes, sizes)
        total += np.einsum("ij,ij->i", weight, grouped) - 2 * np.einsum("ij,ij->i", weight, cumulative)
        total += np.einsum("ij,ij->i", np.add.reduceat(weight, starts, axis=1), ends)
    return np.asarray(2 * total)
