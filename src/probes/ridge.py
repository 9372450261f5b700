"""Ridge regression under cross-validation, in closed form.

With G the inverse of the penalised kernel, projected off the constant, the held-out residuals of a set E of
rows are inverse(G[E, E]) (G y)[E]. Training without E equals training on y minus those residuals. So one
matrix, which uses no labels, turns any gold into its held-out predictions, and refitting is one product.

No setting is tuned on the training rows. Holding out a row that fits well would change the tuning against
that row, which puts uninformative features below chance.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import inv
from scipy.linalg.blas import dger

from ..core.errors import ObjectloreError
from ..core.types import FloatArray
from .splits import Splits

# For a kernel whose diagonal is 1. Chosen on THINGS and CoDa.
PENALTY = 1.0
# How far holding a row out may shift its intercept, relative to the SD of the predictions for noise.
_MAX_INTERCEPT_SHIFT = 0.03


def compute_cosine_kernel(blocks: Iterable[FloatArray], training_count: int | None = None) -> FloatArray:
    """Return the cosines between all rows and the training rows, of shape (rows, training rows).

    Each of `blocks` holds some columns of the features. The training rows are the first `training_count`, or
    all rows if that is None. Only they determine the standardisation of each column.
    """
    gram: FloatArray | None = None
    squared_norms: FloatArray = np.zeros(())
    for block in blocks:
        varying = block[:, np.ptp(block[:training_count], axis=0) > 0].astype(np.float64)
        scaled = (varying - varying[:training_count].mean(axis=0)) / varying[:training_count].std(axis=0)
        product = scaled @ scaled[:training_count].T
        gram = product if gram is None else np.add(gram, product, out=gram)
        del product
        squared_norms = squared_norms + np.einsum("ij,ij->i", scaled, scaled)
    norms = np.sqrt(np.maximum(squared_norms, 1e-12))
    gram = np.asarray(gram)
    gram /= norms[:training_count]
    gram /= norms[:, None]
    return gram


class HeldOutRidge:
    """Ridge regression that predicts each test row of `splits` from its training rows.

    `kernel` has the shape (rows, labelled rows), and every `y` has the labelled rows on its last axis. Raises
    `ObjectloreError` if a split has fewer than two training rows.
    """

    def __init__(self, kernel: FloatArray, splits: Splits) -> None:
        self._splits, count = splits, splits.labelled_count
        if splits.training_counts.min() < 2:
            reason = "Without a fold and its related sources, fewer than two sources are left to train on"
            raise ObjectloreError(f"{reason}. Use more folds or more sources.")
        inverse, intercept_weights = _invert_kernel(kernel[:count])
        # Row i holds the weights of all labelled rows in the prediction for row i.
        weights = np.empty(kernel.shape)
        np.multiply(inverse, -PENALTY, out=weights[:count])
        weights[np.diag_indices(count)] += 1
        weights[count:] = kernel[count:] @ inverse + intercept_weights
        mean_weights = _compute_mean_weights(kernel[:count], splits.related)
        for rows, training_mask in replace(splits, test_rows=slice(None)).select():
            excluded = np.flatnonzero(~training_mask)
            coefficients = np.linalg.solve(
                inverse[np.ix_(excluded, excluded)], weights[np.ix_(rows, excluded)].T
            )
            weights[rows] -= (
                coefficients.T @ inverse[excluded] + mean_weights / mean_weights[training_mask].sum()
            )
            weights[np.ix_(rows, excluded)] = 0
        # Of shape (test rows, labelled rows). Each row sums to 0.
        self.weights: FloatArray = weights[splits.test_rows]
        self._noise_sd = np.linalg.norm(weights[:count]) / np.sqrt(count)

    def predict_deviations(self, y: FloatArray) -> FloatArray:
        """Return each test row's prediction of `y`, minus the mean of its training rows."""
        return (y.reshape(-1, y.shape[-1]) @ self.weights.T).reshape(*y.shape[:-1], -1)

    def compute_training_means(self, y: FloatArray) -> FloatArray:
        """Return the mean of `y` over each test row's training rows."""
        return self._splits.sum_training_rows(y) / self._splits.training_counts[self._splits.test_rows]

    def predict_proportions(self, y: FloatArray) -> FloatArray:
        """Return each test row's prediction of `y`, whose first axis holds the proportions of the classes.

        The training mean shows which classes are common, but it is lowest for the held-out row's own class.
        It is therefore used only for classes above an equal proportion, and in a small table only in part.
        """
        related = self._splits.related
        held_out_count = 1 if related is None else related.nnz / related.shape[0]
        intercept_shift = held_out_count / self._splits.training_counts.min()
        weight = min(1.0, _MAX_INTERCEPT_SHIFT * self._noise_sd / intercept_shift)
        intercepts = weight * np.maximum(self.compute_training_means(y), 1 / len(y))
        return np.asarray(self.predict_deviations(y) + intercepts)


def _compute_mean_weights(kernel: FloatArray, related: Any) -> FloatArray:
    """Return each row's weight in the mean that is subtracted from a prediction.

    The fit counts a set of near-copies about once. A plain mean would fall further than the prediction when
    such a set is held out, and so reveal its gold.
    """
    if related is None:
        return np.ones(len(kernel))
    others = related.multiply(kernel).sum(axis=1) - related.diagonal() * kernel.diagonal()
    return np.asarray(1 / (1 + others.clip(min=0) / (PENALTY + kernel.diagonal())))


def _invert_kernel(kernel: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return G for the square `kernel`, and each row's weight in the intercept."""
    penalised = kernel.copy()
    penalised[np.diag_indices(len(kernel))] += PENALTY
    # The transposes give LAPACK and BLAS their memory layout, so that they work in place.
    inverse = inv(penalised.T, overwrite_a=True, check_finite=False, assume_a="pos")
    sums = inverse.sum(axis=0)
    return dger(-1 / sums.sum(), sums, sums, a=inverse, overwrite_a=True).T, sums / sums.sum()
