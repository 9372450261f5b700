"""Accuracy: how often a row's highest score is in a column with its highest gold weight."""

import numpy as np

from ..core.types import BoolArray, FloatArray
from .dependence import INDEPENDENT, Dependence
from .intervals import compute_proportion_interval


def find_row_maxima(values: FloatArray) -> BoolArray:
    """Return a mask of the cells of `values` that equal their row's maximum, along the last axis."""
    return np.asarray(values == values.max(axis=-1, keepdims=True))


def select_best_columns(votes: FloatArray, first_wins: bool = False) -> FloatArray:
    """Return an array shaped like `votes` that has 1 at each row's maximum along the last axis, else 0.

    Tied maxima divide the 1 equally. With `first_wins`, the first of them gets it, as in scikit-learn.
    """
    if first_wins:
        return np.asarray(votes.argmax(axis=-1, keepdims=True) == np.arange(votes.shape[-1]), np.float64)
    is_maximum = find_row_maxima(votes)
    return np.asarray(is_maximum / is_maximum.sum(axis=-1, keepdims=True))


def compute_row_accuracies(gold: FloatArray, scores: FloatArray) -> FloatArray:
    """Return each row's accuracy, from `gold` and `scores` of shape (rows, columns).

    It is the proportion of the row's best-scored columns that have its highest gold weight.
    """
    return np.asarray((select_best_columns(scores) * find_row_maxima(gold)).sum(axis=1))


def compute_accuracy_metrics(
    gold: FloatArray, scores: FloatArray, dependence: Dependence = INDEPENDENT
) -> dict[str, float]:
    """Return the accuracy of `scores` against `gold`, its interval and its baselines, by metric key."""
    row_accuracies = compute_row_accuracies(gold, scores)
    low, high = compute_proportion_interval(row_accuracies, dependence)
    # A row with tied weights is in each of those classes, in part.
    memberships = select_best_columns(gold)
    class_sizes, correct_counts = memberships.sum(axis=0), row_accuracies @ memberships
    return {
        "accuracy": float(row_accuracies.mean()),
        "accuracy_low": low,
        "accuracy_high": high,
        "accuracy_majority": float((memberships > 0).mean(axis=0).max()),
        "accuracy_balanced": float(np.mean(correct_counts[class_sizes > 0] / class_sizes[class_sizes > 0])),
    }
