"""Permutation tests. They move whole rows, since the cells of a row are not independent."""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from ..core.progress import track_progress
from ..core.types import FloatArray, IntArray
from .auc import compute_group_ranks, compute_rank_weights

SIGNIFICANCE_LEVEL = 0.05
# Under cross-validation, two rows each help to predict the other. Their similarity then counts twice, which
# can double a statistic's variance.
TRAINED_VARIANCE_FACTOR = 2.0
# The number of scores in one batch of refits.
_BATCH_ELEMENTS = 2_000_000


def draw_permutations(
    row_count: int, permutation_count: int, seed: int, blocks: IntArray | None = None
) -> IntArray:
    """Return the identity and then `permutation_count` random permutations, of shape (count + 1, row_count).

    `blocks` has a block index for each row, and a row is moved only within its block.
    """
    generator = np.random.default_rng(seed)
    permutations = np.tile(np.arange(row_count, dtype=np.int32), (permutation_count + 1, 1))
    if blocks is None or not blocks.any():
        permutations[1:] = generator.permuted(permutations[1:], axis=1)
        return permutations
    order = np.argsort(blocks, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1):
        permutations[1:, rows] = generator.permuted(permutations[1:, rows], axis=1)
    return permutations


def compute_p_value(observed: float, null: FloatArray) -> float:
    """Return the one-sided p-value of `observed` among the permuted statistics `null`."""
    # The tolerance counts values that differ only by rounding as ties.
    return float(1 + np.sum(null >= observed - 1e-9)) / (1 + len(null))


def compute_inflated_p_value(
    observed: float, null: FloatArray, variance_factor: float, centre: float = 0.5
) -> float:
    """Return the p-value of the AUC `observed`, with the variance of `null` about `centre` times a factor.

    Both the AUC and the z score of its p-value are scaled, and the larger p-value is returned. The first
    extends beyond the most extreme permutation. The second is valid when few rows make the distribution
    discrete.
    """
    sd_factor = math.sqrt(variance_factor)
    p_from_auc = compute_p_value(centre + (observed - centre) / sd_factor, null)
    tail_proportion = float(np.mean(null >= observed - 1e-9))
    if not 0 < tail_proportion < 1:
        return max(p_from_auc, tail_proportion)
    return max(p_from_auc, NormalDist().cdf(NormalDist().inv_cdf(tail_proportion) / sd_factor))


def compute_refitted_aucs(
    gold: FloatArray,
    refit: Callable[[IntArray], FloatArray],
    permutations: IntArray,
    groups: IntArray | None = None,
) -> FloatArray:
    """Return each column's AUC for a probe that is trained and evaluated on `gold[permutation]`.

    `refit` is a `Refit.scores`, and the result has the shape (permutations, columns).
    """
    weights, nan_mask = compute_rank_weights(gold, groups).T, np.isnan(gold.T)
    batch_size = max(1, _BATCH_ELEMENTS // gold.size)
    aucs = []
    with track_progress(len(permutations), "Refitting on permuted gold") as advance:
        for start in range(0, len(permutations), batch_size):
            batch = permutations[start : start + batch_size]
            scores = np.where(nan_mask[:, batch], np.nan, refit(batch)) if nan_mask.any() else refit(batch)
            ranks = compute_group_ranks(scores, groups)  # (columns, batch, rows)
            aucs.append(0.5 + np.einsum("cbr,cbr->bc", weights[:, batch], ranks))
            advance(len(batch))
    return np.concatenate(aucs)
