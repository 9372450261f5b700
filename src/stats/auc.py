"""The weighted AUC: how often a column of scores orders two rows as the gold does.

Each pair of rows is weighted by the difference of its gold, and a tied score counts half. That equals 1/2 +
cov(gold, rank(score)) / (2 · cov(gold, rank(gold))), and for 0/1 gold it is the area under the ROC curve.
`gold` and `scores` have the shape (rows, columns). Each column ignores its rows whose gold is NaN.
With `groups`, a group index for each row, only pairs in the same group count.
"""

import numpy as np

from ..core.types import BoolArray, FloatArray, IntArray

# The number of simulated cells in a ceiling, which gives it a Monte Carlo error of about 0.001.
_CEILING_CELL_COUNT = 100_000


def compute_centred_ranks(values: FloatArray) -> FloatArray:
    """Return the mid-ranks of `values` along the last axis, minus their mean. NaN has no rank, and gives 0.

    `scipy.stats.rankdata` is not used, because importing it would add about a third to a cached run's time.
    """
    length = values.shape[-1]
    order = np.argsort(values, axis=-1)
    order += np.arange(0, values.size, length).reshape(*values.shape[:-1], 1)  # indices into the flat array
    sorted_values = values.take(order)
    starts_tie_group = np.ones(values.shape, bool)
    starts_tie_group[..., 1:] = sorted_values[..., 1:] != sorted_values[..., :-1]
    ranks = np.empty(values.shape)
    if starts_tie_group.all():
        ranks.ravel()[order] = np.arange(length) - (length - 1) / 2
    else:
        group_starts = np.flatnonzero(starts_tie_group)
        group_sizes = np.diff(group_starts, append=values.size)
        group_ranks = group_starts % length + (group_sizes - length) / 2
        ranks.ravel()[order.ravel()] = np.repeat(group_ranks, group_sizes)
    if np.isnan(sorted_values[..., -1]).any():  # NaN is sorted last
        nan_mask = np.isnan(values)
        return np.where(nan_mask, 0, ranks + nan_mask.sum(axis=-1, keepdims=True) / 2)
    return ranks


def compute_group_ranks(values: FloatArray, groups: IntArray | None) -> FloatArray:
    """Return `compute_centred_ranks(values)` within each of `groups`. None is one group."""
    if groups is None:
        return compute_centred_ranks(values)
    ranks = np.empty(values.shape)
    for group in np.unique(groups):
        ranks[..., groups == group] = compute_centred_ranks(values[..., groups == group])
    return ranks


def find_varying_columns(gold: FloatArray) -> BoolArray:
    """Return a mask of the columns of `gold` that have at least two distinct values, ignoring NaN."""
    return np.asarray(np.fmax.reduce(gold, axis=0) > np.fmin.reduce(gold, axis=0))


def rank_labelled_scores(gold: FloatArray, scores: FloatArray, groups: IntArray | None = None) -> FloatArray:
    """Return each score's centred rank within its column, among the rows whose `gold` is not NaN."""
    return compute_group_ranks(np.where(np.isnan(gold), np.nan, scores).T, groups).T


def compute_rank_weights(gold: FloatArray, groups: IntArray | None = None) -> FloatArray:
    """Return the weights whose dot product with a column's centred score ranks is its AUC minus 1/2.

    They have the shape of `gold`, and are NaN in a column whose gold does not vary.
    """
    centred = np.empty(gold.shape)
    for rows in [slice(None)] if groups is None else np.unique(groups)[:, None] == groups:
        labelled_counts = np.count_nonzero(~np.isnan(gold[rows]), axis=0)
        centred[rows] = np.nan_to_num(
            gold[rows] - np.nansum(gold[rows], axis=0) / np.maximum(labelled_counts, 1)
        )
    ranks = compute_group_ranks(gold.T, groups).T
    return np.asarray(centred / np.where(ranks.any(axis=0), 2 * (centred * ranks).sum(axis=0), np.nan))


def compute_column_aucs(gold: FloatArray, scores: FloatArray, groups: IntArray | None = None) -> FloatArray:
    """Return each column's AUC, of shape (columns,). It is NaN where `gold` does not vary."""
    aucs = 0.5 + (compute_rank_weights(gold, groups) * rank_labelled_scores(gold, scores, groups)).sum(axis=0)
    return np.asarray(aucs.clip(0, 1))


def compute_auc(gold: FloatArray, scores: FloatArray, groups: IntArray | None = None) -> float:
    """Return the mean AUC over the columns whose `gold` varies."""
    return float(np.nanmean(compute_column_aucs(gold, scores, groups)))


def estimate_auc_ceiling(gold: FloatArray, errors: FloatArray) -> float:
    """Return the mean `auc` of the estimated true values against simulated new ratings.

    `errors` holds the standard errors of `gold`. The gold's variance includes theirs, so each column is
    shrunk towards its mean until only the variance of the true values remains.
    """
    generator, varying_mask = np.random.default_rng(0), find_varying_columns(gold)
    gold = gold[:, varying_mask]
    errors = np.where(np.isnan(gold), np.nan, np.nan_to_num(errors[:, varying_mask]))
    reliability = (1 - np.nanmean(errors**2, axis=0) / np.nanvar(gold, axis=0)).clip(min=0)
    mean = np.nanmean(gold, axis=0)
    truth = mean + np.sqrt(reliability) * (gold - mean)
    copy_count = int(np.clip(_CEILING_CELL_COUNT // gold.size, 2, 1000))
    return float(np.mean([compute_auc(generator.normal(truth, errors), truth) for _ in range(copy_count)]))


def compute_rank_errors(gold: FloatArray, scores: FloatArray) -> FloatArray:
    """Return by how many ranks each of `scores` lies above the range of ranks that its `gold` implies.

    Both have the shape (rows,). The result is negative for a score that ranks too low, and 0 where gold is
    NaN.
    """
    labelled_mask = ~np.isnan(gold)
    sorted_gold = np.sort(gold[labelled_mask])
    ranks = compute_centred_ranks(scores[labelled_mask]) + (labelled_mask.sum() - 1) / 2
    lowest = np.searchsorted(sorted_gold, gold[labelled_mask])
    highest = np.searchsorted(sorted_gold, gold[labelled_mask], "right") - 1
    rank_errors = np.zeros(len(gold))
    rank_errors[labelled_mask] = ranks - ranks.clip(lowest, highest)
    return rank_errors


def compute_permuted_aucs(
    gold: FloatArray, scores: FloatArray, permutations: IntArray, groups: IntArray | None = None
) -> FloatArray:
    """Return each column's AUC against `gold[permutation]`, of shape (permutations, columns).

    `permutations` has the shape (permutations, rows). `gold` must not contain NaN.
    """
    weights, ranks = compute_rank_weights(gold, groups).T, compute_group_ranks(scores.T, groups)
    columns = zip(weights, ranks, strict=True)
    return np.column_stack([0.5 + weight[permutations] @ rank for weight, rank in columns])


def compute_jackknife_aucs(gold: FloatArray, scores: FloatArray) -> FloatArray:
    """Return each column's AUC with each row left out in turn, of shape (rows, columns).

    It is NaN where the column's remaining gold does not vary.
    """
    aucs = np.full(gold.shape, np.nan)
    for column in np.flatnonzero(find_varying_columns(gold)):
        labelled_mask = ~np.isnan(gold[:, column])
        column_gold, column_scores = gold[labelled_mask, column], scores[labelled_mask, column]
        concordance, max_concordance = np.zeros((2, len(gold)))
        concordance[labelled_mask] = _compute_concordance(column_gold, column_scores)
        max_concordance[labelled_mask] = _compute_concordance(column_gold, column_gold)
        # Each pair is in the sums twice, once for each of its rows.
        remaining = max_concordance.sum() - 2 * max_concordance
        still_varies = remaining > 1e-9 * max_concordance.sum()
        remaining_concordance = concordance.sum() - 2 * concordance
        aucs[still_varies, column] = 0.5 + remaining_concordance[still_varies] / (2 * remaining[still_varies])
    return aucs


def _compute_concordance(gold: FloatArray, scores: FloatArray) -> FloatArray:
    """For each row i, return the sum over all rows j of (gold i − gold j) · sign(score i − score j)."""
    gold = gold - np.median(gold)
    _, levels, counts = np.unique(scores, return_inverse=True, return_counts=True)

    def subtract_higher_from_lower(amounts: FloatArray | IntArray) -> FloatArray:
        return np.asarray((2 * np.cumsum(amounts) - amounts - amounts.sum())[levels])

    return gold * subtract_higher_from_lower(counts) - subtract_higher_from_lower(np.bincount(levels, gold))


def compute_null_variance(gold: FloatArray, scores: FloatArray) -> float:
    """Return the variance of the AUC over all permutations of the rows, assuming no tied scores."""
    weights = compute_rank_weights(gold)
    varying_mask = ~np.isnan(weights[0])
    ranks = rank_labelled_scores(gold, scores)[:, varying_mask]
    labelled_counts = np.count_nonzero(~np.isnan(gold[:, varying_mask]), axis=0)
    # The factor is the SD of a column's ranks.
    weights = weights[:, varying_mask] * np.sqrt(labelled_counts * (labelled_counts + 1) / 12)
    row_count, column_count = weights.shape
    norms = np.linalg.norm(ranks, axis=0)
    directions = ranks / np.where(norms > 0, norms, 1)
    # The columns' covariances, summed through the smaller of two square matrices.
    if column_count <= row_count:
        total = np.vdot(weights.T @ weights, directions.T @ directions)
    else:
        total = np.square(weights @ directions.T).sum()
    total += np.square(weights[:, norms == 0]).sum()
    # Anticorrelated columns can cancel in this sample but not in another, so the variance has a lower bound.
    total = max(total, np.square(weights).sum() / 4)
    return float(total / column_count**2)
