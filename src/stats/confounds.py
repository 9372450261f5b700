"""What a table's groups and covariates explain of its gold. Both arrays have the shape (rows, columns)."""

from itertools import combinations

import numpy as np

from ..core.types import FloatArray, IntArray
from .auc import compute_centred_ranks

# Rows in a block of this size have nearly equal covariates, and still leave enough permutations.
_BLOCK_SIZE = 5
_MAX_KNOTS, _ROWS_PER_KNOT = 8, 20


def predict_from_groups(gold: FloatArray, groups: IntArray) -> FloatArray:
    """Return the mean `gold` of the other rows in each row's group or, if it has none, of all rows."""
    labelled_mask, values = ~np.isnan(gold), np.nan_to_num(gold)
    predictions = np.empty(gold.shape)
    overall = values.sum(axis=0) / np.maximum(labelled_mask.sum(axis=0), 1)
    for rows in np.unique(groups)[:, None] == groups:
        other_counts = labelled_mask[rows].sum(axis=0) - labelled_mask[rows]
        means = (values[rows].sum(axis=0) - values[rows]) / np.maximum(other_counts, 1)
        predictions[rows] = np.where(other_counts > 0, means, overall)
    # Equal means must tie, whatever the order of their sums.
    return np.asarray((predictions / np.maximum(np.abs(values).max(axis=0), 1e-300)).round(12))


def compute_rank_residuals(
    gold: FloatArray, scores: FloatArray, covariates: FloatArray, curved: bool = False
) -> tuple[FloatArray, FloatArray]:
    """Return the residuals of the ranks of `gold`, and of `scores`, regressed on those of `covariates`.

    `covariates` has the shape (rows, covariates). The gold's residuals are NaN where the gold is.
    With `curved`, each column's regression has the terms of `_build_curved_design` too.
    """
    residuals = np.stack([np.full(gold.shape, np.nan), np.zeros(gold.shape)])
    for column in np.flatnonzero(~np.isnan(gold).all(axis=0)):
        rows = ~np.isnan(gold[:, column])
        ranks = compute_centred_ranks(np.stack([gold[rows, column], scores[rows, column]])).T  # (rows, 2)
        design = compute_centred_ranks(covariates[rows].T).T
        if curved:
            design = _build_curved_design(design, covariates[rows], ranks[:, 0])
        residuals[:, rows, column] = (ranks - design @ np.linalg.lstsq(design, ranks)[0]).T
    # What the covariates explain exactly must not leave rounding errors to be ranked.
    gold_residuals, score_residuals = residuals.round(6)
    return gold_residuals, score_residuals


def _build_curved_design(ranks: FloatArray, values: FloatArray, gold: FloatArray) -> FloatArray:
    """Return the covariates' `ranks`, `values` and interactions, and a spline of their prediction of `gold`.

    The spline follows gold that is any smooth function of a weighted sum of the covariates.
    """
    products = [first * second / len(gold) for first, second in combinations(ranks.T, 2)]
    design = np.column_stack([ranks, values, *products])
    design -= design.mean(axis=0)
    prediction = design @ np.linalg.lstsq(design, gold)[0]
    knot_count = min(_MAX_KNOTS, len(gold) // _ROWS_PER_KNOT)
    knots = np.quantile(prediction, np.arange(1, knot_count + 1) / (knot_count + 1))
    hinges = (prediction[:, None] - knots).clip(min=0)
    return np.column_stack([design, hinges - hinges.mean(axis=0)])


def list_neighbour_blocks(covariates: FloatArray, seed: int) -> list[IntArray]:
    """Return divisions of the rows into blocks of neighbours: in each of `covariates`, and in all at once."""
    subsets = [*covariates.T[:, :, None], covariates] if covariates.shape[1] > 1 else [covariates]
    return [_assign_blocks(subset, seed) for subset in subsets]


def _assign_blocks(covariates: FloatArray, seed: int) -> IntArray:
    """Return a block index for each row. Each covariate in turn divides the blocks into equal parts."""
    row_count, covariate_count = covariates.shape
    part_count = max(1, int((row_count / _BLOCK_SIZE) ** (1 / covariate_count) + 1e-9))
    blocks, tie_breaks = np.zeros(row_count, int), np.random.default_rng(seed).random([row_count])
    for index, covariate in enumerate(covariates.T, start=1):
        blocks = np.argsort(np.lexsort((tie_breaks, covariate, blocks))) * part_count**index // row_count
    return blocks
