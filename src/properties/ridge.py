"""The ridge regression for properties. It learns ranks, since a few outliers would dominate raw values."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core.errors import ObjectloreError
from ..core.types import FloatArray, IntArray, Refit, Scores
from ..probes.ridge import HeldOutRidge
from ..probes.splits import Splits
from ..relations.predictor import Predictor
from ..stats.auc import compute_centred_ranks

# The weight of the predicted ranks, in units of their SD, relative to the zero-shot scores.
# Chosen on half of the sources of Forbes et al.'s and THINGSplus's tables.
_RIDGE_WEIGHT = 8.0


def build_rank_predictor(kernel: FloatArray, zero_shot_scores: FloatArray, notes: Sequence[str]) -> Predictor:
    """Return a predictor that regresses each property's ranks on `kernel`, and adds `zero_shot_scores`.

    Its scores are in SDs of the training ranks. The gold's scale would bias them: without a source that has
    a high value, the training set's values are lower.
    """

    def predict(weights: FloatArray, splits: Splits) -> Scores:
        values, predicted_gold = zero_shot_scores / _RIDGE_WEIGHT, np.full(zero_shot_scores.shape, np.nan)
        offsets, refit = values[: len(weights)].T.copy(), None
        for order, columns, column_splits in _iter_labelled_subsets(weights, splits):
            labelled_rows = order[: column_splits.labelled_count]
            is_complete = len(labelled_rows) == len(weights)  # the kernel then needs no copy
            ridge = HeldOutRidge(
                kernel if is_complete else kernel[np.ix_(order, labelled_rows)], column_splits
            )
            for column in columns:
                result = _predict_column(
                    ridge, column_splits, weights[labelled_rows, column], values[order, column]
                )
                values[order, column], predicted_gold[order, column] = result
            if len(kernel) == len(weights) and not np.isnan(weights).any():
                refit = _build_refit(ridge, weights, offsets, splits.indices)
        rows = splits.test_rows
        return Scores(values[rows], trained=True, refit=refit, predicted_gold=predicted_gold[rows])

    return Predictor(predict, notes)


def _iter_labelled_subsets(
    weights: FloatArray, splits: Splits
) -> Iterator[tuple[IntArray, IntArray, Splits]]:
    """Yield each set of columns that have the same labelled rows, and so share one fit.

    With the columns come the indices of all rows, the labelled ones first, and `splits` in that order.
    """
    labelled_masks, mask_indices = np.unique(~np.isnan(weights.T), axis=0, return_inverse=True)
    for index, labelled_mask in enumerate(labelled_masks):
        if len(rows := np.flatnonzero(labelled_mask)) < 3:
            raise ObjectloreError(
                "A probe needs three or more values in each property, of sources that the model knows."
            )
        order = np.append(rows, np.delete(np.arange(len(splits.indices)), rows))
        related = None if splits.related is None else splits.related[rows][:, rows]
        subset = Splits(splits.indices[order], splits.training_masks[:, rows], slice(None), related)
        yield order, np.flatnonzero(mask_indices == index), subset


def _predict_column(
    ridge: HeldOutRidge, splits: Splits, gold: FloatArray, offsets: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each row's score and its predicted gold. Ranks and scale come from its training rows."""
    levels, level_indices = np.unique(gold, return_inverse=True)
    scores, predicted_gold = np.empty((2, len(offsets)))
    for rows, training_mask in splits.select():
        counts = np.bincount(level_indices[training_mask], minlength=len(levels))
        ranks = np.cumsum(counts, dtype=float) - (counts + counts.sum()) / 2  # each level's centred mid-rank
        ranks /= np.sqrt(counts @ ranks**2 / counts.sum()) or 1
        scores[rows] = ridge.weights[rows] @ ranks[level_indices] + offsets[rows]
        predicted_gold[rows] = _convert_ranks(scores[rows], ranks[counts > 0], levels[counts > 0])
    return scores, predicted_gold


def _convert_ranks(predicted: FloatArray, ranks: FloatArray, levels: FloatArray) -> FloatArray:
    """Return the values at `predicted` ranks, given the `ranks` of `levels`. It extrapolates linearly."""
    excess = predicted - predicted.clip(ranks[0], ranks[-1])
    slope = np.median(np.diff(levels) / np.diff(ranks)) if len(levels) > 1 and excess.any() else 0
    return np.asarray(np.interp(predicted, ranks, levels) + slope * excess)


def _build_refit(ridge: HeldOutRidge, weights: FloatArray, offsets: FloatArray, folds: IntArray) -> Refit:
    """Return the refit for the permutation test, which ranks each whole column once for all permutations."""
    ranks = compute_centred_ranks(weights.T)
    ranks /= np.maximum(ranks.std(axis=1, keepdims=True), 1e-9)
    return Refit(
        lambda permutations: ridge.predict_deviations(ranks[:, permutations]) + offsets[:, None], folds
    )
