"""The mean of Spearman's correlation over the columns of a table, each on its rows with known gold.

For gold that is replaced by its ranks, the correlation is 2 · AUC − 1, apart from ties. So it takes its
interval and its jackknife from the AUC.
"""

import numpy as np

from ..core.types import FloatArray
from .auc import find_varying_columns, rank_labelled_scores
from .dependence import INDEPENDENT, Dependence
from .intervals import Influence, compute_auc_influence, compute_auc_interval


def compute_column_spearmans(gold: FloatArray, scores: FloatArray) -> FloatArray:
    """Return each column's correlation. It is 0 for constant `scores`, and NaN for constant `gold`."""
    x, y = rank_labelled_scores(gold, gold), rank_labelled_scores(gold, scores)
    norms = np.linalg.norm(x, axis=0) * np.linalg.norm(y, axis=0)
    correlations = (x * y).sum(axis=0) / np.where(norms > 0, norms, 1)
    return np.where(find_varying_columns(gold), correlations, np.nan)


def compute_spearman(gold: FloatArray, scores: FloatArray) -> float:
    """Return the mean of `compute_column_spearmans`."""
    return float(np.nanmean(compute_column_spearmans(gold, scores)))


def rank_gold(gold: FloatArray) -> FloatArray:
    """Return the ranks in each column of `gold`, with NaN where it has NaN."""
    return np.where(np.isnan(gold), np.nan, rank_labelled_scores(gold, gold))


def compute_spearman_interval(
    gold: FloatArray, scores: FloatArray, trained: bool, dependence: Dependence = INDEPENDENT
) -> tuple[float, float]:
    """Return the 95% interval of `compute_spearman`. The parameters are those of `compute_auc_interval`."""
    ranks = rank_gold(gold)
    bounds = np.array(compute_auc_interval(ranks, scores, trained, dependence))
    offsets = (bounds - compute_auc_influence(ranks, scores).auc) * 2 * _compute_tie_factor(gold, scores)
    low, high = (compute_spearman(gold, scores) + offsets).clip(-1, 1).tolist()
    return low, high


def compute_spearman_influence(gold: FloatArray, scores: FloatArray) -> Influence:
    """Return (1 + `compute_spearman`) / 2, which has the scale of an AUC, with each row's influence on it."""
    rows = compute_auc_influence(rank_gold(gold), scores).rows * _compute_tie_factor(gold, scores)
    return Influence((1 + compute_spearman(gold, scores)) / 2, rows)


def _compute_tie_factor(gold: FloatArray, scores: FloatArray) -> float:
    """Return the mean ratio of the correlation to 2 · AUC − 1, which is that of the ranks' spreads."""
    varying_mask = find_varying_columns(gold)
    gold_norms, score_norms = (
        np.linalg.norm(rank_labelled_scores(gold, values), axis=0)[varying_mask] for values in (gold, scores)
    )
    return float(np.mean(gold_norms / np.where(score_norms > 0, score_norms, gold_norms)))
