"""scikit-learn's linear `SVC` under cross-validation, refitted only where a split can change it.

`SVC` fits one binary classifier for each pair of classes, and each casts a vote. A held-out row is part of
only its own class's pairs, and changes such a classifier only if it is one of its support vectors.
"""

from itertools import combinations

import numpy as np
import sklearn
from sklearn.svm import SVC

from ..core.progress import track_progress
from ..core.types import BoolArray, FloatArray, IntArray
from .splits import Splits


def compute_svm_votes(
    vectors: FloatArray, labels: IntArray, class_count: int, splits: Splits, c: float
) -> FloatArray:
    """Return the one-versus-one votes for the test rows of `splits`, of shape (test rows, class_count)."""
    x = vectors.astype(np.float64)
    gram = x[: len(labels)] @ x.T  # (labelled rows, rows)
    votes = np.zeros((len(x[splits.test_rows]), class_count))
    pairs = list(combinations(np.unique(labels), 2))
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        track_progress(len(labels) * (len(np.unique(labels)) - 1), "Fitting SVMs") as advance,
    ):
        for first, second in pairs:
            rows = np.flatnonzero((labels == first) | (labels == second))
            decisions = _compute_held_out_decisions(gram, rows, labels[rows] == second, splits, c)
            votes[:, first] += decisions < 0
            votes[:, second] += decisions >= 0
            advance(len(rows))
    return votes


def _compute_held_out_decisions(
    gram: FloatArray, rows: IntArray, positive: BoolArray, splits: Splits, c: float
) -> FloatArray:
    """Return one binary classifier's decision for each test row. A class with no training row loses."""
    kernel = gram[np.ix_(rows, rows)]

    def fit(train: IntArray) -> tuple[IntArray, FloatArray, float]:
        classifier = SVC(C=c, kernel="precomputed").fit(kernel[train][:, train], positive[train])
        return rows[train[classifier.support_]], classifier.dual_coef_[0], classifier.intercept_[0]

    support, weights, intercept = fit(np.arange(len(rows)))
    decisions: FloatArray = weights @ gram[support] + intercept
    # With every support vector at its bound, the other rows are what determines the intercept.
    influential_rows = support if (np.abs(weights) < c).any() else rows
    for held_out, training_mask in splits.select(~splits.training_masks[:, influential_rows].all(axis=1)):
        train = np.flatnonzero(training_mask[rows])
        if len(np.unique(positive[train])) == 2:
            support, weights, intercept = fit(train)
            decisions[held_out] = weights @ gram[np.ix_(support, held_out)] + intercept
        elif len(train):
            decisions[held_out] = 1 if positive[train[0]] else -1
        else:
            decisions[held_out] = np.nan
    return decisions[splits.test_rows]
