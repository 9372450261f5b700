"""Unsupervised rescaling of a measure's scores, of shape (sources, targets)."""

import numpy as np
from scipy.special import softmax

from ..core.types import BoolArray, FloatArray

# Chosen on THINGS and CoDa.
_INVERSE_TEMPERATURE = 1.5


def standardise_scores(scores: FloatArray, reference_mask: BoolArray | bool = True) -> FloatArray:
    """Return `scores` minus each target's mean and each source's mean, scaled to an SD of 1.

    The targets' means and the SD come only from the sources in `reference_mask`, so the other sources do not
    affect each other. A source with NaN scores stays NaN and is ignored.
    """
    valid_mask = ~np.isnan(scores).any(axis=1) & reference_mask
    centred = scores - scores[valid_mask].mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    sd = centred[valid_mask].std()
    # Constant scores leave only rounding error, which must not be amplified.
    return np.asarray(centred / sd if sd > 1e-9 * np.abs(scores[valid_mask]).max() else centred * 0)


def standardise_columns(scores: FloatArray, reference_mask: BoolArray) -> FloatArray:
    """Return `scores` with each column scaled to mean 0 and SD 1 over the valid rows in `reference_mask`."""
    reference_scores = scores[~np.isnan(scores).any(axis=1) & reference_mask]
    sds = reference_scores.std(axis=0)
    return np.asarray(
        (scores - reference_scores.mean(axis=0))
        / np.where(sds > 1e-9 * np.abs(reference_scores).max(axis=0), sds, np.inf)
    )


def calibrate_scores(scores: FloatArray, reference_mask: BoolArray | bool = True) -> FloatArray:
    """Return each source's distribution over the targets: the softmax of `standardise_scores`."""
    return np.asarray(softmax(_INVERSE_TEMPERATURE * standardise_scores(scores, reference_mask), axis=1))
