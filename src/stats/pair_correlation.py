"""Rank correlations between two similarities of the same pairs of sources, and the Mantel test."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..core.progress import track_progress
from ..core.types import FloatArray, IntArray
from .auc import compute_centred_ranks
from .source_jackknife import Estimate

# Above this, a permutation takes its ranks from the whole matrix. That test is exact too, and needs no sort.
_MAX_RERANKED_PAIRS = 20_000
_BATCH_ELEMENTS = 200_000
# With a larger proportion of all pairs, it is faster to permute whole rows of the matrix.
_MIN_DENSITY = 0.25
_BLOCK_ROWS, _BLOCK_PERMUTATIONS = 32, 50
# A smaller sum of squared ranks is a rounding error.
_MIN_SUM_OF_SQUARES = 1e-6


def estimate_spearman(gold: FloatArray, scores: FloatArray) -> Estimate:
    """Return Spearman's correlation, which is 0 if either is constant."""
    x, y = compute_centred_ranks(gold), compute_centred_ranks(scores)
    products = [u * v + _sum_above(u, v) + _sum_above(v, u) for u, v in ((x, y), (x, x), (y, y))]
    return _estimate_correlation(x, y, *products)


def _sum_above(ranks: FloatArray, values: FloatArray) -> FloatArray:
    """Return for each row the sum of `values` over the rows with higher `ranks`. A tie counts half."""
    levels = (2 * ranks + len(ranks) - 1).astype(np.intp)
    sums = np.bincount(levels, values)
    return np.asarray((sums.sum() - sums.cumsum() + sums / 2)[levels])


def _estimate_correlation(
    x: FloatArray, y: FloatArray, xy: FloatArray, xx: FloatArray, yy: FloatArray
) -> Estimate:
    """`xy`, `xx` and `yy` are each row's influence on those sums of products, up to a constant."""
    x_squares, y_squares = float(x @ x), float(y @ y)
    if min(x_squares, y_squares) < _MIN_SUM_OF_SQUARES:
        return Estimate(0.0, np.zeros(len(x)))
    norm = math.sqrt(x_squares * y_squares)
    correlation = min(max(float(x @ y) / norm, -1.0), 1.0)
    influences = xy / norm - correlation / 2 * (xx / x_squares + yy / y_squares)
    return Estimate(correlation, influences - influences.mean())


def _estimate_residual_correlation(x: FloatArray, y: FloatArray, term_count: int) -> Estimate:
    value, influences = _estimate_correlation(x, y, x * y, x * x, y * y)
    return Estimate(value, influences * math.sqrt(len(x) / max(len(x) - term_count, 1)))


def centre_ranks_in_strata(values: FloatArray, strata: IntArray) -> FloatArray:
    """Return the ranks of `values`, minus the mean rank of each row's stratum."""
    ranks = compute_centred_ranks(values)
    means = np.bincount(strata, ranks) / np.bincount(strata).clip(min=1)
    return np.asarray(ranks - means[strata])


def estimate_stratified_spearman(gold: FloatArray, scores: FloatArray, strata: IntArray) -> Estimate:
    """Return the rank correlation that remains when each of `strata` has its own means."""
    indices, distinct = pd.factorize(strata)
    x, y = centre_ranks_in_strata(gold, indices), centre_ranks_in_strata(scores, indices)
    return _estimate_residual_correlation(x, y, len(distinct))


def estimate_partial_spearman(gold: FloatArray, scores: FloatArray, covariates: list[FloatArray]) -> Estimate:
    """Return the correlation of the ranks' residuals, after a regression on `covariates`.

    A linear fit would leave a covariate's curved effect in both residuals. So each has four terms: its value,
    and the first three powers of its rank.
    """
    design: FloatArray = np.empty((4 * len(covariates), len(gold)))  # (terms, rows)
    for index, values in enumerate(covariates):
        ranks = compute_centred_ranks(values) / len(values)
        design[4 * index : 4 * index + 4] = (
            values / (np.abs(values).max() or 1),
            ranks,
            ranks**2,
            ranks**2 * ranks,
        )
    design -= design.mean(axis=1, keepdims=True)
    targets = compute_centred_ranks(np.stack([gold, scores]))
    coefficients, _, term_count, _ = np.linalg.lstsq(design @ design.T, design @ targets.T, rcond=1e-12)
    x, y = targets - coefficients.T @ design
    if min(x @ x, y @ y) < 1e-12 * len(gold) ** 3:  # the covariates explain it exactly
        return Estimate(0.0, np.zeros(len(gold)))
    return _estimate_residual_correlation(x, y, int(term_count) + 1)


def compute_permuted_correlations(
    gold_ranks: FloatArray, matrix: FloatArray, pairs: IntArray, permutations: IntArray
) -> FloatArray:
    """Return the correlation of `gold_ranks` with the ranks of `matrix` at `pairs`, for each permutation.

    `gold_ranks` has a mean of 0. `matrix` has the shape (sources, sources), and `permutations`
    (permutations, sources). `pairs` has the shape (pairs, 2), with the lower index first.
    """
    weights = gold_ranks / (np.linalg.norm(gold_ranks) or 1)
    should_rerank, is_dense = len(pairs) <= _MAX_RERANKED_PAIRS, len(pairs) > _MIN_DENSITY * matrix.size / 2
    if not should_rerank:
        matrix = (
            (compute_centred_ranks(matrix.ravel()) / matrix.size).astype(np.float32).reshape(matrix.shape)
        )
    if is_dense and not should_rerank:
        batches = _iter_block_sums(weights, matrix, pairs, permutations)
    else:
        batches = _iter_pair_sums(weights, matrix, pairs, permutations, should_rerank)
    sums = []
    with track_progress(len(permutations), "Permuting the sources") as advance:
        for batch in batches:
            sums.append(batch)
            advance(len(batch))
    totals, squares, products = np.vstack(sums).T
    return np.asarray(products / np.sqrt((squares - totals**2 / len(pairs)).clip(min=1e-12)))


def _iter_pair_sums(
    weights: FloatArray, matrix: FloatArray, pairs: IntArray, permutations: IntArray, should_rerank: bool
) -> Iterator[FloatArray]:
    """Yield each permutation's sums of the scores, their squares, and their products with `weights`."""
    batch_size = max(1, _BATCH_ELEMENTS // len(pairs))
    for start in range(0, len(permutations), batch_size):
        first, second = (
            permutations[start : start + batch_size].take(indices, axis=1) for indices in pairs.T
        )
        scores = matrix.take(first * len(matrix) + second)  # (batch, pairs)
        scores = compute_centred_ranks(scores) if should_rerank else scores.astype(np.float64)
        yield np.column_stack([scores.sum(axis=1), np.vecdot(scores, scores), scores @ weights])


def _iter_block_sums(
    weights: FloatArray, matrix: FloatArray, pairs: IntArray, permutations: IntArray
) -> Iterator[FloatArray]:
    """Like `_iter_pair_sums`, from blocks of the upper triangle, which stay in the processor's cache."""
    mask, dense_weights = np.zeros((2, *matrix.shape), np.float32)
    mask[tuple(pairs.T)], dense_weights[tuple(pairs.T)] = 1, weights
    for offset in range(0, len(permutations), _BLOCK_PERMUTATIONS):
        batch = permutations[offset : offset + _BLOCK_PERMUTATIONS].astype(np.intp)
        sums = np.zeros((len(batch), 3))
        for start in range(0, len(matrix), _BLOCK_ROWS):
            rows, columns = slice(start, start + _BLOCK_ROWS), slice(start, None)
            block_mask, block_weights = mask[rows, columns].ravel(), dense_weights[rows, columns].ravel()
            for index, permutation in enumerate(batch):
                # No index is out of range, but that mode is the fastest.
                scores = matrix[permutation[rows]].take(permutation[columns], axis=1, mode="clip").ravel()
                scores *= block_mask
                sums[index] += scores @ block_mask, scores @ scores, scores @ block_weights
        yield sums
